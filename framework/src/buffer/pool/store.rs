use std::ops::Range;
use std::ptr::NonNull;

use super::chunk::{Age, Chunk};
use super::size_class::{CLASSES, class_of};
use super::subpage::Subpage;
use super::{PoolConfig, PoolStats};

/// The usage, in percent, at which a chunk stays in each list: qInit, q000, q025, q050, q075 and q100. The
/// ranges overlap so that a chunk near a boundary does not move on every call.
const USAGE_LISTS: [Range<usize>; 6] = [0..25, 1..50, 25..75, 50..100, 75..100, 100..101];
/// Half-full chunks come first, so that the emptier ones can drain.
const SEARCH_ORDER: [usize; 5] = [3, 2, 1, 0, 4];

/// A run of pages in a chunk.
#[derive(Clone, Copy)]
pub(super) struct Run {
    chunk: u32,
    node: u32,
}

/// Where an allocation came from.
#[derive(Clone, Copy)]
pub(super) enum Slot {
    Run(Run),
    InPage { page: u32, index: u32 },
}

/// A page that is cut into slots of one size.
struct CutPage {
    slots: Subpage,
    run: Run,
    base: NonNull<u8>,
    class: usize,
    /// Its index in `with_room`, while it is there.
    position: usize,
    age: Age,
}

/// An arena's chunks, and the choice of where each allocation goes.
pub(super) struct Store {
    config: PoolConfig,
    chunks: Vec<Option<Chunk>>,
    lists: [Vec<u32>; USAGE_LISTS.len()],
    pages: Vec<CutPage>,
    vacant_pages: Vec<u32>,
    /// For each size class, the pages with a free slot. The last is used first.
    with_room: [Vec<u32>; CLASSES],
}

impl Store {
    pub(super) fn new(config: PoolConfig) -> Self {
        Self {
            config,
            chunks: Vec::new(),
            lists: Default::default(),
            pages: Vec::new(),
            vacant_pages: Vec::new(),
            with_room: [const { Vec::new() }; CLASSES],
        }
    }

    /// Allocates `size` bytes: the size of a class, and at most a chunk.
    pub(super) fn allocate(&mut self, size: usize) -> (Slot, NonNull<u8>) {
        if size >= self.config.page_size() {
            let (run, base) = self.allocate_run(size / self.config.page_size());
            return (Slot::Run(run), base);
        }
        let class = class_of(size);
        let id = self.with_room[class].last().copied().unwrap_or_else(|| self.cut_page(size));
        let page = &mut self.pages[id as usize];
        let index = page.slots.allocate();
        if page.slots.is_full() {
            self.with_room[class].pop();
        }
        // SAFETY: the page has `page_size / size` slots, and `index` is one of them.
        (Slot::InPage { page: id, index }, unsafe { page.base.add(index as usize * size) })
    }

    pub(super) fn free(&mut self, slot: Slot, age: Age) {
        match slot {
            Slot::Run(run) => self.free_run(run, age),
            Slot::InPage { page: id, index } => {
                let page = &mut self.pages[id as usize];
                let list = &mut self.with_room[page.class];
                if page.slots.is_full() {
                    page.position = list.len();
                    list.push(id);
                }
                page.slots.free(index);
                page.age = age;
                if page.slots.is_empty() && (list.len() > 1 || age == Age::Idle) {
                    self.release_page(id);
                }
            }
        }
    }

