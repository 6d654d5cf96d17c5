//! Keys in order of deadline, then of insertion. Adding and removing one take constant time.
//!
//! Most timers are cancelled long before they are due, so they are not sorted until they must be.
//! Each waits in an unsorted list, chosen by the highest bit in which its millisecond differs from
//! the present one. When a list's earliest comes due, its entries move to lower lists, and those of
//! the present millisecond to a small heap that gives the exact order.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::{Deadline, Key};

/// Turns nanoseconds into about milliseconds.
const COARSE_SHIFT: u32 = 20;
const LISTS: usize = (u64::BITS - COARSE_SHIFT) as usize;

pub(super) struct Deadlines {
    /// The head of each circular list, then a node for each slot that a key can have.
    nodes: Vec<Node>,
    /// A bit for each list that is not empty.
    occupied: u64,
    present: u64,
    /// A removed key stays here until it is due, which is within the millisecond.
    imminent: BinaryHeap<Reverse<(Deadline, u64, u64)>>,
    inserted: u64,
}

#[derive(Clone, Copy)]
struct Node {
    /// In a list's head, a time that none of its entries is before.
    deadline: Deadline,
    sequence: u64,
    key: u64,
    previous: u32,
    next: u32,
}

impl Node {
    /// A node in no list, or the head of an empty one.
    fn alone(index: usize) -> Self {
        Self { deadline: Deadline::NEVER, sequence: 0, key: 0, previous: index as u32, next: index as u32 }
    }
}

impl Default for Deadlines {
    fn default() -> Self {
        let nodes = (0..LISTS).map(Node::alone).collect();
        Self { nodes, occupied: 0, present: 0, imminent: BinaryHeap::new(), inserted: 0 }
    }
}

impl Deadlines {
    /// Slots must first appear in order, as a slab hands them out.
    #[inline(always)]
    pub(super) fn insert(&mut self, key: Key, deadline: Deadline) {
        let index = LISTS + key.index();
        if index == self.nodes.len() {
            self.nodes.push(Node::alone(index));
        }
        self.inserted += 1;
        self.file(
            index,
            Node { deadline, sequence: self.inserted, key: key.to_bits(), ..Node::alone(index) },
        );
    }

    /// `key` must be its slot's present occupant. It may still come out of [`pop_due`](Self::pop_due).
    #[inline]
    pub(super) fn remove(&mut self, key: Key) {
        let Node { previous, next, .. } = self.nodes[LISTS + key.index()];
        self.nodes[previous as usize].next = next;
        self.nodes[next as usize].previous = previous;
        if previous == next && (next as usize) < LISTS {
            self.empty_list(next as usize);
        }
    }

    /// The earliest deadline, or that of an even earlier key that has been removed.
    #[inline]
    pub(super) fn earliest(&self) -> Option<Deadline> {
        let imminent = self.imminent.peek().map(|Reverse((deadline, ..))| *deadline);
        imminent.or_else(|| self.lowest_list().map(|list| self.nodes[list].deadline))
    }

    /// Takes the earliest key if it is due and `accept` agrees.
    pub(super) fn pop_due(&mut self, now: Deadline, accept: impl FnOnce() -> bool) -> Option<Key> {
        while self.earliest()? <= now {
            if !self.imminent.is_empty() {
                let Reverse((.., key)) = accept().then(|| self.imminent.pop())??;
                return Key::from_bits(key);
            }
            self.spread(self.lowest_list()?);
        }
        None
    }

    /// Moves the present up to the lowest list's earliest entry, and files that list's entries anew.
    fn spread(&mut self, list: usize) {
        let Node { deadline, mut next, .. } = self.nodes[list];
        self.present = deadline.0 >> COARSE_SHIFT;
        self.empty_list(list);
        while next as usize != list {
            let node = self.nodes[next as usize];
            self.file(next as usize, node);
            next = node.next;
        }
    }

    #[inline]
    fn file(&mut self, index: usize, node: Node) {
        let millisecond = node.deadline.0 >> COARSE_SHIFT;
        if millisecond <= self.present {
            self.nodes[index] = Node::alone(index);
            return self.imminent.push(Reverse((node.deadline, node.sequence, node.key)));
        }
        let list = (millisecond ^ self.present).ilog2();
        self.occupied |= 1 << list;
        let head = &mut self.nodes[list as usize];
        head.deadline = head.deadline.min(node.deadline);
        let last = std::mem::replace(&mut head.previous, index as u32);
        self.nodes[last as usize].next = index as u32;
        self.nodes[index] = Node { previous: last, next: list, ..node };
    }

    #[inline]
    fn empty_list(&mut self, list: usize) {
        self.nodes[list] = Node::alone(list);
        self.occupied &= !(1 << list);
    }

    #[inline]
    fn lowest_list(&self) -> Option<usize> {
        (self.occupied != 0).then(|| self.occupied.trailing_zeros() as usize)
    }
}
