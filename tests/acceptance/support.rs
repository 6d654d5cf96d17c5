//! Ways to cut input, certificates, and a client that works over a socket or in memory.

use netwright::embedded::EmbeddedLoop;
use netwright::prelude::*;
use netwright::tls::{ClientTls, Pem, ServerTls, Tls};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::LazyLock;

/// The most bytes in one read.
pub type Cut = usize;
pub const WHOLE: Cut = usize::MAX;
pub const CUTS: [Cut; 2] = [WHOLE, 1];

/// Cuts what a real socket reads, which a test cannot otherwise control.
pub struct Cutter(pub Cut);

#[handler]
impl Cutter {
    fn decode(&mut self, _: &mut Context<Self>, buf: &mut ByteBuf) -> Result<Option<ByteBuf>> {
        Ok(Some(buf.split_to(self.0.min(buf.len()))))
    }
}

/// One end of an in-memory connection.
pub trait End {
    fn feed(&self, cut: Cut, bytes: &[u8]);
    fn sent(&self) -> Vec<u8>;

    fn sent_text(&self) -> String {
        String::from_utf8(self.sent()).unwrap()
    }
}

impl<F: 'static, A: 'static> End for EmbeddedChannel<F, A> {
    fn feed(&self, cut: Cut, bytes: &[u8]) {
        bytes.chunks(cut).for_each(|read| self.write_inbound(read.to_vec()));
    }

    fn sent(&self) -> Vec<u8> {
        self.outbound_bytes()
    }
}

/// Carries bytes both ways until neither end has more to say.
pub fn exchange(cut: Cut, client: &dyn End, server: &dyn End) {
    loop {
        let up = client.sent();
        server.feed(cut, &up);
        let down = server.sent();
        client.feed(cut, &down);
        if up.is_empty() && down.is_empty() {
            return;
        }
    }
}

/// Every `T` that has reached the tail.
pub fn received<T: 'static, F: 'static, A: 'static>(channel: &EmbeddedChannel<F, A>) -> Vec<T> {
    std::iter::from_fn(|| channel.read_inbound_as()).collect()
}

static IDENTITY: LazyLock<(String, String)> = LazyLock::new(|| {
    let made = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    (made.cert.pem(), made.signing_key.serialize_pem())
});

pub fn tls_server() -> Tls {
    let builder = ServerTls::builder().certificate(Pem::text(&*IDENTITY.0), Pem::text(&*IDENTITY.1));
    Tls::server(&builder.alpn(["h2", "http/1.1"]).build().unwrap())
}

pub fn tls_client(alpn: &str) -> Tls {
    let config = ClientTls::builder().only_roots(Pem::text(&*IDENTITY.0)).alpn([alpn]).build().unwrap();
    Tls::client(&config, "localhost")
}

pub const CLIENT_ADDR: &str = "192.0.2.7:4000";
pub const PROXY_HEADER: &[u8] = b"PROXY TCP4 192.0.2.7 192.0.2.1 4000 443\r\n";

/// A loop whose channels seem to come from a load balancer on this host.
pub fn behind_balancer() -> EmbeddedLoop {
    EmbeddedLoop::new().peer_addr(([127, 0, 0, 1], 1).into())
}

pub struct Echo;

#[handler(writes = ByteBuf)]
impl Echo {
    fn channel_read(&mut self, ctx: &mut Context<Self>, bytes: ByteBuf) {
        ctx.write_and_flush(bytes);
    }
}

/// The client of a real server. Its pipeline runs in memory, so the test decides what shares a segment.
pub struct Remote<F, A> {
    pub channel: EmbeddedChannel<F, A>,
    socket: TcpStream,
    prefix: Vec<u8>,
}

impl<F: 'static, A: 'static> Remote<F, A> {
    /// `prefix` goes in the same segment as the pipeline's first output.
    pub fn new(socket: TcpStream, prefix: &[u8], channel: EmbeddedChannel<F, A>) -> Self {
        Self { channel, socket, prefix: prefix.to_vec() }
    }

    /// Runs the connection until the pipeline fires a message.
    pub fn next(&mut self) -> F {
        loop {
            self.prefix.extend(self.channel.sent());
            self.socket.write_all(&std::mem::take(&mut self.prefix)).unwrap();
            self.channel.check().unwrap();
            if let Some(msg) = self.channel.read_inbound() {
                return msg;
            }
            let mut bytes = [0; 4096];
            let count = self.socket.read(&mut bytes).unwrap();
            assert!(count > 0, "the server hung up");
            self.channel.feed(WHOLE, &bytes[..count]);
        }
    }
}
