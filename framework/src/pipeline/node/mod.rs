//! The context wrapper: the pipeline node that holds a handler and calls the callbacks it has.
//!
//! Every test of `H::SKIP` is on a constant, so a skipped callback leaves no code behind.

pub(crate) mod backlog;
mod call;
mod decoding;
mod events;
mod inbound;
mod ops;
mod outbound;
mod seat;
pub(crate) mod state;

pub use decoding::Decoding;
pub use inbound::{Forward, Reading, Relay};
pub(crate) use ops::reads_bytes;
pub use outbound::{Encoding, Writing};

use super::context::Outlet;
use super::describe::{StageInfo, short_name};
use super::op::{Op, Query};
use super::stage::Feeds;
use super::{Handler, SkipFlags, Stage};
use crate::buffer::ByteBuf;
use crate::channel::Core;
use backlog::Item;
use call::Site;
use inbound::Inbound;
use ops::Place;
use outbound::Outbound;
use seat::{Seat, outlet};
use state::{Attention, StageState, stage_name};
use std::any::Any;
use std::marker::PhantomData;

/// A handler's place in a pipeline. It stays, and passes messages by, when the handler is absent.
pub struct Node<H: Handler, In, Out> {
    handler: Option<H>,
    state: StageState<H::Fires>,
    inbound: In,
    outbound: PhantomData<fn(Out)>,
}

/// What a pull does after the slow path.
enum Next<T> {
    Give(T),
    /// An event is on its way to the next stage, or the node is fenced.
    Return,
    Proceed,
}

impl<H: Handler, In: Inbound<H>, Out: Outbound<H>> Node<H, In, Out> {
    const READS: bool = !H::SKIP.contains(SkipFlags::CHANNEL_READ);
    const WRITES: bool = !H::SKIP.contains(SkipFlags::WRITE);
    const EVENTS: SkipFlags = H::SKIP.complement().union(In::EVENTS);

    /// Wraps a handler.
    pub fn new(handler: H) -> Self {
        Self::holding(Some(handler))
    }

    fn holding(handler: Option<H>) -> Self {
        Self { handler, state: StageState::new(), inbound: In::default(), outbound: PhantomData }
    }

    fn place<'a>(&'a mut self, core: &'a Core, up: &'a mut dyn Outlet<H::Writes>) -> Place<'a, H> {
        Place { handler: &mut self.handler, state: &mut self.state, unread: self.inbound.unread(), core, up }
    }

    #[cold]
    #[inline(never)]
    fn attend(&mut self, core: &Core, up: &mut dyn Outlet<H::Writes>) -> Next<H::Fires> {
        if self.state.attention != Attention::BACKLOG {
            self.place(core, up).remove_if_asked();
            self.inbound.attend(&mut self.state);
            self.state.attention -= Attention::DECODE_AGAIN | Attention::REFUSE_UNREAD | Attention::RESET;
        }
        match self.state.pop(core) {
            Some(Item::Message(msg)) => return Next::Give(msg),
            Some(Item::Ordered(event) | Item::Prompt(event)) => core.post(event),
            None if self.state.attention.contains(Attention::FENCED) => {}
            None => {
                if self.state.attention.contains(Attention::SUSPENDED) {
                    self.state.attention.set(Attention::GATING, core.close_gate());
                }
                return Next::Proceed;
            }
        }
        Next::Return
    }

    /// Takes the event that is passing. Returns whether the node has to look for more to give.
    #[cold]
    #[inline(never)]
    fn on_event(&mut self, core: &Core, up: &mut dyn Outlet<H::Writes>) -> bool {
        let Some(handler) = &mut self.handler else { return false };
        let Some(event) = core.take_event() else { return false };
        let mut site = Site { handler, state: &mut self.state, core, up };
        if In::EVENTS.contains(event.callback()) {
            self.inbound.on_event(&mut site, &event);
        }
        if let Some(event) = site.notify(event) {
            site.pass_on(event);
        }
        self.place(core, up).remove_if_asked();
        core.passing_event().is_empty()
    }

    /// `remove_self` acts on return, before anything else can pass.
    #[inline(always)]
    fn after_outbound<U: Feeds<Self>>(&mut self, core: &Core, up: &mut U) {
        if ops::passes_through::<H>() && self.state.attention.contains(Attention::REMOVE_SELF) {
            std::hint::cold_path();
            outlet::<H, Out, U, _>(up, |up| self.remove_self(core, up));
        }
    }

    #[cold]
    fn remove_self(&mut self, core: &Core, up: &mut dyn Outlet<H::Writes>) {
        self.place(core, up).remove_if_asked();
    }
}

