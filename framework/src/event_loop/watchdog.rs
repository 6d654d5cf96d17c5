//! The thread that looks for blocked loops. There is one while any watched loop runs.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, Instant};

use crate::executor::stall::Pulse;
use crate::executor::sync::unpoisoned;

const SAMPLES_PER_THRESHOLD: u32 = 4;
const MIN_INTERVAL: Duration = Duration::from_millis(1);
/// Code that has not returned after this many thresholds may never, so the watchdog reports it.
const STUCK_AFTER_THRESHOLDS: u32 = 10;
/// Waking the watchdog costs a loop a system call, so it only goes to sleep after this long a lull.
const LULL: Duration = Duration::from_secs(2);

static WATCHED: Mutex<Watched> = Mutex::new(Watched { loops: Vec::new(), has_thread: false });
static CHANGED: Condvar = Condvar::new();
static DORMANT: AtomicBool = AtomicBool::new(false);

struct Watched {
    loops: Vec<Subject>,
    has_thread: bool,
}

struct Subject {
    name: String,
    pulse: Arc<Pulse>,
    reported: bool,
}

/// Keeps the calling loop under watch.
pub(super) struct Watch(Arc<Pulse>);

impl Watch {
    pub(super) fn start(name: &str, threshold: Duration) -> Self {
        let pulse = Pulse::install(threshold, Instant::now);
        let mut watched = lock();
        watched.loops.push(Subject { name: name.to_owned(), pulse: pulse.clone(), reported: false });
        CHANGED.notify_one();
        if !watched.has_thread {
            match thread::Builder::new().name("netwright-watchdog".into()).spawn(patrol) {
                Ok(_) => watched.has_thread = true,
                Err(error) => tracing::warn!(%error, "no thread for the watchdog; stalls will go unreported"),
            }
        }
        Self(pulse)
    }

    #[inline]
    pub(super) fn begin_work(&self) {
        self.0.begin_work();
        if DORMANT.load(Relaxed) {
            rouse();
        }
    }

    #[inline]
    pub(super) fn end_work(&self) {
        self.0.end_work();
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        lock().loops.retain(|subject| !Arc::ptr_eq(&subject.pulse, &self.0));
        self.0.take_probe();
        rouse();
    }
}

#[cold]
fn rouse() {
    let _watched = lock();
    DORMANT.store(false, Relaxed);
    CHANGED.notify_one();
}

fn patrol() {
    let mut watched = lock();
    let mut last_active = Instant::now();
    while let Some(threshold) = watched.loops.iter().map(|subject| subject.pulse.threshold).min() {
        let interval = (threshold / SAMPLES_PER_THRESHOLD).max(MIN_INTERVAL);
        watched = unpoisoned(CHANGED.wait_timeout(watched, interval)).0;
        if watched.loops.iter_mut().map(Subject::sample).filter(|&active| active).count() > 0 {
            last_active = Instant::now();
            DORMANT.store(false, Relaxed);
        } else if last_active.elapsed() >= LULL && DORMANT.swap(true, Relaxed) {
            // The flag went up one sample ago, so a loop that missed it has been seen at work since.
            watched = unpoisoned(CHANGED.wait_while(watched, |_| DORMANT.load(Relaxed)));
        }
    }
    watched.has_thread = false;
}

impl Subject {
    /// Returns whether the loop has worked since the last sample.
    fn sample(&mut self) -> bool {
        let stuck = self.pulse.probe().filter(|&age| age >= self.pulse.threshold * STUCK_AFTER_THRESHOLDS);
        if let Some(at_least) = stuck.filter(|_| !self.reported) {
            tracing::warn!(
                event_loop = self.name,
                ?at_least,
                "an event loop is stuck in one callback or task"
            );
        }
        self.reported = stuck.is_some();
        self.pulse.was_active()
    }
}

fn lock() -> MutexGuard<'static, Watched> {
    unpoisoned(WATCHED.lock())
}
