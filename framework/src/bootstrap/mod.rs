//! Starting servers and clients.

mod client;
mod common;
#[cfg(feature = "udp")]
mod datagram;
mod server;
mod server_handle;
mod target;

#[cfg(feature = "udp")]
pub use crate::transport::datagram::DatagramError;
pub use crate::transport::{Accepted, SocketOption};
pub use client::Bootstrap;
#[cfg(feature = "udp")]
pub use datagram::DatagramBootstrap;
pub use server::{HasPipeline, ServerBootstrap};
pub use server_handle::Server;
pub use socket2;
pub use target::{Resolver, Target};

/// The state of a bootstrap that has not been given its pipeline, and so cannot bind or connect yet.
#[derive(Debug, Clone, Copy)]
pub struct NoPipeline;
