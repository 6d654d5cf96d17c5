//! What can go wrong with one datagram.

use std::io;
use std::net::SocketAddr;

/// The failure of one datagram. The channel stays open.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what the variant and its fields mean")]
pub enum DatagramError {
    #[error(
        "the datagram has no destination: none is being answered, so use `write_to` or a `DatagramCodec`"
    )]
    NoDestination,
    #[error("the message has no sender: it does not come from a datagram")]
    NoSender,
    #[error("cannot send a datagram of {len} bytes to {peer}: {source}")]
    Send { peer: SocketAddr, len: usize, source: io::Error },
}
