//! Channels: their handles and settings, and the state machine that runs a pipeline over a transport.
//!
//! Nothing here touches a socket or a clock. Transports plug in from above.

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
