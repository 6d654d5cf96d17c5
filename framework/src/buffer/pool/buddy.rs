/// A complete binary tree over a chunk's pages, with the root at index 1.
///
/// A node holds the smallest depth at which its subtree has a wholly free node: its own depth when it is
/// free, and one more than the leaves' when nothing is left.
pub(super) struct BuddyTree {
    nodes: Box<[u8]>,
    max_order: u8,
}

fn depth_of(node: usize) -> u8 {
    node.ilog2() as u8
}

impl BuddyTree {
    pub(super) fn new(max_order: u8) -> Self {
        Self { nodes: (0..2 << max_order).map(|node: usize| depth_of(node.max(1))).collect(), max_order }
    }

    /// Takes the leftmost free run of `pages` pages, a power of two, and returns its node.
    pub(super) fn allocate(&mut self, pages: usize) -> Option<usize> {
        let depth = self.max_order - pages.ilog2() as u8;
        if self.nodes[1] > depth {
            return None;
        }
        let mut node = 1;
        for _ in 0..depth {
            node = 2 * node + usize::from(self.nodes[2 * node] > depth);
        }
        self.set(node, self.max_order + 1);
        Some(node)
    }

    pub(super) fn free(&mut self, node: usize) {
        debug_assert_eq!(self.nodes[node], self.max_order + 1, "a run was freed twice");
        self.set(node, depth_of(node));
    }

    /// The pages under a node.
    pub(super) fn pages(&self, node: usize) -> std::ops::Range<usize> {
        let depth = depth_of(node);
        let count = 1 << (self.max_order - depth);
        let first = (node - (1 << depth)) * count;
        first..first + count
    }

    fn set(&mut self, mut node: usize, value: u8) {
        self.nodes[node] = value;
        while node > 1 {
            let (depth, own, buddy) = (depth_of(node), self.nodes[node], self.nodes[node ^ 1]);
            node /= 2;
            self.nodes[node] = if own == depth && buddy == depth { depth - 1 } else { own.min(buddy) };
        }
    }
}
