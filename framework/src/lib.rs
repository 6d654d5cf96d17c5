//! Netty's design in Rust: event loops, channels and handler pipelines, checked at compile time.

extern crate self as netwright;

pub mod bootstrap;
pub mod buffer;
pub mod channel;
pub mod client;
pub mod codec;
#[cfg(feature = "compression")]
pub mod compression;
pub mod embedded;
mod error;
pub mod event_loop;
mod executor;
pub mod handlers;
#[cfg(feature = "http")]
pub mod http;
pub mod interop;
pub mod multiplex;
pub mod pipeline;
pub mod prelude;
pub mod promise;
#[cfg(feature = "proxy-protocol")]
pub mod proxy_protocol;
pub mod service;
mod sys;
#[cfg(feature = "tls")]
pub mod tls;
mod transport;
#[cfg(feature = "websocket")]
pub mod websocket;

pub use bytes;
pub use error::{Error, Result};
pub use netwright_macros::handler;

/// What the macros expand to. It is not part of the API.
#[doc(hidden)]
pub mod __private {
    pub use crate::buffer::{ByteBuf, FileRegion, OutBuf};
    pub use crate::channel::Address;
    pub use crate::pipeline::node::{Decoding, Encoding, Forward, Node, Reading, Relay, Writing};
    pub use crate::pipeline::shape::{Either, Switch, Then};
    pub use crate::pipeline::wiring::*;
    pub use crate::pipeline::{Context, Handler, IntoStage, Nothing, Outcome, SkipFlags, Stage, UserEvent};
    pub use crate::{Error, Result};
}
