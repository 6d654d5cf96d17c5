//! Connection pools.

use crate::support::{Lines, ask, client_error, line_client, line_server, refusing_port};
use futures_util::FutureExt;
use netwright::client::{ClientError, Pool, PoolBuilder, Pooled};
use netwright::prelude::*;
use netwright_tests::{PATIENCE, TestServer};
use std::collections::HashSet;
use std::sync::Mutex;
use std::time::Duration;

const MOMENT: Duration = Duration::from_millis(200);

fn pool_of(connections: usize, server: &TestServer) -> PoolBuilder<Lines> {
    Pool::builder(line_client(), server.local_addr()).max_connections(connections)
}

fn borrow(pool: &Pool<Lines>) -> Pooled<Lines> {
    pool.acquire().wait().unwrap()
}

fn usage(pool: &Pool<Lines>) -> [usize; 3] {
    let usage = pool.usage();
    [usage.in_use, usage.idle, usage.waiting]
}

#[test]
fn the_connection_given_back_last_is_lent_next_without_a_wait() {
    let server = line_server();
    let pool = pool_of(4, &server).build();
    let (first, second) = (borrow(&pool), borrow(&pool));
    let id = second.id();
    assert_ne!(first.id(), id);
    drop((first, second));
    assert_eq!(usage(&pool), [0, 2, 0]);
    let again = pool.acquire().now_or_never().unwrap().unwrap();
    assert_eq!((again.id(), ask(&again, "hi").unwrap().as_str()), (id, "hi"));
}

#[test]
fn callers_wait_in_order_in_a_bounded_queue_that_they_can_leave() {
    let server = line_server();
    let pool = pool_of(1, &server).max_waiting(3).build();
    let lent = borrow(&pool);
    let [leaver, second, third] = [(); 3].map(|()| pool.acquire());
    assert!(matches!(
        client_error(pool.acquire().wait()),
        ClientError::PoolFull { connections: 1, waiting: 3 }
    ));
    let id = lent.id();
    drop((leaver, lent));
    let second = second.wait().unwrap();
    assert_eq!((second.id(), usage(&pool)), (id, [1, 0, 1]));
    drop(second);
    assert_eq!(third.wait().unwrap().id(), id);
}

#[test]
fn a_wait_times_out_and_frees_its_place() {
    let (server, group) = (line_server(), EventLoopGroup::new(1).unwrap());
    let pool = Pool::builder(line_client().group(&group), server.local_addr());
    let pool = pool.max_connections(1).acquire_timeout(MOMENT).build();
    let _lent = std::iter::repeat_with(|| pool.acquire().wait()).take(50).find_map(Result::ok).unwrap();
    assert!(matches!(client_error(pool.acquire().wait()), ClientError::AcquireTimeout { after: MOMENT }));
    assert_eq!(usage(&pool), [1, 0, 0]);
}

#[test]
fn a_closed_or_discarded_connection_is_replaced() {
    let server = line_server();
    let pool = pool_of(1, &server).build();
    let (broken, waiting) = (borrow(&pool), pool.acquire());
    ask(&broken, "quit").unwrap_err();
    let mut ids = HashSet::from([broken.id()]);
    drop(broken);

    let unwanted = waiting.wait().unwrap();
    assert!(ids.insert(unwanted.id()));
    unwanted.discard();

    let idle = Channel::clone(&borrow(&pool));
    assert!(ids.insert(idle.id()));
    ask(&idle, "quit").unwrap_err();
    assert_eq!(usage(&pool), [0, 0, 0]);
    assert!(ids.insert(borrow(&pool).id()));
}

#[test]
fn a_failed_connect_fails_its_caller_and_frees_its_place() {
    let (_socket, addr) = refusing_port();
    let pool = Pool::builder(line_client(), addr).max_connections(1).build();
    for acquire in [(); 3].map(|()| pool.acquire()) {
        assert_eq!(acquire.wait().unwrap_err().io_kind(), Some(std::io::ErrorKind::ConnectionRefused));
    }
    assert_eq!(usage(&pool), [0, 0, 0]);
}

