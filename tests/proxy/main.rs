//! The `proxy` example. It is apart from the channels' tests, since a process that is starting
//! briefly holds their sockets open.

#[path = "../channels/peer.rs"]
mod peer;

use netwright_tests::{Example, PATIENCE, read_all, read_exactly};
use peer::{FLOOD, pattern, refusing_port, reset};
use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::time::Duration;

struct Proxy {
    example: Example,
    backend: TcpListener,
}

impl Proxy {
    fn start() -> Self {
        let backend = TcpListener::bind("127.0.0.1:0").unwrap();
        let to = backend.local_addr().unwrap().to_string();
        Self { example: Example::start("proxy", &["--to", &to, "--workers", "2"]), backend }
    }

    /// A client and its backend, once in each role.
    fn each_way(&self, test: impl Fn(TcpStream, TcpStream)) {
        for swap in [false, true] {
            let (client, backend) = (self.example.connect(), self.backend.accept().unwrap().0);
            backend.set_read_timeout(Some(PATIENCE)).unwrap();
            if swap { test(backend, client) } else { test(client, backend) }
        }
    }
}

#[test]
fn each_direction_closes_on_its_own_and_nothing_is_lost() {
    let proxy = Proxy::start();
    let carry = |mut from: &TcpStream, to: &TcpStream| {
        std::thread::scope(|scope| {
            scope.spawn(move || {
                from.write_all(&pattern(FLOOD)).and_then(|()| from.shutdown(Shutdown::Write)).unwrap()
            });
            assert!(read_all(to) == pattern(FLOOD));
        });
    };
    proxy.each_way(|first, second| {
        carry(&first, &second);
        carry(&second, &first);
    });
    let (status, log) = proxy.example.stop(libc::SIGTERM);
    assert!(status.success() && !log.contains("WARN"), "{log}");
}

#[test]
fn a_slow_reader_stops_the_sender_instead_of_filling_the_proxy() {
    Proxy::start().each_way(|mut sender, mut reader| {
        let (bytes, mut sent) = (pattern(4 * FLOOD), 0);
        sender.set_write_timeout(Some(Duration::from_millis(200))).unwrap();
        while let Ok(count @ 1..) = sender.write(&bytes[sent..]) {
            sent += count;
        }
        // Linux may hold 32 MiB in the proxy's receive buffer, and 4 MiB in each of two send buffers.
        assert!(sent < 3 * FLOOD, "the kernel and the proxy took {sent} bytes");
        reader.write_all(b"the other way").unwrap();
        assert_eq!(read_exactly(&sender, 13), b"the other way");
        sender.shutdown(Shutdown::Write).unwrap();
        assert!(read_all(reader) == bytes[..sent]);
    });
}

#[test]
fn a_reset_on_one_side_ends_the_other() {
    Proxy::start().each_way(|mut first, mut second| {
        first.write_all(b"hello").unwrap();
        assert_eq!(read_exactly(&second, 5), b"hello");
        reset(first);
        assert_eq!(second.read(&mut [0]).unwrap(), 0);
    });
}

#[test]
fn a_backend_that_refuses_closes_the_client() {
    let (_port, addr) = refusing_port();
    let proxy = Example::start("proxy", &["--to", &addr.to_string()]);
    let mut client = proxy.connect();
    client.write_all(b"hello").unwrap();
    assert_eq!(read_all(client), b"");
    let (status, log) = proxy.stop(libc::SIGINT);
    assert!(status.success() && log.contains(&format!("cannot connect to {addr}")), "{log}");
}
