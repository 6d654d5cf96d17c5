//! Shared by the integration tests.

pub mod counting;
mod example;
#[cfg(doctest)]
mod manual;
mod net;

pub use example::{Example, example_command};
pub use net::{PATIENCE, TestServer, connect, read_all, read_exactly, serve};
