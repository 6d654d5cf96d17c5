//! What can go wrong with a channel.

use super::Address;
use std::io;
use std::time::Duration;

/// A failure of a channel or its socket.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what the variant and its fields mean")]
pub enum ChannelError {
    #[error("the channel is closed")]
    Closed,
    #[error("the channel's output is shut down")]
    OutputShutdown,
    #[error("the channel is not connected yet")]
    NotConnected,
    #[error("the channel is already connected or connecting")]
    AlreadyConnected,
    #[error("the channel is already registered")]
    AlreadyRegistered,
    #[error("no stage wrote the message or kept its promise")]
    NotWritten,
    #[error("{pending} bytes wait to be sent, over the limit of {limit} (`ChannelConfig::max_pending`)")]
    TooMuchPending { pending: usize, limit: usize },
    #[error(
        "closed with {unsent} bytes unsent after {after:?} without progress (`ChannelConfig::close_timeout`)"
    )]
    CloseTimeout { unsent: usize, after: Duration },
    #[error("cannot bind {addr}: {source}")]
    Bind { addr: Address, source: io::Error },
    #[error("cannot connect to {addr}: {source}")]
    Connect { addr: Address, source: io::Error },
    #[error("cannot connect to {addr}: no answer in {after:?}")]
    ConnectTimeout { addr: Address, after: Duration },
    #[error("cannot resolve {name:?}: {source}")]
    Resolve { name: String, source: io::Error },
    #[error("cannot accept a connection: {0}")]
    Accept(#[source] io::Error),
    #[error("cannot read: {0}")]
    Read(#[source] io::Error),
    #[error("cannot write: {0}")]
    Write(#[source] io::Error),
    #[error("cannot set {option}: {source}")]
    SocketOption { option: &'static str, source: io::Error },
    #[error("this kind of channel cannot {0}")]
    Unsupported(&'static str),
    #[error("invalid setting: {0}")]
    InvalidSetting(&'static str),
}
