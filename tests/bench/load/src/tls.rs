//! TLS workloads. The server's certificate, `--cert`, is the only one trusted.

use crate::Workload;
use crate::lockstep::rotate;
use crate::script::Script;
use crate::socket::{Spin, connect, expect};
use bench_common::flag;
use rustls::client::Resumption;
use rustls::crypto::{CryptoProvider, aws_lc_rs};
use rustls::pki_types::{CertificateDer, pem::PemObject};
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};
use std::io::Write;
use std::net::SocketAddr;
use std::sync::Arc;

type Stream = StreamOwned<ClientConnection, Spin>;

fn connector(server: SocketAddr) -> impl Fn() -> Stream {
    let (path, mut roots) = (flag::<String>("--cert").expect("--cert"), RootCertStore::empty());
    roots.add(CertificateDer::from_pem_file(path).expect("--cert")).expect("a root");
    // Left to choose, rustls offers P-384, whose cost would hide everything else in a handshake.
    let provider =
        CryptoProvider { kx_groups: vec![aws_lc_rs::kx_group::X25519], ..aws_lc_rs::default_provider() };
    let mut config = ClientConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()
        .expect("TLS versions")
        .with_root_certificates(roots)
        .with_no_client_auth();
    config.resumption = Resumption::disabled();
    let config = Arc::new(config);
    move || {
        let mut tls =
            ClientConnection::new(config.clone(), "localhost".try_into().expect("a name")).expect("client");
        tls.set_buffer_limit(None);
        StreamOwned::new(tls, connect(server))
    }
}

/// Writes all waiting records at once.
fn transmit(stream: &mut Stream) {
    let mut records = Vec::new();
    while stream.conn.wants_write() {
        stream.conn.write_tls(&mut records).expect("encrypt");
    }
    stream.sock.write_all(&records).expect("write");
}

/// Each message is a record of its own, or several if it is over 16 KiB.
pub fn echo(script: &'static Script, server: SocketAddr, conns: usize) -> Workload {
    let mut streams: Vec<_> = std::iter::repeat_with(connector(server)).take(conns).collect();
    streams.iter_mut().for_each(|stream| _ = stream.conn.complete_io(&mut stream.sock).expect("handshake"));
    let send = |stream: &mut Stream, batch: &[u8]| {
        batch
            .chunks(script.size)
            .for_each(|message| stream.conn.writer().write_all(message).expect("encrypt"));
        transmit(stream);
    };
    rotate(script, streams, send, expect)
}

/// A full handshake, one echo and a close.
pub fn handshakes(script: &'static Script, server: SocketAddr, conns: usize) -> Workload {
    let open = connector(server);
    let send = move |slot: &mut Option<Stream>, message: &[u8]| {
        let stream = slot.insert(open());
        stream.conn.writer().write_all(message).expect("queue");
        transmit(stream);
    };
    let receive = |slot: &mut Option<Stream>, message: &[u8]| {
        let mut stream = slot.take().expect("sent first");
        expect(&mut stream, message);
        stream.conn.send_close_notify();
        transmit(&mut stream);
    };
    rotate(script, (0..conns).map(|_| None).collect(), send, receive)
}
