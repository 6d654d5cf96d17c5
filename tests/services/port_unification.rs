use netwright::prelude::*;
use netwright::proxy_protocol::{ProxyHeader, SendProxyHeader};
use netwright::tls::{ClientTls, Tls};
use netwright_tests::{Example, read_all};
use std::io::{Read, Write};
use std::net::Shutdown;

const REQUEST: &str = "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n";
const CLIENT: &str = "192.0.2.7:5000";

fn header() -> ProxyHeader {
    ProxyHeader::new(CLIENT.parse().unwrap(), "192.0.2.1:443".parse().unwrap())
}

/// Runs `client` over a plain socket, `piece` bytes at a time, until the answer names the peer as `expected` does.
fn converse(server: &Example, client: EmbeddedChannel, piece: usize, expected: impl Fn(&str) -> String) {
    let (mut socket, mut answer) = (server.connect(), String::new());
    let expected = expected(&socket.local_addr().unwrap().to_string());
    while !answer.ends_with(&expected) {
        client.outbound_bytes().chunks(piece).for_each(|piece| socket.write_all(piece).unwrap());
        let mut bytes = [0; 4096];
        let len = socket.read(&mut bytes).unwrap_or_default();
        assert!(len > 0, "wanted {expected:?}, got {answer:?}");
        client.write_inbound(bytes[..len].to_vec());
        answer.extend(client.drain_inbound().iter().map(|bytes| String::from_utf8_lossy(bytes).into_owned()));
    }
}

#[test]
fn every_combination_is_served_however_it_is_cut() {
    let (dir, made) =
        (tempfile::tempdir().unwrap(), rcgen::generate_simple_self_signed(["localhost".into()]).unwrap());
    let [cert, key] =
        [("cert", made.cert.pem()), ("key", made.signing_key.serialize_pem())].map(|(name, pem)| {
            std::fs::write(dir.path().join(name), pem).unwrap();
            dir.path().join(name).to_str().unwrap().to_owned()
        });
    let server = Example::start("port_unification", &["--cert", &cert, "--key", &key, "--workers", "2"]);
    let roots = ClientTls::builder().add_roots(&cert).build().unwrap();

    let talks = [
        (REQUEST, "\r\n\r\nHello, PEER\n"),
        ("GET lost\r\nPROXY x\n", "PEER said: GET lost\nPEER said: PROXY x\n"),
    ];
    for proxy in [None, Some(SendProxyHeader::v1(&header())), Some(SendProxyHeader::v2(&header()))] {
        for (secure, piece) in
            [false, true].into_iter().flat_map(|secure| [1, 7, usize::MAX].map(|n| (secure, n)))
        {
            for (question, answer) in talks {
                let client = EmbeddedChannel::new(pipeline![
                    proxy.clone(),
                    secure.then(|| Tls::client(&roots, "localhost"))
                ]);
                client.write_outbound(question);
                converse(&server, client, piece, |own| {
                    answer.replace("PEER", if proxy.is_some() { CLIENT } else { own })
                });
            }
        }
    }
    let (status, log) = server.stop(libc::SIGTERM);
    assert!(status.success() && !log.contains("WARN"), "{status}: {log}");
}

#[test]
fn a_header_from_outside_the_trusted_networks_is_only_a_line() {
    let server = Example::start("port_unification", &["--trust", "10.0.0.0/8"]);
    let mut socket = server.connect();
    socket.write_all(header().to_v1().as_bytes()).unwrap();
    socket.shutdown(Shutdown::Write).unwrap();
    let expected = format!("{} said: {}\n", socket.local_addr().unwrap(), header().to_v1().trim_end());
    assert_eq!(read_all(socket), expected.as_bytes());
}

#[test]
fn a_client_that_stalls_anywhere_is_closed() {
    let server = Example::start("port_unification", &["--timeout", "50"]);
    for start in ["", "PRO", "PROXY TCP4", &header().to_v1(), "GET / HT", "\x16"] {
        let mut socket = server.connect();
        socket.write_all(start.as_bytes()).unwrap();
        assert_eq!(read_all(socket), b"", "{start:?}");
    }
}

#[test]
fn a_first_line_that_the_input_ends_in_is_served() {
    let server = Example::start("port_unification", &[]);
    for line in ["hello", "PRO"] {
        let mut socket = server.connect();
        socket.write_all(line.as_bytes()).unwrap();
        socket.shutdown(Shutdown::Write).unwrap();
        let expected = format!("{} said: {line}\n", socket.local_addr().unwrap());
        assert_eq!(String::from_utf8(read_all(socket)).unwrap(), expected);
    }
}
