//! What every example server has in common, and `udp_echo`.

use netwright_tests::{Example, PATIENCE};
use std::net::{TcpListener, UdpSocket};

const CLIENTS: [&str; 2] = ["client", "fetch"];

#[test]
fn every_server_takes_the_same_flags_and_exits_with_zero_on_either_signal() {
    let backend = TcpListener::bind("127.0.0.1:0").unwrap();
    let to = backend.local_addr().unwrap().to_string();
    let paths = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/examples")).unwrap();
    let names = paths.map(|entry| entry.unwrap().path().file_stem().unwrap().to_str().unwrap().to_owned());
    for name in names.filter(|name| name != "support" && !CLIENTS.contains(&name.as_str())) {
        let own: &[&str] = if name == "proxy" { &["--to", &to] } else { &[] };
        for signal in [libc::SIGINT, libc::SIGTERM] {
            let (status, log) = Example::start(&name, &[own, &["--workers", "2"]].concat()).stop(signal);
            assert_eq!(status.code(), Some(0), "{name}: {log}");
        }
    }
}

#[test]
fn udp_echo_echoes_on_every_loop() {
    let example = Example::start("udp_echo", &["--workers", "3"]);
    for i in 0..20 {
        let (client, mut reply) = (UdpSocket::bind("127.0.0.1:0").unwrap(), [0; 2]);
        client.set_read_timeout(Some(PATIENCE)).unwrap();
        client.connect(example.addr).and_then(|()| client.send(&[i])).unwrap();
        assert_eq!((client.recv(&mut reply).unwrap(), reply[0]), (1, i));
    }
}
