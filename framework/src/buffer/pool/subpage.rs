/// Tracks the equal slots that one page is cut into.
#[derive(Default)]
pub(super) struct Subpage {
    taken: Vec<u64>,
    slots: u32,
    free: u32,
    last_freed: Option<u32>,
}

impl Subpage {
    /// Starts over with `slots` free slots.
    pub(super) fn reset(&mut self, slots: usize) {
        self.taken.clear();
        self.taken.resize(slots.div_ceil(64), 0);
        (self.slots, self.free, self.last_freed) = (slots as u32, slots as u32, None);
    }

    /// Takes the most recently freed slot if it is still free, and otherwise the lowest.
    pub(super) fn allocate(&mut self) -> u32 {
        assert!(!self.is_full());
        let slot = self.last_freed.take().unwrap_or_else(|| {
            let word = self.taken.iter().take_while(|&&word| word == u64::MAX).count();
            word as u32 * 64 + self.taken[word].trailing_ones()
        });
        self.taken[slot as usize / 64] |= 1 << (slot % 64);
        self.free -= 1;
        slot
    }

    pub(super) fn free(&mut self, slot: u32) {
        let word = &mut self.taken[slot as usize / 64];
        debug_assert!(*word & (1 << (slot % 64)) != 0, "a slot was freed twice");
        *word &= !(1 << (slot % 64));
        self.free += 1;
        self.last_freed = Some(slot);
    }

    pub(super) fn is_full(&self) -> bool {
        self.free == 0
    }

    pub(super) fn is_empty(&self) -> bool {
        self.free == self.slots
    }
}
