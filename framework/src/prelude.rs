//! What nearly every program needs: `use netwright::prelude::*`.

#[cfg(feature = "udp")]
pub use crate::bootstrap::DatagramBootstrap;
pub use crate::bootstrap::{Bootstrap, Server, ServerBootstrap, SocketOption};
pub use crate::buffer::{ByteBuf, FileRegion, OutBuf, Text};
pub use crate::channel::{
    Address, AnyChannel, Channel, ChannelError, ChannelGroup, ChannelId, KeepOpen, LocalChannel, ReadPause,
    TaskHandle, WritePromise,
};
pub use crate::embedded::EmbeddedChannel;
pub use crate::event_loop::{EventLoop, EventLoopGroup};
pub use crate::pipeline::{
    BoxedStage, Chain, Context, Handler, InputShutdown, IntoStage, Pipeline, PipelineError, ShuttingDown,
    SkipFlags, Slot, Stage, UserEvent,
};
pub use crate::promise::{ChannelFuture, Promise};
pub use crate::{Error, Result, handler, pipeline, switch};
pub use bytes::{Buf, BufMut, Bytes};
