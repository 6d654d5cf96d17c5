//! What a close delivers, sends and drops.

use crate::support::*;
use netwright::prelude::*;
use std::time::Duration;

#[test]
fn a_close_delivers_what_its_callback_fired_and_drops_earlier_stages_input() {
    let closer = on_word("quit", |ctx| {
        ctx.close();
        ctx.fire_channel_read("last words".into());
    });
    let channel = EmbeddedChannel::new(pipeline![Lines, Words, closer, Words]);
    channel.write_inbound("a quit b\nc\n");
    assert_eq!(channel.lines(), ["a", "last", "words"]);
    assert!(channel.is_closed());
}

#[test]
fn a_close_passes_only_the_stages_before_its_caller() {
    let log = Log::default();
    let channel = EmbeddedChannel::new(pipeline![Lines, a: log.probe(), idle(), b: log.probe()]);
    channel.act(|ctx| ctx.close());
    assert_eq!(log.only("close"), ["a close"]);
}

#[test]
fn a_close_sends_the_writes_that_stages_keep_on_either_side_of_it() {
    let channel = EmbeddedChannel::new(pipeline![Lines, Batch::default(), idle(), Batch::default()]);
    channel.act(|ctx| ctx.write("near"));
    channel.channel().write("far");
    channel.act(|ctx| ctx.close());
    assert_eq!(channel.output(), "near+far\n");
}

#[test]
fn the_peers_eof_sends_the_writes_that_stages_keep() {
    let channel = EmbeddedChannel::new(pipeline![Lines, Batch::default()]);
    channel.channel().write("kept");
    channel.end_input();
    assert_eq!(channel.output(), "kept\n");
    assert!(channel.is_closed());
}

struct HoldClose;

#[handler]
impl HoldClose {
    fn close(&mut self, ctx: &mut Context<Self>) {
        ctx.hold();
    }
}

#[test]
fn a_held_close_goes_on_when_its_holder_closes() {
    let channel = EmbeddedChannel::new(pipeline![HoldClose]);
    let closed = channel.close();
    assert!(channel.is_active());
    channel.with_handler(|_: &mut HoldClose, ctx| ctx.close());
    assert!(channel.is_closed());
    channel.event_loop().wait(&closed).unwrap();
}

#[test]
fn a_close_cannot_be_held_for_ever() {
    let channel = EmbeddedChannel::new(pipeline![HoldClose]);
    channel.close();
    channel.advance(Duration::from_secs(29));
    assert!(!channel.is_closed());
    channel.advance(Duration::from_secs(1));
    assert!(channel.is_closed());
}
