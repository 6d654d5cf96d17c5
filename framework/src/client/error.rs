//! Why a call, or a wait for a connection, failed.

use std::time::Duration;

/// A failure of request matching, reconnecting or a pool.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what the variant and its fields mean")]
pub enum ClientError {
    #[error("no response in {after:?} (`Requests::timeout`)")]
    ResponseTimeout { after: Duration },
    #[error(
        "{in_flight} requests are in flight and {waiting} wait (`Requests::max_in_flight` and `max_waiting`)"
    )]
    TooManyRequests { in_flight: usize, waiting: usize },
    #[error("the peer sent a response that no request was waiting for")]
    UnexpectedResponse,
    #[error("the peer left all {unanswered} requests in flight unanswered past their timeout")]
    Unresponsive { unanswered: usize },
    #[error("the connection was stopped, and will not be made again")]
    Stopped,
    #[error("gave up after {attempts} attempts to connect (`Backoff::max_attempts`): {last}")]
    GaveUp { attempts: u32, last: crate::Error },
    #[error(
        "all {connections} connections are in use and {waiting} callers wait \
         (`PoolBuilder::max_connections` and `max_waiting`)"
    )]
    PoolFull { connections: usize, waiting: usize },
    #[error("no connection in {after:?} (`PoolBuilder::acquire_timeout`)")]
    AcquireTimeout { after: Duration },
    #[error("the pool is closed")]
    PoolClosed,
}
