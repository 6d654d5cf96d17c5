//! Child channels.

use crate::support::*;
use netwright::embedded::EmbeddedLoop;
use netwright::multiplex::{ChildEvent, Children, MultiplexError};
use netwright::prelude::*;
use std::net::SocketAddr;
use std::time::Duration;

type Streams = Children<char, String>;

/// Lines of a stream's letter, a space and a message.
struct Mux {
    streams: Streams,
    make: Box<dyn Fn() -> BoxedStage<String>>,
    log: Log,
}

#[handler(writes = String)]
impl Mux {
    fn channel_read(&mut self, ctx: &mut Context<Self>, line: String) -> Result<()> {
        let key = line.chars().next().unwrap();
        if !self.streams.contains(&key) {
            self.streams.open(ctx, key, (self.make)(), Self::on_child)?;
        }
        self.streams.feed(&key, &line[2..])
    }
}

impl Mux {
    fn on_child(&mut self, ctx: &mut Context<Self>, key: char, event: ChildEvent<String>) {
        match event {
            ChildEvent::Write(line) => ctx.write(format!("{key} {line}")),
            ChildEvent::Flush => ctx.flush(),
            other => self.log.note(format!("{key} {other:?}")),
        }
    }
}

struct Parent {
    channel: EmbeddedChannel<String>,
    log: Log,
}

impl Parent {
    fn new<S: IntoStage<String, String, String, String>>(
        streams: Streams,
        make: impl Fn() -> S + 'static,
    ) -> Self {
        let log = Log::default();
        let mux = Mux { streams, make: Box::new(move || make().boxed()), log: log.clone() };
        let on = EmbeddedLoop::new().peer_addr(PEER.parse().unwrap()).attr(7u8).attr(8u16);
        Self { channel: on.channel(pipeline![Lines, mux]), log }
    }

    fn streams<T: 'static>(&self, with: impl FnOnce(&mut Streams) -> T + 'static) -> T {
        self.channel.with_handler(|mux: &mut Mux, _| with(&mut mux.streams))
    }

    fn child(&self, key: char) -> Channel<String> {
        self.streams(move |streams| streams.get(&key)).unwrap().typed().unwrap()
    }
}

const PEER: &str = "10.0.0.1:5";

/// Answers each line with how many it has seen.
fn counter() -> On {
    let mut seen = 0;
    on(move |ctx, line| {
        seen += 1;
        ctx.write_and_flush(format!("{line}{seen}"));
        Ok(())
    })
}

#[test]
fn each_child_has_its_own_pipeline() {
    let parent = Parent::new(Streams::new(), counter);
    parent.channel.write_inbound("a x\nb y\na z\n");
    assert_eq!(parent.channel.output(), "a x1\na z2\nb y1\n");
    assert_eq!(parent.log.take(), ["a Consumed(2)", "b Consumed(1)"]);
}

#[test]
fn a_child_knows_its_parent_and_inherits_only_the_attributes_asked_for() {
    let parent = Parent::new(Streams::new().inherit::<u8>(), counter);
    parent.channel.write_inbound("a x\n");
    let child = parent.child('a');
    assert_eq!(child.parent().unwrap().id(), parent.channel.channel().id());
    assert_eq!(child.peer_addr(), PEER.parse::<SocketAddr>().ok());
    assert_eq!((child.attr::<u8>(), child.attr::<u16>()), (Some(7), None));
}

#[test]
fn a_childs_close_sends_its_writes_and_frees_its_key() {
    let last_words = || {
        on(|ctx, _| {
            ctx.write("bye");
            ctx.user_outbound_event(1u8);
            ctx.close();
            Ok(())
        })
    };
    let parent = Parent::new(Streams::new(), last_words);
    parent.channel.write_inbound("a x\n");
    assert_eq!(parent.channel.output(), "a bye\n");
    assert_eq!(parent.log.take(), ["a Consumed(1)", "a User(u8)", "a Closed"]);
    assert!(parent.streams(|streams| streams.is_empty()) && parent.channel.is_active());
}

#[test]
fn a_childs_panic_or_reset_closes_that_child_only() {
    let log = Log::default();
    let probes = log.clone();
    let parent =
        Parent::new(Streams::new(), move || pipeline![c: probes.probe(), on_word("boom", |_| panic!())]);
    parent.channel.write_inbound("a boom\nb x\nc x\n");
    parent.streams(|streams| streams.reset(&'b', Error::other("cancelled"))).unwrap();
    assert_eq!(log.only("error"), ["c error cancelled"]);
    assert_eq!(parent.streams(|streams| streams.keys()), ['c']);
    assert!(parent.channel.is_active());
}

#[test]
fn children_close_with_their_parent() {
    let parent = Parent::new(Streams::new(), counter);
    parent.channel.write_inbound("a x\nb x\n");
    let children = ['a', 'b'].map(|key| parent.child(key));
    parent.channel.close();
    assert!(children.iter().all(|child| child.closed().is_done()));
}

