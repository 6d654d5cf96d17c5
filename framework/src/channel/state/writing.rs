//! Taking writes into the outbound queue, and marking them flushed.

use super::Core;
use super::flags::Flags;
use super::writability::ENTRY_COST;
use crate::Error;
use crate::buffer::{ByteBuf, OutBuf, Segment};
use crate::channel::{ChannelError, Transport};
use std::cell::RefMut;
use std::ops::Range;

/// The byte queue, on loan to an `encode`.
pub(crate) struct DirectOutput<'a> {
    // In this order, so that the queue is free again when a panic takes the message back.
    out: RefMut<'a, OutBuf>,
    unfinished: Unfinished<'a>,
}

/// Takes a message out of the queue again, unless it is forgotten.
struct Unfinished<'a> {
    core: &'a Core,
    start: usize,
}

impl Drop for Unfinished<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.core.take_back(self.start);
    }
}

impl DirectOutput<'_> {
    #[inline(always)]
    pub fn buf(&mut self) -> &mut OutBuf {
        &mut self.out
    }

    #[inline(always)]
    pub fn finish(self, encoded: bool) {
        if !encoded {
            return std::hint::cold_path();
        }
        let Self { out, unfinished } = self;
        let (core, start) = (unfinished.core, unfinished.start);
        let near_a_limit = out.cost_before_tail_charge() + ENTRY_COST >= core.room.get();
        drop(out);
        std::mem::forget(unfinished);
        if near_a_limit {
            std::hint::cold_path();
            core.after_encode(start);
        }
    }
}

