//! Pipelines with no socket and a clock that moves only when told, for tests.

mod channel;
mod event_loop;
mod wire;

pub use channel::EmbeddedChannel;
pub use event_loop::EmbeddedLoop;
