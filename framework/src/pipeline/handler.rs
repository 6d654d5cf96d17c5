//! The trait that `#[handler]` implements.

use super::{Context, SkipFlags, UserEvent};
use crate::buffer::{ByteBuf, FileRegion, OutBuf};
use crate::channel::Address;
use crate::{Error, Result};

/// The message type of an edge that carries no messages.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Nothing {}

macro_rules! callbacks {
    ($($name:ident($($arg:ty),*);)*) => {$(
        #[doc(hidden)]
        #[inline]
        fn $name(&mut self, _: &mut Context<'_, Self>, $(_: $arg),*) -> Result<()> {
            Ok(())
        }
    )*};
}

/// A type whose callbacks a pipeline can call. Implement it with [`#[handler]`](macro@crate::handler).
///
/// In a direction that the handler does not mention, both types are [`Nothing`] and the stage
/// carries any type through.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a handler",
    note = "put `#[handler]` on the `impl` block that holds its callbacks"
)]
pub trait Handler: Sized + 'static {
    /// What it reads from the socket's side.
    type Reads: 'static;
    /// What it fires onward.
    type Fires: 'static;
    /// What it accepts from the tail's side.
    type Accepts: 'static;
    /// What it writes toward the socket.
    type Writes: 'static;

    /// The callbacks that it does not have.
    const SKIP: SkipFlags;

    /// Set by `#[handler(self_limited)]`: `decode` bounds its own input, so the channel's cap is off.
    #[doc(hidden)]
    const SELF_LIMITED: bool = false;

    callbacks! {
        on_channel_registered();
        on_channel_active();
        on_channel_read(Self::Reads);
        on_channel_read_complete();
        on_channel_writability_changed();
        on_user_event_triggered(UserEvent);
        on_exception_caught(Error);
        on_channel_inactive();
        on_channel_unregistered();
        on_bind(Address);
        on_connect(Address);
        on_read();
        on_write(Self::Accepts);
        on_encode(Self::Accepts, &mut OutBuf);
        on_write_file(FileRegion);
        on_flush();
        on_shutdown_output();
        on_close();
        on_deregister();
        on_user_outbound_event(UserEvent);
        on_handler_added();
        on_handler_removed();
    }

    #[doc(hidden)]
    fn on_decode(&mut self, _: &mut Context<'_, Self>, _: &mut ByteBuf) -> Result<Option<Self::Fires>> {
        Ok(None)
    }

    #[doc(hidden)]
    fn on_decode_last(&mut self, _: &mut Context<'_, Self>, _: &mut ByteBuf) -> Result<Option<Self::Fires>> {
        Ok(None)
    }
}

/// What a callback may return: `()` or `Result<()>`.
#[diagnostic::on_unimplemented(
    message = "a callback cannot return `{Self}`",
    note = "return `()` or `Result<()>`, and pass messages on with `ctx.fire_channel_read` or `ctx.write`"
)]
pub trait Outcome {
    /// The outcome as a result.
    fn into_result(self) -> Result<()>;
}

impl Outcome for () {
    #[inline(always)]
    fn into_result(self) -> Result<()> {
        Ok(())
    }
}

// Wider than `Into<Error>`: it takes `anyhow::Error`, boxed errors and strings too.
impl<E: Into<Box<dyn std::error::Error + Send + Sync>>> Outcome for Result<(), E> {
    #[inline(always)]
    fn into_result(self) -> Result<()> {
        self.map_err(Error::other)
    }
}

/// A message that a handler which writes `W` may pass to `ctx.write`: anything that is `Into<W>`.
#[diagnostic::on_unimplemented(
    message = "this handler writes `{W}`, so it cannot write `{Self}`",
    label = "does not convert into `{W}`",
    note = "say what the handler writes with `#[handler(writes = {Self})]`, or convert the message"
)]
pub trait IntoWritten<W> {
    /// Converts the message.
    fn into_written(self) -> W;
}

#[diagnostic::do_not_recommend]
impl<W, M: Into<W>> IntoWritten<W> for M {
    #[inline(always)]
    fn into_written(self) -> W {
        self.into()
    }
}