impl Core {
    /// Lends the byte queue to an encoder, unless the write needs more than queueing.
    #[inline(always)]
    pub(crate) fn direct_output(&self) -> Option<DirectOutput<'_>> {
        if self.has(Flags::REFUSING.union(Flags::OVER_CAP).union(Flags::TRACKING)) {
            std::hint::cold_path();
            return None;
        }
        let Ok(out) = self.out.try_borrow_mut() else {
            std::hint::cold_path();
            return None;
        };
        Some(DirectOutput { unfinished: Unfinished { core: self, start: out.len() }, out })
    }

    #[cold]
    #[inline(never)]
    fn take_back(&self, start: usize) {
        self.out.borrow_mut().truncate(start);
        self.after_encode(start);
    }

    /// What the encoder wrote through its context goes before its message, as it would anywhere else.
    #[cold]
    fn after_encode(&self, start: usize) {
        let early = self.existing_rare().map(|mut rare| std::mem::take(&mut rare.early)).unwrap_or_default();
        if !early.is_empty() {
            let message = self.out.borrow_mut().split_off(start);
            for write in early {
                match write {
                    Some((segment, promise)) => {
                        let _tracking = self.track(promise);
                        self.queue_segment(segment);
                    }
                    None => self.mark_flushed(|_| {}),
                }
            }
            self.out.borrow_mut().append(message);
        }
        self.check_water_marks();
    }

    /// Whether a write may be queued. If not, it has been failed.
    #[inline]
    pub(crate) fn admit_write(&self) -> bool {
        let admitted = !self.has(Flags::REFUSING.union(Flags::OVER_CAP));
        if !admitted {
            self.refuse_write();
        }
        admitted
    }

    #[cold]
    fn refuse_write(&self) {
        if !self.has(Flags::REFUSING) {
            let error = self.overflow(self.pending());
            return self.fail_tracked(&error);
        }
        let shut = self.is_open() && self.has(Flags::FIN_DUE | Flags::FIN_SENT);
        let error = if shut { ChannelError::OutputShutdown } else { ChannelError::Closed };
        if self.has(Flags::TRACKING) || !self.has(Flags::REFUSAL_REPORTED) {
            self.put(
                Flags::REFUSAL_REPORTED,
                self.has(Flags::REFUSAL_REPORTED) || !self.has(Flags::TRACKING),
            );
            self.write_failed(error.into());
        }
    }

    /// Gives up on a peer that does not read. Closing gracefully would keep all that memory.
    #[cold]
    pub(crate) fn overflow(&self, pending: usize) -> Error {
        let error = Error::from(ChannelError::TooMuchPending { pending, limit: self.config().max_pending });
        self.set(Flags::REFUSAL_REPORTED);
        self.raise(error.clone());
        self.abort_soon();
        error
    }

    /// Fails the write that is passing through: its promise if it has one, or else with an error event.
    #[cold]
    pub(crate) fn write_failed(&self, error: Error) {
        if self.has(Flags::TRACKING) {
            self.fail_tracked(&error);
        } else {
            self.raise(error);
        }
    }

    #[inline]
    pub(crate) fn queue_bytes(&self, bytes: ByteBuf) {
        match self.direct_output() {
            Some(mut output) => {
                output.buf().put_buf(bytes);
                output.finish(true);
            }
            None => self.queue_segment(Segment::Bytes(bytes)),
        }
    }

    pub(crate) fn queue_segment(&self, segment: Segment) {
        let Ok(mut out) = self.out.try_borrow_mut() else {
            return self.write_early(Some((segment, self.current_promise())));
        };
        let start = out.len();
        out.put_segment(segment);
        let queued = start..out.len();
        drop(out);
        self.record_tracked(queued);
        self.check_water_marks();
    }

    fn write_early(&self, write: Option<(Segment, super::WritePromise)>) {
        self.rare().early.push(write);
        self.room.set(0);
    }

    /// A transport that keeps its own queue has added a message of `size` bytes.
    pub(crate) fn queued_message(&self, size: usize) {
        let mut rare = self.rare();
        let at = rare.messages.len();
        rare.messages.push_back(size + ENTRY_COST);
        rare.message_cost += size + ENTRY_COST;
        drop(rare);
        self.record_tracked(at..at + 1);
        self.check_water_marks();
    }

    /// The byte queue, for the transport to send from.
    #[inline]
    pub(crate) fn byte_queue(&self) -> RefMut<'_, OutBuf> {
        self.out.borrow_mut()
    }

    /// The length of whichever queue is in use.
    pub(super) fn queue_len(&self) -> usize {
        let bytes = self.out.try_borrow().map_or(self.flushed.get(), |out| out.len());
        bytes + self.existing_rare().map_or(0, |rare| rare.messages.len())
    }

    /// The whole of a flush when nobody waits on the bytes. Returns false if somebody does, or an encoder has them.
    #[inline(always)]
    pub(crate) fn flush_plain_bytes(&self) -> bool {
        if !self.has(Flags::UNFLUSHED_TRACKED)
            && let Some(len) = self.out.try_borrow_mut().ok().map(|out| out.len())
        {
            self.flushed.set(len);
            return true;
        }
        std::hint::cold_path();
        false
    }

    /// Marks everything queued for sending, which happens when the channel's callbacks are done.
    #[cold]
    #[inline(never)]
    pub(crate) fn flush_queue(&self, transport: &mut dyn Transport) {
        if self.out.try_borrow().is_err() {
            return self.write_early(None);
        }
        self.mark_flushed(|cancelled| transport.unqueue(cancelled));
    }

    fn mark_flushed(&self, mut unqueue: impl FnMut(Range<usize>)) {
        if self.take(Flags::UNFLUSHED_TRACKED) {
            while let Some(cancelled) = self.commit_tracked() {
                self.unqueue(cancelled.clone());
                unqueue(cancelled);
            }
            self.complete_tracked();
            self.check_water_marks();
        }
        self.flushed.set(self.queue_len());
    }

    /// Takes the channel's own part of a range out of the queue.
    pub(super) fn unqueue(&self, range: Range<usize>) {
        match self.existing_rare().filter(|rare| !rare.messages.is_empty()) {
            Some(mut rare) => rare.message_cost -= rare.messages.drain(range).sum::<usize>(),
            None => self.out.borrow_mut().remove(range),
        }
    }
}