#[test]
fn a_connection_that_fails_the_health_check_is_closed_and_the_next_is_tried() {
    let server = line_server();
    let check = async |channel: Channel<Lines>| {
        let echo = channel.local().unwrap().call(channel.attr().unwrap_or("ping")).await;
        echo.is_ok_and(|echo| echo == "ping")
    };
    let pool = pool_of(2, &server).health_check(check).build();
    let (healthy, sick) = (borrow(&pool), borrow(&pool));
    sick.set_attr("garbage");
    let (id, closed) = (healthy.id(), sick.closed());
    drop((healthy, sick));
    assert_eq!(borrow(&pool).id(), id);
    closed.wait_timeout(PATIENCE).unwrap();
}

#[test]
fn a_health_check_that_hangs_times_out_and_closes_its_connection() {
    let server = line_server();
    let pool = pool_of(1, &server).acquire_timeout(MOMENT).health_check(|_| std::future::pending()).build();
    let closed =
        std::iter::repeat_with(|| pool.acquire().wait()).take(50).find_map(Result::ok).unwrap().closed();
    assert!(matches!(client_error(pool.acquire().wait()), ClientError::AcquireTimeout { .. }));
    closed.wait_timeout(PATIENCE).unwrap();
}

#[test]
fn idle_connections_are_closed_and_lent_ones_are_not() {
    let server = line_server();
    let pool = pool_of(2, &server).idle_timeout(Duration::from_millis(10)).build();
    let (lent, idle) = (borrow(&pool), borrow(&pool).closed());
    idle.wait_timeout(PATIENCE).unwrap();
    assert_eq!(ask(&lent, "still here").unwrap(), "still here");
    let closed = lent.closed();
    drop(lent);
    closed.wait_timeout(PATIENCE).unwrap();
}

#[test]
fn each_loop_has_its_own_connections() {
    let (server, group) = (line_server(), EventLoopGroup::new(3).unwrap());
    let pool = pool_of(1, &server).build();
    let borrow_on = |event_loop: &EventLoop| {
        let pool = pool.clone();
        let task =
            event_loop.spawn_with(|| async move { pool.acquire().await.unwrap().local().unwrap().id() });
        task.wait_timeout(PATIENCE).unwrap()
    };
    let ids: Vec<_> = group.loops().iter().map(borrow_on).collect();
    assert_eq!(HashSet::<_>::from_iter(&ids).len(), 3);
    assert!(group.loops().iter().map(borrow_on).eq(ids));
}

#[test]
fn many_threads_never_share_a_connection_or_pass_the_limit() {
    let server = line_server();
    let (pool, lent, seen) =
        (pool_of(3, &server).build(), Mutex::new(HashSet::new()), Mutex::new(HashSet::new()));
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                for n in 0..100 {
                    let connection = borrow(&pool);
                    assert!(lent.lock().unwrap().insert(connection.id()));
                    seen.lock().unwrap().insert(connection.id());
                    assert_eq!(ask(&connection, &n.to_string()).unwrap(), n.to_string());
                    lent.lock().unwrap().remove(&connection.id());
                }
            });
        }
    });
    assert!(seen.lock().unwrap().len() <= 3);
    assert_eq!(usage(&pool)[0], 0);
}

#[test]
fn closing_fails_those_who_wait_and_spares_those_who_have_a_connection() {
    let server = line_server();
    let pool = pool_of(1, &server).build();
    let (lent, waiting) = (borrow(&pool), pool.acquire());
    pool.close().wait_timeout(PATIENCE).unwrap();
    for refused in [waiting, pool.acquire()] {
        assert!(matches!(client_error(refused.wait()), ClientError::PoolClosed));
    }
    assert_eq!(ask(&lent, "last").unwrap(), "last");
    let closed = lent.closed();
    drop(lent);
    closed.wait_timeout(PATIENCE).unwrap();
}

#[test]
fn a_dropped_pool_leaves_nothing_on_its_loop() {
    let (server, group) = (line_server(), EventLoopGroup::new(1).unwrap());
    let pool = Pool::new(line_client().group(&group), server.local_addr());
    drop((borrow(&pool), pool.acquire(), pool.acquire()));
    let terminated = group.terminated();
    drop((pool, group));
    terminated.wait_timeout(PATIENCE).unwrap();
}

#[test]
fn timeouts_of_zero_are_no_limit() {
    let server = line_server();
    let pool = pool_of(1, &server).acquire_timeout(Duration::ZERO).idle_timeout(Duration::ZERO).build();
    let first = borrow(&pool);
    let (id, closed) = (first.id(), first.closed());
    drop(first);
    assert!(closed.wait_timeout(MOMENT).is_err());
    assert_eq!(borrow(&pool).id(), id);
}
