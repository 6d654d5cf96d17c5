//! The server, in a process of its own so that its memory and descriptors can be told from the peers'.

use crate::descriptors;
use netwright::codec::LengthFieldCodec;
use netwright::prelude::*;
use netwright_tests::counting;
use serde::{Deserialize, Serialize};
use std::fmt;
use std::io::{BufRead, BufReader, Lines, Write};
use std::net::SocketAddr;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

/// What the server holds. Memory is in bytes.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Holdings {
    pub connections: usize,
    pub descriptors: usize,
    pub buffers: usize,
    pub pool: usize,
    pub heap: usize,
    pub resident: usize,
}

impl Holdings {
    pub fn max(self, other: Self) -> Self {
        Self {
            connections: self.connections.max(other.connections),
            descriptors: self.descriptors.max(other.descriptors),
            buffers: self.buffers.max(other.buffers),
            pool: self.pool.max(other.pool),
            heap: self.heap.max(other.heap),
            resident: self.resident.max(other.resident),
        }
    }
}

impl fmt::Display for Holdings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { connections, descriptors, buffers, .. } = self;
        let [pool, heap, resident] = [self.pool, self.heap, self.resident].map(|bytes| bytes >> 10);
        write!(f, "{connections} connections, {descriptors} descriptors, {buffers} buffers, ")?;
        write!(f, "pool {pool} KiB, heap {heap} KiB, resident {resident} KiB")
    }
}

struct Echo;

#[handler(writes = ByteBuf)]
impl Echo {
    fn channel_read(&mut self, ctx: &mut Context<Self>, payload: ByteBuf) {
        ctx.write_and_flush(payload);
    }
}

#[cfg(target_os = "linux")]
fn resident_kib() -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let figure = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.strip_suffix("kB"));
    figure.unwrap().trim().parse().unwrap()
}

#[cfg(not(target_os = "linux"))]
fn resident_kib() -> usize {
    let ps = Command::new("ps").args(["-o", "rss=", "-p", &std::process::id().to_string()]).output();
    String::from_utf8(ps.unwrap().stdout).unwrap().trim().parse().unwrap()
}

/// Prints its address, then its holdings for each line of input, and stops when that ends.
pub fn serve() {
    let group = EventLoopGroup::new(1).unwrap();
    let bootstrap = ServerBootstrap::new()
        .group(&group, &group)
        // Keeps the kernel from absorbing all that a slow reader leaves.
        .child_option(SocketOption::SendBufferSize(128 << 10))
        .child_pipeline(|| pipeline![LengthFieldCodec::u32().max_frame_size(1 << 20), Echo]);
    println!("{}", bootstrap.bind("127.0.0.1:0").wait().unwrap().local_addr());
    for _ in std::io::stdin().lines() {
        let stats = group.next().stats().wait().unwrap();
        let holdings = Holdings {
            connections: stats.connections as usize,
            descriptors: descriptors::count(),
            buffers: stats.pool.live_buffers,
            pool: stats.pool.committed_bytes,
            heap: counting::live_bytes(),
            resident: resident_kib() << 10,
        };
        println!("{}", serde_json::to_string(&holdings).unwrap());
    }
    group.shutdown_gracefully_with(Duration::ZERO, Duration::from_secs(1)).wait().unwrap();
}

/// The server, from outside. It ends when this does, as its input closes.
pub struct ServerProcess {
    process: Child,
    answers: Lines<BufReader<ChildStdout>>,
    pub addr: SocketAddr,
}

impl ServerProcess {
    pub fn start(connections: usize) -> Self {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["--serve", "--connections", &connections.to_string()]);
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut answers = BufReader::new(process.stdout.take().unwrap()).lines();
        let addr = answers.next().unwrap().unwrap().parse().unwrap();
        Self { process, answers, addr }
    }

    pub fn holdings(&mut self) -> Holdings {
        writeln!(self.process.stdin.as_ref().unwrap()).unwrap();
        serde_json::from_str(&self.answers.next().expect("the server has died").unwrap()).unwrap()
    }

    pub fn stop(mut self) {
        assert!(self.process.wait().unwrap().success());
    }
}
