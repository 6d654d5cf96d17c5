//! Child channels, for protocols that carry many streams over one connection.
//!
//! The stage that speaks the protocol holds [`Children`]. Each child is a whole channel on the same
//! loop, with its own pipeline, handle, timers and water marks, so the stages that serve a connection
//! can serve a stream unchanged.
//!
//! ```
//! use netwright::multiplex::{ChildEvent, Children};
//! use netwright::{codec::LineCodec, prelude::*};
//!
//! struct Echo;
//!
//! #[handler(writes = Text)]
//! impl Echo {
//!     fn channel_read(&mut self, ctx: &mut Context<Self>, text: Text) {
//!         ctx.write_and_flush(text);
//!     }
//! }
//!
//! /// Lines of the form `stream text`.
//! struct Streams(Children<u32, Text>);
//!
//! #[handler(writes = Text)]
//! impl Streams {
//!     fn channel_read(&mut self, ctx: &mut Context<Self>, line: Text) -> Result<()> {
//!         let (id, text) = line.split_once(' ').unwrap_or((&line, ""));
//!         let id = id.parse()?;
//!         if !self.0.contains(&id) {
//!             self.0.open(ctx, id, pipeline![Echo], |_, ctx, id, event| match event {
//!                 ChildEvent::Write(text) => ctx.write(format!("{id} {text}")),
//!                 ChildEvent::Flush => ctx.flush(),
//!                 _ => {}
//!             })?;
//!         }
//!         self.0.feed(&id, text.to_owned())
//!     }
//! }
//!
//! let channel = EmbeddedChannel::new(pipeline![LineCodec::new(80), Streams(Children::new())]);
//! channel.write_inbound("7 hello\n");
//! assert_eq!(channel.outbound_bytes(), b"7 hello\n");
//! ```

mod children;
mod link;

pub use children::Children;

use crate::pipeline::UserEvent;

/// What a child channel tells the stage that opened it.
#[derive(Debug)]
#[non_exhaustive]
pub enum ChildEvent<W> {
    /// A message that it wrote and flushed. The child's write succeeds once the parent has been given it.
    Write(W),
    /// The end of a run of writes.
    Flush,
    /// Its pipeline has read this many bytes of what it was fed: room to give back to the peer.
    Consumed(usize),
    /// An outbound user event that passed all its stages. It does not wait behind writes.
    User(UserEvent),
    /// It has shut down its output, and every write has been given.
    OutputShutdown,
    /// It has closed, and its key is free again. Nothing follows.
    Closed,
}

/// A failure to open or reach a child channel.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what the variant and its fields mean")]
pub enum MultiplexError {
    #[error("a child channel with this key is already open")]
    KeyInUse,
    #[error("no child channel with this key is open")]
    NoSuchChild,
    #[error("the child channel's input has ended")]
    InputEnded,
    #[error("{limit} child channels are open already (`Children::max_children`)")]
    TooManyChildren { limit: usize },
}
