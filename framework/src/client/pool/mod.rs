//! Connections that are lent out and used again.

mod builder;
mod handle;
mod lease;
mod shard;

pub use builder::PoolBuilder;
pub use handle::{Pool, PoolUsage};
pub use lease::{Acquire, Pooled};
