//! Small stages that the tests build their pipelines from.

use netwright::prelude::*;
use std::cell::RefCell;
use std::rc::Rc;

/// What happened, in order.
#[derive(Clone, Default)]
pub struct Log(Rc<RefCell<Vec<String>>>);

impl Log {
    pub fn note(&self, what: impl Into<String>) {
        self.0.borrow_mut().push(what.into());
    }

    /// Everything since the last call.
    pub fn take(&self) -> Vec<String> {
        self.0.take()
    }

    /// The entries since the last call that contain `word`.
    pub fn only(&self, word: &str) -> Vec<String> {
        self.take().into_iter().filter(|entry| entry.contains(word)).collect()
    }

    pub fn probe(&self) -> Probe {
        Probe(self.clone())
    }
}

/// Logs every callback under its stage's name, and passes everything on.
pub struct Probe(Log);

impl Probe {
    fn saw(&self, ctx: &Context<Self>, what: &str) {
        self.0.note(format!("{} {what}", ctx.name()));
    }
}

#[handler]
impl Probe {
    fn handler_added(&mut self, ctx: &mut Context<Self>) {
        self.saw(ctx, "added");
    }

    fn channel_registered(&mut self, ctx: &mut Context<Self>) {
        self.saw(ctx, "registered");
    }

    fn channel_active(&mut self, ctx: &mut Context<Self>) {
        self.saw(ctx, "active");
    }

    fn channel_read(&mut self, ctx: &mut Context<Self>, line: String) {
        self.saw(ctx, &format!("got {line}"));
        ctx.fire_channel_read(line);
    }

    fn channel_read_complete(&mut self, ctx: &mut Context<Self>) {
        self.saw(ctx, "complete");
    }

    fn user_event_triggered(&mut self, ctx: &mut Context<Self>, event: UserEvent) {
        self.saw(ctx, &format!("event {event:?}"));
        ctx.fire_user_event_triggered(event);
    }

    fn exception_caught(&mut self, ctx: &mut Context<Self>, error: Error) {
        self.saw(ctx, &format!("error {error}"));
        ctx.fire_exception_caught(error);
    }

    fn write(&mut self, ctx: &mut Context<Self>, line: String) {
        self.saw(ctx, &format!("write {line}"));
        ctx.write(line);
    }

    fn flush(&mut self, ctx: &mut Context<Self>) {
        self.saw(ctx, "flush");
    }

    fn close(&mut self, ctx: &mut Context<Self>) {
        self.saw(ctx, "close");
    }

    fn channel_inactive(&mut self, ctx: &mut Context<Self>) {
        self.saw(ctx, "inactive");
    }

    fn channel_unregistered(&mut self, ctx: &mut Context<Self>) {
        self.saw(ctx, "unregistered");
    }

    fn handler_removed(&mut self, ctx: &mut Context<Self>) {
        self.saw(ctx, "removed");
    }
}

pub fn take_line(buf: &mut ByteBuf) -> Option<String> {
    let end = buf.iter().position(|&byte| byte == b'\n')?;
    Some(String::from_utf8_lossy(&buf.split_to(end + 1)[..end]).into_owned())
}

/// Lines, as `String`s.
pub struct Lines;

#[handler]
impl Lines {
    fn decode(&mut self, _: &mut Context<Self>, buf: &mut ByteBuf) -> Result<Option<String>> {
        Ok(take_line(buf))
    }

    fn encode(&mut self, _: &mut Context<Self>, line: String, out: &mut OutBuf) {
        out.put_slice(line.as_bytes());
        out.put_u8(b'\n');
    }
}

/// Fires each word of a line, all in one callback.
pub struct Words;

#[handler]
impl Words {
    fn channel_read(&mut self, ctx: &mut Context<Self>, line: String) {
        line.split(' ').for_each(|word| ctx.fire_channel_read(word.to_owned()));
    }
}

