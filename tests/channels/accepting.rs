//! Server bootstraps, and how connections become channels.

use crate::support::*;
use netwright::bootstrap::Accepted;
use netwright::channel::ChannelConfig;
use netwright::prelude::*;
use netwright_tests::{PATIENCE, TestServer, connect, read_all, read_exactly};
use std::io::Write;
use std::net::{SocketAddr, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, mpsc};

#[track_caller]
fn assert_echoes(mut peer: &TcpStream) {
    peer.write_all(b"ping").unwrap();
    assert_eq!(read_exactly(peer, 4), b"ping");
}

#[test]
fn a_bootstrap_without_a_group_makes_its_own_loops() {
    let server =
        outcome(&ServerBootstrap::new().child_pipeline(|| pipeline![Echo]).bind("127.0.0.1:0")).unwrap();
    assert_echoes(&connect(server.local_addr()));
    outcome(&server.close()).unwrap();
}

#[test]
fn unsound_settings_fail_the_bind_and_name_the_mistake() {
    let group = EventLoopGroup::new(1).unwrap();
    let child = |change: fn(&mut ChannelConfig)| ServerBootstrap::new().child_config(change);
    for (bootstrap, mistake) in [
        (ServerBootstrap::new().group(&group, &group).group(&group, &group), "set twice"),
        (ServerBootstrap::new().max_connections(0), "max_connections"),
        (ServerBootstrap::new().config(|config| config.max_reads = 0), "max_reads"),
        (child(|config| config.low_water_mark = 1 << 20), "low_water_mark"),
        (child(|config| config.write_spin_count = 0), "write_spin_count"),
        (child(|config| config.read_sizes.initial = 1), "read_sizes"),
    ] {
        let error = failure(&bootstrap.child_pipeline(|| pipeline![Echo]).bind("127.0.0.1:0"));
        assert!(error.starts_with("invalid setting") && error.contains(mistake), "{error}");
    }
}

#[test]
fn connections_take_turns_on_the_workers_and_stay_there() {
    let (boss, workers) = (EventLoopGroup::new(1).unwrap(), EventLoopGroup::new(3).unwrap());
    let (found, loops) = mpsc::channel();
    let bootstrap = ServerBootstrap::new().group(&boss, &workers).child_initializer(move |channel| {
        assert_eq!(channel.event_loop(), EventLoop::current());
        found.send(EventLoop::current().unwrap())?;
        Ok(pipeline![Echo])
    });
    let server = outcome(&bootstrap.bind("127.0.0.1:0")).unwrap();
    assert_eq!(server.channel().event_loop(), Some(boss.next()));
    for expected in workers.loops().iter().cycle().take(6) {
        assert_echoes(&connect(server.local_addr()));
        assert_eq!(&loops.recv_timeout(PATIENCE).unwrap(), expected);
    }
    outcome(&server.close()).unwrap();
}

#[test]
fn a_child_has_its_own_id_and_attributes_and_the_listener_as_parent() {
    let (link, peer) = Link::of(ServerBootstrap::new().attr("listener").child_attr(7_u32));
    let parent = link.channel.parent().unwrap();
    assert!(parent == link.server.channel() && parent.id() != link.channel.id());
    assert_eq!((parent.attr::<&str>(), parent.attr::<u32>()), (Some("listener"), None));
    assert_eq!(link.run(|_, ctx| (ctx.set_attr(8_u32), ctx.attr::<&str>())), (Some(7), None));
    assert_eq!(link.channel.attr(), Some(8_u32));
    assert_eq!(
        (link.channel.peer_addr(), link.channel.local_addr()),
        (peer.local_addr().ok(), peer.peer_addr().ok())
    );
}

#[test]
fn handlers_share_state_between_channels_through_their_factory() {
    let visits = Arc::new(AtomicUsize::new(0));
    let server = netwright_tests::serve(move || {
        let visits = visits.clone();
        pipeline![
            Probe::new(&Log::default())
                .on("active", move |ctx| ctx.write_and_flush(visits.fetch_add(1, SeqCst).to_string()))
        ]
    });
    assert_eq!([(); 3].map(|()| read_exactly(server.connect(), 1)), [b"0", b"1", b"2"]);
}

#[test]
fn an_initializer_that_fails_or_panics_costs_one_connection() {
    let count = AtomicUsize::new(0);
    let server =
        TestServer::bind(ServerBootstrap::new().child_initializer(
            move |_| match count.fetch_add(1, SeqCst) {
                0 => Err(Error::other("not this one")),
                1 => panic!("nor this one"),
                _ => Ok(pipeline![Echo]),
            },
        ));
    assert_eq!([(); 2].map(|()| read_all(server.connect())), [b""; 2]);
    let survivor = server.connect();
    assert_echoes(&survivor);
    assert_eq!(server.workers().next().stats().wait().unwrap().connections, 1);
}

