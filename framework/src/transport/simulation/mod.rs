//! Seeded schedules of socket faults, pauses, writes and closes, against a real loop and a plain peer.
//!
//! A seed fixes the settings, the script and the faults. How the threads interleave is left to chance.

mod actor;
mod forced;
mod records;
mod single;

use crate::channel::{ChannelConfig, ReadSizes};
use crate::prelude::*;
use actor::{Actor, Report, Seen};
use fastrand::Rng;
use records::{Journal, PATTERN, Source};
use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, mpsc};
use std::time::Duration;

const PATIENCE: Duration = Duration::from_secs(30);
const SCHEDULES_PER_TEST: u64 = 1000;

/// How a schedule's connection ends, once the channel's script is over.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Ending {
    Close,
    PeerEof,
    ShutdownOutput,
    Abort,
    PeerReset,
    ForcedReset,
}

impl Ending {
    fn keeps_output(self) -> bool {
        matches!(self, Self::Close | Self::PeerEof | Self::ShutdownOutput)
    }

    fn keeps_input(self) -> bool {
        matches!(self, Self::PeerEof | Self::ShutdownOutput)
    }
}

fn random_config(rng: &mut Rng) -> ChannelConfig {
    let (high, read) = (rng.usize(..20_000), 16 << rng.u32(..10));
    ChannelConfig {
        low_water_mark: rng.usize(..=high),
        high_water_mark: high,
        back_pressure: rng.bool(),
        write_spin_count: rng.u16(1..=16),
        auto_read: rng.bool(),
        max_reads: rng.u16(1..=16),
        read_sizes: ReadSizes { minimum: read, initial: read, maximum: read << rng.u32(..6) },
        allow_half_closure: rng.bool(),
        ..ChannelConfig::default()
    }
}

/// Names the schedule that a panic came from.
struct Culprit(u64, Ending);

impl Drop for Culprit {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("in the schedule with seed {}, ending in {:?}", self.0, self.1);
        }
    }
}

/// Makes a channel with the actor, as a server's or as a client, and gives the socket at its other end.
fn open(
    group: &EventLoopGroup,
    rng: &mut Rng,
    actor: impl Fn() -> Actor + Send + Sync + 'static,
) -> (TcpStream, Option<Server>) {
    let random = random_config(rng);
    if rng.bool() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let client = Bootstrap::new().group(group).config(|config| *config = random);
        let connected = client.pipeline(move || pipeline![actor()]).connect(listener.local_addr().unwrap());
        connected.wait_timeout(PATIENCE).unwrap();
        return (listener.accept().unwrap().0, None);
    }
    let server = ServerBootstrap::new()
        .group(group, group)
        .accept_retry(Duration::ZERO)
        .child_config(|config| *config = random)
        .child_pipeline(move || pipeline![actor()]);
    let server = server.bind("127.0.0.1:0").wait_timeout(PATIENCE).unwrap();
    (TcpStream::connect(server.local_addr()).unwrap(), Some(server))
}

/// Sends `input` in pieces while it reads. Returns what it read, and whether that ended cleanly.
fn play_peer(peer: TcpStream, input: &[u8], ending: Ending, rng: &mut Rng) -> (Vec<u8>, bool) {
    peer.set_nodelay(true).unwrap();
    peer.set_read_timeout(Some(PATIENCE)).unwrap();
    let (piece, mut output) = (rng.usize(200..8000), Vec::new());
    let clean = std::thread::scope(|scope| {
        scope.spawn(|| {
            if input.chunks(piece).all(|piece| (&peer).write_all(piece).is_ok())
                && ending != Ending::PeerReset
            {
                let _ = peer.shutdown(Shutdown::Write);
            }
        });
        if ending == Ending::PeerReset {
            socket2::SockRef::from(&peer).set_linger(Some(Duration::ZERO)).unwrap();
            return (&peer).take(rng.u64(..=records::GREETING as u64)).read_to_end(&mut output).is_ok();
        }
        let end = (&peer).read_to_end(&mut output).map_err(|error| error.kind());
        assert_ne!(end, Err(ErrorKind::WouldBlock), "the peer never saw the end");
        end.is_ok()
    });
    (output, clean)
}

