//! Drives `decode`: gathers bytes, and asks for one message at a time.

use super::backlog::Item;
use super::call::{Called, Site, check_stall};
use super::inbound::Inbound;
use super::outbound::Outbound;
use super::seat::Seat;
use super::state::{Attention, Round, StageState};
use crate::buffer::ByteBuf;
use crate::channel::Core;
use crate::pipeline::event::{END, Event};
use crate::pipeline::op::Op;
use crate::pipeline::stage::Upstream;
use crate::pipeline::{Handler, PipelineError, SkipFlags};
use crate::{Error, Result};
use std::mem::ManuallyDrop;

/// Calls `decode`.
#[derive(Default)]
pub struct Decoding {
    buf: ByteBuf,
    /// `decode` is due when more than this many bytes are stored.
    threshold: isize,
}

/// Due even with no bytes: the decoder has output of its own.
const AT_ONCE: isize = -1;
/// The decoder has lost its place in the stream, or the stream is over.
const NEVER: isize = isize::MAX;

impl<H: Handler> Inbound<H> for Decoding {
    type Reads = ByteBuf;
    type Fires = H::Fires;

    const STORES: bool = true;
    const EVENTS: SkipFlags = END.union(SkipFlags::CHANNEL_READ_COMPLETE);

    fn emit(msg: H::Fires) -> H::Fires {
        msg
    }

    #[inline]
    fn take<Out: Outbound<H>, U: Upstream<Writes = Out::Writes>>(
        &mut self,
        seat: Seat<'_, H, Out, U>,
        bytes: ByteBuf,
    ) -> Option<H::Fires> {
        if self.threshold != NEVER {
            self.store(seat.state, bytes);
        }
        None
    }

    hot! {
        fn has_input(&self) -> bool {
            self.buf.len() as isize > self.threshold
        }

        fn step<Out, U>(&mut self, mut seat: Seat<'_, H, Out, U>) -> Option<H::Fires>
        where
            Out: Outbound<H>,
            U: Upstream<Writes = Out::Writes>,
        {
            let before = self.buf.len();
            let mut first = None;
            let Called { result, fired, .. } = seat.site(#[inline(always)] |mut site| {
                site.call_keeping(SkipFlags::CHANNEL_READ, &mut first, #[inline(always)] |handler, ctx| {
                    handler.on_decode(ctx, &mut self.buf)
                })
            });
            let result = ManuallyDrop::new(result);
            if let Some(msg) = first {
                seat.state.push_front(msg);
            }
            let outcome = match ManuallyDrop::into_inner(result) {
                Ok(Some(msg)) if self.buf.len() < before && seat.state.is_clear(seat.core) => {
                    seat.state.round = Round::Gave;
                    let msg = ManuallyDrop::new(msg);
                    check_stall::<H>(seat.state);
                    return Some(ManuallyDrop::into_inner(msg));
                }
                Ok(Some(msg)) => {
                    std::hint::cold_path();
                    Ok(self.keep(seat.state, &mut Some(msg), before))
                }
                Ok(None) => Ok(Step::Nothing),
                Err(error) => Err(error),
            };
            std::hint::cold_path();
            seat.site(|site| self.conclude(site, outcome, before, fired));
            None
        }
    }

    #[inline(always)]
    fn top_up<U: Upstream>(&mut self, state: &mut StageState<H::Fires>, core: &Core, up: &mut U) -> bool {
        if core.is_held() && Inbound::<H>::has_input(self) {
            core.note_stalled();
        }
        if self.buf.is_empty() || core.is_discarding() {
            self.buf.clear();
            return false;
        }
        let extended = up.extend(core, &mut self.buf);
        if extended {
            self.fed(state);
        }
        extended
    }

    fn attend(&mut self, state: &mut StageState<H::Fires>) {
        if state.attention.contains(Attention::RESET) {
            self.threshold = 0;
        }
        if state.attention.contains(Attention::DECODE_AGAIN) && self.threshold != NEVER {
            self.threshold = AT_ONCE;
        }
    }

    fn on_event(&mut self, site: &mut Site<'_, H>, event: &Event) {
        if let Event::ReadComplete = event {
            self.buf.compact();
            // With reads made by hand, nobody else knows that the last one was not enough.
            if std::mem::replace(&mut site.state.round, Round::Idle) == Round::Fed
                && !site.core.is_auto_read()
            {
                site.up.operate(site.core, Op::Read);
            }
            return;
        }
        if self.threshold != NEVER && !site.core.is_discarding() {
            self.decode_last(site, matches!(event, Event::InputEnd));
        }
        // After the end of input the bytes stay, for a decoder that has just handed over to another.
        self.threshold = NEVER;
        if let Event::DatagramEnd = event {
            *self = Self::default();
        }
    }

    fn unread(&mut self) -> Option<&mut ByteBuf> {
        Some(&mut self.buf)
    }
}

