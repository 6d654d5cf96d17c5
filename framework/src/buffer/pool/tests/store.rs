use std::collections::BTreeMap;

use crate::buffer::pool::buddy::BuddyTree;
use crate::buffer::pool::chunk::{Age, Chunk};
use crate::buffer::pool::size_class::{class_of, rounded};
use crate::buffer::pool::store::Store;
use crate::buffer::pool::subpage::Subpage;
use crate::buffer::{PoolConfig, PoolStats};

fn stats(store: &Store) -> PoolStats {
    let mut stats = PoolStats::default();
    store.add_to(&mut stats);
    stats
}

#[test]
fn sizes_round_to_their_class() {
    for (size, class) in [(1, 16), (17, 32), (496, 496), (497, 512), (513, 1024), (4097, 8192)] {
        assert_eq!(rounded(size), class);
    }
    assert_eq!([16, 496, 512, 4096].map(class_of), [1, 31, 32, 35]);
}

#[test]
fn the_tree_hands_out_the_leftmost_run_and_merges_buddies() {
    let mut tree = BuddyTree::new(11);
    let nodes = [1, 2, 1].map(|pages| tree.allocate(pages).unwrap());
    assert_eq!(nodes, [2048, 1025, 2049]);
    assert_eq!(nodes.map(|node| tree.pages(node).start * 8192), [0, 16384, 8192]);
    for node in nodes {
        assert_eq!(tree.allocate(2048), None);
        tree.free(node);
    }
    assert_eq!(tree.allocate(2048), Some(1));
    assert_eq!(tree.allocate(1), None);
}

#[test]
fn a_subpage_prefers_the_last_freed_slot_and_then_the_lowest() {
    let mut page = Subpage::default();
    page.reset(170);
    assert!((0..170).all(|slot| page.allocate() == slot));
    assert!(page.is_full());
    [100, 3, 150].into_iter().for_each(|slot| page.free(slot));
    assert_eq!([(); 3].map(|()| page.allocate()), [150, 3, 100]);
}

#[test]
fn a_page_holds_as_many_slots_as_fit() {
    for (size, slots) in [(16, 512), (48, 170), (4096, 2)] {
        let mut store = Store::new(PoolConfig::default());
        (0..slots).for_each(|_| _ = store.allocate(size));
        assert_eq!(stats(&store).committed_bytes, 8192);
        store.allocate(size);
        assert_eq!(stats(&store).committed_bytes, 16384);
    }
}

#[test]
fn an_emptied_page_returns_to_the_tree_unless_it_is_the_only_one_listed() {
    let mut store = Store::new(PoolConfig::default());
    let slots = [(); 4].map(|()| store.allocate(4096));
    slots.iter().for_each(|&(slot, _)| store.free(slot, Age::Recent));
    assert_eq!(store.allocate(8192).1, slots[2].1);
    assert_eq!(store.allocate(4096).1, slots[1].1);
}

#[test]
fn usage_is_zero_only_when_empty_and_a_hundred_only_when_full() {
    let mut chunk = Chunk::new(&PoolConfig::default(), 0);
    assert_eq!(chunk.usage(), 0);
    chunk.allocate(1);
    assert_eq!(chunk.usage(), 1);
    (0..2046).for_each(|_| _ = chunk.allocate(1));
    assert_eq!(chunk.usage(), 99);
    chunk.allocate(1);
    assert_eq!(chunk.usage(), 100);
}

#[test]
fn a_chunk_moves_down_the_usage_lists_later_than_it_moved_up() {
    let mut store = Store::new(PoolConfig::default());
    let mut quarters = Vec::new();
    for list in [1, 2, 3, 5] {
        quarters.push(store.allocate(4 << 20).0);
        assert_eq!(store.list_of_each_chunk(), [list]);
    }
    for list in [4, 3, 2, 0] {
        store.free(quarters.pop().unwrap(), Age::Recent);
        assert_eq!(store.list_of_each_chunk(), [list]);
    }
}

#[test]
fn a_half_full_chunk_is_used_before_an_emptier_one() {
    let mut store = Store::new(PoolConfig::default());
    let quarters = [(); 5].map(|()| store.allocate(4 << 20));
    quarters[..2].iter().for_each(|&(slot, _)| store.free(slot, Age::Recent));
    assert_eq!(store.allocate(8192).1, quarters[0].1);
}

#[test]
fn random_use_never_overlaps_and_returns_everything() {
    for (seed, page_size, order) in [(1, 8192, 11), (2, 4096, 0), (3, 4096, 5), (4, 65536, 3)] {
        let config = PoolConfig::new(page_size, order).unwrap();
        let mut random = fastrand::Rng::with_seed(seed);
        let mut store = Store::new(config);
        let (mut live, mut ranges) = (Vec::new(), BTreeMap::new());
        for step in 0..20_000 {
            let filling = step / 1000 % 2 == 0;
            if live.is_empty() || random.u8(..10) < if filling { 7 } else { 3 } {
                let largest = 1 << random.u32(4..=config.chunk_size().ilog2());
                let size = rounded(random.usize(1..=largest));
                let (slot, base) = store.allocate(size);
                let start = base.addr().get();
                let before = ranges.range(..start + size).next_back();
                assert!(before.is_none_or(|(_, &end)| end <= start), "seed {seed}, step {step}");
                ranges.insert(start, start + size);
                // SAFETY: the slot was just allocated.
                unsafe { base.write(step as u8 | 1) };
                live.push((slot, base, step as u8 | 1));
            } else {
                let (slot, base, stamp) = live.swap_remove(random.usize(..live.len()));
                // SAFETY: the slot is still allocated, and its first byte was written.
                assert_eq!(unsafe { base.read() }, stamp, "a trim discarded a live page");
                ranges.remove(&base.addr().get());
                store.free(slot, Age::Recent);
            }
            if random.u16(..300) == 0 {
                store.trim();
            }
        }
        live.into_iter().for_each(|(slot, ..)| store.free(slot, Age::Recent));
        assert!(store.trim());
        assert!(!store.trim());
        assert_eq!((stats(&store).chunks, stats(&store).committed_bytes), (1, 0));
        store.allocate(config.chunk_size());
        assert_eq!(stats(&store).chunks, 1, "the tree did not merge back into one run");
    }
}
