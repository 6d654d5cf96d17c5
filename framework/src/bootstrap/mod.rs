//! Starting servers and clients.

mod client;
mod common;
mod server;
mod server_handle;
mod target;

pub use crate::transport::{Accepted, SocketOption};
pub use client::Bootstrap;
pub use server::{HasPipeline, ServerBootstrap};
pub use server_handle::Server;
pub use socket2;
pub use target::{Resolver, Target};

/// The state of a bootstrap that has not been given its pipeline, and so cannot bind or connect yet.
#[derive(Debug, Clone, Copy)]
pub struct NoPipeline;
