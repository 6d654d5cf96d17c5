//! Channels: the handles that reach one from outside its pipeline, and its settings.
//!
//! A channel is one socket and its pipeline, on one event loop. [`Channel`] writes to it from any thread,
//! [`AnyChannel`] does everything but write, and [`LocalChannel`] writes from its own loop with no queue.
//! A [`ChannelGroup`] broadcasts to many, and [`ChannelConfig`] holds the limits of each.

mod address;
mod config;
mod error;
mod group;
mod guards;
mod handle;
mod head;
mod state;
mod transport;

pub use address::Address;
pub use config::{ChannelConfig, ReadSizes};
pub use error::ChannelError;
pub use group::{AnyChannelGroup, ChannelGroup, Recipients};
pub use guards::{KeepOpen, ReadPause};
pub use handle::{AnyChannel, Channel, ChannelId, LocalChannel};
pub use state::{SendProgress, TaskHandle, WritePromise};

pub(crate) use config::{Role, Setup};
pub(crate) use handle::message_size;
#[doc(hidden)]
pub use state::Core;
pub(crate) use state::{Captured, blame};
pub(crate) use transport::{Port, Sent, Transport};
