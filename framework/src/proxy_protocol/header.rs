//! What a header says.

use super::ProxyError;
use bytes::Bytes;
use ppp::{v1, v2};
use std::net::SocketAddr;

/// What a proxy says of a connection. [`ProxyProtocol`](super::ProxyProtocol) keeps it as a channel attribute:
/// `ctx.attr::<ProxyHeader>()`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ProxyHeader {
    pub(super) ends: Option<(SocketAddr, SocketAddr)>,
    /// As they are on the wire, and well formed.
    pub(super) tlvs: Bytes,
    pub(super) proxy: Option<SocketAddr>,
}

impl ProxyHeader {
    /// The type of the TLV that holds the protocol agreed by ALPN.
    pub const ALPN: u8 = v2::Type::ALPN as u8;
    /// The type of the TLV that holds the host name that the client asked for.
    pub const AUTHORITY: u8 = v2::Type::Authority as u8;
    /// The type of the TLV that holds the proxy's id for the connection.
    pub const UNIQUE_ID: u8 = v2::Type::UniqueId as u8;

    /// A header for a client at `source` that connected to `destination`.
    /// If their families differ, the IPv4 address is mapped into IPv6.
    pub fn new(source: SocketAddr, destination: SocketAddr) -> Self {
        let mapped = |addr| match addr {
            SocketAddr::V4(addr) if source.is_ipv4() != destination.is_ipv4() => {
                (addr.ip().to_ipv6_mapped(), addr.port()).into()
            }
            addr => addr,
        };
        Self { ends: Some((mapped(source), mapped(destination))), ..Self::default() }
    }

    /// A header that names no client, as for a health check: `LOCAL`, or `UNKNOWN` in version 1.
    pub fn local() -> Self {
        Self::default()
    }

    /// Adds a TLV, which only version 2 carries. Fails if the header would outgrow the protocol's 64 KiB.
    pub fn with_tlv(mut self, kind: u8, value: impl AsRef<[u8]>) -> Result<Self, ProxyError> {
        let (value, limit) = (value.as_ref(), usize::from(u16::MAX));
        self.tlvs = [&self.tlvs[..], &[kind], &(value.len() as u16).to_be_bytes(), value].concat().into();
        if self.v2_addresses().len() + self.tlvs.len() > limit {
            return Err(ProxyError::TooLong { limit });
        }
        Ok(self)
    }

    /// The client's address, unless the proxy named none or one that is not IP.
    pub fn source(&self) -> Option<SocketAddr> {
        self.ends.map(|(source, _)| source)
    }

    /// The address that the client connected to.
    pub fn destination(&self) -> Option<SocketAddr> {
        self.ends.map(|(_, destination)| destination)
    }

    /// For a header that was received, the address of the proxy itself.
    pub fn proxy_addr(&self) -> Option<SocketAddr> {
        self.proxy
    }

    /// The type and value of each TLV, in order.
    pub fn tlvs(&self) -> impl Iterator<Item = (u8, Bytes)> {
        v2::TypeLengthValues::from(&self.tlvs[..])
            .flatten()
            .map(|tlv| (tlv.kind, self.tlvs.slice_ref(&tlv.value)))
    }

    /// The value of the first TLV of this type.
    pub fn tlv(&self, kind: u8) -> Option<Bytes> {
        self.tlvs().find(|tlv| tlv.0 == kind).map(|tlv| tlv.1)
    }

    /// The header as a line of version 1.
    pub fn to_v1(&self) -> String {
        self.ends.map_or(v1::Addresses::Unknown, Into::into).to_string()
    }

    /// The header in version 2. A checksum TLV among those of a received header is worked out anew.
    pub fn to_v2(&self) -> Vec<u8> {
        let command = if self.ends.is_some() { v2::Command::Proxy } else { v2::Command::Local };
        let protocol = if self.ends.is_some() { v2::Protocol::Stream } else { v2::Protocol::Unspecified };
        let mut bytes =
            v2::Builder::with_addresses(v2::Version::Two | command, protocol, self.v2_addresses())
                .write_payload(&self.tlvs[..])
                .and_then(v2::Builder::build)
                .expect("a header's TLVs are kept within the protocol's limit");
        if let Some((at, sum)) = super::parse::checksum(&bytes, self.tlvs.len()) {
            bytes[at].copy_from_slice(&sum);
        }
        bytes
    }

    fn v2_addresses(&self) -> v2::Addresses {
        self.ends.map_or(v2::Addresses::Unspecified, Into::into)
    }
}
