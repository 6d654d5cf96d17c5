//! Peers run tuned (mimalloc, buffers that hold a whole batch) unless PEER_STOCK is set in the environment.

pub mod framed;

use mimalloc::MiMalloc;
use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::LazyLock;
use tokio::net::{TcpListener, TcpStream};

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

/// Runs `handle` as a task for each connection to `--listen`, with a runtime and a listener for each of `--workers`.
pub fn serve<F>(handle: impl Fn(TcpStream) -> F + Sync)
where
    F: Future<Output: Send> + Send + 'static,
{
    let accept = async |listener| {
        let listener = TcpListener::from_std(listener).expect("a listener");
        loop {
            tokio::spawn(handle(listener.accept().await.expect("accept").0));
        }
    };
    std::thread::scope(|scope| {
        for listener in bench_common::listeners(bench_common::flag("--workers").unwrap_or(1)) {
            scope.spawn(|| runtime().block_on(accept(listener)));
        }
    });
}
