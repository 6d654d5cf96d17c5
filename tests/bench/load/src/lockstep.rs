//! Workloads that visit their sockets in a fixed order.

use crate::Workload;
use crate::check::Check;
use crate::script::Script;
use crate::socket::{Spin, expect, retry};
use crate::tally::Tally;
use std::io::Write;
use std::net::{SocketAddr, UdpSocket};
use std::os::fd::AsRawFd;
use std::time::{Duration, Instant};

/// Keeps one batch in flight on each connection: takes its replies, sends the next and moves on.
pub fn rotate<C: 'static>(
    script: &'static Script,
    mut conns: Vec<C>,
    send: impl Fn(&mut C, &[u8]) + 'static,
    receive: impl Fn(&mut C, &[u8]) + 'static,
) -> Workload {
    Box::new(move |secs| {
        let (mut tally, count) = (Tally::start(secs), conns.len());
        let mut flying = std::collections::VecDeque::new();
        for turn in 0.. {
            if turn >= count {
                let Some((earlier, sent_at)): Option<(usize, Instant)> = flying.pop_front() else { break };
                receive(&mut conns[earlier % count], &script.batch(earlier).reply);
                tally.record(sent_at.elapsed());
            }
            if turn < count || tally.running() {
                flying.push_back((turn, Instant::now()));
                send(&mut conns[turn % count], &script.batch(turn).request);
            }
        }
        tally.json(script.depth)
    })
}

/// Bursts of `depth` datagrams, each burst one send that the kernel segments.
pub fn udp(script: &'static Script, server: SocketAddr, conns: usize) -> Workload {
    let open = |_| {
        let socket = UdpSocket::bind((server.ip(), 0)).expect("bind");
        socket.connect(server).and(socket.set_nonblocking(true)).expect("connect");
        let (fd, size) = (socket.as_raw_fd(), script.size as i32);
        // SAFETY: `fd` is open and `size` outlives the call.
        assert_eq!(
            unsafe { libc::setsockopt(fd, libc::SOL_UDP, libc::UDP_SEGMENT, (&raw const size).cast(), 4) },
            0
        );
        socket
    };
    let send =
        |socket: &mut UdpSocket, burst: &[u8]| assert_eq!(socket.send(burst).expect("send"), burst.len());
    let receive = |socket: &mut UdpSocket, burst: &[u8]| {
        let mut buffer = vec![0; script.size + 1];
        for expected in burst.chunks(script.size) {
            let count = retry(socket, libc::POLLIN, || socket.recv(&mut buffer)).expect("receive");
            assert!(buffer[..count] == *expected, "wrong reply");
        }
    };
    rotate(script, (0..conns).map(open).collect(), send, receive)
}

/// Members take turns to say a batch, which every other member must hear. A message is one line delivered.
pub fn chat(script: &'static Script, mut members: Vec<Spin>) -> Workload {
    // The room sends no greeting, so nothing shows when the last member has joined.
    std::thread::sleep(Duration::from_millis(300));
    let mut turn = 0;
    Box::new(move |secs| {
        let mut tally = Tally::start(secs);
        while tally.running() {
            turn += 1;
            let (batch, speaker, sent_at) = (script.batch(turn), turn % members.len(), Instant::now());
            members[speaker].write_all(&batch.request).expect("write");
            for (_, member) in members.iter_mut().enumerate().filter(|(i, _)| *i != speaker) {
                expect(member, &batch.reply);
            }
            tally.record(sent_at.elapsed());
        }
        tally.json(script.depth * (members.len() - 1))
    })
}

/// Sends a byte at a time, round all the connections, so that the server reads each byte by itself.
pub fn drip(script: &'static Script, mut sockets: Vec<Spin>) -> Workload {
    let mut turn = 0;
    Box::new(move |secs| {
        let mut tally = Tally::start(secs);
        while tally.running() {
            turn += 1;
            let sent_at = Instant::now();
            for byte in script.batch(turn).request.chunks(1) {
                sockets.iter_mut().for_each(|socket| socket.write_all(byte).expect("write"));
            }
            sockets.iter_mut().for_each(|socket| Check::new(script, turn).finish(socket));
            tally.record(sent_at.elapsed());
        }
        tally.json(script.depth * sockets.len())
    })
}