fn run(group: &EventLoopGroup, file: &Arc<File>, seed: u64, ending: Ending) {
    let (_culprit, mut rng) = (Culprit(seed, ending), Rng::with_seed(seed));
    let (faults, script) = (rng.fork(), rng.u64(..));
    group.next().submit(move || forced::install(faults, ending == Ending::ForcedReset)).wait().unwrap();

    let (journal, (started, channels), (ended, reports)) =
        (Journal::default(), mpsc::channel(), mpsc::channel());
    let parts = (journal.clone(), file.clone(), started, ended);
    let (peer, server) = open(group, &mut rng, move || Actor::new(script, ending, parts.clone()));
    let channel: Channel<ByteBuf> = channels.recv_timeout(PATIENCE).unwrap();
    let (input, mut writer_rng) = (&PATTERN[..rng.usize(..20_000)], rng.fork());
    let (output, clean) = std::thread::scope(|scope| {
        scope.spawn(|| {
            for _ in 0..writer_rng.usize(..10) {
                journal.write_through(&channel, Source::Thread, &mut writer_rng);
            }
            channel.later::<Actor>(Actor::thread_finished);
        });
        play_peer(peer, input, ending, &mut rng)
    });
    let report = reports.recv_timeout(PATIENCE).expect("the channel never ended");
    server.inspect(|server| server.close().wait_timeout(PATIENCE).unwrap());
    let stats = group.next().stats().wait().unwrap();

    assert!(input.starts_with(&report.input), "input was lost or reordered");
    assert!(report.input.len() == input.len() || !ending.keeps_input(), "input was cut short");
    assert!(clean || !ending.keeps_output(), "output did not end in a FIN");
    journal.check(&output, ending.keeps_output());
    check_events(&report, ending);
    assert_eq!([stats.connections, stats.pending_write_bytes, stats.timers, stats.futures], [0; 4]);
    assert_eq!(stats.pool.live_buffers, 0, "a buffer leaked");
}

fn check_events(Report { events, .. }: &Report, ending: Ending) {
    use Seen::*;
    let [Added, Registered, Active, life @ .., Inactive, Unregistered, Removed] = &events[..] else {
        panic!("events out of order: {events:?}");
    };
    let count = |wanted: fn(&Seen) -> bool| life.iter().filter(|seen| wanted(seen)).count();
    assert_eq!(
        count(|seen| !matches!(seen, Read | Complete | Writability | InputShut | Failed(_))),
        0,
        "{life:?}"
    );
    assert!(count(|seen| matches!(seen, Failed(_))) == 0 || !ending.keeps_output(), "{life:?}");
    assert!(
        life.iter().rposition(|seen| *seen == Read) <= life.iter().rposition(|seen| *seen == Complete),
        "{life:?}"
    );
    let mut after_eof = life.iter().skip_while(|seen| **seen != InputShut).skip(1);
    assert!(!after_eof.any(|seen| matches!(seen, Read | InputShut)), "{life:?}");
}

fn simulate(first_seed: u64, endings: &[Ending]) {
    let (group, file) = (EventLoopGroup::new(1).unwrap(), records::pattern_file(first_seed));
    for (seed, &ending) in (first_seed..first_seed + SCHEDULES_PER_TEST).zip(endings.iter().cycle()) {
        run(&group, &file, seed, ending);
    }
    let tally = group.next().submit(forced::tally).wait().unwrap();
    assert!(
        tally.faults.iter().all(|&count| count > 100),
        "some fault was hardly forced: {:?}",
        tally.faults
    );
    assert_eq!(tally.sockets_still_open(), 0);
    assert_eq!(Arc::strong_count(&file), 1, "a file region leaked");
}

#[test]
fn a_close_loses_no_output_under_any_faults() {
    simulate(0, &[Ending::Close]);
}

#[test]
fn half_closes_lose_nothing_under_any_faults() {
    simulate(1 << 32, &[Ending::PeerEof, Ending::ShutdownOutput]);
}

#[test]
fn aborts_and_resets_keep_order_and_complete_every_promise() {
    simulate(2 << 32, &[Ending::Abort, Ending::PeerReset, Ending::ForcedReset]);
}
