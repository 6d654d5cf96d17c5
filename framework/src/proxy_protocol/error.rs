//! What can go wrong with a header.

use std::net::IpAddr;
use std::time::Duration;

/// A PROXY protocol header that is absent or wrong, or a wrong setting.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what the variant and its fields mean")]
pub enum ProxyError {
    #[error("the connection does not start with a PROXY header")]
    Missing,
    #[error("{0} is not a trusted proxy")]
    Untrusted(IpAddr),
    #[error("malformed PROXY header: {0}")]
    Malformed(String),
    #[error("the PROXY header is longer than {limit} bytes")]
    TooLong { limit: usize },
    #[error("the PROXY header does not match its checksum")]
    Checksum,
    #[error("the connection ended inside its PROXY header")]
    Truncated,
    #[error("no complete PROXY header came in {0:?}")]
    Timeout(Duration),
    #[error("{0:?} is not a network, such as 10.0.0.0/8 or ::1")]
    InvalidNetwork(String),
}
