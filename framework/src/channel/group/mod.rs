//! Sets of channels that are written to or closed together.

mod any;
mod members;
mod pressure;
mod recipients;
mod typed;

pub use any::AnyChannelGroup;
pub use recipients::Recipients;
pub use typed::ChannelGroup;
