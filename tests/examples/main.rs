//! The examples, run as users run them.

mod client;
mod framed;
mod servers;

use netwright_tests::{Example, read_all, read_exactly};
use std::io::Write;
use std::net::Shutdown;

#[test]
fn echo_returns_megabytes_to_a_client_that_half_closes() {
    let echo = Example::start("echo", &["--workers", "2"]);
    let (mut writer, sent) = (echo.connect(), (0..8_000_000).map(|i| (i % 251) as u8).collect::<Vec<_>>());
    let reader = writer.try_clone().unwrap();
    let received = std::thread::spawn(move || read_all(reader));
    writer.write_all(&sent).unwrap();
    writer.shutdown(Shutdown::Write).unwrap();
    assert!(received.join().unwrap() == sent);
}

#[test]
fn a_signal_closes_connections_cleanly_and_exits_with_zero() {
    for signal in [libc::SIGINT, libc::SIGTERM] {
        let echo = Example::start("echo", &[]);
        let mut client = echo.connect();
        client.write_all(b"hi").unwrap();
        assert_eq!(read_exactly(&client, 2), b"hi");
        let rest = std::thread::spawn(move || read_all(client));
        assert_eq!(echo.stop(signal).0.code(), Some(0));
        assert_eq!(rest.join().unwrap(), b"");
    }
}