    /// Gives back what has been free since the previous call, but for one empty chunk's address space.
    /// Returns whether the next call could give back more.
    pub(super) fn trim(&mut self) -> bool {
        for class in 0..CLASSES {
            for position in (0..self.with_room[class].len()).rev() {
                let id = self.with_room[class][position];
                if self.pages[id as usize].slots.is_empty() {
                    self.release_page(id);
                }
            }
            self.with_room[class].shrink_to_fit();
        }
        self.vacant_pages.sort_unstable();
        while self.vacant_pages.pop_if(|id| *id as usize + 1 == self.pages.len()).is_some() {
            self.pages.pop();
        }
        self.vacant_pages.reverse();
        self.vacant_pages.shrink_to_fit();
        self.pages.shrink_to_fit();

        let (mut more, mut have_spare) = (false, false);
        for (id, entry) in self.chunks.iter_mut().enumerate() {
            let Some(chunk) = entry else { continue };
            if chunk.trim() {
                more = true;
            } else if chunk.usage() == 0 && std::mem::replace(&mut have_spare, true) {
                self.lists[chunk.list].retain(|&listed| listed as usize != id);
                *entry = None;
            }
        }
        more
    }

    pub(super) fn add_to(&self, stats: &mut PoolStats) {
        for chunk in self.chunks.iter().flatten() {
            stats.chunks += 1;
            stats.reserved_bytes += self.config.chunk_size();
            stats.committed_bytes += chunk.committed_bytes();
        }
    }

    fn cut_page(&mut self, size: usize) -> u32 {
        let (run, base) = self.allocate_run(1);
        let class = class_of(size);
        let position = self.with_room[class].len();
        let mut page = CutPage { slots: Subpage::default(), run, base, class, position, age: Age::Recent };
        let id = self.vacant_pages.pop().unwrap_or(self.pages.len() as u32);
        match self.pages.get_mut(id as usize) {
            Some(vacant) => {
                // Reuses the bitmap's allocation.
                page.slots = std::mem::take(&mut vacant.slots);
                *vacant = page;
            }
            None => self.pages.push(page),
        }
        self.pages[id as usize].slots.reset(self.config.page_size() / size);
        self.with_room[class].push(id);
        id
    }

    fn release_page(&mut self, id: u32) {
        let CutPage { run, class, position, age, .. } = self.pages[id as usize];
        self.with_room[class].swap_remove(position);
        if let Some(&moved) = self.with_room[class].get(position) {
            self.pages[moved as usize].position = position;
        }
        self.vacant_pages.push(id);
        self.free_run(run, age);
    }

    fn allocate_run(&mut self, pages: usize) -> (Run, NonNull<u8>) {
        loop {
            let mut candidates = SEARCH_ORDER.iter().flat_map(|&list| self.lists[list].iter().rev());
            let found =
                candidates.find_map(|&id| Some((id, self.chunks[id as usize].as_mut()?.allocate(pages)?)));
            if let Some((chunk, (node, base))) = found {
                self.relist(chunk);
                return (Run { chunk, node: node as u32 }, base);
            }
            self.add_chunk();
        }
    }

    fn free_run(&mut self, run: Run, age: Age) {
        self.chunk(run.chunk).free(run.node as usize, age);
        self.relist(run.chunk);
    }

    fn add_chunk(&mut self) {
        let id = self.chunks.iter().position(Option::is_none).unwrap_or_else(|| {
            self.chunks.push(None);
            self.chunks.len() - 1
        });
        self.chunks[id] = Some(Chunk::new(&self.config, 0));
        self.lists[0].push(id as u32);
    }

    fn relist(&mut self, id: u32) {
        let chunk = self.chunk(id);
        let (usage, from) = (chunk.usage(), chunk.list);
        while usage >= USAGE_LISTS[chunk.list].end {
            chunk.list += 1;
        }
        while usage < USAGE_LISTS[chunk.list].start {
            chunk.list -= 1;
        }
        let to = chunk.list;
        if to != from {
            self.lists[from].retain(|&listed| listed != id);
            self.lists[to].push(id);
        }
    }

    #[cfg(all(test, not(netwright_loom)))]
    pub(super) fn list_of_each_chunk(&self) -> Vec<usize> {
        self.chunks.iter().flatten().map(|chunk| chunk.list).collect()
    }

    fn chunk(&mut self, id: u32) -> &mut Chunk {
        self.chunks[id as usize].as_mut().expect("a chunk outlives its runs")
    }
}
