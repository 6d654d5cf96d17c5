//! Outbound operations and structural requests at one handler.
//!
//! This is generic over the handler alone, so it is compiled once however the handler is placed.

use super::backlog::{Backlog, Item};
use super::call::Site;
use super::events::restart_if_resumed;
use super::state::{Attention, Seen, StageState, stage_name};
use crate::Result;
use crate::buffer::ByteBuf;
use crate::channel::Core;
use crate::pipeline::context::Outlet;
use crate::pipeline::event::Event;
use crate::pipeline::op::{Fill, Heir, Leftovers, Op, Query, StageCall, Target};
use crate::pipeline::stage::bypass;
use crate::pipeline::{Context, Handler, PipelineError, SkipFlags};
use std::any::TypeId;

/// A node, less its message types.
pub(super) struct Place<'a, H: Handler> {
    pub handler: &'a mut Option<H>,
    pub state: &'a mut StageState<H::Fires>,
    /// A decoder's unread bytes.
    pub unread: Option<&'a mut ByteBuf>,
    pub core: &'a Core,
    pub up: &'a mut dyn Outlet<H::Writes>,
}

pub(super) fn matches<H: Handler>(state: &StageState<H::Fires>, query: Query<'_>) -> bool {
    query.handler == TypeId::of::<H>() && query.name.is_none_or(|name| name == stage_name::<H>(state.name))
}