enum Step {
    Nothing,
    Message,
    /// A message out of no input, which would repeat for ever.
    Spinning,
}

impl Decoding {
    #[cold]
    #[inline(never)]
    fn store<F>(&mut self, state: &mut StageState<F>, bytes: ByteBuf) {
        bytes.count_as_input();
        self.buf.append(bytes);
        self.fed(state);
    }

    #[inline]
    fn fed<F>(&mut self, state: &mut StageState<F>) {
        self.threshold = self.threshold.min(0);
        if state.round == Round::Idle {
            state.round = Round::Fed;
        }
    }

    /// Queues a message that cannot go straight on.
    #[cold]
    #[inline(never)]
    fn keep<F>(&self, state: &mut StageState<F>, msg: &mut Option<F>, before: usize) -> Step {
        let excused = self.threshold == AT_ONCE
            || state.attention.intersects(Attention::DECODE_AGAIN | Attention::REMOVE_SELF);
        if self.buf.len() >= before && !excused {
            return Step::Spinning;
        }
        msg.take().into_iter().for_each(|msg| state.push(Item::Message(msg)));
        Step::Message
    }

    /// Ends any step but a plain message.
    #[cold]
    #[inline(never)]
    fn conclude<H: Handler>(
        &mut self,
        mut site: Site<'_, H>,
        outcome: Result<Step>,
        before: usize,
        fired: bool,
    ) {
        check_stall::<H>(site.state);
        let (size, limit) = (self.buf.len(), site.core.config().max_undecoded);
        let gave = fired || matches!(outcome, Ok(Step::Message));
        if gave {
            site.state.round = Round::Gave;
        }
        let waiting = size >= before && !matches!(outcome, Ok(Step::Message));
        // A decoder that suspends its input means to look at the same bytes again.
        let needs_more = waiting && !site.state.attention.contains(Attention::SUSPENDED);
        self.threshold = if needs_more { size as isize } else { 0 };
        let error: Error = match outcome {
            Err(error) => error,
            Ok(Step::Spinning) => PipelineError::NoProgress.into(),
            Ok(_) if size > 0 && site.state.attention.contains(Attention::REFUSE_UNREAD) => {
                PipelineError::UnreadInput { stage: site.name() }.into()
            }
            Ok(_) if waiting && size > limit && !H::SELF_LIMITED => {
                PipelineError::TooMuchUndecoded { size, limit }.into()
            }
            Ok(_) => return,
        };
        if !error.is_recoverable() {
            self.buf.clear();
            self.threshold = NEVER;
        }
        site.fail(error, gave);
    }

    fn decode_last<H: Handler>(&mut self, site: &mut Site<'_, H>, ends_input: bool) {
        let called =
            site.call(SkipFlags::CHANNEL_READ, |handler, ctx| handler.on_decode_last(ctx, &mut self.buf));
        let gave = called.fired || matches!(called.result, Ok(Some(_)));
        match called.result {
            Ok(last) => last.into_iter().for_each(|msg| site.state.push(Item::Message(msg))),
            Err(error) => site.fail(error, gave),
        }
        if gave && ends_input {
            site.state.push(Item::Ordered(Event::ReadComplete));
        }
    }
}
