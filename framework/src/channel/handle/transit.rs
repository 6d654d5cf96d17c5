//! Writes on their way from another thread to a channel's loop. They count as pending from the start.

use super::{AnyChannel, ChannelId, TRANSIT_COST};
use crate::channel::{ChannelError, Core, Role};
use crate::executor::{Executor, Key, LockedQueue, Run, Submit};
use crate::{Error, Result};
use std::cell::Cell;
use std::rc::Rc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

/// A batch costs an allocation, so one begins only after this many writes in a row to one channel.
const WRITES_BEFORE_BATCH: u8 = 3;
/// A batch is counted twice while it is being written, which should not be enough to cross a water mark.
const MAX_BATCH_COST: u32 = 16 << 10;

thread_local! {
    /// The channel that this thread wrote to last, and how many times in a row.
    static STREAK: Cell<(ChannelId, u8)> = const { Cell::new((ChannelId(0), 0)) };
}

/// Running totals of the cost of writes. Each has one writer at a time, so neither needs an atomic addition.
#[derive(Default)]
pub(super) struct Transit {
    /// Written under the lock of the loop's queue.
    departed: AtomicUsize,
    /// Written by the loop.
    arrived: AtomicUsize,
}

impl Transit {
    /// What is on its way. Read in this order, it can miss only writes that are made meanwhile.
    #[inline]
    pub fn cost(&self) -> usize {
        let departed = self.departed.load(Acquire);
        usize::try_from(departed.wrapping_sub(self.arrived.load(Acquire)).cast_signed()).unwrap_or(0)
    }
}

#[inline]
fn add(total: &AtomicUsize, cost: u32) {
    total.store(total.load(Relaxed).wrapping_add(cost as usize), Release);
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
}

#[inline]
fn arrived(core: &Core, cost: u32) {
    core.existing_handle().inspect(|handle| add(&handle.0.transit.arrived, cost));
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
    pub(super) fn post_write<const FLUSH: bool, W: 'static, F: FnOnce() -> W + Send + 'static>(
        &self,
        size: usize,
        make: F,
    ) -> Result<()> {
        let in_streak = extends_streak(self.0.id);
        let (mut queue, charge) = self.depart(size.max(size_of_val(&make)))?;
        let (key, Charge { cost, crossed }) = (self.0.key, charge);
        if !in_streak || crossed || cost > MAX_BATCH_COST / 4 {
            return self
                .push_alone(queue, charge, FLUSH || crossed, |core| core.write_made(make, FLUSH, None));
        }
        match queue.joinable::<Batch<FLUSH, F>>() {
            // A batch that flushes has woken the loop already, so joining one never has to.
            Some(batch) if batch.key == key && batch.cost + cost <= MAX_BATCH_COST => {
                if batch.makers.len() == batch.makers.capacity() {
                    batch.makers.reserve_exact(((MAX_BATCH_COST - batch.cost) / cost) as usize);
                }
                batch.cost += cost;
                batch.makers.push(make);
                Ok(())
            }
            _ => {
                let mut makers = Vec::with_capacity((MAX_BATCH_COST / cost / 8) as usize);
                makers.push(make);
                Ok(queue.push(Batch::<FLUSH, F> { key, cost, makers }, FLUSH)?)
            }
        }
    }

    /// Takes a write that has a promise to the loop.
    pub(super) fn post_send(&self, size: usize, write: impl FnOnce(&Core) + Send + 'static) -> Result<()> {
        let (queue, charge) = self.depart(size.max(size_of_val(&write)))?;
        self.push_alone(queue, charge, true, write)
    }

    /// Counts a write as pending, unless it is refused. It must then go into the queue.
    #[inline(always)]
    fn depart(&self, size: usize) -> Result<(LockedQueue<'_>, Charge)> {
        let (shared, config) = (&*self.0, self.config());
        if shared.refusing.load(Acquire) {
            return Err(self.refused());
        }
        let before = self.pending_bytes();
        if before > config.max_pending {
            return Err(self.overflow(before));
        }
        let cost = u32::try_from(size + TRANSIT_COST).unwrap_or(u32::MAX);
        let queue = shared.remote.lock_queue()?;
        add(&shared.transit.departed, cost);
        let crossed = self.pending_bytes() > config.high_water_mark
            && !shared.unwritable.load(Relaxed)
            && !shared.unwritable.swap(true, AcqRel);
        Ok((queue, Charge { cost, crossed }))
    }

    #[inline]
    fn push_alone(
        &self,
        queue: LockedQueue<'_>,
        Charge { cost, crossed }: Charge,
        wake: bool,
        write: impl FnOnce(&Core) + Send + 'static,
    ) -> Result<()> {
        let key = self.0.key;
        let task = move |executor: &Rc<Executor>| {
            let Some(core) = Core::find(executor, key) else { return };
            if crossed {
                core.mark_full();
            }
            write(&core);
            arrived(&core, cost);
        };
        Ok(queue.push(Some(task), wake)?)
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
}
