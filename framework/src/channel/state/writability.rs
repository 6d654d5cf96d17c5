//! Water marks, the hard cap and back-pressure.

use super::Core;
use super::commands::Command;
use super::flags::{Flags, Holds};
use crate::channel::ChannelError;
use crate::pipeline::SkipFlags;
use crate::pipeline::event::Event;
use crate::promise::Promise;

/// Charged for each queue entry, so that empty and tiny writes cannot use up memory unseen.
pub(super) const ENTRY_COST: usize = 96;

/// Stands for turning writable among the things that can be waited for.
const WRITABLE: SkipFlags = SkipFlags::CHANNEL_WRITABILITY_CHANGED;

impl Core {
    #[inline]
    pub(crate) fn is_writable(&self) -> bool {
        !self.has(Flags::UNWRITABLE.union(Flags::REFUSING))
    }

    pub(crate) fn is_refusing(&self) -> bool {
        self.has(Flags::REFUSING)
    }

    pub(crate) fn pending(&self) -> usize {
        let bytes = self.out.try_borrow().map_or(self.reported.get() as usize, |out| out.cost());
        let (queued, buffered) = self.other_costs();
        bytes + queued + buffered
    }

    /// What is queued outside the byte queue, and what is held before it reaches any queue.
    #[inline]
    fn other_costs(&self) -> (usize, usize) {
        self.existing_rare()
            .map_or((0, 0), |rare| (rare.message_cost + rare.ledger.len() * ENTRY_COST, rare.buffered))
    }

    pub(crate) fn count_buffered(&self, change: isize) {
        self.count_buffered_quietly(change);
        self.check_water_marks();
    }

    /// For output that is about to be counted elsewhere, which should not look like a dip.
    pub(crate) fn count_buffered_quietly(&self, change: isize) {
        let mut rare = self.rare();
        rare.buffered = rare.buffered.saturating_add_signed(change);
    }

    pub(crate) fn set_user_writability(&self, reason: u8, writable: bool) {
        let mut rare = self.rare();
        rare.user_unwritable = rare.user_unwritable & !(1 << reason) | u32::from(!writable) << reason;
        drop(rare);
        self.check_water_marks();
    }

    /// Another thread saw the high water mark crossed. It is owed both events, even if the queue has drained.
    pub(crate) fn mark_full(&self) {
        self.set(Flags::FULL);
        self.set_unwritable(true);
    }

    #[inline]
    pub(crate) fn recheck_if_full(&self) {
        if self.has(Flags::FULL.union(Flags::OVER_CAP)) {
            self.check_water_marks();
        }
    }

    #[inline(never)]
    pub(super) fn check_water_marks(&self) {
        let Ok(bytes) = self.out.try_borrow().map(|out| out.cost()) else {
            // An encoder has the queue, and will come here when it is done.
            return self.room.set(0);
        };
        let config = self.config();
        let (queued, buffered) = self.other_costs();
        let own = bytes + queued + buffered;
        let total = own + self.handle.get().map_or(0, |handle| handle.in_transit());

        let full = if self.has(Flags::FULL) {
            total >= config.low_water_mark.max(1)
        } else {
            total > config.high_water_mark
        };
        self.put(Flags::FULL, full);
        self.put(Flags::OVER_CAP, own > config.max_pending);
        let next_limit =
            if full { config.max_pending } else { config.high_water_mark.min(config.max_pending) };
        self.room.set(next_limit.saturating_sub(queued + buffered));

        let forced = self.existing_rare().is_some_and(|rare| rare.user_unwritable != 0);
        self.set_unwritable(full || forced);
        // What a stage holds may be waiting for input, as writes wait for a handshake.
        let queue_is_full = full && total > buffered;
        if !queue_is_full || self.flushed.get() > 0 {
            self.unset(Flags::AWAITING_FLUSH);
        } else if self.has(Flags::AWAITING_FLUSH) {
            // Every write comes here, so that the first one after a flush stops the input again.
            self.room.set(0);
        }
        let backed_up = forced || (queue_is_full && !self.has(Flags::AWAITING_FLUSH));
        self.hold(Holds::BACKED_UP, backed_up && config.back_pressure && !self.has(Flags::REFUSING));
    }

    /// Output that nobody has flushed cannot drain, so stopping input for it would stop it for good.
    /// Returns whether that was so. The hard cap still bounds such output.
    #[inline]
    pub(super) fn read_on_until_flushed(&self) -> bool {
        let stuck = self.holds.get().contains(Holds::BACKED_UP)
            && self.flushed.get() == 0
            && !self.has(Flags::AWAITING_FLUSH)
            && self.handle.get().is_none_or(|handle| handle.in_transit() == 0);
        if stuck {
            self.set(Flags::AWAITING_FLUSH);
            self.check_water_marks();
        }
        stuck && self.has(Flags::AWAITING_FLUSH)
    }

    fn set_unwritable(&self, unwritable: bool) {
        if unwritable != self.has(Flags::UNWRITABLE) {
            self.put(Flags::UNWRITABLE, unwritable);
            if let Some(handle) = self.handle.get() {
                handle.set_unwritable(unwritable);
            }
            if !self.has(Flags::REFUSING) {
                self.enqueue(Command::Raise(Event::WritabilityChanged));
            }
            if self.is_writable() {
                self.complete_waiters(WRITABLE, &Ok(()));
            }
        }
    }

    pub(crate) fn wait_until_writable(&self, promise: Promise) {
        if self.is_writable() {
            promise.try_success(());
        } else if self.is_refusing() {
            promise.try_failure(self.refusal());
        } else {
            self.wait_for(WRITABLE, promise);
        }
    }

    /// From now on writes fail at once, and no writability event is raised.
    pub(super) fn refuse_writes(&self) {
        self.set(Flags::REFUSING);
        self.hold(Holds::BACKED_UP, false);
        self.publish();
        if self.existing_rare().is_some_and(|rare| !rare.waiters.is_empty()) {
            self.complete_waiters(WRITABLE, &Err(self.refusal().into()));
        }
    }

    /// Why writes are refused.
    pub(super) fn refusal(&self) -> ChannelError {
        let shut = self.is_open() && self.has(Flags::FIN_DUE | Flags::FIN_SENT);
        if shut { ChannelError::OutputShutdown } else { ChannelError::Closed }
    }

    /// Brings the loop's counter and the handle's figure up to date.
    #[inline]
    pub(super) fn report_pending(&self) {
        let pending = if self.is_closed() { 0 } else { u32::try_from(self.pending()).unwrap_or(u32::MAX) };
        let before = self.reported.replace(pending);
        if pending != before {
            self.executor
                .counters()
                .pending_write_bytes
                .update(|sum| sum - u64::from(before) + u64::from(pending));
            if let Some(handle) = self.handle.get() {
                handle.set_pending(pending as usize);
            }
        }
    }
}