impl<H: Handler, In: Inbound<H>, Out: Outbound<H>> Stage for Node<H, In, Out> {
    type Reads = In::Reads;
    type Fires = In::Fires;
    type Accepts = Out::Accepts;
    type Writes = Out::Writes;
    type Optional = Self;

    fn optional(node: Option<Self>) -> Self {
        node.unwrap_or_else(|| Self::holding(None))
    }

    fn set_name(&mut self, name: &'static &'static str) {
        self.state.name.get_or_insert(name);
    }

    fn list(&self, stages: &mut Vec<StageInfo>) {
        stages.push(StageInfo {
            name: stage_name::<H>(self.state.name).to_owned(),
            handler: short_name::<H>(),
            reads: short_name::<In::Reads>(),
            fires: short_name::<In::Fires>(),
            accepts: short_name::<Out::Accepts>(),
            writes: short_name::<Out::Writes>(),
            skip: H::SKIP,
            present: self.handler.is_some(),
        });
    }

    hot! {
        // `up.pull` appears once: a second call would double the inlined code at every stage.
        fn pull<U: Feeds<Self>>(&mut self, core: &Core, up: &mut U) -> Option<In::Fires> {
            loop {
                if !self.state.attention.is_empty() {
                    std::hint::cold_path();
                    match outlet::<H, Out, U, _>(up, #[inline(always)] |up| self.attend(core, up)) {
                        Next::Give(msg) => return Some(In::emit(msg)),
                        Next::Return => return None,
                        Next::Proceed => {}
                    }
                }
                if In::STORES && self.inbound.has_input() && !core.is_held() {
                    let Some(handler) = &mut self.handler else {
                        std::hint::cold_path();
                        self.inbound = In::default();
                        continue;
                    };
                    match self.inbound.step(Seat::<H, Out, U>::new(handler, &mut self.state, core, up)) {
                        Some(msg) => return Some(msg),
                        None => continue,
                    }
                }
                if In::STORES {
                    std::hint::cold_path();
                }
                if self.inbound.top_up(&mut self.state, core, up) {
                    continue;
                }
                let Some(msg) = up.pull(core) else {
                    std::hint::cold_path();
                    if self.state.attention.contains(Attention::GATING) {
                        self.state.attention -= Attention::GATING;
                        core.open_gate();
                    }
                    if core.passing_event().intersects(Self::EVENTS)
                        && outlet::<H, Out, U, _>(up, #[inline(always)] |up| self.on_event(core, up))
                    {
                        continue;
                    }
                    return None;
                };
                if !Self::READS {
                    return Some(In::pass(msg));
                }
                let Some(handler) = &mut self.handler else {
                    std::hint::cold_path();
                    return Some(In::pass(msg));
                };
                if let Some(msg) = self.inbound.take(Seat::<H, Out, U>::new(handler, &mut self.state, core, up), msg) {
                    return Some(msg);
                }
            }
        }

        fn write<U: Feeds<Self>>(&mut self, core: &Core, up: &mut U, msg: Out::Accepts) {
            Out::write(&mut self.handler, &mut self.state, core, up, msg);
            if Self::WRITES {
                self.after_outbound(core, up);
            }
        }

        fn is_direct(&self) -> bool {
            let sees_output = Self::WRITES || !H::SKIP.contains(SkipFlags::WRITE_FILE);
            !sees_output || (self.handler.is_none() && ops::passes_through::<H>())
        }

        fn flush<U: Feeds<Self>>(&mut self, core: &Core, up: &mut U) {
            if !H::SKIP.contains(SkipFlags::FLUSH)
                && let Some(handler) = &mut self.handler
            {
                let mut seat = Seat::<H, Out, U>::new(handler, &mut self.state, core, up);
                let onward = seat.site(#[inline(always)] |mut site| site.flush());
                self.after_outbound(core, up);
                if !onward {
                    return;
                }
            }
            up.flush(core);
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn extend<U: Feeds<Self>>(&mut self, core: &Core, up: &mut U, partial: &mut ByteBuf) -> bool {
        let reads = Self::READS && self.handler.is_some();
        !reads && self.state.attention.is_empty() && up.extend(core, partial)
    }

    fn operate<U: Feeds<Self>>(&mut self, core: &Core, up: &mut U, op: Op<'_>) {
        // The one operation that every read round makes.
        if H::SKIP.contains(SkipFlags::READ) && matches!(op, Op::Read) {
            return up.operate(core, op);
        }
        outlet::<H, Out, U, _>(up, |up| self.place(core, up).operate(op));
    }

    fn find(&mut self, query: Query<'_>) -> Option<&mut dyn Any> {
        Some(self.handler.as_mut().filter(|_| ops::matches::<H>(&self.state, query))?)
    }
}

prints_its_stages!([H: Handler, In: Inbound<H>, Out: Outbound<H>] Node<H, In, Out>);
