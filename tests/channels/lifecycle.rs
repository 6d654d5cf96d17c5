//! The order of a channel's events, from `handler_added` to `handler_removed`.

use crate::support::*;
use netwright::bootstrap::Accepted;
use netwright::prelude::*;
use netwright_tests::{TestServer, read_all, read_exactly, serve};
use std::io::Write;
use std::net::{Shutdown, TcpListener};

/// Logs a listener's callbacks.
struct Doorman(Log);

#[handler]
impl Doorman {
    fn handler_added(&mut self, _: &mut Context<Self>) {
        self.0.push("added");
    }

    fn channel_registered(&mut self, _: &mut Context<Self>) {
        self.0.push("registered");
    }

    fn bind(&mut self, _: &mut Context<Self>, _: Address) {
        self.0.push("BIND");
    }

    fn channel_active(&mut self, _: &mut Context<Self>) {
        self.0.push("active");
    }

    fn read(&mut self, _: &mut Context<Self>) {
        self.0.push("READ");
    }

    fn channel_read(&mut self, ctx: &mut Context<Self>, accepted: Accepted) {
        self.0.push("read");
        ctx.fire_channel_read(accepted);
    }

    fn channel_read_complete(&mut self, _: &mut Context<Self>) {
        self.0.push("complete");
    }

    fn exception_caught(&mut self, _: &mut Context<Self>, _: Error) {
        self.0.push("error");
    }

    fn close(&mut self, ctx: &mut Context<Self>) {
        self.0.push("CLOSE");
        self.0.watch("closed", &ctx.any_channel().closed());
    }

    fn channel_inactive(&mut self, _: &mut Context<Self>) {
        self.0.push("inactive");
    }

    fn channel_unregistered(&mut self, _: &mut Context<Self>) {
        self.0.push("unregistered");
    }

    fn handler_removed(&mut self, _: &mut Context<Self>) {
        self.0.push("removed");
    }
}

fn bind_watched(log: &Log, group: &EventLoopGroup, addr: std::net::SocketAddr) -> ChannelFuture<Server> {
    let doorman_log = log.clone();
    let bootstrap = ServerBootstrap::new()
        .group(group, group)
        .listener_pipeline(move || pipeline![Doorman(doorman_log.clone())])
        .child_pipeline(|| pipeline![Echo]);
    while_stopped(&group.next(), || {
        let bound = bootstrap.bind(addr);
        log.watch("bind", &bound);
        bound
    })
}

fn connect_watched(
    log: &Log,
    addr: std::net::SocketAddr,
    then: impl FnOnce(&Result<Channel<ByteBuf>>) + Send + 'static,
) -> ChannelFuture<Channel<ByteBuf>> {
    let (group, probe_log) = (EventLoopGroup::new(1).unwrap(), log.clone());
    let bootstrap = Bootstrap::new().group(&group).pipeline(move || {
        let log = probe_log.clone();
        pipeline![
            Probe::new(&probe_log).on("added", move |ctx| log.watch("closed", &ctx.any_channel().closed()))
        ]
    });
    while_stopped(&group.next(), || {
        let connected = bootstrap.connect(addr);
        log.watch("connect", &connected);
        connected.add_listener(then);
        connected
    })
}

#[test]
fn a_listener_binds_accepts_in_rounds_and_closes() {
    let (log, group) = (Log::default(), EventLoopGroup::new(1).unwrap());
    let server = outcome(&bind_watched(&log, &group, ([127, 0, 0, 1], 0).into())).unwrap();
    settle(&group.next());
    assert_eq!(log.events(), ["added", "registered", "BIND", "bind ok", "active", "READ"]);
    log.clear();
    let _peers =
        while_stopped(&group.next(), || [(); 2].map(|()| netwright_tests::connect(server.local_addr())));
    settle(&group.next());
    server.close();
    log.wait_for("removed");
    let closing = ["CLOSE", "closed ok", "inactive", "unregistered", "removed"];
    assert_eq!(log.events(), [&["read", "read", "complete", "READ"][..], &closing].concat());
}

