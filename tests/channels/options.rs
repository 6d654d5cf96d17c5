//! Socket options, as the system reports them back.

use crate::support::*;
use netwright::bootstrap::socket2::Socket;
use netwright::prelude::*;
use netwright_tests::{PATIENCE, serve};
use std::io::{self, ErrorKind, Read};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

/// An option that sets nothing, and hands out the socket as it is at that point.
fn spy() -> (SocketOption, Receiver<Socket>) {
    let (found, sockets) = mpsc::channel();
    (SocketOption::custom(move |socket| found.send(socket.try_clone()?).map_err(io::Error::other)), sockets)
}

type Check = fn(&Socket) -> io::Result<bool>;

const MINUTE: Duration = Duration::from_secs(60);

fn cases() -> [(SocketOption, Check); 9] {
    [
        (SocketOption::NoDelay(false), |socket| socket.tcp_nodelay().map(|on| !on)),
        (SocketOption::KeepAlive(Some(MINUTE)), |socket| {
            Ok(socket.keepalive()? && socket.tcp_keepalive_time()? == MINUTE)
        }),
        (SocketOption::ReuseAddress(true), Socket::reuse_address),
        (SocketOption::ReusePort(true), Socket::reuse_port),
        (SocketOption::SendBufferSize(10_000), |socket| {
            Ok([10_000, 20_000].contains(&socket.send_buffer_size()?))
        }),
        (SocketOption::RecvBufferSize(10_000), |socket| {
            Ok([10_000, 20_000].contains(&socket.recv_buffer_size()?))
        }),
        (SocketOption::Linger(Some(MINUTE)), |socket| Ok(socket.linger()? == Some(MINUTE))),
        (SocketOption::Linger(Some(Duration::from_millis(1))), |socket| {
            Ok(socket.linger()? == Some(Duration::from_secs(1)))
        }),
        (SocketOption::Broadcast(true), Socket::broadcast),
    ]
}

#[test]
fn each_option_reaches_listeners_children_and_clients() {
    for (option, is_set) in cases() {
        let (spy, sockets) = spy();
        let listener = ServerBootstrap::new().option(option.clone()).option(spy.clone());
        let _listener = Link::of(listener);
        let (link, _peer) =
            Link::of(ServerBootstrap::new().child_option(option.clone()).child_option(spy.clone()));
        let client = Bootstrap::new().option(option.clone()).option(spy).pipeline(|| pipeline![Echo]);
        outcome(&client.connect(link.server.local_addr())).unwrap();
        let seen: Vec<_> = sockets.try_iter().map(|socket| is_set(&socket).unwrap()).collect();
        assert!(seen.len() >= 3 && !seen.contains(&false), "{option:?}: {seen:?}");
    }
}

#[test]
fn no_delay_is_on_everywhere_and_address_reuse_on_listeners() {
    let (spy, sockets) = spy();
    let (link, _peer) = Link::of(ServerBootstrap::new().option(spy.clone()).child_option(spy.clone()));
    let [listener, child] = [(); 2].map(|()| sockets.recv_timeout(PATIENCE).unwrap());
    assert!(listener.reuse_address().unwrap() && child.tcp_nodelay().unwrap());
    outcome(&Bootstrap::new().option(spy).pipeline(|| pipeline![Echo]).connect(link.server.local_addr()))
        .unwrap();
    assert!(sockets.recv_timeout(PATIENCE).unwrap().tcp_nodelay().unwrap());
}

#[test]
fn options_apply_in_the_order_given() {
    let (spy, sockets) = spy();
    let [on, off] = [Some(MINUTE), None].map(SocketOption::KeepAlive);
    let _link = Link::of(ServerBootstrap::new().child_option(on).child_option(off).child_option(spy));
    assert!(!sockets.recv_timeout(PATIENCE).unwrap().keepalive().unwrap());
}

#[test]
fn only_v6_is_set_before_the_bind() {
    let (spy, sockets) = spy();
    let bootstrap = ServerBootstrap::new().option(SocketOption::OnlyV6(true)).option(spy);
    let bound = outcome(&bootstrap.child_pipeline(|| pipeline![Echo]).bind("[::1]:0"));
    assert_eq!(bound.is_ok(), TcpListener::bind("[::1]:0").is_ok());
    let Ok(server) = bound else { return };
    assert!(sockets.recv_timeout(PATIENCE).unwrap().only_v6().unwrap());
    outcome(&server.close()).unwrap();
}

#[test]
fn a_bad_option_fails_a_bind_or_connect_but_is_skipped_for_a_child() {
    let (bad, server) = (SocketOption::OnlyV6(true), serve(|| pipeline![Echo]));
    let listener = ServerBootstrap::new().option(bad.clone()).child_pipeline(|| pipeline![Echo]);
    assert!(failure(&listener.bind("127.0.0.1:0")).starts_with("cannot set IPV6_V6ONLY"));
    let client = Bootstrap::new().option(bad.clone()).pipeline(|| pipeline![Echo]);
    assert!(failure(&client.connect(server.local_addr())).starts_with("cannot set IPV6_V6ONLY"));
    let (link, peer) = Link::of(ServerBootstrap::new().child_option(bad));
    link.receive(&peer, b"usable");
    assert_eq!(link.log.input(), b"usable");
}

#[test]
fn a_linger_of_zero_makes_an_abort_reset() {
    let (link, mut peer) =
        Link::of(ServerBootstrap::new().child_option(SocketOption::Linger(Some(Duration::ZERO))));
    link.channel.abort();
    assert_eq!(peer.read(&mut [0]).unwrap_err().kind(), ErrorKind::ConnectionReset);
}

#[test]
fn a_lingering_socket_closes_off_the_loop_even_if_its_listener_set_the_option() {
    let linger = SocketOption::Linger(Some(10 * MINUTE));
    for bootstrap in
        [ServerBootstrap::new().child_option(linger.clone()), ServerBootstrap::new().option(linger)]
    {
        let (link, _peer) = Link::of(bootstrap);
        link.flood();
        outcome(&link.channel.abort()).unwrap();
        link.settle();
    }
}

#[test]
fn the_backlog_bounds_the_connections_that_wait() {
    let waiting = |bootstrap: ServerBootstrap| {
        let bootstrap =
            bootstrap.config(|config| config.auto_read = false).child_pipeline(|| pipeline![Echo]);
        let server = netwright_tests::TestServer::bind(bootstrap);
        let connect = |_| TcpStream::connect_timeout(&server.local_addr(), Duration::from_millis(500)).ok();
        (0..100).map_while(connect).collect::<Vec<_>>().len()
    };
    assert!((2..=3).contains(&waiting(ServerBootstrap::new().backlog(2))));
    assert_eq!(waiting(ServerBootstrap::new()), 100);
}