impl<H: Handler> Place<'_, H> {
    fn site(&mut self) -> Option<Site<'_, H>> {
        Some(Site { handler: self.handler.as_mut()?, state: self.state, core: self.core, up: self.up })
    }

    fn name(&self) -> &'static str {
        stage_name::<H>(self.state.name)
    }

    pub fn operate(&mut self, op: Op<'_>) {
        if let Some(op) = self.take(op) {
            self.up.operate(self.core, op);
        }
        self.remove_if_asked();
    }

    /// Does this stage's part. Returns what goes on toward the socket.
    fn take<'o>(&mut self, op: Op<'o>) -> Option<Op<'o>> {
        match op {
            Op::Start => {
                self.up.operate(self.core, Op::Start);
                if let Err(error) = self.start() {
                    self.state.push(Item::Prompt(Event::Error(error)));
                }
                None
            }
            Op::Greet { onward } => {
                self.up.operate(self.core, Op::Greet { onward });
                *onward = *onward && self.greet();
                None
            }
            Op::Retire(heir) => {
                self.retire(heir);
                Some(Op::Retire(heir))
            }
            Op::Remove(leftovers) => {
                self.dismantle(leftovers);
                Some(Op::Remove(leftovers))
            }
            Op::CloseFrom(stage) if self.state.id == Some(stage) => {
                self.flush_if_unflushed();
                Some(Op::Close)
            }
            Op::Fence { stage, up, loaded } if self.state.id == Some(stage) => {
                *loaded = Some(self.state.attention.contains(Attention::BACKLOG));
                self.state.attention.set(Attention::FENCED, up && *loaded == Some(true));
                None
            }
            Op::Visit { target, call } => {
                let wanted = match target {
                    Target::Id(id) => self.state.id == Some(id),
                    Target::Named(name) => matches::<H>(self.state, Query::of::<H>(name)),
                };
                let (true, Some(mut site)) = (wanted, self.site()) else {
                    return Some(Op::Visit { target, call });
                };
                match call.downcast_mut::<Option<StageCall<H>>>().and_then(Option::take) {
                    Some(call) => _ = site.call_inbound(SkipFlags::empty(), call),
                    None => return Some(Op::Visit { target, call }),
                }
                None
            }
            Op::Fill(fill) => (!self.fill(fill)).then_some(Op::Fill(fill)),
            Op::Clear { query, cleared } if self.handler.is_some() && matches::<H>(self.state, query) => {
                *cleared = true;
                self.remove();
                None
            }
            Op::Inspect(inspection) => {
                if inspection.depth == 0 && self.holds_input() {
                    inspection.unread_in = Some(self.name());
                }
                Some(Op::Inspect(inspection))
            }
            op => {
                if matches!(op, Op::Close | Op::CloseFrom(_) | Op::ShutdownOutput | Op::FlushUnflushed) {
                    self.flush_if_unflushed();
                }
                match self.site() {
                    Some(mut site) => site.outbound(op),
                    None => Some(op),
                }
            }
        }
    }

    /// A stage may keep writes until its flush, and closing must not lose them.
    fn flush_if_unflushed(&mut self) {
        if self.state.seen.contains(Seen::WRITE)
            && let Some(mut site) = self.site()
        {
            site.flush();
        }
    }

    fn holds_input(&self) -> bool {
        self.unread.as_ref().is_some_and(|unread| !unread.is_empty())
            || self.state.backlog.as_ref().is_some_and(|backlog| backlog.has_messages())
    }

    fn start(&mut self) -> Result<()> {
        let started = self.site().map_or(Ok(()), |mut site| site.start());
        if started.is_err() {
            // Unless it may be absent, nothing can pass it any more.
            if !passes_through::<H>() {
                self.core.abort_soon();
            }
            self.remove();
        }
        started
    }

    /// Returns whether the request ends here.
    fn fill(&mut self, fill: &mut Fill<'_>) -> bool {
        if self.holds_input() {
            fill.unread_in = Some(self.name());
        }
        let wanted = self.handler.is_none() && matches::<H>(self.state, Query::of::<H>(fill.name));
        let Some(handler) = fill.handler.downcast_mut::<Option<H>>().filter(|_| wanted) else { return false };
        *fill.outcome = Some(match fill.unread_in.filter(|_| reads_bytes::<H>()) {
            Some(stage) => Err(PipelineError::UnreadInput { stage }.into()),
            None => {
                (*self.handler, self.state.id) = (handler.take(), None);
                self.state.attention |= Attention::RESET;
                self.start().map(|()| _ = self.greet())
            }
        });
        true
    }

    /// Tells a late handler that the channel is active. Returns false if it holds the news.
    fn greet(&mut self) -> bool {
        let due = self.core.is_announced() && !self.state.attention.contains(Attention::REMOVE_SELF);
        self.site().filter(|_| due).is_none_or(|mut site| site.notify(Event::Active).is_some())
    }

    /// Does what the last callback asked for and could not do while it ran.
    pub fn remove_if_asked(&mut self) {
        if self.state.attention.contains(Attention::REFUSE_UNREAD) {
            self.refuse_unread();
        }
        if self.state.attention.contains(Attention::REMOVE_SELF) {
            self.remove();
        }
    }

    fn refuse_unread(&mut self) {
        self.state.attention -= Attention::REFUSE_UNREAD;
        let error = PipelineError::UnreadInput { stage: self.name() };
        if self.take_unread().is_some()
            && let Some(mut site) = self.site()
        {
            site.fail(error.into(), false);
        }
    }

    fn take_unread(&mut self) -> Option<ByteBuf> {
        self.unread.as_mut().map(|unread| unread.take()).filter(|unread| !unread.is_empty())
    }

    /// Takes the handler out of a pipeline that goes on. Its unread bytes follow what it has fired.
    fn remove(&mut self) {
        self.flush_if_unflushed();
        self.drop_handler();
        if let Some(unread) = self.take_unread()
            && passes_through::<H>()
        {
            let end = self.state.backlog.as_mut().and_then(|backlog| backlog.take_end());
            self.state.push(Item::Message(bypass(unread)));
            end.into_iter().for_each(|end| self.state.push(end));
        }
        if self.holds_input() {
            self.core.owe_read_complete();
        }
    }

    /// Takes the handler out together with its node, in a pipeline that goes on.
    fn retire(&mut self, heir: &mut dyn Heir) {
        self.flush_if_unflushed();
        self.drop_handler();
        let (stage, unread) = (self.name(), self.take_unread());
        self.take_backlog().bequeath(heir, stage);
        let mut rest = Backlog::default();
        unread.into_iter().for_each(|unread| rest.push(Item::Message(unread)));
        rest.bequeath(heir, stage);
    }

    /// Takes the handler out together with the stages around it.
    fn dismantle(&mut self, leftovers: &mut Leftovers) {
        let (name, present) = (self.name(), self.handler.is_some());
        self.drop_handler();
        // What a handler left behind when it went is the start of the stream that now passes it by.
        self.take_backlog().leave_to(leftovers, name, !present);
        if let Some(unread) = self.unread.as_mut().filter(|_| present) {
            leftovers.keep(unread.take(), name);
        }
    }

    fn take_backlog(&mut self) -> Backlog<H::Fires> {
        self.state.attention = Attention::empty();
        self.state.backlog.take().map_or_else(Backlog::default, |backlog| *backlog)
    }

    fn drop_handler(&mut self) {
        let was_held = self.core.is_held();
        if let Some(mut site) = self.site() {
            site.stop();
        }
        self.core.contain(|| drop(self.handler.take()));
        restart_if_resumed(self.core, was_held);
    }
}

