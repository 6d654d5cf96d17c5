//! However a channel ends, it leaves no descriptor, buffer, timer or handler behind.
//!
//! Descriptors belong to the whole process, so these tests have a binary of their own and take turns.

mod descriptors;

use netwright::bootstrap::socket2::{Domain, SockRef, Socket, Type};
use netwright::codec::LineCodec;
use netwright::prelude::*;
use netwright_tests::{PATIENCE, TestServer, read_all, read_exactly};
use std::fs::File;
use std::io::Write;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::time::Duration;

fn take_turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Does what each line says, after taking hold of all that a channel can hold.
struct Obedient {
    _alive: Arc<()>,
    kept: Vec<Text>,
    removed: mpsc::Sender<()>,
}

#[handler(writes = Text)]
impl Obedient {
    fn channel_read(&mut self, ctx: &mut Context<Self>, line: Text) -> Result<()> {
        self.kept.push(line.clone());
        let (held, own) = (line.clone(), ctx.local_channel::<Text>()?);
        ctx.schedule(Duration::from_secs(3600), move |_, _| drop((held, own)));
        ctx.write_and_flush("ok");
        match &*line {
            "close" => ctx.close(),
            "abort" => ctx.abort(),
            "error" => return Err(Error::other("asked to")),
            "panic" => panic!("asked to"),
            "file" => {
                let file = tempfile::tempfile()?;
                file.set_len(64 << 20)?;
                ctx.write_file(FileRegion::whole(file)?);
                ctx.send("behind the file");
            }
            "flood" => ctx.write_and_flush("x".repeat(16 << 20)),
            _ => {}
        }
        Ok(())
    }

    fn handler_removed(&mut self, _: &mut Context<Self>) {
        let _ = self.removed.send(());
    }
}

struct Subject {
    server: TestServer,
    alive: Arc<()>,
    removals: mpsc::Receiver<()>,
}

impl Subject {
    fn start(bootstrap: ServerBootstrap) -> Self {
        let (alive, (removed, removals)) = (Arc::new(()), mpsc::channel());
        let token = Arc::downgrade(&alive);
        let server = TestServer::bind(bootstrap.child_pipeline(move || {
            let obedient =
                Obedient { _alive: token.upgrade().unwrap(), kept: Vec::new(), removed: removed.clone() };
            pipeline![LineCodec::new(100), obedient]
        }));
        Self { server, alive, removals }
    }

    /// Sends a command, and half a line that stays in the decoder.
    fn command(&self, word: &str) -> TcpStream {
        let mut peer = self.server.connect();
        peer.write_all(format!("{word}\nhalf a line").as_bytes()).unwrap();
        assert_eq!(read_exactly(&peer, 3), b"ok\n");
        peer
    }
}

#[track_caller]
fn assert_holds_nothing(event_loop: &EventLoop, descriptors: usize, case: &str) {
    let (done, turn_over) = mpsc::channel();
    event_loop.execute_after_turn(move || done.send(()).unwrap()).unwrap();
    turn_over.recv_timeout(PATIENCE).unwrap();
    let stats = event_loop.stats().wait().unwrap();
    let held = [stats.connections, stats.pending_write_bytes, stats.timers, stats.futures];
    assert_eq!((held, stats.pool.live_buffers, descriptors::count()), ([0; 4], 0, descriptors), "{case}");
}

const COMMANDS: [&str; 7] = ["stay", "close", "abort", "error", "panic", "file", "flood"];

#[test]
fn a_connection_leaves_nothing_however_it_ends() {
    let _turn = take_turn();
    let subject = Subject::start(ServerBootstrap::new());
    let before = descriptors::count();
    for (word, linger) in COMMANDS.into_iter().flat_map(|word| [(word, None), (word, Some(Duration::ZERO))]) {
        SockRef::from(&subject.command(word)).set_linger(linger).unwrap();
        subject.removals.recv_timeout(PATIENCE).unwrap();
        assert_holds_nothing(&subject.server.workers().next(), before, word);
        assert_eq!(Arc::strong_count(&subject.alive), 1, "{word}");
    }
}

#[test]
fn a_server_stopped_with_busy_connections_leaves_nothing() {
    let _turn = take_turn();
    let before = descriptors::count();
    let subject = Subject::start(ServerBootstrap::new());
    let peers = COMMANDS.map(|word| subject.command(word));
    drop(subject.server);
    assert_eq!((descriptors::count(), Arc::strong_count(&subject.alive)), (before + peers.len(), 1));
}

#[test]
fn failed_binds_and_connects_leave_nothing() {
    let _turn = take_turn();
    let (group, taken) = (EventLoopGroup::new(1).unwrap(), TcpListener::bind("127.0.0.1:0").unwrap());
    let refusing = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
    refusing.bind(&SocketAddr::from(([127, 0, 0, 1], 0)).into()).unwrap();
    let (taken_addr, refusing_addr) =
        (taken.local_addr().unwrap(), refusing.local_addr().unwrap().as_socket().unwrap());
    let (before, lines) = (descriptors::count(), || pipeline![LineCodec::new(100)]);

    let server = ServerBootstrap::new().group(&group, &group).child_pipeline(lines);
    assert!(server.bind(taken_addr).wait().is_err());
    assert!(server.clone().option(SocketOption::OnlyV6(true)).bind("127.0.0.1:0").wait().is_err());
    assert_holds_nothing(&group.next(), before, "bind");

    let client =
        Bootstrap::new().group(&group).resolver(move |_: &str, _| Ok(vec![refusing_addr; 3])).pipeline(lines);
    assert!(client.connect("service.test:1").wait().is_err());
    assert!(client.clone().local_addr(taken_addr).connect(taken_addr).wait().is_err());
    assert_holds_nothing(&group.next(), before, "connect");
    group.shutdown_gracefully_with(Duration::ZERO, PATIENCE).wait().unwrap();
}

#[test]
fn a_child_option_that_panics_leaves_nothing() {
    let _turn = take_turn();
    let subject =
        Subject::start(ServerBootstrap::new().child_option(SocketOption::custom(|_| panic!("broken"))));
    let before = descriptors::count();
    assert_eq!(read_all(subject.server.connect()), b"");
    assert_holds_nothing(&subject.server.workers().next(), before, "option");
}

#[test]
fn a_listener_that_runs_out_of_descriptors_stays_open_and_then_takes_its_backlog() {
    struct Witness(mpsc::Sender<String>);

    #[handler]
    impl Witness {
        fn exception_caught(&mut self, ctx: &mut Context<Self>, error: Error) {
            let _ = self.0.send(error.to_string());
            ctx.fire_exception_caught(error);
        }
    }

    let (_turn, (seen, errors)) = (take_turn(), mpsc::channel());
    let subject =
        Subject::start(ServerBootstrap::new().listener_pipeline(move || pipeline![Witness(seen.clone())]));
    let peers = [(); 3].map(|()| Socket::new(Domain::IPV4, Type::STREAM, None).unwrap());
    let limit = descriptors::set_limit(128);
    let hogs: Vec<_> = (0..128).map_while(|_| File::open("/dev/null").ok()).collect();
    peers.iter().for_each(|peer| peer.connect(&subject.server.local_addr().into()).unwrap());
    let error = errors.recv_timeout(PATIENCE);
    drop(hogs);
    descriptors::set_limit(limit);

    assert!(error.unwrap().starts_with("cannot accept a connection: Too many open files"));
    for mut peer in peers {
        peer.set_read_timeout(Some(PATIENCE)).and_then(|()| peer.write_all(b"close\n")).unwrap();
        assert_eq!(read_all(peer), b"ok\n");
    }
}
