//! Client bootstraps: resolving, trying addresses, timing out and cancelling.

use crate::support::*;
use netwright::bootstrap::socket2::Socket;
use netwright::prelude::*;
use netwright_tests::{PATIENCE, serve};
use std::io::{self, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Mutex, mpsc};
use std::time::Duration;

fn probed(bootstrap: Bootstrap) -> (Bootstrap<Channel<ByteBuf>>, Log, EventLoop) {
    let (log, group) = (Log::default(), EventLoopGroup::new(1).unwrap());
    let probe_log = log.clone();
    (bootstrap.group(&group).pipeline(move || pipeline![Probe::new(&probe_log)]), log, group.next())
}

/// A listener whose backlog is full, so that a connect gets no answer.
struct Silent {
    addr: SocketAddr,
    _sockets: (Socket, Vec<TcpStream>),
}

fn silent_port() -> Silent {
    let (socket, addr) = refusing_port();
    socket.listen(0).unwrap();
    let fillers = (0..8).map_while(|_| TcpStream::connect_timeout(&addr, Duration::from_millis(100)).ok());
    Silent { addr, _sockets: (socket, fillers.collect()) }
}

fn resolving_to(addrs: Vec<SocketAddr>) -> Bootstrap {
    Bootstrap::new().resolver(move |_: &str, _| Ok(addrs.clone()))
}

#[test]
fn the_system_resolves_localhost() {
    let server = serve(|| pipeline![Echo]);
    let (client, log, _) = probed(Bootstrap::new());
    outcome(&client.connect(("localhost", server.local_addr().port()))).unwrap().write_and_flush("hello");
    log.wait_for_input(5);
}

#[test]
fn each_address_is_tried_in_turn_past_refusals_and_timeouts() {
    let (server, (_port, refusing), silent) = (serve(|| pipeline![Echo]), refusing_port(), silent_port());
    let addrs = vec![refusing, silent.addr, server.local_addr(), refusing];
    let (client, log, _) =
        probed(resolving_to(addrs).config(|config| config.connect_timeout = Duration::from_millis(200)));
    let channel = outcome(&client.connect("service.test:1")).unwrap();
    channel.write_and_flush("hello");
    log.wait_for_input(5);
    assert_eq!(
        (channel.peer_addr(), log.count("CONNECT"), log.count("active")),
        (Some(server.local_addr()), 3, 1)
    );
}

#[test]
fn a_name_that_does_not_resolve_fails_the_connect_and_closes_the_channel() {
    let unknown = Bootstrap::new().resolver(|_: &str, _| Err(io::Error::other("no such name")));
    for (bootstrap, target, cause) in [
        (unknown, "service.test:1", "cannot resolve \"service.test\": no such name"),
        (resolving_to(vec![]), "service.test:1", "cannot resolve \"service.test\": it has no address"),
        (resolving_to(vec![]), "no\nport", "cannot resolve \"no\\nport\": expected `host:port`"),
    ] {
        let (client, log, _) = probed(bootstrap);
        assert_eq!(failure(&client.connect(target)), cause);
        log.wait_for("removed");
        assert_eq!(log.events(), ["added", "registered", "CLOSE", "unregistered", "removed"]);
    }
}