#[test]
fn a_listener_accepts_sixteen_a_round_and_comes_back_for_the_rest() {
    let (log, group) = (Log::default(), EventLoopGroup::new(1).unwrap());
    let server = outcome(&bind_watched(&log, &group, ([127, 0, 0, 1], 0).into())).unwrap();
    let _peers =
        while_stopped(&group.next(), || [(); 40].map(|()| netwright_tests::connect(server.local_addr())));
    log.wait_for_count("complete", 3);
    let rounds: Vec<_> =
        log.only(&["read", "complete"]).split(|event| event == "complete").map(<[_]>::len).collect();
    assert_eq!(rounds, [16, 16, 8, 0]);
}

#[test]
fn a_failed_bind_names_the_address_and_never_turns_active() {
    let (log, taken) = (Log::default(), TcpListener::bind("127.0.0.1:0").unwrap());
    let addr = taken.local_addr().unwrap();
    let error = outcome(&bind_watched(&log, &EventLoopGroup::new(1).unwrap(), addr)).unwrap_err();
    assert!(error.to_string().starts_with(&format!("cannot bind {addr}")), "{error}");
    assert_eq!(error.io_kind(), Some(std::io::ErrorKind::AddrInUse));
    log.wait_for("removed");
    let order =
        ["added", "registered", "BIND", "bind failed", "CLOSE", "closed ok", "unregistered", "removed"];
    assert_eq!(log.events(), order);
}

#[test]
fn an_accepted_channel_reads_in_rounds_and_closes_at_eof_past_its_handlers() {
    let (link, peer) = Link::new();
    assert_eq!(link.log.events(), ["added", "registered", "active", "READ"]);
    link.log.clear();
    link.receive(&peer, b"hello");
    peer.shutdown(Shutdown::Write).unwrap();
    link.log.wait_for("removed");
    let order = ["read", "complete", "READ", "complete", "READ", "inactive", "unregistered", "removed"];
    assert_eq!(link.log.events(), order);
}

#[test]
fn a_client_hears_of_its_connect_before_it_turns_active() {
    let (log, listener) = (Log::default(), TcpListener::bind("127.0.0.1:0").unwrap());
    let channel = outcome(&connect_watched(&log, listener.local_addr().unwrap(), |_| {})).unwrap();
    log.wait_for("READ");
    assert_eq!(log.events(), ["added", "registered", "CONNECT", "connect ok", "active", "READ"]);
    let (_peer, client_addr) = listener.accept().unwrap();
    assert_eq!((channel.local_addr(), channel.peer_addr()), (Some(client_addr), listener.local_addr().ok()));
    assert!(channel.is_active() && channel.parent().is_none());
}

#[test]
fn a_failed_connect_raises_no_active_inactive_or_error() {
    let (log, (_port, addr)) = (Log::default(), refusing_port());
    let error = outcome(&connect_watched(&log, addr, |_| {})).unwrap_err();
    assert!(error.to_string().starts_with(&format!("cannot connect to {addr}")), "{error}");
    assert_eq!(error.io_kind(), Some(std::io::ErrorKind::ConnectionRefused));
    log.wait_for("removed");
    let order =
        ["added", "registered", "CONNECT", "connect failed", "CLOSE", "closed ok", "unregistered", "removed"];
    assert_eq!(log.events(), order);
}

#[test]
fn closing_in_the_connect_listener_still_pairs_active_with_inactive() {
    let server = serve(|| pipeline![Echo]);
    for close in [AnyChannel::close, AnyChannel::abort] {
        let log = Log::default();
        connect_watched(&log, server.local_addr(), move |channel| drop(close(channel.as_ref().unwrap())));
        log.wait_for("removed");
        assert_eq!(log.only(&["active", "inactive"]), ["active", "inactive"]);
    }
}

#[test]
fn a_channel_closed_on_registration_never_turns_active() {
    let log = Log::default();
    let probe_log = log.clone();
    let server = serve(move || pipeline![Probe::new(&probe_log).on("registered", |ctx| ctx.close())]);
    assert_eq!(read_all(server.connect()), b"");
    log.wait_for("removed");
    assert_eq!(log.events(), ["added", "registered", "unregistered", "removed"]);
}

#[test]
fn a_deregistered_channel_reads_nothing_until_it_registers_again() {
    let (link, peer) = Link::new();
    link.log.clear();
    assert_eq!(failure(&link.channel.register()), "the channel is already registered");
    outcome(&link.channel.deregister()).unwrap();
    link.receive(&peer, b"kept");
    assert_eq!(link.log.events(), ["DEREGISTER", "unregistered"]);
    outcome(&link.channel.register()).unwrap();
    link.log.wait_for("read");
    assert_eq!(link.log.events()[2..5], ["registered", "READ", "read"]);
    assert_eq!(link.log.input(), b"kept");
}

