//! The limits on how long closing takes.

use crate::support::*;
use netwright::embedded::EmbeddedLoop;
use netwright::prelude::*;
use netwright_tests::{read_all, read_exactly};
use std::net::Shutdown;
use std::time::Duration;

const SHORT: Duration = Duration::from_millis(20);

#[test]
fn a_close_gives_up_on_a_peer_that_never_reads() {
    let (link, _peer) = Link::with(|config| config.close_timeout = SHORT);
    let sent = link.flood();
    assert!(failure(&link.channel.close()).contains("without progress (`ChannelConfig::close_timeout`)"));
    assert!(outcome(&sent).is_err());
}

#[test]
fn a_close_waits_thirty_seconds_from_its_last_progress() {
    let channel = EmbeddedLoop::new().channel(pipeline![Probe::new(&Log::default())]);
    channel.set_peer_window(Some(0));
    channel.write_outbound("one");
    channel.write_outbound("two");
    let close = channel.close();
    channel.advance(Duration::from_secs(29));
    channel.set_peer_window(Some(1));
    channel.advance(Duration::from_secs(29));
    assert!(!close.is_done());
    channel.advance(Duration::from_secs(1));
    assert!(failure(&close).contains("after 30s without progress"));
}

#[test]
fn a_close_gives_up_draining_a_peer_that_never_ends() {
    let (link, peer) = Link::with(|config| config.drain_timeout = SHORT);
    link.channel.write("bye");
    link.channel.close().wait_timeout(Duration::from_secs(4)).unwrap();
    assert_eq!(read_all(peer), b"bye");
}

#[test]
fn the_peers_eof_gives_up_on_a_reply_that_never_comes() {
    let (link, peer) = Link::with(|config| config.reply_timeout = SHORT);
    link.run(|probe, ctx| {
        ctx.write("so far");
        probe.keep_open = Some(ctx.keep_open());
    });
    peer.shutdown(Shutdown::Write).unwrap();
    assert_eq!(read_exactly(&peer, 6), b"so far");
    link.channel.closed().wait_timeout(Duration::from_secs(20)).unwrap();
}

#[test]
fn the_peers_eof_waits_thirty_seconds_for_a_reply() {
    let channel = EmbeddedLoop::new().channel(pipeline![Probe::new(&Log::default())]);
    channel.channel().later::<Probe>(|probe, ctx| probe.keep_open = Some(ctx.keep_open()));
    channel.end_input();
    channel.advance(Duration::from_secs(29));
    assert!(channel.is_active());
    channel.advance(Duration::from_secs(1));
    assert!(channel.is_closed());
}

#[test]
fn a_stage_cannot_hold_a_close_for_ever() {
    let channel =
        EmbeddedLoop::new().channel(pipeline![Probe::new(&Log::default()).on("CLOSE", |ctx| ctx.hold())]);
    channel.close();
    channel.advance(Duration::from_secs(29));
    assert!(channel.is_active());
    channel.advance(Duration::from_secs(1));
    assert!(channel.is_closed());
}
