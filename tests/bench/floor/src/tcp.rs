//! Per readiness event one read, one parse and one write, in buffers that all connections share.

use crate::proto::Proto;
use bench_common::{CLIENT_CONNECTIONS, CLIENT_DEPTH, address, flag, listeners, numbered, put_frame};
use mio::net::{TcpListener, TcpStream};
use mio::{Events, Interest, Poll, Registry, Token};
use std::fs::File;
use std::io::{self, ErrorKind::WouldBlock, Read, Write};
use std::net::SocketAddr;
use std::os::fd::AsRawFd;
use std::path::PathBuf;

const LISTENER: Token = Token(usize::MAX);

enum Mode {
    /// Writes what it reads: back, or to the other end of a proxied connection.
    Relay,
    Chat,
    Files(PathBuf),
    Parse(Proto),
}

struct Conn {
    socket: TcpStream,
    /// Where relayed input goes.
    partner: usize,
    carry: Vec<u8>,
    unsent: Vec<u8>,
    /// A file being sent, and how much of it is left.
    file: Option<(File, usize)>,
}

fn unless_blocked(result: io::Result<usize>) -> io::Result<usize> {
    result.or_else(|error| if error.kind() == WouldBlock { Ok(0) } else { Err(error) })
}

impl Conn {
    /// The load is a closed loop, so what stays unsent is at most one batch.
    fn send(&mut self, data: &[u8], registry: &Registry) -> io::Result<()> {
        let direct = self.unsent.is_empty() && !data.is_empty();
        let sent = if direct { unless_blocked(self.socket.write(data))? } else { 0 };
        self.unsent.extend_from_slice(&data[sent..]);
        self.watch(registry)
    }

    /// Asks for writable events only once a write has fallen short, since the first one costs a wake-up.
    fn watch(&mut self, registry: &Registry) -> io::Result<()> {
        if self.unsent.is_empty() && self.file.is_none() {
            return Ok(());
        }
        let token = Token(self.socket.as_raw_fd() as usize);
        registry.reregister(&mut self.socket, token, Interest::READABLE | Interest::WRITABLE)
    }

    fn send_file(&mut self, file: File, registry: &Registry) -> io::Result<()> {
        let len = file.metadata()?.len() as usize;
        let head = format!("HTTP/1.1 200 OK\r\nContent-Length: {len}\r\n\r\n");
        // SAFETY: the pointer and length are those of `head`.
        let sent =
            unsafe { libc::send(self.socket.as_raw_fd(), head.as_ptr().cast(), head.len(), libc::MSG_MORE) };
        assert_eq!(sent, head.len() as isize, "one request at a time");
        self.file = Some((file, len));
        self.resume()?;
        self.watch(registry)
    }

    fn resume(&mut self) -> io::Result<()> {
        if !self.unsent.is_empty() {
            let sent = unless_blocked(self.socket.write(&self.unsent))?;
            self.unsent.drain(..sent);
        }
        while let Some((file, left)) = &mut self.file {
            // SAFETY: both descriptors are open, and a null offset means the file's own.
            let sent = unsafe {
                libc::sendfile(self.socket.as_raw_fd(), file.as_raw_fd(), std::ptr::null_mut(), *left)
            };
            match unless_blocked(usize::try_from(sent).map_err(|_| io::Error::last_os_error()))? {
                sent if sent == *left => self.file = None,
                0 => break,
                sent => *left -= sent,
            }
        }
        Ok(())
    }
}

struct Server {
    mode: Mode,
    poll: Poll,
    /// By descriptor.
    conns: Vec<Option<Conn>>,
    input: Vec<u8>,
    output: Vec<u8>,
}

impl Server {
    fn add(&mut self, mut socket: TcpStream, partner: usize) -> io::Result<()> {
        let fd = socket.as_raw_fd() as usize;
        self.poll.registry().register(&mut socket, Token(fd), Interest::READABLE)?;
        self.conns.resize_with(self.conns.len().max(fd + 1), || None);
        self.conns[fd] = Some(Conn { socket, partner, carry: Vec::new(), unsent: Vec::new(), file: None });
        Ok(())
    }

