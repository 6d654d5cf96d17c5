//! Stages that watch a channel and change none of its messages: idleness, timeouts and logging.
//!
//! Each carries any message type, so it can go anywhere in a pipeline, or in a [`Slot`](crate::pipeline::Slot).

mod hex_dump;
mod idle_state;
mod logging;
mod read_timeout;
mod timing;
mod write_timeout;

pub use hex_dump::HexDump;
pub use idle_state::{IdleState, IdleStateEvent, IdleStateHandler};
pub use logging::LoggingHandler;
pub use read_timeout::ReadTimeoutHandler;
pub use timing::TimeoutError;
pub use write_timeout::WriteTimeoutHandler;
