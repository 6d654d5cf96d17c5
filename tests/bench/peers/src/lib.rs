//! Peers run tuned (mimalloc, buffers that hold a whole batch) unless PEER_STOCK is set in the environment.

use mimalloc::MiMalloc;
use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::LazyLock;

pub const BUFFER: usize = 32 * 1024;
pub const MAX_FRAME: usize = 1 << 20;

#[inline]
pub fn stock() -> bool {
    // SAFETY: nothing here changes the environment. `std::env` would allocate, and the allocator calls this.
    static STOCK: LazyLock<bool> =
        LazyLock::new(|| unsafe { !libc::getenv(c"PEER_STOCK".as_ptr()).is_null() });
    *STOCK
}

/// glibc malloc when `stock()`, else mimalloc.
pub struct Allocator;

// SAFETY: `stock()` never changes, so every call goes to the same allocator.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        unsafe { if stock() { System.alloc(layout) } else { MiMalloc.alloc(layout) } }
    }
    #[inline]
    unsafe fn dealloc(&self, ptr: *mut u8, layout: Layout) {
        unsafe { if stock() { System.dealloc(ptr, layout) } else { MiMalloc.dealloc(ptr, layout) } }
    }
    #[inline]
    unsafe fn realloc(&self, ptr: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        unsafe {
            if stock() { System.realloc(ptr, layout, size) } else { MiMalloc.realloc(ptr, layout, size) }
        }
    }
}

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

/// A runtime on the calling thread, which is cheaper for each message than the work-stealing one.
pub fn runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread().enable_all().build().expect("a runtime")
}
