//! Writes that somebody waits on.
//!
//! A write's promise rides in the channel's state while the write passes through the stages. Each
//! piece of output queued meanwhile, and each stage that keeps the promise, shares one tracker. The
//! promise completes when the last of them lets go.

use super::Core;
use super::flags::Flags;
use crate::Error;
use crate::channel::ChannelError;
use crate::promise::{ChannelFuture, Promise};
use std::cell::Cell;
use std::collections::VecDeque;
use std::fmt;
use std::ops::Range;
use std::rc::Rc;

struct Tracker {
    promise: Promise,
    queued: Cell<bool>,
}

impl Drop for Tracker {
    fn drop(&mut self) {
        if self.queued.get() {
            self.promise.try_success(());
        } else if !self.promise.is_done() {
            self.promise.try_failure(ChannelError::NotWritten);
        }
    }
}

/// The promises of writes that a stage has kept, from [`Context::promise`](crate::pipeline::Context::promise).
///
/// It is empty, and free, for writes that nobody waits on. Dropping it fails the writes.
#[derive(Default)]
pub struct WritePromise(Vec<Rc<Tracker>>);

impl WritePromise {
    pub(crate) fn new(core: &Core) -> (Self, ChannelFuture) {
        let promise = Promise::on(core.executor.remote());
        let future = promise.future();
        (Self::of(promise), future)
    }

    pub(crate) fn of(promise: Promise) -> Self {
        Self(vec![Rc::new(Tracker { promise, queued: Cell::new(false) })])
    }

    /// Whether nobody waits on these writes.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Takes in `other`, for writes that will leave together.
    #[inline]
    pub fn merge(&mut self, mut other: Self) {
        self.0.append(&mut other.0);
    }

    /// A second share in the same writes, for a message that leaves in pieces. All shares must be fulfilled.
    pub fn share(&self) -> Self {
        Self(self.0.clone())
    }

    /// Fails the writes.
    pub fn fail(mut self, error: impl Into<Error>) {
        let error = error.into();
        self.0.drain(..).for_each(|tracker| _ = tracker.promise.try_failure(error.clone()));
    }
}

impl Drop for WritePromise {
    #[inline]
    fn drop(&mut self) {
        if !self.0.is_empty() {
            std::mem::take(self).fail(ChannelError::NotWritten);
        }
    }
}

impl fmt::Debug for WritePromise {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WritePromise").field("writes", &self.0.len()).finish()
    }
}

/// Which parts of the outbound stream have trackers.
#[derive(Default)]
pub(super) struct Ledger {
    /// The trackers of the write now passing through.
    current: Vec<Rc<Tracker>>,
    /// Ranges count from an arbitrary start, as `sent` does.
    entries: VecDeque<(Range<u64>, Rc<Tracker>)>,
    /// How many entries at the front are flushed.
    flushed: usize,
    pub sent: u64,
}

impl Ledger {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty() && self.current.is_empty()
    }

    /// Closes the gap that a cancelled write leaves.
    fn cut(&mut self, gap: &Range<u64>) {
        let shift = |at: u64| if at >= gap.end { at - (gap.end - gap.start) } else { at.min(gap.start) };
        for (range, _) in self.entries.range_mut(self.flushed..) {
            *range = shift(range.start)..shift(range.end);
        }
    }
}

/// Ends a stretch in which writes count toward a promise.
pub(crate) struct Tracking<'a> {
    core: &'a Core,
    added: usize,
}

impl Drop for Tracking<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.added > 0 {
            self.core.untrack(self.added);
        }
    }
}

