//! Naming the code that blocks a loop, without timing every callback.
//!
//! Now and then a watchdog thread leaves a time-stamped probe with each busy loop. The next callback
//! to return there picks it up, and the probe's age is how long that callback has run, at least.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::time::{Duration, Instant};

/// How many loops have a probe waiting.
static PROBES: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static PULSE: RefCell<Option<Arc<Pulse>>> = const { RefCell::new(None) };
}

/// Call when user code has returned. `stage` names it, should it have blocked the loop.
#[inline(always)]
pub(crate) fn check(stage: impl FnOnce() -> &'static str) {
    if PROBES.load(Relaxed) != 0 {
        std::hint::cold_path();
        answer_probe(stage());
    }
}

#[cold]
#[inline(never)]
fn answer_probe(stage: &'static str) {
    let stalled = PULSE.try_with(|pulse| {
        let pulse = pulse.borrow();
        let pulse = pulse.as_ref()?;
        pulse.take_probe().filter(|&age| age >= pulse.threshold)
    });
    if let Ok(Some(at_least)) = stalled {
        tracing::warn!(stage, ?at_least, "{stage} blocked its event loop; slow work belongs in `offload`");
    }
}

/// What a loop and the watchdog know of each other.
pub(crate) struct Pulse {
    pub(crate) threshold: Duration,
    read_clock: fn() -> Instant,
    origin: Instant,
    /// When the waiting probe was left, in nanoseconds from `origin`. Zero for none.
    probe: AtomicU64,
    busy: AtomicBool,
    was_busy: AtomicBool,
}

impl Pulse {
    /// Makes the calling thread's pulse.
    pub(crate) fn install(threshold: Duration, read_clock: fn() -> Instant) -> Arc<Self> {
        let (probe, busy, was_busy) = Default::default();
        let pulse = Arc::new(Self { threshold, read_clock, origin: read_clock(), probe, busy, was_busy });
        PULSE.set(Some(pulse.clone()));
        pulse
    }

    #[inline]
    pub(crate) fn begin_work(&self) {
        // A probe that came as the last turn ended has aged through the poll, which is no stall.
        self.take_probe();
        self.busy.store(true, Relaxed);
        self.was_busy.store(true, Relaxed);
    }

    #[inline]
    pub(crate) fn end_work(&self) {
        self.busy.store(false, Relaxed);
    }

    /// Whether the loop has worked since this was last asked.
    pub(crate) fn was_active(&self) -> bool {
        self.was_busy.swap(false, Relaxed) || self.busy.load(Relaxed)
    }

    /// Leaves a probe if the loop is busy. Returns the age of an earlier one that still waits.
    pub(crate) fn probe(&self) -> Option<Duration> {
        if !self.busy.load(Relaxed) {
            self.take_probe();
            return None;
        }
        let now = self.ticks().max(1);
        PROBES.fetch_add(1, Relaxed);
        let earlier = self.probe.compare_exchange(0, now, Relaxed, Relaxed).err()?;
        PROBES.fetch_sub(1, Relaxed);
        Some(Duration::from_nanos(now.saturating_sub(earlier)))
    }

    /// Removes the waiting probe, and returns its age.
    #[inline]
    pub(crate) fn take_probe(&self) -> Option<Duration> {
        if self.probe.load(Relaxed) == 0 {
            return None;
        }
        let left = Some(self.probe.swap(0, Relaxed)).filter(|&left| left != 0)?;
        PROBES.fetch_sub(1, Relaxed);
        Some(Duration::from_nanos(self.ticks().saturating_sub(left)))
    }

    fn ticks(&self) -> u64 {
        ((self.read_clock)() - self.origin).as_nanos() as u64
    }
}
