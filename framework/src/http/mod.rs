//! HTTP/1.1 and HTTP/1.0, for servers and clients.
//!
//! A codec turns bytes into [`Part`]s of messages, and back. [`HttpAggregator`] joins the parts, for
//! handlers that want each message whole.
//!
//! ```
//! use netwright::http::{HttpAggregator, HttpServerCodec, Request, Response, ResponsePart};
//! use netwright::prelude::*;
//!
//! struct Hello;
//!
//! #[handler(writes = ResponsePart)]
//! impl Hello {
//!     fn channel_read(&mut self, ctx: &mut Context<Self>, _: Request) {
//!         ctx.write_and_flush(Response::ok().with_body("Hello"));
//!     }
//! }
//!
//! let channel = EmbeddedChannel::new(pipeline![HttpServerCodec::new(), HttpAggregator::new(), Hello]);
//! channel.write_inbound("GET / HTTP/1.1\r\nHost: example.com\r\n\r\n");
//! assert!(channel.outbound_bytes().ends_with(b"\r\n\r\nHello"));
//! ```

mod aggregator;
mod client;
mod error;
mod message;
mod server;
#[cfg(feature = "tower")]
pub mod tower;
mod wire;

pub use ::http::{Method, StatusCode, Version, header};
pub use aggregator::HttpAggregator;
pub use client::{HttpClientCodec, Interim};
pub use error::{HttpError, Refuse};
pub use message::{Headers, Message, Part, Request, RequestPart, Response, ResponsePart};
pub use server::HttpServerCodec;

/// The `http` crate, whose requests and responses convert to and from this module's.
pub use ::http as types;
