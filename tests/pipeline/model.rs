//! Random pipelines, driven by random commands, against a model that has only queues.
//!
//! A pipeline is `Lines`, three slots (made by `if`, by `Slot`, and boxed), a chain, and a last stage
//! that obeys the lines that reach it. A stage marks each message, and may fire it twice. The model keeps
//! one queue behind each stage and always serves the one nearest the tail.

use crate::support::*;
use fastrand::Rng;
use netwright::pipeline::Chain;
use netwright::prelude::*;
use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

const SLOTS: [&str; 3] = ["0", "1", "2"];

#[derive(Clone, Copy, Debug)]
struct Step {
    mark: char,
    doubles: bool,
    /// It removes itself after this many messages.
    life: u32,
}

impl Step {
    fn random(rng: &mut Rng) -> Self {
        Self {
            mark: rng.lowercase(),
            doubles: rng.u8(..3) == 0,
            life: if rng.bool() { rng.u32(1..6) } else { u32::MAX },
        }
    }

    /// What it fires, and whether it is then spent.
    fn take(&mut self, line: &str) -> (Vec<String>, bool) {
        self.life -= 1;
        (vec![format!("{line}{}", self.mark); 1 + usize::from(self.doubles)], self.life == 0)
    }
}

#[handler]
impl Step {
    fn channel_read(&mut self, ctx: &mut Context<Self>, line: String) {
        let (fired, spent) = self.take(&line);
        fired.into_iter().for_each(|line| ctx.fire_channel_read(line));
        if spent {
            ctx.remove_self();
        }
    }

    fn write(&mut self, ctx: &mut Context<Self>, line: String) {
        ctx.write(format!("{line}{}", self.mark));
    }
}

type Shape = [Option<Step>; 3];

fn random_shape(rng: &mut Rng) -> Shape {
    [(); 3].map(|()| rng.bool().then(|| Step::random(rng)))
}

/// What the last stage does with a message. Both sides draw these from equally seeded generators.
#[derive(Debug)]
enum Action {
    Nothing,
    Reply,
    ReplyThroughHandle,
    Pause,
    Fill(usize, Step),
    Clear(usize),
    Add(usize, Step),
    Remove(usize),
    Replace(usize, Step),
    Switch(Shape),
    Close,
}

impl Action {
    fn random(rng: &mut Rng) -> Self {
        match rng.u8(..100) {
            0..25 => Self::Nothing,
            25..40 => Self::Reply,
            40..48 => Self::ReplyThroughHandle,
            48..58 => Self::Pause,
            58..68 => Self::Fill(rng.usize(..3), Step::random(rng)),
            68..76 => Self::Clear(rng.usize(..3)),
            76..84 => Self::Add(rng.usize(..9), Step::random(rng)),
            84..90 => Self::Remove(rng.usize(..9)),
            90..95 => Self::Replace(rng.usize(..9), Step::random(rng)),
            95..99 => Self::Switch(random_shape(rng)),
            _ => Self::Close,
        }
    }
}

/// What outlives a switch.
struct Shared {
    rng: Rng,
    seen: Vec<String>,
    pauses: Vec<ReadPause>,
}

struct Obey(Rc<RefCell<Shared>>);

fn stages([first, second, third]: Shape, shared: Rc<RefCell<Shared>>) -> impl Pipeline<String> {
    let slot = |step: Option<Step>| step.map_or_else(Slot::empty, Slot::new);
    pipeline![
        Lines,
        "0": if let Some(step) = first { step },
        "1": slot(second),
        "2": slot(third).boxed(),
        Chain::<String>::new(),
        Obey(shared),
    ]
}

#[handler(writes = String)]
impl Obey {
    fn channel_read(&mut self, ctx: &mut Context<Self>, line: String) -> Result<()> {
        let shared = &mut *self.0.borrow_mut();
        shared.seen.push(line.clone());
        let chain = ctx.get::<Chain<String>>().unwrap();
        let names = chain.names().to_vec();
        let pick = |at: usize| names.get(at % names.len().max(1));
        match Action::random(&mut shared.rng) {
            Action::Nothing => {}
            Action::Reply => ctx.write_and_flush(line),
            Action::ReplyThroughHandle => ctx.channel::<String>()?.write_and_flush(line),
            Action::Pause => shared.pauses.push(ctx.pause_reads()),
            Action::Fill(at, step) => drop(ctx.fill_named(SLOTS[at], step)),
            Action::Clear(at) => _ = ctx.clear_named::<Step>(SLOTS[at]),
            Action::Add(at, step) => match names.get(at % (names.len() + 1)) {
                Some(base) => _ = chain.add_before(base, None, step)?,
                None => _ = chain.add_last(None, step)?,
            },
            Action::Remove(at) => pick(at).map_or(Ok(()), |name| chain.remove(name))?,
            Action::Replace(at, step) => {
                _ = pick(at).map(|name| chain.replace(name, None, step)).transpose()?
            }
            Action::Switch(shape) => ctx.switch_without_handle(stages(shape, self.0.clone()))?,
            Action::Close => ctx.close(),
        }
        Ok(())
    }
}