#[test]
fn handlers_are_added_from_the_socket_and_removed_from_the_tail() {
    let log = Log::default();
    let order = log.clone();
    let server = serve(move || {
        let probe = |name: &'static str| {
            let (added, removed) = (order.clone(), order.clone());
            Probe::new(&Log::default())
                .on("added", move |_| added.push(format!("+{name}")))
                .on("removed", move |_| removed.push(format!("-{name}")))
        };
        pipeline![probe("first"), probe("last")]
    });
    drop(server.connect());
    log.wait_for("-first");
    assert_eq!(log.events(), ["+first", "+last", "-last", "-first"]);
}

#[test]
fn an_error_or_a_panic_closes_that_channel_only_after_its_earlier_replies() {
    struct Touchy;

    #[handler(writes = ByteBuf)]
    impl Touchy {
        fn channel_read(&mut self, ctx: &mut Context<Self>, bytes: ByteBuf) -> Result<()> {
            ctx.write_and_flush(bytes.clone());
            assert!(&bytes[..] != b"panic", "asked to");
            if &bytes[..] == b"error" { Err(Error::other("asked to")) } else { Ok(()) }
        }
    }

    let server = serve(|| pipeline![Touchy]);
    let mut bystander = server.connect();
    for word in [b"error", b"panic"] {
        let mut peer = server.connect();
        peer.write_all(word).unwrap();
        assert_eq!(read_all(peer), word);
        bystander.write_all(b"fine").unwrap();
        assert_eq!(read_exactly(&bystander, 4), b"fine");
    }
}

#[test]
fn a_new_channel_never_gets_the_event_of_one_that_closed_in_the_same_batch() {
    // Whichever channel reads first aborts the other, whose event is then already in the loop's hands.
    let (log, channels) =
        (Log::default(), std::sync::Arc::new(std::sync::Mutex::new(Vec::<AnyChannel>::new())));
    let probe_log = log.clone();
    let server = TestServer::bind(ServerBootstrap::new().child_initializer(move |channel| {
        channels.lock().unwrap().push(channel.clone());
        let channels = channels.clone();
        Ok(pipeline![Probe::new(&probe_log).on("read", move |ctx| {
            let all = std::mem::take(&mut *channels.lock().unwrap());
            all.iter().filter(|other| other.id() != ctx.id()).for_each(|other| drop(other.abort()));
        })])
    }));
    let (event_loop, peers) = (server.workers().next(), [server.connect(), server.connect()]);
    log.wait_for_count("active", 2);
    // An event left over from the accepts would put the listener first in the batch.
    settle(&event_loop);
    let _newcomer = while_stopped(&event_loop, || {
        peers[0].try_clone().unwrap().write_all(b"a").unwrap();
        peers[1].shutdown(Shutdown::Write).unwrap();
        server.connect()
    });
    log.wait_for_count("active", 3);
    settle(&event_loop);
    assert_eq!((log.input(), log.count("inactive")), (b"a".to_vec(), 1));
    assert_eq!(event_loop.stats().wait().unwrap().connections, 2);
}

#[test]
fn a_stale_handle_never_reaches_the_channel_that_took_its_place() {
    let (link, peer) = Link::new();
    drop(peer);
    link.log.wait_for("removed");
    let successor = link.server.connect();
    link.log.wait_for_count("active", 2);
    link.channel.write_and_flush("stale");
    link.channel.abort();
    link.receive(&successor, b"alive");
    successor.shutdown(Shutdown::Write).unwrap();
    assert_eq!((read_all(successor), link.log.input()), (vec![], b"alive".to_vec()));
}

#[test]
fn channels_go_on_after_their_selector_is_rebuilt() {
    let (link, mut peer) = Link::new();
    let sent = link.flood();
    let rebuilt = while_stopped(&link.event_loop(), || {
        peer.write_all(b"before").unwrap();
        link.event_loop().rebuild_selector()
    });
    outcome(&rebuilt).unwrap();
    assert!(read_exactly(&peer, FLOOD) == pattern(FLOOD));
    outcome(&sent).unwrap();
    link.receive(&peer, b" after");
    let _newcomer = link.server.connect();
    link.log.wait_for_count("active", 2);
    assert_eq!(link.log.input(), b"before after");
}
