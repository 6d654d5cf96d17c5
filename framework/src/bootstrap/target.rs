//! Addresses as users give them, and names to be resolved.

use crate::channel::{Address, ChannelError};
use std::io::{self, ErrorKind};
use std::net::{IpAddr, SocketAddr, SocketAddrV4, SocketAddrV6, ToSocketAddrs};

/// Where to bind or connect: a `SocketAddr`, `"host:port"`, or a `(host, port)` pair.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Target(pub(super) Kind);

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Known(Address),
    Name(String, u16),
    Malformed(String),
}

impl From<Address> for Target {
    fn from(addr: Address) -> Self {
        Self(Kind::Known(addr))
    }
}

macro_rules! from_socket_addr {
    ($($source:ty),*) => {$(
        impl From<$source> for Target {
            fn from(addr: $source) -> Self {
                Address::Inet(addr.into()).into()
            }
        }
    )*};
}

from_socket_addr!(SocketAddr, SocketAddrV4, SocketAddrV6, (IpAddr, u16), ([u8; 4], u16));

impl From<(&str, u16)> for Target {
    fn from((host, port): (&str, u16)) -> Self {
        let bare = host.strip_prefix('[').and_then(|host| host.strip_suffix(']')).unwrap_or(host);
        bare.parse::<IpAddr>()
            .map_or_else(|_| Self(Kind::Name(host.to_owned(), port)), |ip| (ip, port).into())
    }
}

impl From<&str> for Target {
    fn from(text: &str) -> Self {
        let text = text.trim();
        let split =
            || text.rsplit_once(':').and_then(|(host, port)| Some((host, port.parse::<u16>().ok()?).into()));
        text.parse::<SocketAddr>()
            .map(Self::from)
            .ok()
            .or_else(split)
            .unwrap_or_else(|| Self(Kind::Malformed(text.to_owned())))
    }
}

impl From<&String> for Target {
    fn from(text: &String) -> Self {
        text.as_str().into()
    }
}

impl From<String> for Target {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

/// Turns a host name into addresses, which are tried in order. It runs off the loop, so it may block.
///
/// A closure with the signature of [`resolve`](Self::resolve) is one. The default asks the system.
pub trait Resolver: Send + Sync + 'static {
    /// The addresses of `host`, each with `port`.
    fn resolve(&self, host: &str, port: u16) -> io::Result<Vec<SocketAddr>>;
}

impl<F: Fn(&str, u16) -> io::Result<Vec<SocketAddr>> + Send + Sync + 'static> Resolver for F {
    fn resolve(&self, host: &str, port: u16) -> io::Result<Vec<SocketAddr>> {
        self(host, port)
    }
}

pub(super) fn system_resolver(host: &str, port: u16) -> io::Result<Vec<SocketAddr>> {
    Ok((host, port).to_socket_addrs()?.collect())
}

/// At least one address, or an error that names the host.
pub(super) fn look_up(resolver: &dyn Resolver, host: String, port: u16) -> crate::Result<Vec<Address>> {
    let source = match resolver.resolve(&host, port) {
        Ok(found) if !found.is_empty() => return Ok(found.into_iter().map(Address::Inet).collect()),
        Ok(_) => io::Error::new(ErrorKind::NotFound, "it has no address"),
        Err(error) => error,
    };
    Err(ChannelError::Resolve { name: host, source }.into())
}

pub(super) fn malformed(name: String) -> ChannelError {
    ChannelError::Resolve { name, source: io::Error::new(ErrorKind::InvalidInput, "expected `host:port`") }
}
