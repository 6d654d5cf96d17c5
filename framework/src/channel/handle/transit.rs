//! Writes on their way from another thread to a channel's loop. They count as pending from the start.

use super::{AnyChannel, ChannelId, TRANSIT_COST};
use crate::channel::{ChannelError, Core, Role};
use crate::executor::{Executor, Key, LoopError, Run, Submit};
use crate::{Error, Result};
use std::any::Any;
use std::cell::Cell;
use std::rc::Rc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

/// A batch costs an allocation, so one begins only after this many writes in a row to one channel.
const WRITES_BEFORE_BATCH: u8 = 3;
/// A batch is counted twice while it is being written, which should not be enough to cross a water mark.
const MAX_BATCH_COST: u32 = 16 << 10;

thread_local! {
    /// The channel that this thread wrote to last, and how many times in a row.
    static STREAK: Cell<(ChannelId, u8)> = const { Cell::new((ChannelId(0), 0)) };
}

/// What a write was counted as.
#[derive(Clone, Copy)]
struct Charge {
    cost: u32,
    /// It took the channel over its high water mark.
    crossed: bool,
}

/// Consecutive writes to one channel, as one task.
struct Batch<const FLUSH: bool, F> {
    key: Key,
    cost: u32,
    makers: Vec<F>,
}

impl<const FLUSH: bool, W: 'static, F: FnOnce() -> W + 'static> Run for Batch<FLUSH, F> {
    fn run(&mut self, executor: &Rc<Executor>) {
        let makers = std::mem::take(&mut self.makers);
        let Some(core) = Core::find(executor, self.key) else { return };
        core.write_all_from_tail(makers.into_iter().map(|make| make()), FLUSH);
        arrived(&core, self.cost);
    }

    #[inline]
    fn joinable(&mut self) -> Option<&mut dyn Any> {
        Some(self)
    }
}

#[inline]
fn arrived(core: &Core, cost: u32) {
    core.existing_handle().inspect(|handle| _ = handle.0.in_transit.fetch_sub(cost as usize, AcqRel));
    core.recheck_if_full();
}

/// Counts a write, and says whether it is part of a run to one channel.
#[inline]
fn extends_streak(id: ChannelId) -> bool {
    let (last, before) = STREAK.get();
    let before = if last == id { before } else { 0 };
    STREAK.set((id, before.saturating_add(1)));
    before >= WRITES_BEFORE_BATCH
}

impl AnyChannel {
    /// Any other task comes between this thread's writes, so its next ones could not join a batch.
    #[inline]
    pub(super) fn end_streak() {
        STREAK.set((ChannelId(0), 0));
    }

    /// Takes a write that nobody waits on to the loop, and wakes it only for a flush.
    #[inline]
    pub(super) fn post_write<const FLUSH: bool, W: 'static>(
        &self,
        size: usize,
        make: impl FnOnce() -> W + Send + 'static,
    ) -> Result<()> {
        let charge = self.charge(size.max(size_of_val(&make)))?;
        let kind = if FLUSH || charge.crossed { Submit::Normal } else { Submit::Lazy };
        let submitted = if extends_streak(self.0.id) && !charge.crossed && charge.cost <= MAX_BATCH_COST / 4 {
            self.submit_batched::<FLUSH, W, _>(kind, charge.cost, make)
        } else {
            self.submit_alone(kind, charge, |core| core.write_made(make, FLUSH, None))
        };
        submitted.map_err(|error| self.rejected(error, charge))
    }

    /// Takes a write that has a promise to the loop.
    pub(super) fn post_send(&self, size: usize, write: impl FnOnce(&Core) + Send + 'static) -> Result<()> {
        let charge = self.charge(size.max(size_of_val(&write)))?;
        self.submit_alone(Submit::Normal, charge, write).map_err(|error| self.rejected(error, charge))
    }

    #[inline]
    fn charge(&self, size: usize) -> Result<Charge> {
        let shared = &*self.0;
        if shared.refusing.load(Acquire) {
            return Err(self.refused());
        }
        let (cost, config) = (u32::try_from(size + TRANSIT_COST).unwrap_or(u32::MAX), &shared.setup.config);
        let before = shared.in_transit.fetch_add(cost as usize, AcqRel) + shared.pending.load(Relaxed);
        if before > config.max_pending {
            shared.in_transit.fetch_sub(cost as usize, AcqRel);
            return Err(self.overflow(before));
        }
        let crossed = before + cost as usize > config.high_water_mark
            && !shared.unwritable.load(Relaxed)
            && !shared.unwritable.swap(true, AcqRel);
        Ok(Charge { cost, crossed })
    }

    #[inline]
    fn submit_alone(
        &self,
        kind: Submit,
        Charge { cost, crossed }: Charge,
        write: impl FnOnce(&Core) + Send + 'static,
    ) -> Result<(), LoopError> {
        let key = self.0.key;
        self.0.remote.submit(kind, move |executor| {
            let Some(core) = Core::find(executor, key) else { return };
            if crossed {
                core.mark_full();
            }
            write(&core);
            arrived(&core, cost);
        })
    }

    /// A batch that flushes has woken the loop already, so joining one never has to.
    #[inline]
    fn submit_batched<const FLUSH: bool, W: 'static, F: FnOnce() -> W + Send + 'static>(
        &self,
        kind: Submit,
        cost: u32,
        make: F,
    ) -> Result<(), LoopError> {
        let (remote, key) = (&self.0.remote, self.0.key);
        let joined = remote.join_last(make, |batch: &mut Batch<FLUSH, F>, make| {
            if batch.key != key || batch.cost + cost > MAX_BATCH_COST {
                return Err(make);
            }
            batch.cost += cost;
            batch.makers.push(make);
            Ok(())
        });
        joined.or_else(|make| {
            let mut makers = Vec::with_capacity((MAX_BATCH_COST / cost / 8) as usize);
            makers.push(make);
            remote.submit_run(kind, Batch::<FLUSH, F> { key, cost, makers })
        })
    }

    #[cold]
    pub(super) fn refused(&self) -> Error {
        if self.is_active() { ChannelError::OutputShutdown } else { ChannelError::Closed }.into()
    }

    #[cold]
    pub(in crate::channel) fn overflow(&self, pending: usize) -> Error {
        // A datagram channel serves many peers, and a lost message leaves no hole in it.
        if self.0.setup.role != Role::Datagram && !self.0.refusing.swap(true, AcqRel) {
            let _ = self.on_loop(Submit::Essential, move |core| drop(core.overflow(pending)));
        }
        ChannelError::TooMuchPending { pending, limit: self.0.setup.config.max_pending }.into()
    }

    #[cold]
    fn rejected(&self, error: LoopError, charge: Charge) -> Error {
        self.0.in_transit.fetch_sub(charge.cost as usize, AcqRel);
        if charge.crossed {
            let _ = self.on_loop(Submit::Essential, |core| {
                core.mark_full();
                core.recheck_if_full();
            });
        }
        error.into()
    }
}
