use std::alloc::{Layout, handle_alloc_error};
use std::ops::Range;
use std::ptr::{self, NonNull};

const PROTECTION: libc::c_int = libc::PROT_READ | libc::PROT_WRITE;
const FLAGS: libc::c_int = libc::MAP_PRIVATE | libc::MAP_ANON;

/// Anonymous memory from the system, which costs nothing until it is touched.
pub(super) struct Mapping {
    base: NonNull<u8>,
    len: usize,
}

impl Mapping {
    /// Memory that is used a little at a time, so that touching one byte must not commit megabytes.
    pub(super) fn sparse(len: usize) -> Self {
        let mapping = Self::new(len);
        #[cfg(target_os = "linux")]
        mapping.advise(0..len, libc::MADV_NOHUGEPAGE);
        mapping
    }

    /// Memory that is about to be filled, where large pages save most of the faults.
    pub(super) fn dense(len: usize) -> Self {
        let mapping = Self::new(len);
        #[cfg(target_os = "linux")]
        mapping.advise(0..len, libc::MADV_HUGEPAGE);
        mapping
    }

    fn new(len: usize) -> Self {
        let layout = Layout::array::<u8>(len).expect("buffer capacity overflow");
        // SAFETY: a new anonymous mapping at an address of the system's choice disturbs nothing.
        let base = unsafe { libc::mmap(ptr::null_mut(), len, PROTECTION, FLAGS, -1, 0) };
        match NonNull::new(base.cast()) {
            Some(start) if base != libc::MAP_FAILED => Self { base: start, len },
            _ => handle_alloc_error(layout),
        }
    }

    pub(super) fn at(&self, offset: usize) -> NonNull<u8> {
        assert!(offset < self.len);
        // SAFETY: the offset is inside the mapping.
        unsafe { self.base.add(offset) }
    }

    /// Gives the system back the whole system pages within `range`, which no buffer may be using.
    pub(super) fn discard(&mut self, range: Range<usize>) {
        assert!(range.end <= self.len);
        // SAFETY: `sysconf` has no preconditions.
        let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        let range = range.start.next_multiple_of(page)..range.end / page * page;
        if range.is_empty() {
            return;
        }
        #[cfg(target_os = "linux")]
        self.advise(range, libc::MADV_DONTNEED);
        #[cfg(not(target_os = "linux"))]
        {
            let start = self.at(range.start).as_ptr().cast();
            // SAFETY: this replaces unused pages of our own mapping with fresh ones.
            let mapped =
                unsafe { libc::mmap(start, range.len(), PROTECTION, FLAGS | libc::MAP_FIXED, -1, 0) };
            if mapped == libc::MAP_FAILED {
                handle_alloc_error(Layout::new::<u8>());
            }
        }
    }

    /// Advice that the system refuses changes nothing, so the result does not matter.
    #[cfg(target_os = "linux")]
    fn advise(&self, range: Range<usize>, advice: libc::c_int) {
        // SAFETY: the range is inside the mapping, and holds nothing that a buffer is using.
        unsafe { libc::madvise(self.at(range.start).as_ptr().cast(), range.len(), advice) };
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and its owner drops it only when no buffer is left in it.
        unsafe { libc::munmap(self.base.as_ptr().cast(), self.len) };
    }
}
