//! What clients need beside a connection: matching responses to requests, reconnecting, and pooling.
//!
//! The three combine, since each deals in plain [`Channel`](crate::channel::Channel)s.

mod backoff;
mod connection;
mod error;
mod pool;
mod reconnect;
mod requests;
mod time;

pub use backoff::Backoff;
pub use error::ClientError;
pub use pool::{Acquire, Pool, PoolBuilder, PoolUsage, Pooled};
pub use reconnect::Reconnecting;
pub use requests::{Call, LocalResponse, Requests};
