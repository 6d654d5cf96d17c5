//! An io_uring with one provided-buffer ring (group 0) that lives as long as the process.

use io_uring::{IoUring, squeue, types::BufRingEntry};
use std::alloc::{Layout, alloc_zeroed};
use std::sync::atomic::{AtomicU16, Ordering};

const ENTRIES: usize = 1024;
/// Holds a 16 KiB message; not a power of two, so buffers do not share cache sets.
const SIZE: usize = 20 * 1024 + 64;

pub struct Ring {
    pub io: IoUring,
    entries: *mut BufRingEntry,
    memory: *mut u8,
    tail: u16,
    used: u16,
}

impl Ring {
    pub fn create() -> Ring {
        let io = IoUring::builder()
            .setup_single_issuer()
            .setup_defer_taskrun()
            .setup_taskrun_flag()
            .setup_cqsize(16384)
            .build(1024)
            .expect("io_uring_setup");
        // SAFETY: both sizes are non-zero and neither allocation is ever freed.
        let (entries, memory) = unsafe {
            let entries = alloc_zeroed(Layout::from_size_align(ENTRIES * 16, 4096).unwrap());
            io.submitter()
                .register_buf_ring_with_flags(entries as u64, ENTRIES as u16, 0, 0)
                .expect("buffer ring");
            (entries.cast(), alloc_zeroed(Layout::from_size_align(ENTRIES * SIZE, 8).unwrap()))
        };
        let mut ring = Ring { io, entries, memory, tail: 0, used: 0 };
        ring.grow();
        ring
    }

    /// Adds one buffer. Called on ENOBUFS only, which keeps the working set as small as the load allows.
    pub fn grow(&mut self) {
        if (self.used as usize) < ENTRIES {
            self.recycle(self.used);
            self.used += 1;
        }
    }

    pub fn recycle(&mut self, id: u16) {
        // SAFETY: the slot is in the ring, and the kernel reads it only after the tail moves.
        unsafe {
            let slot = &mut *self.entries.add(self.tail as usize % ENTRIES);
            slot.set_addr(self.memory.add(id as usize * SIZE) as u64);
            slot.set_len(SIZE as u32);
            slot.set_bid(id);
            self.tail = self.tail.wrapping_add(1);
            AtomicU16::from_ptr(BufRingEntry::tail(self.entries).cast_mut())
                .store(self.tail, Ordering::Release);
        }
    }

    /// # Safety
    /// `id` and `len` come from a completion, and the slice is not used after `recycle(id)`.
    pub unsafe fn buffer(&self, id: u16, len: usize) -> &'static [u8] {
        unsafe { std::slice::from_raw_parts(self.memory.add(id as usize * SIZE), len) }
    }

    /// # Safety
    /// Memory that `entry` points to stays valid until it completes.
    pub unsafe fn push(&mut self, entry: squeue::Entry) {
        while unsafe { self.io.submission().push(&entry) }.is_err() {
            self.io.submit().expect("submit");
        }
    }
}
