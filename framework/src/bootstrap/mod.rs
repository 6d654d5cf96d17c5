//! Starting servers and clients.
//!
//! A bootstrap joins event loops, settings and a closure that builds each channel's pipeline.
//! [`ServerBootstrap`] binds a listener and gives a [`Server`]; [`Bootstrap`] connects and gives a
//! [`Channel`](crate::channel::Channel). With the feature `udp`, `DatagramBootstrap` does either for UDP.

mod client;
mod common;
#[cfg(feature = "udp")]
mod datagram;
mod server;
mod server_handle;
mod settings;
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
