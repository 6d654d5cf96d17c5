//! A lock for sections of a few instructions. Its release is a plain store, which halves the cost of taking it.

#[cfg(netwright_loom)]
pub(super) use checked::{BriefGuard, BriefLock};
#[cfg(not(netwright_loom))]
pub(super) use native::{BriefGuard, BriefLock};

#[cfg(not(netwright_loom))]
mod native {
    use std::time::Duration;
    use std::{hint, thread};

    use spin::mutex::{SpinMutex, SpinMutexGuard};

    const SPINS: u32 = 64;
    const YIELDS: u32 = 16;
    const NAP: Duration = Duration::from_micros(50);

    pub struct BriefLock<T>(SpinMutex<T>);
    pub type BriefGuard<'a, T> = SpinMutexGuard<'a, T>;

    impl<T> BriefLock<T> {
        pub fn new(value: T) -> Self {
            Self(SpinMutex::new(value))
        }

        #[inline]
        pub fn lock(&self) -> BriefGuard<'_, T> {
            self.0.try_lock().unwrap_or_else(|| self.wait())
        }

        /// A holder that keeps the lock for long has lost its core. Yielding lets it run if it shares
        /// this one, and sleeping does so even if its priority is lower.
        #[cold]
        fn wait(&self) -> BriefGuard<'_, T> {
            let mut tries = 0;
            loop {
                if tries < SPINS {
                    hint::spin_loop();
                } else if tries < SPINS + YIELDS {
                    thread::yield_now();
                } else {
                    thread::sleep(NAP);
                }
                tries = tries.saturating_add(1);
                if !self.0.is_locked()
                    && let Some(guard) = self.0.try_lock()
                {
                    return guard;
                }
            }
        }
    }
}

#[cfg(netwright_loom)]
mod checked {
    use crate::executor::sync::{Mutex, MutexGuard, unpoisoned};

    pub struct BriefLock<T>(Mutex<T>);
    pub type BriefGuard<'a, T> = MutexGuard<'a, T>;

    impl<T> BriefLock<T> {
        pub fn new(value: T) -> Self {
            Self(Mutex::new(value))
        }

        pub fn lock(&self) -> BriefGuard<'_, T> {
            unpoisoned(self.0.lock())
        }
    }
}
