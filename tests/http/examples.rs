//! The `http`, `fetch` and `axum` examples, as processes.

use crate::support::*;
use netwright_tests::{Example, example_command, read_all, read_exactly};
use std::io::{Read, Write};
use std::net::TcpListener;
use std::os::unix::fs::symlink;
use std::process::Command;
use std::{fs, thread};

fn ask(server: &Example, line: &str, body: &str) -> String {
    let mut socket = server.connect();
    let fields = format!("Host: h\r\nConnection: close\r\nContent-Length: {}", body.len());
    socket.write_all(format!("{line} HTTP/1.1\r\n{fields}\r\n\r\n{body}").as_bytes()).unwrap();
    String::from_utf8(read_all(socket)).unwrap()
}

/// Whether it succeeded, its output and its message.
fn fetch(args: &[&str]) -> (bool, String, String) {
    let output = example_command("fetch").args(args).output().unwrap();
    (output.status.success(), undated(&output.stdout), undated(&output.stderr))
}

#[test]
fn the_server_answers_its_routes_and_stops_on_a_signal() {
    let server = Example::start("http", &["--workers", "1"]);
    let hello = ask(&server, "GET /plaintext?a", "");
    for line in [
        "200 OK",
        "\nDate: ",
        "\nServer: ",
        "\nContent-Type: text/plain",
        "\nContent-Length: 13",
        "\r\n\r\nHello, World!",
    ] {
        assert!(hello.contains(line), "{hello}");
    }
    let body = "é".repeat(300_000);
    assert!(ask(&server, "POST /echo", &body).ends_with(&format!("\r\n\r\n{body}")));
    assert!(ask(&server, "GET /", "").contains("new WebSocket("));
    assert!(ask(&server, "GET /echo", "").contains("Allow: POST"));
    assert!(ask(&server, "GET /files/a", "").starts_with("HTTP/1.1 404 "));
    assert!(server.stop(libc::SIGTERM).0.success());
}

#[test]
fn the_server_echoes_a_websocket_message_sent_with_the_handshake() {
    let server = Example::start("http", &["--workers", "1"]);
    let mut socket = server.connect();
    let handshake = b"GET /ws HTTP/1.1\r\nHost: h\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\
        Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\n\r\n\x81\x82\0\0\0\0hi";
    socket.write_all(handshake).unwrap();
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        head.extend(read_exactly(&socket, 1));
    }
    assert!(head.starts_with(b"HTTP/1.1 101 "));
    assert_eq!(read_exactly(&socket, 4), b"\x81\x02hi");
}

#[test]
fn the_server_serves_the_files_below_its_directory_and_nothing_else() {
    let outer = tempfile::tempdir().unwrap();
    let (root, secret) = (outer.path().join("pub"), outer.path().join("pub-secret"));
    fs::create_dir_all(root.join("sub")).unwrap();
    let page = "page ".repeat(400_000);
    fs::write(root.join("sub/a é.html"), &page).unwrap();
    fs::write(&secret, "secret").unwrap();
    symlink("sub/a é.html", root.join("in")).unwrap();
    symlink(&secret, root.join("out")).unwrap();
    symlink("..", root.join("up")).unwrap();
    assert!(Command::new("mkfifo").arg(root.join("fifo")).status().unwrap().success());
    let server = Example::start("http", &["--workers", "1", "--dir", root.to_str().unwrap()]);

    let found = ask(&server, "GET /files/sub/a%20%C3%A9.html?v=1", "");
    assert!(found.contains("Content-Type: text/html") && found.ends_with(&format!("\r\n\r\n{page}")));
    assert!(
        undated(ask(&server, "HEAD /files/in", "").as_bytes()).ends_with("Content-Length: 2000000\r\n\r\n")
    );
    let absolute = secret.to_str().unwrap();
    let escapes =
        ["../pub-secret", "%2e%2e%2fpub-secret", "../pub/in", absolute, &absolute.replace('/', "%2F")];
    for path in
        escapes.into_iter().chain(["out", "up/pub-secret", "in%00", "", "sub", "fifo", "%ff", "missing"])
    {
        assert!(ask(&server, &format!("GET /files/{path}"), "").starts_with("HTTP/1.1 404 "), "{path}");
    }
    let refused =
        example_command("http").args(["--listen", "127.0.0.1:0", "--dir", absolute]).output().unwrap();
    assert!(!refused.status.success() && undated(&refused.stderr).contains("cannot serve"));
}

#[test]
fn fetch_gets_https_from_a_trusted_server_only() {
    let dir = tempfile::tempdir().unwrap();
    let path = |name: &str| dir.path().join(name).to_str().unwrap().to_owned();
    for name in ["server", "other"] {
        let made = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
        fs::write(path(name), made.cert.pem()).unwrap();
        fs::write(path(&format!("{name}.key")), made.signing_key.serialize_pem()).unwrap();
    }
    fs::write(path("big"), "x".repeat(3 << 20)).unwrap();
    let args =
        ["--workers", "1", "--cert", &path("server"), "--key", &path("server.key"), "--dir", &path("")];
    let server = Example::start("http", &args);
    let url = format!("https://{}/files/big", server.addr);
    let (succeeded, body, message) = fetch(&[&url, "--ca", &path("server")]);
    assert!(succeeded && body == "x".repeat(3 << 20), "{message}");
    let (succeeded, body, message) = fetch(&[&url, "--ca", &path("other")]);
    assert!(!succeeded && body.is_empty() && message.contains("certificate"), "{message}");
}

#[test]
fn fetch_succeeds_only_on_a_whole_2xx_response() {
    for (response, cause) in [
        ("HTTP/1.0 200 OK\r\n\r\nbody", ""),
        ("HTTP/1.1 404 Not Found\r\nContent-Length: 4\r\n\r\nbody", "404"),
        ("HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nbody", "ended in the middle"),
    ] {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        thread::spawn(move || {
            let (mut socket, _) = listener.accept().unwrap();
            assert!(socket.read(&mut [0; 4096]).unwrap() > 0);
            socket.write_all(response.as_bytes()).unwrap();
        });
        let (succeeded, body, message) = fetch(&[&url]);
        assert!(succeeded == cause.is_empty() && body == "body" && message.contains(cause), "{message}");
    }
    assert!(fetch(&["ftp://127.0.0.1/"]).2.contains("not an http"));
}

#[test]
fn the_axum_router_answers() {
    let server = Example::start("axum", &["--workers", "1"]);
    assert!(ask(&server, "GET /", "").ends_with("\r\n\r\nHello from axum!\n"));
    assert!(ask(&server, "POST /echo", "back").ends_with("\r\n\r\nback"));
    assert!(ask(&server, "GET /other", "").starts_with("HTTP/1.1 404 "));
}
