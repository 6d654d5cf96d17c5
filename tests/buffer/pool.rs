use std::cell::RefCell;
use std::thread;

use bytes::Bytes;
use netwright::buffer::{BufferError, ByteBuf, OutBuf, PoolConfig, pool_stats, trim};
use netwright_tests::counting::{Counting, allocations};

const MIB: usize = 1 << 20;

fn filled(len: usize) -> ByteBuf {
    let mut out = OutBuf::with_capacity(len);
    out.put_zeroed(len).fill(1);
    out.freeze()
}

/// Whether the page at `address` is in physical memory.
#[cfg(target_os = "linux")]
fn is_resident(address: *const u8) -> bool {
    let mut state = 0;
    // SAFETY: `mincore` writes one byte for the one page, and does not touch the page.
    let result = unsafe {
        let page = libc::sysconf(libc::_SC_PAGESIZE) as usize;
        libc::mincore(address.map_addr(|address| address / page * page) as _, 1, &mut state)
    };
    assert_eq!(result, 0);
    state & 1 == 1
}

#[test]
fn a_configuration_outside_the_limits_names_the_cause() {
    assert_eq!(PoolConfig::default().chunk_size(), 16 * MIB);
    assert_eq!(PoolConfig::new(65536, 14).unwrap().chunk_size(), 1 << 30);
    for page_size in [0, 2048, 5000] {
        assert_eq!(PoolConfig::new(page_size, 1), Err(BufferError::InvalidPageSize { page_size }));
    }
    assert_eq!(PoolConfig::new(4096, 15), Err(BufferError::InvalidMaxOrder { max_order: 15 }));
    assert!(matches!(PoolConfig::new(1 << 17, 14), Err(BufferError::ChunkTooLarge { .. })));
}

#[test]
fn an_empty_buffer_allocates_nothing() {
    let _held = (ByteBuf::copy_from_slice(&[]), OutBuf::with_capacity(0), ByteBuf::from(Vec::new()));
    assert_eq!(pool_stats(), Default::default());
}

#[test]
fn a_huge_buffer_has_its_exact_size_and_is_freed_at_once() {
    let huge = OutBuf::with_capacity(16 * MIB + 1);
    let stats = pool_stats();
    assert_eq!((stats.huge_buffers, stats.reserved_bytes, stats.chunks), (1, 16 * MIB + 1, 0));
    drop(huge);
    assert_eq!(pool_stats(), Default::default());
}

#[test]
fn the_cache_is_bounded() {
    for (size, limit) in [(64, 512), (1024, 256), (16384, 64), (65536, 8), (MIB, 0)] {
        let before = pool_stats();
        drop((0..limit + 10).map(|_| OutBuf::with_capacity(size)).collect::<Vec<_>>());
        assert_eq!(pool_stats().cached_bytes - before.cached_bytes, limit * size);
    }
}

#[test]
fn the_cache_empties_when_traffic_stops_but_not_while_it_flows() {
    drop([64, 64, 1024, 16384].map(filled));
    for _ in 0..3 {
        drop(filled(64));
        assert!(trim());
    }
    assert_eq!(pool_stats().cached_bytes, 64);
    assert!(!trim());
    assert_eq!((pool_stats().cached_buffers, pool_stats().committed_bytes), (0, 0));
}

#[test]
fn the_pool_falls_back_after_a_burst_even_if_every_chunk_is_still_in_use() {
    let burst: Vec<_> = (0..3 * 16).map(|_| OutBuf::with_capacity(MIB)).collect();
    let kept: Vec<_> = burst.into_iter().step_by(16).collect();
    assert!(trim());
    assert!(!trim());
    assert_eq!((pool_stats().chunks, pool_stats().committed_bytes), (3, 3 * MIB));
    drop(kept);
    while trim() {}
    assert_eq!((pool_stats().chunks, pool_stats().committed_bytes), (1, 0));
}

#[test]
#[cfg(target_os = "linux")]
fn pages_are_resident_only_from_first_use_until_a_trim() {
    let (kept, freed) = (filled(100), filled(MIB));
    let address = freed.as_ptr();
    assert!(is_resident(address) && !is_resident(address.wrapping_add(MIB)));
    drop(freed);
    trim();
    assert!(is_resident(address));
    trim();
    assert!(!is_resident(address));
    assert_eq!(kept, [1; 100]);
}

#[test]
#[cfg(target_os = "linux")]
fn the_pool_of_a_finished_thread_shrinks_as_its_buffers_are_dropped() {
    let [kept, freed] = thread::spawn(|| [2000, MIB].map(|len| Bytes::from(filled(len)))).join().unwrap();
    let address = freed.as_ptr();
    assert!(is_resident(address));
    drop(freed);
    assert!(!is_resident(address));
    assert_eq!(kept, [1; 2000][..]);
}

#[test]
fn a_quarter_chunk_comes_and_goes_without_a_new_chunk() {
    for _ in 0..10 {
        drop(OutBuf::with_capacity(4 * MIB));
        assert_eq!(pool_stats().chunks, 1);
        while trim() {}
        assert_eq!(pool_stats().chunks, 1);
    }
}

#[test]
fn memory_dropped_on_another_thread_returns_to_its_own() {
    let bytes = Bytes::from(filled(5000));
    let address = bytes.as_ptr();
    assert!(trim() && trim(), "the buffer may still come back, so the caller must keep trimming");
    assert_eq!(pool_stats().live_buffers, 1);
    thread::spawn(move || drop(ByteBuf::from(bytes))).join().unwrap();
    assert_eq!(filled(5000).as_ptr(), address);
    assert_eq!(pool_stats().live_buffers, 0);
    assert!(trim() && !trim());
}

#[test]
fn buffers_work_in_thread_local_destructors_in_either_order() {
    struct Late(ByteBuf, std::sync::mpsc::Sender<Bytes>);
    impl Drop for Late {
        fn drop(&mut self) {
            let mut out = OutBuf::from(self.0.clone());
            out.put_u8(1);
            self.1.send(out.freeze().into()).unwrap();
        }
    }
    thread_local!(static LATE: RefCell<Option<Late>> = const { RefCell::new(None) });

    for pool_first in [false, true] {
        let (sender, receiver) = std::sync::mpsc::channel();
        let run = move || {
            if pool_first {
                pool_stats();
            }
            LATE.with_borrow_mut(|late| *late = Some(Late(filled(5000), sender)));
        };
        thread::spawn(run).join().unwrap();
        assert_eq!(receiver.recv().unwrap(), [1; 5001][..]);
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn steady_state_never_reaches_the_heap() {
    let mut held = Vec::with_capacity(2000);
    let mut round = || {
        let before = allocations();
        let mut out = OutBuf::new();
        for len in [32, 1000, 16384, MIB] {
            out.put_u32(len as u32);
            out.put_buf(filled(len));
        }
        while out.pop_front().is_some() {}
        held.extend((0..2000).map(|_| filled(48)));
        held.clear();
        allocations() - before
    };
    assert!(round() + round() > 0);
    assert_eq!([round(), round(), round()], [0; 3]);
}
