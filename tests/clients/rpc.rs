//! The `rpc` example: each end against the other, and against a hand-driven peer.

use crate::support::refusing_port;
use netwright_tests::{Example, PATIENCE, example_command, read_all, read_exactly};
use serde_json::{Value, json};
use std::io::Write;
use std::net::{SocketAddr, TcpStream};
use std::process::{Child, Stdio};

/// The example as a client. It is killed when dropped.
struct Client(Child);

impl Client {
    fn start(addr: SocketAddr, heartbeat: &str) -> Self {
        let mut command = example_command("rpc");
        command.args(["--connect", &addr.to_string(), "--heartbeat", heartbeat]);
        Self(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap())
    }

    fn type_in(&mut self, commands: &str) {
        self.0.stdin.as_mut().unwrap().write_all(commands.as_bytes()).unwrap();
    }

    fn finish(mut self) -> String {
        drop(self.0.stdin.take());
        let output = read_all(self.0.stdout.take().unwrap());
        assert!(self.0.wait().unwrap().success());
        String::from_utf8(output).unwrap()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn send(mut socket: &TcpStream, message: Value) {
    let body = message.to_string();
    socket.write_all(&[&(body.len() as u32).to_be_bytes(), body.as_bytes()].concat()).unwrap();
}

fn receive(socket: &TcpStream) -> Value {
    let length = u32::from_be_bytes(read_exactly(socket, 4).try_into().unwrap());
    serde_json::from_slice(&read_exactly(socket, length as usize)).unwrap()
}

fn accept(listener: &socket2::Socket) -> TcpStream {
    let socket = TcpStream::from(listener.accept().unwrap().0);
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    socket
}

#[test]
fn the_client_gets_every_answer_from_the_server() {
    let server = Example::start("rpc", &["--workers", "2"]);
    let mut client = Client::start(server.addr, "5000");
    client.type_in("dance\nsleep 50\nadd 1 2\r\nDivide 1 0\n");
    let output = client.finish();
    let mut lines: Vec<_> = output.lines().collect();
    lines.sort_unstable();
    let hint = "dance: expected `add A B`, `divide A B` or `sleep MILLIS`";
    assert_eq!(lines, ["Divide 1 0: division by zero", "add 1 2 = 3", hint, "sleep 50 = 50"]);
    assert!(server.stop(libc::SIGTERM).0.success());
}

#[test]
fn a_slow_call_does_not_hold_up_a_later_one() {
    let server = Example::start("rpc", &[]);
    let socket = server.connect();
    send(&socket, json!({"id": 1, "method": {"sleep": 60_000}}));
    send(&socket, json!({"id": 2, "method": {"add": [40, 2]}}));
    assert_eq!(receive(&socket), json!({"id": 2, "result": {"Ok": 42}}));
}

#[test]
fn the_server_hangs_up_on_a_silent_client() {
    let server = Example::start("rpc", &["--heartbeat", "10"]);
    assert_eq!(read_all(server.connect()), b"");
}

#[test]
fn the_client_pings_and_replaces_a_connection_that_stays_silent() {
    let (listener, addr) = refusing_port();
    listener.listen(8).unwrap();
    let _client = Client::start(addr, "20");
    let silent = accept(&listener);
    assert_eq!(receive(&silent)["method"], "ping");
    read_all(silent);
    assert_eq!(receive(&accept(&listener))["method"], "ping");
}

#[test]
fn the_client_reports_a_lost_call_and_goes_on_over_a_new_connection() {
    let (listener, addr) = refusing_port();
    let mut client = Client::start(addr, "60000");
    client.type_in("add 1 1\n");
    listener.listen(8).unwrap();
    assert_eq!(receive(&accept(&listener))["method"], json!({"add": [1, 1]}));

    let second = accept(&listener);
    client.type_in("add 2 2\n");
    send(&second, json!({"id": receive(&second)["id"], "result": {"Ok": 4}}));
    drop(second);
    assert_eq!(client.finish(), "add 1 1: the channel is closed\nadd 2 2 = 4\n");
}