#[test]
fn resolving_leaves_the_loop_free_and_can_be_cancelled() {
    let (listener, (answer, answers)) = (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let answers = Mutex::new(answers);
    let slow = move |_: &str, _| Ok(answers.lock().unwrap().recv_timeout(PATIENCE).into_iter().collect());
    let (client, log, event_loop) = probed(Bootstrap::new().resolver(slow));
    let connecting = client.connect("service.test:1");
    settle(&event_loop);
    assert!(connecting.cancel());
    log.wait_for("removed");
    answer.send(listener.local_addr().unwrap()).unwrap();
    settle(&event_loop);
    assert_eq!(log.count("CONNECT"), 0);
}

#[test]
fn a_connect_times_out_naming_the_address() {
    let silent = silent_port();
    let (client, log, _) =
        probed(Bootstrap::new().config(|config| config.connect_timeout = Duration::from_millis(20)));
    assert_eq!(
        failure(&client.connect(silent.addr)),
        format!("cannot connect to {}: no answer in 20ms", silent.addr)
    );
    log.wait_for("removed");
}

#[test]
fn the_connect_timer_ends_with_the_connect_and_zero_sets_none() {
    let (server, (_port, refusing), silent) = (serve(|| pipeline![Echo]), refusing_port(), silent_port());
    let (client, _, event_loop) = probed(Bootstrap::new());
    let timers = || (settle(&event_loop), event_loop.stats().wait().unwrap().timers).1;
    assert!(
        outcome(&client.connect(server.local_addr())).is_ok() && outcome(&client.connect(refusing)).is_err()
    );
    assert_eq!(timers(), 0);
    let patient =
        client.clone().config(|config| config.connect_timeout = Duration::ZERO).connect(silent.addr);
    assert_eq!(timers(), 0);
    let timed = client.connect(silent.addr);
    assert_eq!(timers(), 1);
    assert!(timed.cancel() && patient.cancel());
    assert_eq!(timers(), 0);
}

#[test]
fn cancelling_a_connect_in_progress_closes_its_socket() {
    let silent = silent_port();
    let (client, log, event_loop) = probed(Bootstrap::new());
    let connecting = client.connect(silent.addr);
    log.wait_for("CONNECT");
    assert!(connecting.cancel());
    log.wait_for("removed");
    assert_eq!((log.count("active"), event_loop.stats().wait().unwrap().connections), (0, 0));
}

#[test]
fn closing_while_connecting_fails_the_connect_first() {
    let (silent, log, (found, channels)) = (silent_port(), Log::default(), mpsc::channel());
    let client = Bootstrap::new().initializer(move |channel| {
        found.send(channel.clone())?;
        Ok(pipeline![Echo])
    });
    let connecting = client.connect(silent.addr);
    let channel = channels.recv_timeout(PATIENCE).unwrap();
    log.watch("connect", &connecting);
    log.watch("closed", &channel.closed());
    channel.close();
    log.wait_for("closed");
    assert_eq!(log.events(), ["connect failed", "closed ok"]);
}

#[test]
fn a_second_connect_while_one_is_pending_is_an_error() {
    let (silent, log) = (silent_port(), Log::default());
    let (addr, probe_log) = (silent.addr, log.clone());
    let twice = move |ctx: &mut Context<'_, Probe>| (0..2).for_each(|_| ctx.connect(addr));
    let client = Bootstrap::new().pipeline(move || pipeline![Probe::new(&probe_log).on("CONNECT", twice)]);
    assert!(outcome(&client.connect(addr)).is_err());
    assert_eq!(log.only(&["error"]), ["error: the channel is already connected or connecting"]);
}

#[test]
fn a_handler_can_redirect_a_connect() {
    let (server, (_port, refusing)) = (serve(|| pipeline![Echo]), refusing_port());
    let real = server.local_addr();
    let client = Bootstrap::new()
        .pipeline(move || pipeline![Probe::new(&Log::default()).on("CONNECT", move |ctx| ctx.connect(real))]);
    assert_eq!(outcome(&client.connect(refusing)).unwrap().peer_addr(), Some(real));
}

#[test]
fn a_client_gets_its_local_address_and_attributes() {
    let (listener, (port, local)) = (TcpListener::bind("127.0.0.1:0").unwrap(), refusing_port());
    let (client, ..) = probed(Bootstrap::new().local_addr(local).attr(7_u32));
    assert!(
        failure(&client.connect(listener.local_addr().unwrap())).starts_with(&format!("cannot bind {local}"))
    );
    // Shared and not freed, since another test could take a free port.
    port.set_reuse_address(true).unwrap();
    let client = client.option(SocketOption::ReuseAddress(true));
    assert_eq!(outcome(&client.connect(listener.local_addr().unwrap())).unwrap().attr(), Some(7_u32));
    assert_eq!(listener.accept().unwrap().1, local);
}

#[test]
fn a_failed_initializer_fails_the_connect() {
    let (_port, addr) = refusing_port();
    let client = Bootstrap::new().initializer(|_| Err(Error::other("no key")).map(|()| pipeline![Echo]));
    assert_eq!(failure(&client.connect(addr)), "no key");
}

#[test]
fn a_client_can_ask_for_the_current_loop_only_on_one() {
    let (server, event_loop) = (serve(|| pipeline![Echo]), EventLoopGroup::new(1).unwrap());
    let addr = server.local_addr();
    let connect = move || Bootstrap::new().on_current_loop().pipeline(|| pipeline![Echo]).connect(addr);
    assert!(failure(&connect()).contains("outside any event loop"));
    let channel = outcome(&outcome(&event_loop.next().submit(connect)).unwrap()).unwrap();
    assert_eq!(channel.event_loop(), Some(event_loop.next()));
}

#[test]
fn ipv6_works_wherever_the_system_has_it() {
    let bound = outcome(&ServerBootstrap::new().child_pipeline(|| pipeline![Echo]).bind("[::1]:0"));
    assert_eq!(bound.is_ok(), TcpListener::bind("[::1]:0").is_ok());
    let Ok(server) = bound else { return };
    let (client, log, _) = probed(Bootstrap::new());
    let channel = outcome(&client.connect(format!("[::1]:{}", server.local_addr().port()))).unwrap();
    channel.write_and_flush("six");
    log.wait_for_input(3);
    assert!(channel.local_addr().unwrap().is_ipv6());
    channel.close();
    outcome(&server.close()).unwrap();
}

#[test]
fn input_that_comes_with_the_connects_completion_is_read() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (addr, log) = (listener.local_addr().unwrap(), Log::default());
    let probe_log = log.clone();
    let client = Bootstrap::new().pipeline(move || {
        let listener = listener.try_clone().unwrap();
        // The server greets and hangs up before the loop can poll.
        let greet = move |ctx: &mut Context<'_, Probe>| {
            ctx.connect(addr);
            listener.accept().unwrap().0.write_all(b"greeting").unwrap();
        };
        pipeline![Probe::new(&probe_log).on("CONNECT", greet)]
    });
    outcome(&client.connect(addr)).unwrap();
    log.wait_for("inactive");
    assert_eq!(log.input(), b"greeting");
}
