//! The PROXY protocol, versions 1 and 2, by which a load balancer names the client that it is forwarding.
//!
//! [`ProxyProtocol`] reads the header on a server, and [`SendProxyHeader`] writes it on a client.

mod error;
mod header;
mod network;
mod parse;
mod receiver;
mod sender;

pub use error::ProxyError;
pub use header::ProxyHeader;
pub use network::Network;
pub use receiver::ProxyProtocol;
pub use sender::SendProxyHeader;
