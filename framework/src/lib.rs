//! Netty's design in Rust: event loops, channels and handler pipelines, checked at compile time.
//!
//! Each connection is a *channel*, which lives on one event loop and has a *pipeline*: a row of handlers
//! that input passes through from the socket, and output on its way back.
//!
//! ```no_run
//! use netwright::codec::LineCodec;
//! use netwright::prelude::*;
//!
//! struct Shout;
//!
//! #[handler(writes = Text)]
//! impl Shout {
//!     fn channel_read(&mut self, ctx: &mut Context<Self>, line: Text) {
//!         ctx.write_and_flush(line.to_uppercase());
//!     }
//! }
//!
//! fn main() -> Result<()> {
//!     let server = ServerBootstrap::new()
//!         .child_pipeline(|| pipeline![LineCodec::new(8192), Shout])
//!         .bind("127.0.0.1:9000")
//!         .wait()?;
//!     server.closed().wait()
//! }
//! ```
//!
//! # Where to look
//!
//! | To | See |
//! |---|---|
//! | Write a handler | [`#[handler]`](macro@handler) for the callbacks, [`Context`](pipeline::Context) for what they can do |
//! | Join handlers | [`pipeline!`], and [`switch!`] to change protocol |
//! | Listen or connect | [`bootstrap`]; [`client`] for calls, reconnecting and pools |
//! | Cut bytes into messages | [`codec`], [`buffer`] |
//! | Time out or log | [`handlers`] |
//! | Reach a channel from another thread | [`channel`], [`promise`] |
//! | Use `async` code | [`service`], [`interop`] |
//! | Size the threads, read their counters | [`event_loop`] |
//! | Test with no socket | [`embedded`] |
//!
//! The repository's `docs/` folder has a tutorial, a guide for Netty users, and every default in one table.
//!
//! # What you can rely on
//!
//! - A handler is never re-entered and never changes thread, so it needs no `RefCell` and need not be `Send`.
//!   It must not block: slow work goes to [`offload`](pipeline::Context::offload).
//! - `write` queues and `flush` sends. `close` sends everything written first.
//! - Output queues and decoders are bounded, and an accepted channel stops reading while its peer does not read.
//! - An unhandled [`Error`] or a panic closes that connection only. It is logged through `tracing`, so
//!   install a subscriber to see it.
//!
//! # Features
//!
//! None is on by default, and `full` turns on all.
//!
//! | Feature | Adds |
//! |---|---|
//! | `tls`, `http`, `websocket`, `compression`, `proxy-protocol` | The module of that name |
//! | `udp`, `unix` | UDP and Unix sockets, in [`bootstrap`] |
//! | `json` | `JsonCodec`, in [`codec`] |
//! | `tokio`, `tokio-codec` | Streams, sinks and tokio's codecs, in [`interop`] |
//! | `tower` | `http::tower`: a `tower::Service`, such as an axum router, as a stage |
//! | `metrics` | Exporting [`LoopStats`](event_loop::LoopStats) |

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
