//! Reaching other stages, and changing the pipeline.

use super::Context;
use crate::Result;
use crate::buffer::ByteBuf;
use crate::channel::Channel;
use crate::pipeline::describe::short_name;
use crate::pipeline::node::reads_bytes;
use crate::pipeline::node::state::Attention;
use crate::pipeline::op::{Fill, Inspection, Op, Query};
use crate::pipeline::shape::Arm;
use crate::pipeline::wiring::{FitsSocket, MayBeAbsent};
use crate::pipeline::{Handler, PipelineError};
use crate::promise::ChannelFuture;

impl<H: Handler> Context<'_, H> {
    /// The nearest `T` toward the socket.
    pub fn get<T: Handler>(&mut self) -> Option<&mut T> {
        self.up.find(Query::of::<T>(None))?.downcast_mut()
    }

    /// The `T` toward the socket that has this name.
    pub fn get_named<T: Handler>(&mut self, name: &str) -> Option<&mut T> {
        self.up.find(Query::of::<T>(Some(name)))?.downcast_mut()
    }

    /// Calls a `T` anywhere in the pipeline (the last, if there are several) with its own context,
    /// after this callback and before the next message. The future fails if there is none.
    pub fn later<T: Handler>(
        &mut self,
        call: impl FnOnce(&mut T, &mut Context<'_, T>) + 'static,
    ) -> ChannelFuture {
        self.core.later(None, call)
    }

    /// [`later`](Self::later), for the `T` that has this name.
    pub fn later_named<T: Handler>(
        &mut self,
        name: &'static str,
        call: impl FnOnce(&mut T, &mut Context<'_, T>) + 'static,
    ) -> ChannelFuture {
        self.core.later(Some(name), call)
    }

    /// Takes this handler out when the callback returns. A decoder's unread bytes go to the next stage.
    pub fn remove_self(&mut self)
    where
        H: MayBeAbsent,
    {
        self.state.attention |= Attention::REMOVE_SELF;
    }

    /// Puts `handler` in the nearest empty [`Slot`](crate::pipeline::Slot) for it toward the socket.
    /// It gets `handler_added` and `channel_active` at once, and sees the next write.
    ///
    /// Fails if it reads bytes and a stage between it and here holds unread input. Otherwise
    /// plaintext sent behind a STARTTLS command would be taken as encrypted. If the caller is itself a
    /// decoder, bytes that it leaves unread are dropped and raise the same error when it returns.
    pub fn fill<T: Handler + MayBeAbsent>(&mut self, handler: T) -> Result<()> {
        self.fill_slot(None, handler)
    }

    /// [`fill`](Self::fill), for the slot that has this name.
    pub fn fill_named<T: Handler + MayBeAbsent>(&mut self, name: &str, handler: T) -> Result<()> {
        self.fill_slot(Some(name), handler)
    }

    fn fill_slot<T: Handler>(&mut self, name: Option<&str>, handler: T) -> Result<()> {
        let mut outcome = None;
        let mut fill = Fill { name, handler: &mut Some(handler), unread_in: None, outcome: &mut outcome };
        self.up.operate(self.core, Op::Fill(&mut fill));
        outcome.unwrap_or_else(|| Err(PipelineError::NoEmptySlot(short_name::<T>()).into()))?;
        if reads_bytes::<T>() {
            self.refuse_own_unread();
        }
        Ok(())
    }

    /// A callback cannot reach its own decoder's unread bytes, so they are checked on return.
    fn refuse_own_unread(&mut self) {
        self.state.attention |= Attention::REFUSE_UNREAD;
    }

    /// Takes out the nearest `T` toward the socket, leaving an empty slot. Returns whether there was one.
    pub fn clear<T: Handler + MayBeAbsent>(&mut self) -> bool {
        self.clear_slot(Query::of::<T>(None))
    }

    /// [`clear`](Self::clear), for the slot that has this name.
    pub fn clear_named<T: Handler + MayBeAbsent>(&mut self, name: &str) -> bool {
        self.clear_slot(Query::of::<T>(Some(name)))
    }

    fn clear_slot(&mut self, query: Query<'_>) -> bool {
        let mut cleared = false;
        self.up.operate(self.core, Op::Clear { query, cleared: &mut cleared });
        cleared
    }

    /// Replaces the contents of the nearest enclosing `switch![..]`, before the next message is decoded.
    ///
    /// Earlier writes are flushed in the old encoding. `next` gets `channel_active`, then the unread
    /// bytes of the switch's first decoder. Handles of the old type stop working; use the one returned.
    ///
    /// Other input inside the switch, decoded or half decoded, cannot be handed over: it raises
    /// [`PipelineError::UnreadInput`] in `next`.
    pub fn switch_to<P: FitsSocket<ByteBuf, ByteBuf>>(&mut self, next: P) -> Result<Channel<P::Accepts>> {
        self.switch(Box::new(next.fit()), false)?;
        Ok(Channel::assume(self.core.handle()))
    }

    /// [`switch_to`](Self::switch_to), but it fails if the peer has already sent more: for a change
    /// to TLS, where bytes that came in the clear must not count as encrypted.
    pub fn switch_to_refusing_leftovers<P>(&mut self, next: P) -> Result<Channel<P::Accepts>>
    where
        P: FitsSocket<ByteBuf, ByteBuf>,
    {
        self.switch(Box::new(next.fit()), true)?;
        Ok(Channel::assume(self.core.handle()))
    }

    /// [`switch_to`](Self::switch_to) with no handle made, which keeps an idle channel smaller.
    pub fn switch_without_handle(&mut self, next: impl FitsSocket<ByteBuf, ByteBuf>) -> Result<()> {
        self.switch(Box::new(next.fit()), false)
    }

    fn switch(&mut self, next: Box<dyn Arm>, refuse_leftovers: bool) -> Result<()> {
        let mut found = Inspection::default();
        self.up.operate(self.core, Op::Inspect(&mut found));
        let limit = self.core.config().max_switch_depth;
        match found {
            Inspection { depth: 0, .. } => Err(PipelineError::NoSwitch)?,
            Inspection { depth, .. } if depth > limit => Err(PipelineError::SwitchTooDeep { limit })?,
            Inspection { unread_in: Some(stage), .. } if refuse_leftovers => {
                Err(PipelineError::UnreadInput { stage })?
            }
            _ => {}
        }
        let mut next = Some(next);
        self.up.operate(self.core, Op::Offer(&mut next));
        if next.is_some() {
            return Err(PipelineError::SwitchPending.into());
        }
        if refuse_leftovers {
            self.refuse_own_unread();
        }
        self.core.switch_from(self.state.id(self.core));
        Ok(())
    }
}
