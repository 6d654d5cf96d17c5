//! The peers. They are built on tokio and plain sockets, so that they share no fault with the server.

use fastrand::Rng;
use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr};
use std::time::{Duration, Instant};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, sleep_until, timeout_at};

/// How long after the end of the load a peer may take to finish.
const GRACE: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Totals {
    pub connections: u64,
    pub slow_readers: u64,
    pub resets: u64,
    /// Bytes that came back and were checked.
    pub bytes: u64,
    pub latencies: Vec<Duration>,
}

/// Frames with payloads of up to `largest` random bytes, which come to at least `total`.
fn frames(rng: &mut Rng, largest: usize, total: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    while bytes.len() < total {
        let (len, start) = (rng.usize(..=largest), bytes.len() + 4);
        bytes.extend((len as u32).to_be_bytes());
        bytes.resize(start + len, 0);
        rng.fill(&mut bytes[start..]);
    }
    bytes
}

/// Sends small frames as fast as it can until `end`. Returns how many bytes came back.
pub fn flood(addr: SocketAddr, end: Instant) -> usize {
    let (socket, batch) = (netwright_tests::connect(addr), frames(&mut Rng::with_seed(0), 64, 256 << 10));
    std::thread::scope(|scope| {
        let sender = scope.spawn(|| {
            let batches =
                (0..).take_while(|_| Instant::now() < end).map(|_| (&socket).write_all(&batch).unwrap());
            let sent = batches.count() * batch.len();
            socket.shutdown(Shutdown::Write).unwrap();
            sent
        });
        let (mut reply, mut received) = (vec![0; batch.len()], 0);
        loop {
            let at = received % batch.len();
            let count = (&socket).read(&mut reply[at..]).unwrap();
            if count == 0 {
                assert_eq!(received, sender.join().unwrap(), "the flood lost bytes");
                return received;
            }
            assert!(reply[at..][..count] == batch[at..][..count], "the flood came back damaged");
            received += count;
        }
    })
}

/// Keeps `size` connections open until `end`, replacing each one that finishes.
pub fn crowd(addr: SocketAddr, size: usize, seed: u64, end: Instant) -> Totals {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async {
        let (mut rng, mut all) = (Rng::with_seed(seed), Totals::default());
        let peer = |_| Peer { addr, end, rng: rng.fork(), totals: Totals::default() }.run();
        let mut peers: JoinSet<_> = (0..size).map(peer).collect();
        while let Some(done) =
            timeout_at((end + GRACE).into(), peers.join_next()).await.expect("a peer is stuck")
        {
            let totals = done.unwrap().unwrap();
            all.connections += totals.connections;
            all.slow_readers += totals.slow_readers;
            all.resets += totals.resets;
            all.bytes += totals.bytes;
            all.latencies.extend(totals.latencies);
        }
        all
    })
}

struct Peer {
    addr: SocketAddr,
    end: Instant,
    rng: Rng,
    totals: Totals,
}

impl Peer {
    async fn run(mut self) -> io::Result<Totals> {
        self.think().await;
        while Instant::now() < self.end {
            self.totals.connections += 1;
            match self.rng.u8(..100) {
                0 => self.read_slowly().await?,
                1..=15 => self.reset().await?,
                _ => {
                    let mut socket = self.chat().await?;
                    socket.shutdown().await?;
                    assert_eq!(socket.read(&mut [0]).await?, 0, "bytes that nobody sent");
                }
            }
        }
        Ok(self.totals)
    }

    async fn think(&mut self) {
        sleep_until((Instant::now() + Duration::from_millis(self.rng.u64(..2000))).min(self.end).into())
            .await;
    }

    /// Makes some requests, one at a time.
    async fn chat(&mut self) -> io::Result<TcpStream> {
        let mut socket = TcpStream::connect(self.addr).await?;
        socket.set_nodelay(true)?;
        for _ in 0..self.rng.u8(1..40) {
            let largest = if self.rng.u8(..100) == 0 { 60_000 } else { 1000 };
            let request = frames(&mut self.rng, largest, 1);
            let (mut reply, asked) = (vec![0; request.len()], Instant::now());
            socket.write_all(&request).await?;
            socket.read_exact(&mut reply).await?;
            self.totals.latencies.push(asked.elapsed());
            assert!(reply == request, "a reply came back damaged");
            self.totals.bytes += reply.len() as u64;
            self.think().await;
            if Instant::now() >= self.end {
                break;
            }
        }
        Ok(socket)
    }

    /// Leaves with replies unread, in the middle of a frame.
    async fn reset(&mut self) -> io::Result<()> {
        let (mut socket, unread) = (self.chat().await?, frames(&mut self.rng, 5000, 30_000));
        socket.write_all(&unread[..unread.len() - 1]).await?;
        self.totals.resets += 1;
        socket2::SockRef::from(&socket).set_linger(Some(Duration::ZERO))
    }

    /// Sends more than fits on the way back, half-closes, and takes its time over the replies.
    async fn read_slowly(&mut self) -> io::Result<()> {
        let socket = TcpSocket::new_v4()?;
        socket.set_recv_buffer_size(64 << 10)?;
        let (mut socket, request) =
            (socket.connect(self.addr).await?, frames(&mut self.rng, 20_000, 1 << 20));
        let (mut reader, mut writer) = socket.split();
        let send = async { writer.write_all(&request).await.and(writer.shutdown().await) };
        let receive = async {
            let (mut piece, mut due) = (vec![0; 16 << 10], &request[..]);
            while let count @ 1.. = reader.read(&mut piece).await? {
                due = due.strip_prefix(&piece[..count]).expect("a slow reader's reply came back damaged");
                sleep(Duration::from_millis(50)).await;
            }
            assert!(due.is_empty(), "a slow reader lost {} bytes", due.len());
            Ok(())
        };
        tokio::try_join!(send, receive)?;
        self.totals.slow_readers += 1;
        self.totals.bytes += request.len() as u64;
        Ok(())
    }
}
