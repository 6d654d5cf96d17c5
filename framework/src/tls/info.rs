//! What a handshake settled.

use rustls::pki_types::CertificateDer;
use rustls::{CipherSuite, CommonState, HandshakeKind, ProtocolVersion};
use std::sync::Arc;

/// A finished handshake: a user event that follows `channel_active`, and from then on a channel attribute.
///
/// With TLS inside TLS, the attribute describes the later handshake.
#[derive(Debug, Clone)]
pub struct TlsHandshake(Arc<Outcome>);

#[derive(Debug)]
struct Outcome {
    alpn: Option<Box<[u8]>>,
    server_name: Option<Box<str>>,
    version: ProtocolVersion,
    cipher_suite: CipherSuite,
    peer_certificates: Box<[CertificateDer<'static>]>,
    resumed: bool,
}

impl TlsHandshake {
    /// `None` while the handshake is going on.
    pub(super) fn of(state: &CommonState, server_name: Option<&str>) -> Option<Self> {
        if state.is_handshaking() {
            return None;
        }
        Some(Self(Arc::new(Outcome {
            version: state.protocol_version()?,
            cipher_suite: state.negotiated_cipher_suite()?.suite(),
            alpn: state.alpn_protocol().map(Box::from),
            server_name: server_name.map(|name| name.to_ascii_lowercase().into()),
            peer_certificates: state.peer_certificates().unwrap_or_default().into(),
            resumed: state.handshake_kind() == Some(HandshakeKind::Resumed),
        })))
    }

    /// The protocol agreed by ALPN, such as `b"http/1.1"`.
    pub fn alpn(&self) -> Option<&[u8]> {
        self.0.alpn.as_deref()
    }

    /// The name that the client asked for (SNI), in lower case. There is none for an IP address.
    pub fn server_name(&self) -> Option<&str> {
        self.0.server_name.as_deref()
    }

    /// The version of TLS.
    pub fn version(&self) -> ProtocolVersion {
        self.0.version
    }

    /// The cipher suite.
    pub fn cipher_suite(&self) -> CipherSuite {
        self.0.cipher_suite
    }

    /// The peer's verified chain, its own certificate first. Empty for a client that showed none.
    pub fn peer_certificates(&self) -> &[CertificateDer<'static>] {
        &self.0.peer_certificates
    }

    /// Whether an earlier session was resumed.
    pub fn is_resumed(&self) -> bool {
        self.0.resumed
    }
}
