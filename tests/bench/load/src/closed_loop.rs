//! The fast driver: each connection writes a batch and waits for all its replies. It runs on io_uring so that one
//! core of load can saturate one core of server.

use crate::Workload;
use crate::check::Check;
use crate::ring::Ring;
use crate::script::Script;
use crate::socket::{STALL, Spin};
use crate::tally::Tally;
use io_uring::{cqueue, opcode, squeue, types};
use std::os::fd::AsRawFd;
use std::time::Instant;

const SEND: u64 = u64::MAX;

struct Conn {
    turn: usize,
    check: Check,
    sent_at: Instant,
}

struct ClosedLoop {
    ring: Ring,
    script: &'static Script,
    conns: Vec<Conn>,
    /// Sockets to a connection: one, or the two ends of a proxied one, which take turns to send.
    ends: usize,
}

/// Replies come back on the socket that sent. Socket `i` starts at batch `i * stagger`.
pub fn echo(script: &'static Script, sockets: Vec<Spin>, stagger: usize) -> Workload {
    ClosedLoop::start(script, sockets, 1, stagger)
}

/// `sockets` are pairs, and what one sends comes out of the other.
pub fn relay(script: &'static Script, sockets: Vec<Spin>) -> Workload {
    ClosedLoop::start(script, sockets, 2, 1)
}

impl ClosedLoop {
    fn start(script: &'static Script, sockets: Vec<Spin>, ends: usize, stagger: usize) -> Workload {
        let ring = Ring::create();
        let fds: Vec<_> = sockets.iter().map(|socket| socket.0.as_raw_fd()).collect();
        sockets.iter().for_each(|socket| socket.0.set_nonblocking(false).expect("blocking"));
        // The ring holds the sockets open from here on.
        ring.io.submitter().register_files(&fds).expect("register files");
        let conn = |i| Conn { turn: i * stagger, check: Check::new(script, 0), sent_at: Instant::now() };
        let mut driver = ClosedLoop { ring, script, conns: (0..fds.len() / ends).map(conn).collect(), ends };
        (0..fds.len()).for_each(|socket| driver.receive(socket));
        Box::new(move |secs| driver.run(secs))
    }

    fn receive(&mut self, socket: usize) {
        let entry = opcode::RecvMulti::new(types::Fixed(socket as u32), 0).build();
        // SAFETY: the entry points to no memory.
        unsafe { self.ring.push(entry.user_data(socket as u64)) }
    }

    fn send(&mut self, i: usize, now: Instant) {
        let turn = self.conns[i].turn;
        self.conns[i] = Conn { turn: turn + 1, check: Check::new(self.script, turn), sent_at: now };
        let (socket, data) = (i * self.ends + turn % self.ends, &self.script.batch(turn).request);
        let entry = opcode::Send::new(types::Fixed(socket as u32), data.as_ptr(), data.len() as u32)
            .flags(libc::MSG_WAITALL | libc::MSG_NOSIGNAL)
            .build()
            .flags(squeue::Flags::SKIP_SUCCESS);
        // SAFETY: batches are never freed.
        unsafe { self.ring.push(entry.user_data(SEND)) }
    }

    /// Submits what is queued, or else spins until there is something to collect.
    fn turn_ring(&mut self, deadline: Instant) {
        let io = &mut self.ring.io;
        let queued = io.submission().len();
        while queued == 0
            && !io.submission().taskrun()
            && io.completion().is_empty()
            && Instant::now() < deadline
        {
            std::hint::spin_loop();
        }
        // SAFETY: no argument is passed; flag 1 is IORING_ENTER_GETEVENTS. Failed operations come as completions.
        let _ = unsafe { io.submitter().enter::<libc::sigset_t>(queued as u32, 0, 1, None) };
    }

    /// Runs for `secs`, then lets what is in flight finish.
    fn run(&mut self, secs: f64) -> String {
        let (mut known, mut done) = (Vec::new(), Vec::<cqueue::Entry>::new());
        let (mut tally, mut active, start) = (Tally::start(secs), self.conns.len(), Instant::now());
        (0..active).for_each(|i| self.send(i, start));
        while active > 0 {
            self.turn_ring(tally.end + STALL);
            let now = Instant::now();
            assert!(now < tally.end + STALL, "server stalled");
            done.extend(self.ring.io.completion());
            for entry in done.drain(..) {
                let (socket, result) = (entry.user_data() as usize, entry.result());
                assert!(entry.user_data() != SEND, "send failed: {result}");
                if result == -libc::ENOBUFS {
                    self.ring.grow();
                } else {
                    assert!(result > 0, "connection {socket} closed: {result}");
                    let (i, id) =
                        (socket / self.ends, cqueue::buffer_select(entry.flags()).expect("a buffer"));
                    // SAFETY: not used after the recycle below.
                    let complete = self.conns[i]
                        .check
                        .feed(unsafe { self.ring.buffer(id, result as usize) }, &mut known);
                    self.ring.recycle(id);
                    if complete {
                        tally.record(now - self.conns[i].sent_at);
                        if now < tally.end { self.send(i, now) } else { active -= 1 }
                    }
                }
                if !cqueue::more(entry.flags()) {
                    self.receive(socket);
                }
            }
        }
        tally.json(self.script.depth)
    }
}
