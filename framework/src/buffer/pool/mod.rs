//! The pooled allocator, and the raw types that the safe buffers are built on.
//!
//! From the bottom up: a `mapping` is memory from the system; a `chunk` cuts one into page runs with a
//! `buddy` tree; a `subpage` cuts a page into slots; the `store` chooses among them; an `arena` puts a cache
//! in front of a store, and `local` gives each thread an arena. A `block` is one counted allocation, read
//! through a `view`, filled through a `writer`, and sent to other threads as an `export`.

#![allow(unsafe_code)]

mod arena;
mod block;
mod buddy;
mod chunk;
mod config;
mod export;
mod local;
#[cfg(all(test, netwright_loom))]
mod loom_tests;
mod mapping;
mod scan;
mod size_class;
mod spare;
mod stats;
mod store;
mod subpage;
mod sync;
#[cfg(all(test, not(netwright_loom)))]
mod tests;
mod utf8;
mod view;
mod writer;

pub use config::PoolConfig;
pub(crate) use local::configure;
pub use local::{pool_stats, trim};
pub(super) use scan::find_near;
pub use stats::PoolStats;
pub(super) use utf8::Utf8View;
pub(super) use view::View;
pub(super) use writer::Writer;