#[test]
fn a_listeners_stage_sees_connections_first_and_its_errors_never_close_it() {
    struct Bouncer(usize);

    #[handler]
    impl Bouncer {
        fn channel_read(&mut self, ctx: &mut Context<Self>, accepted: Accepted) -> Result<()> {
            self.0 += 1;
            if self.0 == 1 {
                return Err(Error::other("refused"));
            }
            ctx.fire_channel_read(accepted);
            Ok(())
        }
    }

    let bootstrap = ServerBootstrap::new().listener_pipeline(|| pipeline![Bouncer(0)]);
    let server = TestServer::bind(bootstrap.child_pipeline(|| pipeline![Echo]));
    assert_eq!(read_all(server.connect()), b"");
    assert_echoes(&server.connect());
}

#[test]
fn a_listener_with_auto_read_off_accepts_one_connection_for_each_read() {
    let bootstrap = ServerBootstrap::new().config(|config| config.auto_read = false);
    let server = TestServer::bind(bootstrap.child_pipeline(|| pipeline![Echo]));
    let (event_loop, _peers) = (server.workers().next(), [server.connect(), server.connect()]);
    for accepted in 0..=2 {
        settle(&event_loop);
        assert_eq!(event_loop.stats().wait().unwrap().connections, accepted);
        server.channel().read();
    }
}

#[test]
fn connections_over_the_limit_wait_until_one_closes() {
    let server =
        TestServer::bind(ServerBootstrap::new().max_connections(2).child_pipeline(|| pipeline![Echo]));
    let (event_loop, [first, second, third]) = (server.workers().next(), [(); 3].map(|()| server.connect()));
    assert_echoes(&second);
    settle(&event_loop);
    assert_eq!(event_loop.stats().wait().unwrap().connections_total, 2);
    drop(first);
    assert_echoes(&third);
}

#[test]
fn a_connection_reset_in_the_backlog_keeps_its_address() {
    let (found, addrs) = mpsc::channel();
    let server = TestServer::bind(ServerBootstrap::new().child_initializer(move |channel| {
        found.send(channel.peer_addr())?;
        Ok(pipeline![Echo])
    }));
    let addr = while_stopped(&server.workers().next(), || {
        let peer = server.connect();
        (peer.local_addr().ok(), reset(peer)).0
    });
    assert_eq!(addrs.recv_timeout(PATIENCE).unwrap(), addr);
}

#[test]
fn a_connection_whose_worker_has_ended_is_closed() {
    let (boss, workers) = (EventLoopGroup::new(1).unwrap(), EventLoopGroup::new(1).unwrap());
    let bootstrap = ServerBootstrap::new().group(&boss, &workers).child_pipeline(|| pipeline![Echo]);
    let server = outcome(&bootstrap.bind("127.0.0.1:0")).unwrap();
    outcome(&workers.shutdown_gracefully_with(std::time::Duration::ZERO, PATIENCE)).unwrap();
    assert_eq!(read_all(connect(server.local_addr())), b"");
    assert!(server.channel().is_active());
    outcome(&server.close()).unwrap();
}

#[test]
fn a_bind_tries_each_address_of_its_name() {
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let found = vec![taken.local_addr().unwrap(), SocketAddr::from(([127, 0, 0, 1], 0))];
    let bootstrap = ServerBootstrap::new().resolver(move |_: &str, _| Ok(found.clone()));
    let server = outcome(&bootstrap.child_pipeline(|| pipeline![Echo]).bind("service.test:0")).unwrap();
    assert_echoes(&connect(server.local_addr()));
    outcome(&server.close()).unwrap();
}

#[test]
fn a_unix_socket_serves_clients_and_takes_its_file_with_it() {
    let (dir, log) = (tempfile::tempdir().unwrap(), Log::default());
    let (path, probe_log) = (dir.path().join("echo.sock"), log.clone());
    let bootstrap = ServerBootstrap::new().child_pipeline(|| pipeline![Echo]);
    let server = outcome(&bootstrap.bind_unix(&path)).unwrap();
    assert!(failure(&bootstrap.bind_unix(&path)).contains("echo.sock") && path.exists());

    let client = Bootstrap::new().pipeline(move || pipeline![Probe::new(&probe_log)]);
    let channel = outcome(&client.connect_unix(&path)).unwrap();
    channel.write(pattern(1 << 20));
    channel.shutdown_output();
    log.wait_for("inactive");
    assert!(log.input() == pattern(1 << 20) && channel.peer_addr().is_none());
    outcome(&server.close()).unwrap();
    assert!(!path.exists() && failure(&client.connect_unix(&path)).contains("echo.sock"));
}