#[test]
fn the_peers_eof_waits_for_the_childrens_replies() {
    let slow = || {
        on(|ctx, line| {
            let open = ctx.keep_open();
            ctx.schedule(Duration::from_secs(1), move |_, ctx| {
                ctx.write_and_flush(line);
                drop(open);
            });
            Ok(())
        })
    };
    let parent = Parent::new(Streams::new(), slow);
    parent.channel.write_inbound("a x\n");
    parent.channel.end_input();
    assert!(parent.channel.is_active());
    parent.channel.advance(Duration::from_secs(1));
    assert_eq!(parent.channel.output(), "a x\n");
    assert!(parent.channel.is_closed());
}

#[test]
fn a_child_that_does_not_read_pauses_the_parent() {
    let parent = Parent::new(Streams::new().max_unread(1000), counter);
    parent.channel.write_inbound("a x\n");
    let pause = parent.channel.event_loop().run(|| parent.child('a').local().unwrap().pause_reads());
    (0..100).for_each(|_| parent.channel.write_inbound(format!("a {}\n", "x".repeat(104))));
    assert_eq!(parent.channel.unread_inbound(), 94);
    parent.channel.event_loop().run(|| drop(pause));
    assert_eq!(parent.channel.output().lines().count(), 101);
}

#[test]
fn an_unwritable_parent_makes_its_children_unwritable() {
    let parent = Parent::new(Streams::new(), counter);
    parent.channel.write_inbound("a x\nb x\n");
    parent.channel.output();
    parent.channel.set_peer_window(Some(0));
    let children = ['a', 'b'].map(|key| parent.child(key));
    for child in &children {
        parent.channel.event_loop().run(|| (0..200).for_each(|n| child.write_and_flush(format!("{n:1000}"))));
        assert!(!child.is_writable());
    }
    assert!(parent.channel.channel().pending_bytes() < 70_000);
    parent.channel.set_peer_window(None);
    let output = parent.channel.output();
    for key in ['a', 'b'] {
        let numbers = output.lines().filter_map(|line| line.strip_prefix(key)?.trim().parse::<u32>().ok());
        assert!(numbers.eq(0..200));
    }
    assert!(children.iter().all(|child| child.is_writable()));
}

#[test]
fn paused_output_waits_in_the_child_with_its_promise() {
    let parent = Parent::new(Streams::new(), idle);
    parent.channel.write_inbound("a x\n");
    parent.streams(|streams| streams.pause_output(&'a')).unwrap();
    let sent = parent.child('a').send("held");
    assert_eq!((parent.channel.output(), sent.is_done()), (String::new(), false));
    parent.streams(|streams| streams.resume_output(&'a')).unwrap();
    parent.channel.event_loop().wait(&sent).unwrap();
    assert_eq!(parent.channel.output(), "a held\n");
}

#[test]
fn each_half_of_a_child_can_end_alone() {
    let parent = Parent::new(Streams::new().config(|config| config.allow_half_closure = true), counter);
    parent.channel.write_inbound("a x\n");
    let fed = parent.streams(|streams| streams.end_input(&'a').and_then(|()| streams.feed(&'a', "late")));
    assert_eq!(fed.unwrap_err().downcast_ref(), Some(&MultiplexError::InputEnded));
    parent.log.take();
    parent.child('a').shutdown_output();
    parent.channel.run_pending();
    assert_eq!(parent.log.take(), ["a OutputShutdown", "a Closed"]);
}

#[test]
fn the_number_of_children_is_bounded_and_keys_are_checked() {
    let parent = Parent::new(Streams::new().max_children(2), counter);
    parent.channel.write_inbound("a x\nb x\n");
    let errors = parent.channel.with_handler(|mux: &mut Mux, ctx| {
        let [used, full] =
            ['a', 'c'].map(|key| mux.streams.open(ctx, key, idle(), Mux::on_child).unwrap_err());
        [used, full, mux.streams.feed(&'c', "x").unwrap_err()]
    });
    let expected =
        [MultiplexError::KeyInUse, MultiplexError::TooManyChildren { limit: 2 }, MultiplexError::NoSuchChild];
    assert_eq!(errors.map(|error| error.downcast_ref::<MultiplexError>().unwrap().clone()), expected);
}

#[test]
fn a_graceful_shutdown_closes_the_children_and_then_the_parent() {
    let parent = Parent::new(Streams::new(), counter);
    parent.channel.write_inbound("a x\n");
    parent.child('a').write("unflushed");
    parent.channel.event_loop().begin_shutdown();
    assert_eq!(parent.channel.output(), "a x1\na unflushed\n");
    assert!(parent.channel.is_closed());
}