    /// `Ok(false)` at the end of the stream. A short read means that the socket is drained, unless a FIN came with it.
    fn ready(&mut self, fd: usize, fin: bool) -> io::Result<bool> {
        let registry = self.poll.registry();
        loop {
            let Some(conn) = &mut self.conns[fd] else { return Ok(false) };
            conn.resume()?;
            let data = match conn.socket.read(&mut self.input) {
                Ok(0) => return Ok(false),
                Err(error) if error.kind() == WouldBlock => return Ok(true),
                count => &self.input[..count?],
            };
            match &mut self.mode {
                Mode::Relay => {
                    let partner = conn.partner;
                    self.conns[partner].as_mut().ok_or(io::ErrorKind::NotConnected)?.send(data, registry)?;
                }
                Mode::Chat => {
                    let mut others = self.conns.iter_mut().flatten().filter(|other| other.partner != fd);
                    others.try_for_each(|other| other.send(data, registry))?;
                }
                Mode::Files(dir) => {
                    let name = str::from_utf8(data).ok().and_then(|text| text.strip_prefix("GET /files/"));
                    let name = name
                        .and_then(|rest| rest.split([' ', '/']).next())
                        .ok_or(io::ErrorKind::InvalidData)?;
                    conn.send_file(File::open(dir.join(name))?, registry)?;
                }
                Mode::Parse(proto) => {
                    self.output.clear();
                    proto.feed(&mut conn.carry, data, &mut self.output);
                    conn.send(&self.output, registry)?;
                }
            }
            if data.len() < self.input.len() && !fin {
                return Ok(true);
            }
        }
    }
}

fn connect(to: SocketAddr) -> io::Result<(usize, TcpStream)> {
    let socket = std::net::TcpStream::connect(to)?;
    socket.set_nodelay(true).and(socket.set_nonblocking(true))?;
    Ok((socket.as_raw_fd() as usize, TcpStream::from_std(socket)))
}

pub fn serve(name: &str) -> io::Result<()> {
    let mode = match name {
        "echo" | "proxy" => Mode::Relay,
        "chat" => Mode::Chat,
        "file" => Mode::Files(flag("--dir").expect("--dir")),
        _ => Mode::Parse(Proto::new(name)),
    };
    let mut server =
        Server { mode, poll: Poll::new()?, conns: Vec::new(), input: vec![0; 65536], output: Vec::new() };
    let mut listener = TcpListener::from_std(listeners(1).remove(0));
    server.poll.registry().register(&mut listener, LISTENER, Interest::READABLE)?;
    let to = address("--to");
    if name == "client" {
        let mut requests = Vec::new();
        (0..CLIENT_DEPTH).for_each(|number| put_frame(&mut requests, &numbered(number)));
        for _ in 0..CLIENT_CONNECTIONS {
            let (fd, socket) = connect(to)?;
            (&socket).write_all(&requests)?;
            server.add(socket, fd)?;
        }
    }
    let mut events = Events::with_capacity(1024);
    loop {
        match server.poll.poll(&mut events, None) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            result => result?,
        }
        for event in &events {
            let fd = event.token().0;
            if event.token() == LISTENER {
                while let Ok((socket, _)) = listener.accept() {
                    let mut partner = socket.as_raw_fd() as usize;
                    if name == "proxy" {
                        let (fd, upstream) = connect(to)?;
                        server.add(upstream, std::mem::replace(&mut partner, fd))?;
                    }
                    server.add(socket, partner)?;
                }
            } else if !event.is_readable() {
                server.conns[fd].as_mut().map(Conn::resume);
            } else if !server.ready(fd, event.is_read_closed()).unwrap_or(false) {
                server.conns[fd] = None;
            }
        }
    }
}
