//! Stopping a server that has connections.

use crate::support::*;
use netwright::prelude::*;
use netwright_tests::{PATIENCE, connect, read_all};
use std::io::Write;
use std::net::TcpStream;
use std::sync::mpsc;
use std::time::Duration;

#[test]
fn a_graceful_shutdown_closes_the_listener_then_lets_requests_finish() {
    let (link, peer) = Link::new();
    let (answer, question) = mpsc::channel();
    link.run(|_, ctx| {
        ctx.offload(move || question.recv().unwrap(), |_, ctx, reply: Vec<u8>| ctx.write(reply)).is_ok()
    });
    link.log.watch("listener closed", &link.server.closed());
    let stopped = link.server.shutdown_gracefully_with(Duration::ZERO, PATIENCE);
    link.log.wait_for("ShuttingDown");
    assert!(TcpStream::connect(link.server.local_addr()).is_err());
    answer.send(pattern(FLOOD)).unwrap();
    assert!(read_all(peer) == pattern(FLOOD));
    outcome(&stopped).unwrap();
    let events = link.log.only(&["listener", "ShuttingDown", "CLOSE", "inactive"]);
    assert_eq!(events, ["listener closed ok", "ShuttingDown", "CLOSE", "inactive"]);
}

#[test]
fn workers_stop_only_after_a_listener_on_another_loop_has_closed() {
    let (boss, workers, log) =
        (EventLoopGroup::new(1).unwrap(), EventLoopGroup::new(1).unwrap(), Log::default());
    let probe_log = log.clone();
    let bootstrap = ServerBootstrap::new().group(&boss, &workers).child_pipeline(move || {
        pipeline![Probe::new(&probe_log).on("ShuttingDown", |ctx| ctx.write("goodbye"))]
    });
    let server = outcome(&bootstrap.bind("127.0.0.1:0")).unwrap();
    let peer = connect(server.local_addr());
    log.wait_for("active");
    let stopped = while_stopped(&boss.next(), || {
        let stopped = server.shutdown_gracefully_with(Duration::ZERO, PATIENCE);
        assert!(!workers.is_shutting_down());
        stopped
    });
    assert_eq!(read_all(peer), b"goodbye");
    outcome(&stopped).unwrap();
    assert!(boss.is_terminated() && workers.is_terminated());
}

#[test]
fn the_timeout_aborts_what_is_left_and_fails_its_writes() {
    let (link, _peer) = Link::new();
    let sent = link.flood();
    outcome(&link.server.shutdown_gracefully_with(Duration::ZERO, Duration::from_millis(20))).unwrap();
    assert_eq!(failure(&sent), "the channel is closed");
    assert_eq!(link.log.only(&["inactive", "unregistered", "removed"]).len(), 3);
}

#[test]
fn unsound_shutdown_times_stop_nothing() {
    let (link, peer) = Link::new();
    assert!(
        failure(&link.server.shutdown_gracefully_with(PATIENCE, Duration::ZERO)).contains("quiet period")
    );
    link.receive(&peer, b"still here");
    assert!(link.server.channel().is_active() && link.log.input() == b"still here");
}

#[test]
fn operations_after_the_loop_has_ended_complete_and_call_their_listeners() {
    let (link, _peer) = Link::new();
    outcome(&link.server.shutdown_gracefully_with(Duration::ZERO, Duration::ZERO)).unwrap();
    link.log.clear();
    link.log.watch("send", &link.channel.send("late"));
    link.log.watch("shutdown", &link.channel.shutdown_output());
    link.log.watch("close", &link.channel.close());
    let client = Bootstrap::new().group(link.server.workers()).pipeline(|| pipeline![Echo]);
    link.log.watch("connect", &client.connect(link.server.local_addr()));
    assert_eq!(link.log.events(), ["send failed", "shutdown failed", "close ok", "connect failed"]);
}

#[test]
fn closing_the_listener_leaves_its_connections_running() {
    let (link, peer) = Link::new();
    outcome(&link.server.close()).unwrap();
    assert!(TcpStream::connect(link.server.local_addr()).is_err());
    link.receive(&peer, b"still here");
    assert_eq!(link.log.input(), b"still here");
}

#[test]
fn a_request_that_arrived_just_before_the_shutdown_is_answered() {
    let (link, mut peer) = Link::new();
    link.on("read", |ctx| ctx.write("answer"));
    while_stopped(&link.event_loop(), || {
        peer.write_all(b"request").unwrap();
        link.server.shutdown_gracefully_with(Duration::ZERO, PATIENCE);
    });
    assert_eq!(read_all(peer), b"answer");
}