/// Whether a pipeline still fits together without `H`.
pub(super) fn passes_through<H: Handler>() -> bool {
    TypeId::of::<H::Reads>() == TypeId::of::<H::Fires>()
        && TypeId::of::<H::Accepts>() == TypeId::of::<H::Writes>()
}

pub(crate) fn reads_bytes<H: Handler>() -> bool {
    !H::SKIP.contains(SkipFlags::CHANNEL_READ) && TypeId::of::<H::Reads>() == TypeId::of::<ByteBuf>()
}

impl<H: Handler> Site<'_, H> {
    hot! {
        /// Calls `flush`, and says whether the flush goes on.
        pub(super) fn flush(&mut self) -> bool {
            self.state.seen -= Seen::WRITE;
            self.call_inbound(SkipFlags::FLUSH, H::on_flush)
        }
    }

    /// Gives an operation to its callback. Returns it if it travels on by itself.
    fn outbound<'o>(&mut self, op: Op<'o>) -> Option<Op<'o>> {
        let has = |callback| !H::SKIP.contains(callback);
        let onward = match op {
            Op::Read if has(SkipFlags::READ) => self.call_inbound(SkipFlags::READ, H::on_read),
            Op::Bind(ref addr) if has(SkipFlags::BIND) => {
                self.open(SkipFlags::BIND, |handler, ctx| handler.on_bind(ctx, addr.clone()))
            }
            Op::Connect(ref addr) if has(SkipFlags::CONNECT) => {
                self.open(SkipFlags::CONNECT, |handler, ctx| handler.on_connect(ctx, addr.clone()))
            }
            Op::ShutdownOutput if has(SkipFlags::SHUTDOWN_OUTPUT) => {
                self.end(SkipFlags::SHUTDOWN_OUTPUT, H::on_shutdown_output)
            }
            Op::Close if has(SkipFlags::CLOSE) => self.end(SkipFlags::CLOSE, H::on_close),
            Op::Deregister if has(SkipFlags::DEREGISTER) => self.end(SkipFlags::DEREGISTER, H::on_deregister),
            Op::WriteFile(region) if has(SkipFlags::WRITE_FILE) => {
                self.write(SkipFlags::WRITE_FILE, |handler, ctx| handler.on_write_file(ctx, region));
                return None;
            }
            Op::User(event) if has(SkipFlags::USER_OUTBOUND_EVENT) => {
                self.write(SkipFlags::USER_OUTBOUND_EVENT, |handler, ctx| {
                    handler.on_user_outbound_event(ctx, event)
                });
                return None;
            }
            _ => true,
        };
        onward.then_some(op)
    }

    /// A failed `bind` or `connect` callback fails that future.
    fn open(
        &mut self,
        which: SkipFlags,
        callback: impl FnOnce(&mut H, &mut Context<'_, H>) -> Result<()>,
    ) -> bool {
        let called = self.call(which, callback);
        let Err(error) = called.result else { return called.onward };
        self.core.opened(Err(error.raised_by(self.name())));
        false
    }

    /// A failure is reported to whoever asked, and the operation still goes on: a handler's fault
    /// must not leave a channel that can never be closed.
    fn end(&mut self, which: SkipFlags, callback: fn(&mut H, &mut Context<'_, H>) -> Result<()>) -> bool {
        let called = self.call(which, callback);
        let Err(error) = called.result else { return called.onward };
        self.core.operation_failed(which, error.raised_by(self.name()));
        true
    }
}
