//! Random outcomes for a loop's socket calls.

use crate::event_loop::reactor;
use crate::executor::Executor;
use crate::sys::{Call, faults};
use fastrand::Rng;
use socket2::Socket;
use std::cell::RefCell;
use std::collections::HashSet;
use std::io;
use std::net::Shutdown;
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

#[derive(Clone, Copy)]
enum Fault {
    Interrupt,
    WouldBlock,
    Short,
    NoDescriptors,
    Aborted,
    EmptyWakeUps,
}

/// What has been done to one loop.
#[derive(Clone, Default)]
pub struct Tally {
    /// How often each kind of fault was forced.
    pub faults: [u64; 6],
    sockets: HashSet<(u64, u64)>,
}

thread_local! {
    static TALLY: RefCell<Tally> = RefCell::default();
}

pub fn tally() -> Tally {
    TALLY.take()
}

/// Tells an open file from any other, where a descriptor's number is soon used again.
fn identity(descriptor: impl AsRef<Path>) -> Option<(u64, u64)> {
    std::fs::metadata(descriptor).ok().map(|found| (found.dev(), found.ino()))
}

impl Tally {
    pub fn sockets_still_open(&self) -> usize {
        assert!(!self.sockets.is_empty());
        let open = std::fs::read_dir("/dev/fd").unwrap().filter_map(|entry| identity(entry.ok()?.path()));
        open.filter(|file| self.sockets.contains(file)).count()
    }
}

/// Has the selector report the socket again, as the kernel does after it has really run dry or full.
fn raise_new_edge(socket: &Socket) {
    let (executor, fd) = (Executor::current().unwrap(), socket.as_raw_fd());
    let owns = |&key: &_| executor.resident(key).is_some_and(|resident| resident.fd() == Some(fd));
    if let Some(key) = executor.resident_keys().into_iter().find(owns) {
        reactor::deregister(fd);
        reactor::register(fd, key).unwrap();
    }
}

/// Forces faults on the calling loop from now on. With `resets`, one of them may be fatal.
pub fn install(mut rng: Rng, resets: bool) {
    use Fault::*;
    let (percent, mut known) = (rng.u8(..70), HashSet::new());
    faults::install(move |call, socket| {
        if known.insert(socket.as_raw_fd()) {
            let file = identity(format!("/dev/fd/{}", socket.as_raw_fd()));
            TALLY.with_borrow_mut(|tally| tally.sockets.extend(file));
        }
        let possible: &[Fault] = match call {
            Call::Accept => &[Interrupt, WouldBlock, NoDescriptors, NoDescriptors, Aborted, Aborted],
            Call::Connect => &[Interrupt],
            Call::Read | Call::Write if resets && rng.u8(..20) == 0 => {
                let _ = socket.shutdown(Shutdown::Both);
                return Err(io::Error::from_raw_os_error(libc::ECONNRESET));
            }
            Call::Read | Call::Write => &[Interrupt, WouldBlock, Short, Short, EmptyWakeUps],
        };
        let Some(&fault) = rng.choice(possible).filter(|_| rng.u8(..100) < percent) else {
            return Ok(usize::MAX);
        };
        TALLY.with_borrow_mut(|tally| tally.faults[fault as usize] += 1);
        if matches!((fault, call), (WouldBlock, _) | (Short, Call::Read)) {
            raise_new_edge(socket);
        }
        let code = match fault {
            Interrupt => libc::EINTR,
            WouldBlock => libc::EAGAIN,
            NoDescriptors => libc::EMFILE,
            Aborted => libc::ECONNABORTED,
            Short => return Ok(1 + rng.usize(..4096) / rng.usize(1..64)),
            EmptyWakeUps => {
                reactor::faults::wake_empty(rng.usize(1..4));
                return Ok(usize::MAX);
            }
        };
        Err(io::Error::from_raw_os_error(code))
    });
}
