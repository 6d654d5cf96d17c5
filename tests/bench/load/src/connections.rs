//! Workloads whose unit is a connection.

use crate::Workload;
use crate::check::Check;
use crate::script::Script;
use crate::socket::{Spin, expect};
use crate::tally::Tally;
use std::collections::VecDeque;
use std::io::Write;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

fn open_and_send(script: &Script, server: SocketAddr, turn: usize) -> Spin {
    let mut socket = script.open(server);
    socket.write_all(&script.batch(turn).request).expect("write");
    socket
}

/// Connect, one batch, close, with `window` connections open at a time.
pub fn churn(script: &'static Script, server: SocketAddr, window: usize) -> Workload {
    // A port in TIME_WAIT is reused after a second. With no rest the kernel's search for a free one dominates.
    const BURST: usize = 5000;
    const REST: Duration = Duration::from_millis(1050);
    let mut rested = Instant::now();
    Box::new(move |secs| {
        std::thread::sleep(rested.saturating_duration_since(Instant::now()));
        let (mut tally, mut open) = (Tally::start(secs), VecDeque::new());
        for turn in 0.. {
            if turn < BURST && tally.running() {
                open.push_back((turn, Instant::now(), open_and_send(script, server, turn)));
            }
            if turn + 1 >= window {
                let Some((earlier, opened_at, mut socket)) = open.pop_front() else { break };
                expect(&mut socket, &script.batch(earlier).reply);
                tally.record(opened_at.elapsed());
            }
        }
        rested = Instant::now() + REST;
        tally.json(1)
    })
}

/// Opens `count` connections, each silent after one exchange, and holds them.
pub fn idle(script: &'static Script, server: SocketAddr, count: usize) -> Workload {
    let open = move |turn| {
        let mut socket = open_and_send(script, server, turn);
        Check::new(script, turn).finish(&mut socket);
        socket
    };
    // Held throughout, so that start-up costs are paid and nothing is free for reuse.
    let mut held: Vec<_> = (0..500).map(open).collect();
    Box::new(move |secs| {
        held.extend((0..count).map(open));
        std::thread::sleep(Duration::from_secs_f64(secs));
        format!(r#"{{"conns":{count}}}"#)
    })
}
