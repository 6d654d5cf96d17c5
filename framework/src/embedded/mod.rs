//! Pipelines with no socket and a clock that moves only when told, for tests.
//!
//! The test plays the peer of an [`EmbeddedChannel`], which follows the same rules as a real connection.
//! [`EmbeddedLoop`] makes such channels with other settings, or several that share a clock.

mod channel;
mod event_loop;
mod wire;

pub use channel::EmbeddedChannel;
pub use event_loop::EmbeddedLoop;
