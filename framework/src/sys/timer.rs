//! A timer that a selector can watch.

use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::time::Duration;
use std::{io, ptr};

/// Runs on the clock of `Instant`. Each expiry is a new edge, so it need never be read.
pub(crate) struct Timer(OwnedFd);

impl Timer {
    pub fn new() -> io::Result<Self> {
        // SAFETY: the call takes no pointer, and nothing else owns the descriptor that it returns.
        unsafe {
            match libc::timerfd_create(libc::CLOCK_MONOTONIC, libc::TFD_CLOEXEC | libc::TFD_NONBLOCK) {
                -1 => Err(io::Error::last_os_error()),
                fd => Ok(Self(OwnedFd::from_raw_fd(fd))),
            }
        }
    }

    pub fn fd(&self) -> RawFd {
        self.0.as_raw_fd()
    }

    /// Replaces the timer's expiry with one after `delay`, which must not be zero.
    pub fn set(&self, delay: Duration) -> io::Result<()> {
        // SAFETY: the struct is integers, and the kernel only reads it.
        let result = unsafe {
            let mut once: libc::itimerspec = std::mem::zeroed();
            (once.it_value.tv_sec, once.it_value.tv_nsec) = (delay.as_secs() as _, delay.subsec_nanos() as _);
            libc::timerfd_settime(self.fd(), 0, &once, ptr::null_mut())
        };
        if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
    }
}
