//! Certificates, and two embedded channels joined by a wire.

use netwright::pipeline::FitsSocket;
use netwright::prelude::*;
use netwright::tls::rustls::{self, ClientConnection, RootCertStore, StreamOwned, SupportedProtocolVersion};
use netwright::tls::{
    ClientTls, ClientTlsBuilder, Pem, ServerTls, ServerTlsBuilder, Tls, TlsError, TlsHandshake,
};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use std::net::{SocketAddr, TcpStream};
use std::sync::LazyLock;

pub static CA: LazyLock<Authority> = LazyLock::new(|| Authority::root("test root"));
pub static LOCALHOST: LazyLock<Leaf> = LazyLock::new(|| CA.issue("localhost"));

pub struct Authority(CertifiedIssuer<'static, KeyPair>);

pub struct Leaf {
    pub cert: String,
    pub key: String,
    pub der: Vec<u8>,
}

fn authority_params(name: &str) -> CertificateParams {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, name);
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params
}

impl Authority {
    pub fn root(name: &str) -> Self {
        Self(CertifiedIssuer::self_signed(authority_params(name), KeyPair::generate().unwrap()).unwrap())
    }

    pub fn intermediate(&self) -> Self {
        let (params, key) = (authority_params("intermediate"), KeyPair::generate().unwrap());
        Self(CertifiedIssuer::signed_by(params, key, &self.0).unwrap())
    }

    pub fn issue(&self, name: &str) -> Leaf {
        let key = KeyPair::generate().unwrap();
        let cert = CertificateParams::new([name.to_owned()]).unwrap().signed_by(&key, &self.0).unwrap();
        Leaf { cert: cert.pem(), key: key.serialize_pem(), der: cert.der().to_vec() }
    }

    pub fn text(&self) -> String {
        self.0.pem()
    }

    pub fn pem(&self) -> Pem {
        Pem::text(self.text())
    }
}

impl Leaf {
    pub fn cert(&self) -> Pem {
        Pem::text(&*self.cert)
    }

    pub fn key(&self) -> Pem {
        Pem::text(&*self.key)
    }
}

pub fn server_builder() -> ServerTlsBuilder {
    ServerTls::builder().certificate(LOCALHOST.cert(), LOCALHOST.key())
}

pub fn client_builder() -> ClientTlsBuilder {
    ClientTls::builder().only_roots(CA.pem())
}

pub fn server() -> Tls {
    Tls::server(&server_builder().build().unwrap())
}

pub fn client() -> Tls {
    Tls::client(&client_builder().build().unwrap(), "localhost")
}

pub fn rustls_client(version: &'static SupportedProtocolVersion) -> rustls::ClientConfig {
    let mut roots = RootCertStore::empty();
    roots.add(CA.0.der().clone()).unwrap();
    let builder = rustls::ClientConfig::builder_with_provider(netwright::tls::provider());
    builder.with_protocol_versions(&[version]).unwrap().with_root_certificates(roots).with_no_client_auth()
}

/// rustls's own blocking client, which shares no code with the stage.
pub fn blocking_client(addr: SocketAddr) -> StreamOwned<ClientConnection, TcpStream> {
    let config = rustls_client(&rustls::version::TLS13);
    let connection = ClientConnection::new(config.into(), "localhost".try_into().unwrap()).unwrap();
    StreamOwned::new(connection, netwright_tests::connect(addr))
}

pub struct Echo;

#[handler(writes = ByteBuf)]
impl Echo {
    fn channel_read(&mut self, ctx: &mut Context<Self>, bytes: ByteBuf) {
        ctx.write_and_flush(bytes);
    }
}

/// A pipeline whose tail fires and accepts bytes.
pub trait Bytewise: FitsSocket<ByteBuf, ByteBuf, Accepts = ByteBuf, Stage: Stage<Fires = ByteBuf>> {}

impl<P: FitsSocket<ByteBuf, ByteBuf, Accepts = ByteBuf, Stage: Stage<Fires = ByteBuf>>> Bytewise for P {}

pub struct Pair {
    pub client: EmbeddedChannel,
    pub server: EmbeddedChannel,
}

impl Pair {
    /// Nothing has crossed the wire yet.
    pub fn new(client: impl Bytewise, server: impl Bytewise) -> Self {
        Self { client: EmbeddedChannel::new(client), server: EmbeddedChannel::new(server) }
    }

    pub fn connected(client: impl Bytewise, server: impl Bytewise) -> Self {
        let pair = Self::new(client, server);
        pair.exchange();
        pair
    }

    pub fn with(client: &ClientTls, name: &str, server: &ServerTls) -> Self {
        Self::connected(Tls::client(client, name), Tls::server(server))
    }

    /// Carries bytes both ways until there are none.
    pub fn exchange(&self) {
        self.exchange_in_pieces(|| usize::MAX);
    }

    pub fn exchange_in_pieces(&self, mut size: impl FnMut() -> usize) {
        let mut carry = |from: &EmbeddedChannel, to: &EmbeddedChannel| {
            let bytes = from.outbound_bytes();
            let mut rest = &bytes[..];
            while let Some(piece) = rest.split_off(..size().min(rest.len())).filter(|piece| !piece.is_empty())
            {
                to.write_inbound(piece.to_vec());
            }
            !bytes.is_empty()
        };
        while carry(&self.client, &self.server) | carry(&self.server, &self.client) {}
    }

    #[track_caller]
    pub fn assert_clean(&self) {
        self.client.check().unwrap();
        self.server.check().unwrap();
    }
}

/// All the plaintext that has reached the tail.
pub fn received(channel: &EmbeddedChannel) -> Vec<u8> {
    channel.drain_inbound().iter().flat_map(|bytes| bytes.to_vec()).collect()
}

#[track_caller]
pub fn handshake(channel: &EmbeddedChannel) -> TlsHandshake {
    channel.check().unwrap();
    channel.take_user_event().expect("no handshake event").downcast().unwrap()
}

/// Checks that the channel closed over a TLS error, and gives its message.
#[track_caller]
pub fn failure(channel: &EmbeddedChannel) -> String {
    let error = channel.take_error().expect("no error");
    assert!(error.is::<TlsError>(), "{error:?}");
    assert!(!channel.is_active());
    error.to_string()
}

#[track_caller]
pub fn assert_says(message: impl ToString, part: &str) {
    let message = message.to_string();
    assert!(message.contains(part), "{message:?} does not say {part:?}");
}

pub fn noise(seed: u64, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}
