use std::ptr::NonNull;

use super::PoolConfig;
use super::buddy::BuddyTree;
use super::mapping::Mapping;

/// How lately free memory was in use, which decides when a trim gives it back.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Age {
    /// Since the last trim.
    Recent,
    /// Before the last trim.
    Idle,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Page {
    Uncommitted,
    InUse,
    Free(Age),
}

/// One mapping, handed out in runs of pages.
pub(super) struct Chunk {
    memory: Mapping,
    tree: BuddyTree,
    pages: Box<[Page]>,
    page_size: usize,
    free_pages: usize,
    /// The usage list that holds this chunk.
    pub(super) list: usize,
}

impl Chunk {
    pub(super) fn new(config: &PoolConfig, list: usize) -> Self {
        let pages = 1 << config.max_order();
        Self {
            memory: Mapping::sparse(config.chunk_size()),
            tree: BuddyTree::new(config.max_order()),
            pages: vec![Page::Uncommitted; pages].into(),
            page_size: config.page_size(),
            free_pages: pages,
            list,
        }
    }

    /// Returns the node and the address of a run of `pages` pages.
    pub(super) fn allocate(&mut self, pages: usize) -> Option<(usize, NonNull<u8>)> {
        let node = self.tree.allocate(pages)?;
        let run = self.tree.pages(node);
        let base = self.memory.at(run.start * self.page_size);
        self.free_pages -= pages;
        self.pages[run].fill(Page::InUse);
        Some((node, base))
    }

    pub(super) fn free(&mut self, node: usize, age: Age) {
        self.tree.free(node);
        let run = self.tree.pages(node);
        self.free_pages += run.len();
        self.pages[run].fill(Page::Free(age));
    }

    /// The percentage in use: 0 only when empty, and 100 only when full.
    pub(super) fn usage(&self) -> usize {
        match self.free_pages {
            0 => 100,
            free => (100 - free * 100 / self.pages.len()).min(99),
        }
    }

    pub(super) fn committed_bytes(&self) -> usize {
        self.pages.iter().filter(|&&page| page != Page::Uncommitted).count() * self.page_size
    }

    /// Gives idle pages back to the system, and returns whether any free page is left for the next call.
    pub(super) fn trim(&mut self) -> bool {
        let unwanted = |page: &Page| matches!(page, Page::Uncommitted | Page::Free(Age::Idle));
        let (mut offset, mut more) = (0, false);
        for run in self.pages.chunk_by_mut(|a, b| a == b || (unwanted(a) && unwanted(b))) {
            let end = offset + run.len() * self.page_size;
            if run.contains(&Page::Free(Age::Idle)) {
                self.memory.discard(offset..end);
                run.fill(Page::Uncommitted);
            } else if run[0] == Page::Free(Age::Recent) {
                run.fill(Page::Free(Age::Idle));
                more = true;
            }
            offset = end;
        }
        more
    }
}
