//! The `client` example.

use netwright_tests::{Example, example_command, read_exactly};
use socket2::{Domain, SockRef, Socket, Type};
use std::io::Write;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::{Child, Stdio};
use std::time::Duration;

fn start(args: &[&str]) -> Child {
    let mut command = example_command("client");
    command.args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

/// A client, and the server's end of its connection.
fn connected() -> (Child, TcpStream) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    (start(&[&listener.local_addr().unwrap().to_string()]), listener.accept().unwrap().0)
}

#[track_caller]
fn assert_fails_naming(client: Child, causes: &[&str]) {
    let output = client.wait_with_output().unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(causes.iter().all(|cause| message.contains(cause)), "{message}");
}

#[test]
fn it_sends_more_than_may_be_pending_and_prints_every_reply() {
    let server = Example::start("echo", &["--workers", "1"]);
    let mut client = start(&["--connect", &server.addr.to_string()]);
    let (mut stdin, input) = (client.stdin.take().unwrap(), (0..=250).collect::<Vec<u8>>().repeat(300_000));
    std::thread::scope(|scope| {
        let input = &input;
        scope.spawn(move || stdin.write_all(input).unwrap());
        let output = client.wait_with_output().unwrap();
        assert!(output.status.success() && output.stdout == *input, "{}", output.stderr.escape_ascii());
    });
}

#[test]
fn it_exits_with_zero_when_the_server_closes_before_its_input_ends() {
    let (mut client, mut server) = connected();
    let _still_open = client.stdin.take();
    server.write_all(b"bye").unwrap();
    drop(server);
    let output = client.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &*output.stdout), (Some(0), &b"bye"[..]));
}

#[test]
fn a_reset_is_a_failure() {
    let (mut client, server) = connected();
    let mut stdin = client.stdin.take().unwrap();
    stdin.write_all(b"hi").unwrap();
    assert_eq!(read_exactly(&server, 2), b"hi");
    SockRef::from(&server).set_linger(Some(Duration::ZERO)).unwrap();
    drop(server);
    assert_fails_naming(client, &["reset"]);
}

#[test]
fn a_refused_connection_names_the_address() {
    let not_listening = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
    not_listening.bind(&SocketAddr::from(([127, 0, 0, 1], 0)).into()).unwrap();
    let addr = not_listening.local_addr().unwrap().as_socket().unwrap().to_string();
    assert_fails_naming(start(&[&addr]), &[&addr, "refused"]);
}