/// Appends its mark to messages, both ways.
pub struct Mark(pub &'static str);

#[handler]
impl Mark {
    fn channel_read(&mut self, ctx: &mut Context<Self>, line: String) {
        ctx.fire_channel_read(line + self.0);
    }

    fn write(&mut self, ctx: &mut Context<Self>, line: String) {
        ctx.write(line + self.0);
    }
}

/// A cipher: it swaps the case of letters, both ways.
pub struct SwapCase;

fn swap_case(bytes: &[u8]) -> ByteBuf {
    bytes
        .iter()
        .map(|&byte| if byte.is_ascii_alphabetic() { byte ^ 0x20 } else { byte })
        .collect::<Vec<_>>()
        .into()
}

#[handler]
impl SwapCase {
    fn channel_read(&mut self, ctx: &mut Context<Self>, bytes: ByteBuf) {
        ctx.fire_channel_read(swap_case(&bytes));
    }

    fn write(&mut self, ctx: &mut Context<Self>, bytes: ByteBuf) {
        ctx.write(swap_case(&bytes));
    }
}

/// Keeps writes until a flush, and joins them with `+`.
#[derive(Default)]
pub struct Batch(Vec<String>, WritePromise);

#[handler]
impl Batch {
    fn write(&mut self, ctx: &mut Context<Self>, line: String) {
        self.0.push(line);
        self.1.merge(ctx.promise());
    }

    fn flush(&mut self, ctx: &mut Context<Self>) {
        let lines = std::mem::take(&mut self.0);
        if !lines.is_empty() {
            ctx.fulfil(std::mem::take(&mut self.1), |ctx| ctx.write(lines.join("+")));
        }
    }
}

/// Holds `channel_active`, as a handshake would.
pub struct HoldActive;

#[handler]
impl HoldActive {
    fn channel_active(&mut self, ctx: &mut Context<Self>) {
        ctx.hold();
    }
}

type Script = Box<dyn FnMut(&mut Context<On>, String) -> Result<()>>;

/// Runs a closure on each line.
pub struct On(Script);

pub fn on(script: impl FnMut(&mut Context<On>, String) -> Result<()> + 'static) -> On {
    On(Box::new(script))
}

/// Passes lines on. It is there for a test to act through.
pub fn idle() -> On {
    on_word("\n", |_| {})
}

/// Runs `act` in place of passing on the line `word`.
pub fn on_word(word: &'static str, mut act: impl FnMut(&mut Context<On>) + 'static) -> On {
    on(move |ctx, line| {
        if line == word {
            act(ctx)
        } else {
            ctx.fire_channel_read(line)
        }
        Ok(())
    })
}

#[handler(writes = String)]
impl On {
    fn channel_read(&mut self, ctx: &mut Context<Self>, line: String) -> Result<()> {
        self.0(ctx, line)
    }
}

/// Shorthands for an embedded channel of bytes.
pub trait Peer {
    /// Calls the last [`On`]'s context.
    fn act<T: 'static>(&self, act: impl FnOnce(&mut Context<On>) -> T + 'static) -> T;
    fn output(&self) -> String;
    /// Every `String` that reached the tail, inside a switch too.
    fn lines(&self) -> Vec<String>;
    fn pipeline_error(&self) -> Option<PipelineError>;
}

impl<F: 'static, A: 'static> Peer for EmbeddedChannel<F, A> {
    fn act<T: 'static>(&self, act: impl FnOnce(&mut Context<On>) -> T + 'static) -> T {
        self.with_handler(|_: &mut On, ctx| act(ctx))
    }

    fn output(&self) -> String {
        String::from_utf8(self.outbound_bytes()).unwrap()
    }

    fn lines(&self) -> Vec<String> {
        std::iter::from_fn(|| self.read_inbound_as()).collect()
    }

    fn pipeline_error(&self) -> Option<PipelineError> {
        self.take_error().map(|error| cause(&error))
    }
}

#[track_caller]
pub fn cause(error: &Error) -> PipelineError {
    error.downcast_ref::<PipelineError>().unwrap_or_else(|| panic!("not a pipeline error: {error}")).clone()
}

pub const NONE: [&str; 0] = [];
