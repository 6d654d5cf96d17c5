//! Graceful closes, aborts and output shutdown.

use crate::support::*;
use netwright::prelude::*;
use netwright_tests::{PATIENCE, read_all};
use std::io::Write;
use std::net::Shutdown;
use std::sync::mpsc;

#[test]
fn a_reply_still_queued_at_the_peers_eof_arrives_whole() {
    let (link, mut peer) = Link::with(|config| config.back_pressure = false);
    link.on("read", |ctx| ctx.write(pattern(FLOOD)));
    peer.write_all(b"?").unwrap();
    peer.shutdown(Shutdown::Write).unwrap();
    link.settle();
    assert!(read_all(peer) == pattern(FLOOD));
}

#[test]
fn the_peers_eof_waits_for_an_offloaded_reply() {
    let (link, peer) = Link::new();
    let (answer, question) = mpsc::channel();
    link.run(|_, ctx| {
        ctx.offload(move || question.recv().unwrap(), |_, ctx, word: &str| ctx.write(word)).is_ok()
    });
    peer.shutdown(Shutdown::Write).unwrap();
    link.settle();
    answer.send("worked out").unwrap();
    assert_eq!(read_all(peer), b"worked out");
}

#[test]
fn work_on_the_last_input_finishes_though_both_directions_are_shut() {
    let (link, peer) = Link::new();
    let ((finish, work), log) = (mpsc::channel::<()>(), link.log.clone());
    link.run(|_, ctx| ctx.offload(move || _ = work.recv(), move |_, _, ()| log.push("stored")).is_ok());
    outcome(&link.channel.shutdown_output()).unwrap();
    drop(peer);
    link.settle();
    drop(finish);
    link.log.wait_for("inactive");
    assert_eq!(link.log.only(&["stored", "inactive"]), ["stored", "inactive"]);
}

#[test]
fn a_close_sends_everything_written_flushed_or_not() {
    let (link, peer) = Link::new();
    link.run(|_, ctx| {
        ctx.write(pattern(FLOOD));
        ctx.close();
    });
    assert!(read_all(peer) == pattern(FLOOD));
    outcome(&link.channel.closed()).unwrap();
}

#[test]
fn a_deregistered_channel_still_closes_without_loss() {
    let (link, peer) = Link::new();
    link.flood();
    outcome(&link.channel.deregister()).unwrap();
    let closed = link.channel.close();
    assert!(read_all(peer) == pattern(FLOOD));
    outcome(&closed).unwrap();
    link.log.wait_for("removed");
    assert_eq!(link.log.count("unregistered"), 1);
}

#[test]
fn a_close_with_input_unread_ends_in_fin_and_not_a_reset() {
    let (link, peer) = Link::with(|config| (config.auto_read, config.drain_timeout) = (false, 2 * PATIENCE));
    link.receive(&peer, b"never read");
    link.channel.write(pattern(FLOOD));
    link.channel.close();
    assert!(read_all(&peer) == pattern(FLOOD));
    link.receive(&peer, b"nor this");
    assert!(!link.channel.closed().is_done(), "it drains until the peer's EOF");
    peer.shutdown(Shutdown::Write).unwrap();
    outcome(&link.channel.closed()).unwrap();
    assert!(peer.take_error().unwrap().is_none() && link.log.input().is_empty());
}

#[test]
fn a_close_unblocks_a_peer_that_writes_before_it_reads() {
    let (link, mut peer) = Link::new();
    link.flood();
    link.channel.close();
    peer.write_all(&pattern(FLOOD)).unwrap();
    assert!(read_all(peer) == pattern(FLOOD));
}

#[test]
fn an_abort_fails_queued_writes_in_order_after_the_close_future() {
    let (link, _peer) = Link::new();
    let (flushed, unflushed) = (link.flood(), link.run(|_, ctx| ctx.track(|ctx| ctx.write("later"))));
    link.log.watch("closed", &link.channel.closed());
    link.log.watch("flushed", &flushed);
    link.log.watch("unflushed", &unflushed);
    link.settle();
    link.log.clear();
    link.channel.abort();
    link.log.wait_for("removed");
    let order = ["closed ok", "flushed failed", "unflushed failed", "inactive", "unregistered", "removed"];
    assert_eq!(link.log.events(), order);
}

#[test]
fn repeated_closes_all_succeed_when_the_first_is_done() {
    let (link, peer) = Link::with(|config| config.drain_timeout = 2 * PATIENCE);
    let closes = [link.channel.close(), link.channel.close()];
    link.settle();
    assert!(closes.iter().all(|close| !close.is_done() && !close.cancel()));
    drop(peer);
    assert!(closes.iter().all(|close| outcome(close).is_ok()));
    outcome(&link.channel.close()).unwrap();
    assert_eq!(link.log.count("CLOSE"), 1);
}

#[test]
fn a_close_fails_if_its_output_is_lost_but_the_close_future_only_succeeds() {
    let (link, peer) = Link::new();
    link.flood();
    let (close, closed) = (link.channel.close(), link.channel.closed());
    assert!(!closed.cancel());
    link.settle();
    reset(peer);
    assert!(failure(&close).starts_with("cannot write"));
    outcome(&closed).unwrap();
}

#[test]
fn output_shutdown_passes_the_handlers_and_sends_fin_after_the_queue() {
    let (link, peer) = Link::new();
    link.flood();
    let shut = link.channel.shutdown_output();
    link.settle();
    assert!(!shut.is_done() && link.log.count("SHUTDOWN_OUTPUT") == 1);
    assert!(read_all(&peer) == pattern(FLOOD));
    outcome(&shut).unwrap();
    link.receive(&peer, b"input goes on");
    assert_eq!(link.log.input(), b"input goes on");
}

#[test]
fn writes_after_output_shutdown_fail_at_once_and_raise_no_writability() {
    let (link, peer) = Link::new();
    link.flood();
    link.channel.shutdown_output();
    link.settle();
    link.log.clear();
    let refused =
        link.run(|_, ctx| ctx.send(pattern(1 << 20)).result().map(|sent| sent.unwrap_err().to_string()));
    assert_eq!(refused.as_deref(), Some("the channel's output is shut down"));
    assert_eq!(failure(&link.channel.send("x")), "the channel's output is shut down");
    assert_eq!(read_all(&peer).len(), FLOOD);
    link.settle();
    assert_eq!((link.log.count("writability"), link.channel.is_writable()), (0, false));
}

#[test]
fn a_call_that_requeues_itself_neither_starves_the_loop_nor_outlives_its_channel() {
    fn again(_: &mut Probe, ctx: &mut Context<'_, Probe>) {
        ctx.any_channel().later(again);
    }

    let (link, _peer) = Link::new();
    link.run(again);
    link.settle();
    link.channel.abort().wait_timeout(PATIENCE).unwrap();
    link.log.wait_for("removed");
}