impl Core {
    #[inline]
    pub(crate) fn track(&self, mut promise: WritePromise) -> Tracking<'_> {
        let added = promise.0.len();
        if added > 0 {
            self.rare().ledger.current.append(&mut promise.0);
            self.set(Flags::TRACKING);
        }
        Tracking { core: self, added }
    }

    fn untrack(&self, added: usize) {
        for _ in 0..added {
            let mut rare = self.rare();
            let tracker = rare.ledger.current.pop();
            self.put(Flags::TRACKING, !rare.ledger.current.is_empty());
            drop(rare);
            drop(tracker);
        }
    }

    #[inline]
    pub(crate) fn current_promise(&self) -> WritePromise {
        if !self.has(Flags::TRACKING) {
            return WritePromise::default();
        }
        let trackers = self.rare().ledger.current.clone();
        trackers.iter().for_each(|tracker| _ = tracker.promise.set_uncancellable());
        WritePromise(trackers)
    }

    pub(super) fn fail_tracked(&self, error: &Error) {
        self.current_promise().fail(error.clone());
    }

    /// Ties the current trackers to a range of the queue.
    pub(super) fn record_tracked(&self, queued: Range<usize>) {
        if !self.has(Flags::TRACKING) {
            return;
        }
        self.set(Flags::UNFLUSHED_TRACKED);
        let Ledger { current, entries, flushed, sent } = &mut self.rare().ledger;
        let range = *sent + queued.start as u64..*sent + queued.end as u64;
        for tracker in current {
            tracker.queued.set(true);
            let unflushed = entries.len() > *flushed;
            match entries.back_mut() {
                Some((last, same)) if unflushed && Rc::ptr_eq(same, tracker) && last.end == range.start => {
                    last.end = range.end
                }
                _ => entries.push_back((range.clone(), tracker.clone())),
            }
        }
    }

    /// Makes unflushed entries uncancellable, until it meets one that was cancelled: returns its range.
    pub(super) fn commit_tracked(&self) -> Option<Range<usize>> {
        let ledger = &mut self.rare().ledger;
        while ledger.entries.get(ledger.flushed)?.1.promise.set_uncancellable() {
            ledger.flushed += 1;
        }
        let (gap, _cancelled) = ledger.entries.remove(ledger.flushed)?;
        ledger.cut(&gap);
        Some((gap.start - ledger.sent) as usize..(gap.end - ledger.sent) as usize)
    }

    /// Takes the first entry out if it is flushed and passes `due`.
    fn pop_tracked(&self, due: impl Fn(&Range<u64>, u64) -> bool) -> Option<(Range<u64>, Rc<Tracker>)> {
        let ledger = &mut self.existing_rare()?.ledger;
        let entry =
            ledger.entries.pop_front_if(|(range, _)| ledger.flushed > 0 && due(range, ledger.sent))?;
        ledger.flushed -= 1;
        Some(entry)
    }

    /// Completes, in order, the writes whose last byte has gone.
    pub(super) fn complete_tracked(&self) {
        while let Some((range, tracker)) = self.pop_tracked(|range, sent| range.end <= sent) {
            tracker.promise.report_progress(range.end - range.start, range.end - range.start);
        }
    }

    /// Tells the write at the front how much of it has gone.
    pub(super) fn report_progress(&self) {
        let rare = self.rare();
        let sent = rare.ledger.sent;
        let front = rare.ledger.entries.front().filter(|(range, _)| range.start < sent).cloned();
        drop(rare);
        if let Some((range, tracker)) = front {
            tracker.promise.report_progress(sent - range.start, range.end - range.start);
        }
    }

    /// Fails the writes in the first `amount` of the queue. Returns whether those are all that it holds.
    pub(super) fn fail_front(&self, amount: usize, error: &Error) -> bool {
        let mut covered = 0;
        while let Some((range, tracker)) = self.pop_tracked(|range, sent| range.start < sent + amount as u64)
        {
            covered += range.end - range.start;
            tracker.promise.try_failure(error.clone());
        }
        covered >= amount as u64
    }

    /// Fails every write that is left.
    pub(super) fn fail_all_tracked(&self, error: impl Fn() -> Error) {
        let Some(mut rare) = self.existing_rare() else { return };
        rare.ledger.flushed = 0;
        let entries = std::mem::take(&mut rare.ledger.entries);
        drop(rare);
        entries.into_iter().for_each(|(_, tracker)| _ = tracker.promise.try_failure(error()));
    }
}
