//! Working with tokio and its ecosystem. Each part is behind a feature.
//!
//! A [`ChannelFuture`](crate::promise::ChannelFuture) needs none of it: any executor can await one.

#[cfg(feature = "tokio")]
mod bridge;
#[cfg(feature = "tokio")]
mod runtime;
#[cfg(feature = "tokio")]
mod stream;
#[cfg(feature = "tokio-codec")]
mod tokio_codec;

#[cfg(feature = "tokio-codec")]
pub use tokio_codec::{TokioCodec, TokioDecoder, TokioEncoder};
#[cfg(feature = "tokio")]
pub use {bridge::StreamBridge, runtime::on_tokio, stream::ChannelStream};