#[derive(Default)]
struct Place {
    step: Option<Step>,
    fired: VecDeque<String>,
}

#[derive(Default)]
struct Model {
    rng: Rng,
    bytes: String,
    /// The slots, and then the chain.
    places: Vec<Place>,
    pauses: usize,
    input_ended: bool,
    closed: bool,
    lost_input: bool,
    seen: Vec<String>,
    output: String,
}

fn places(shape: Shape) -> Vec<Place> {
    shape.map(|step| Place { step, ..Place::default() }).into()
}

impl Model {
    fn run(&mut self) {
        while !self.closed && self.pauses == 0 {
            let (next, line) = match self.places.iter().rposition(|place| !place.fired.is_empty()) {
                Some(at) => (at + 1, self.places[at].fired.pop_front().unwrap()),
                None => match self.bytes.find('\n') {
                    Some(end) => (0, self.bytes.drain(..=end).take(end).collect()),
                    None => return self.closed = self.input_ended,
                },
            };
            match self.places[next..].iter_mut().find(|place| place.step.is_some()) {
                Some(place) => {
                    let (fired, spent) = place.step.as_mut().unwrap().take(&line);
                    place.fired.extend(fired);
                    place.step.take_if(|_| spent);
                }
                None => self.obey(line),
            }
        }
    }

    fn obey(&mut self, line: String) {
        self.seen.push(line.clone());
        let chain: Vec<_> = (3..self.places.len()).filter(|&at| self.places[at].step.is_some()).collect();
        let pick = |at: usize| chain.get(at % chain.len().max(1)).copied();
        let holding = |step| Place { step: Some(step), ..Place::default() };
        match Action::random(&mut self.rng) {
            Action::Nothing => {}
            Action::Reply | Action::ReplyThroughHandle => {
                let marks: String =
                    self.places.iter().rev().filter_map(|place| Some(place.step?.mark)).collect();
                self.output += &format!("{line}{marks}\n");
            }
            Action::Pause => self.pauses += 1,
            Action::Fill(at, step) => _ = self.places[at].step.get_or_insert(step),
            Action::Clear(at) => self.places[at].step = None,
            Action::Add(at, step) => {
                let at = chain.get(at % (chain.len() + 1)).copied().unwrap_or(self.places.len());
                self.places.insert(at, holding(step));
            }
            Action::Remove(at) => pick(at).into_iter().for_each(|at| self.places[at].step = None),
            Action::Replace(at, step) => pick(at).into_iter().for_each(|at| {
                self.places[at].step = None;
                self.places.insert(at + 1, holding(step));
            }),
            Action::Switch(shape) => {
                self.lost_input = self.places.iter().any(|place| !place.fired.is_empty());
                (self.places, self.closed) = (places(shape), self.lost_input);
            }
            Action::Close => self.closed = true,
        }
    }
}

/// Returns how many messages reached the last stage.
fn compare(seed: u64) -> usize {
    let mut rng = Rng::with_seed(seed);
    let (shape, actions) = (random_shape(&mut rng), rng.fork());
    let shared = Rc::new(RefCell::new(Shared { rng: actions.clone(), seen: Vec::new(), pauses: Vec::new() }));
    let channel = EmbeddedChannel::new(switch![stages(shape, shared.clone())]);
    let mut model = Model { rng: actions, places: places(shape), ..Model::default() };

    let mut input: String = (0..30).map(|n| format!("{n}\n")).collect();
    let (largest_read, mut output) = ([1, 7, 200][rng.usize(..3)], String::new());
    while !model.closed {
        if model.pauses > 0 && rng.bool() {
            model.pauses -= 1;
            let pause = shared.borrow_mut().pauses.pop();
            channel.event_loop().run(|| drop(pause));
        } else if rng.u8(..10) == 0 {
            channel.channel().fire_user_event_triggered(());
        } else if !input.is_empty() {
            let read: String = input.drain(..rng.usize(1..=largest_read).min(input.len())).collect();
            model.bytes += &read;
            channel.write_inbound(read);
        } else if !std::mem::replace(&mut model.input_ended, true) {
            channel.end_input();
        }
        model.run();
        output += &channel.output();
        assert_eq!(shared.borrow().seen, model.seen, "seed {seed}");
        assert_eq!(output, model.output, "seed {seed}");
        assert_eq!(channel.is_closed(), model.closed, "seed {seed}");
    }
    let error = channel.pipeline_error();
    assert_eq!(error.is_some(), model.lost_input, "seed {seed}");
    assert!(matches!(error, None | Some(PipelineError::UnreadInput { .. })), "seed {seed}: {error:?}");
    model.seen.len()
}

#[test]
fn random_pipelines_behave_as_the_model_does() {
    let delivered: usize = (0..1500).map(compare).sum();
    assert!(delivered > 30_000, "only {delivered} messages were compared");
}
