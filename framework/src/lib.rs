//! Netty's design in Rust.

extern crate self as netwright;

pub mod buffer;
mod error;
pub mod event_loop;
mod executor;
pub mod promise;

pub use error::{Error, Result};
