//! Back-off, and connections that are made again.

use crate::support::{ask, client_error, line_client, line_server, refusing_port};
use netwright::client::{Backoff, ClientError, Reconnecting};
use netwright::event_loop::LoopError;
use netwright::prelude::*;
use netwright_tests::{PATIENCE, read_all};
use std::collections::HashSet;
use std::sync::mpsc;
use std::time::Duration;

const MILLI: Duration = Duration::from_millis(1);

fn eager() -> Backoff {
    Backoff::new(MILLI, 4 * MILLI)
}

#[test]
fn delays_double_up_to_the_limit_and_are_spread() {
    let backoff = Backoff::new(100 * MILLI, 1000 * MILLI);
    for (failures, ceiling) in [(0, 100), (1, 100), (2, 200), (4, 800), (5, 1000), (u32::MAX, 1000)] {
        let delays: HashSet<_> = (0..100).map(|_| backoff.delay(failures)).collect();
        assert!(delays.iter().all(|delay| (ceiling / 2 * MILLI..=ceiling * MILLI).contains(delay)));
        assert!(delays.len() > 50);
    }
    assert!(Backoff::new(MILLI, Duration::MAX).delay(u32::MAX) >= Duration::MAX / 2);
}

#[test]
fn the_handle_reaches_each_new_connection() {
    let server = line_server();
    let link = Reconnecting::start(line_client(), server.local_addr(), eager()).unwrap();
    let mut ids = HashSet::new();
    for _ in 0..3 {
        let channel = link.connected().wait_timeout(PATIENCE).unwrap();
        assert!(ids.insert(channel.id()));
        assert_eq!(link.current().as_ref(), Some(&channel));
        assert_eq!(ask(&channel, "hello").unwrap(), "hello");
        ask(&channel, "quit").unwrap_err();
    }
}

#[test]
fn it_keeps_trying_until_the_server_is_there_and_resolves_each_time() {
    let ((socket, addr), (lookup, lookups)) = (refusing_port(), mpsc::channel());
    let bootstrap = line_client().resolver(move |_: &str, _| {
        lookup.send(()).ok();
        Ok(vec![addr])
    });
    let link = Reconnecting::start(bootstrap, "server.test:1", eager()).unwrap();
    let connected = link.connected();
    assert!(!connected.cancel());
    (0..3).for_each(|_| lookups.recv_timeout(PATIENCE).unwrap());
    assert!(link.current().is_none() && !connected.is_done());
    socket.listen(1).unwrap();
    assert_eq!(connected.wait_timeout(PATIENCE).unwrap().peer_addr(), Some(addr));
}

#[test]
fn it_gives_up_and_names_the_last_failure() {
    let (_socket, addr) = refusing_port();
    let link = Reconnecting::start(line_client(), addr, eager().max_attempts(3)).unwrap();
    for outcome in [link.stopped().wait_timeout(PATIENCE), link.connected().wait().map(drop)] {
        let ClientError::GaveUp { attempts: 3, last } = client_error(outcome) else {
            panic!("it did not give up")
        };
        assert_eq!(last.io_kind(), Some(std::io::ErrorKind::ConnectionRefused));
    }
}

#[test]
fn only_a_connection_that_lasts_resets_the_count() {
    let server = line_server();
    let connections_made = |backoff: Backoff| {
        let link = Reconnecting::start(line_client(), server.local_addr(), backoff.max_attempts(2)).unwrap();
        let hang_up = |_: &_| {
            link.connected().wait_timeout(PATIENCE).is_ok_and(|channel| ask(&channel, "quit").is_err())
        };
        (0..5).take_while(hang_up).count()
    };
    assert_eq!(connections_made(eager().reset_after(2 * PATIENCE)), 2);
    assert_eq!(connections_made(eager().reset_after(Duration::ZERO)), 5);
}

#[test]
fn stopping_closes_the_connection_after_its_output() {
    let (socket, addr) = refusing_port();
    socket.listen(1).unwrap();
    let link = Reconnecting::start(line_client(), addr, eager()).unwrap();
    link.connected().wait_timeout(PATIENCE).unwrap().notify("bye");
    let closed = link.stop();
    assert!(link.current().is_none() && link.stopped().is_success());
    assert!(matches!(client_error(link.connected().wait()), ClientError::Stopped));
    assert_eq!(read_all(socket.accept().unwrap().0), b"bye\n");
    closed.wait_timeout(PATIENCE).unwrap();
}

#[test]
fn dropping_the_last_handle_at_any_point_leaves_nothing_on_the_loop() {
    let (server, (_socket, refusing)) = (line_server(), refusing_port());
    let group = EventLoopGroup::new(1).unwrap();
    for turns in 0..20 {
        let addr = if turns % 2 == 0 { server.local_addr() } else { refusing };
        let link =
            Reconnecting::start(line_client().group(&group), addr, Backoff::new(PATIENCE * 9, PATIENCE * 9));
        (0..turns / 2).for_each(|_| group.next().submit(|| {}).wait().unwrap());
        drop(link.unwrap());
    }
    let terminated = group.terminated();
    drop(group);
    terminated.wait_timeout(PATIENCE).unwrap();
}

#[test]
fn it_ends_with_its_loop() {
    let (server, (_socket, refusing)) = (line_server(), refusing_port());
    let group = EventLoopGroup::new(1).unwrap();
    let links = [server.local_addr(), refusing].map(|addr| {
        Reconnecting::start(line_client().group(&group), addr, Backoff::new(PATIENCE * 9, PATIENCE * 9))
            .unwrap()
    });
    links[0].connected().wait_timeout(PATIENCE).unwrap();
    group.shutdown_gracefully_with(Duration::ZERO, PATIENCE * 9).wait_timeout(PATIENCE).unwrap();
    for link in links {
        let error = link.stopped().wait_timeout(PATIENCE).unwrap_err();
        assert!(matches!(error.downcast_ref(), Some(LoopError::ShutDown)), "{error}");
    }
}
