//! Slots with generations, so that a stale key never reaches a slot's next occupant.

use std::num::NonZeroU32;

/// A slot and the generation of its occupant.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(crate) struct Key {
    index: u32,
    generation: NonZeroU32,
}

impl Key {
    /// The key as a number, which is never zero.
    #[inline]
    pub(crate) fn to_bits(self) -> u64 {
        u64::from(self.generation.get()) << 32 | u64::from(self.index)
    }

    #[inline]
    pub(crate) fn from_bits(bits: u64) -> Option<Self> {
        Some(Self { index: bits as u32, generation: NonZeroU32::new((bits >> 32) as u32)? })
    }

    #[inline]
    pub(super) fn index(self) -> usize {
        self.index as usize
    }
}

pub(crate) struct Slab<T> {
    slots: Vec<Slot<T>>,
    first_free: u32,
    len: u32,
}

struct Slot<T> {
    value: Option<T>,
    generation: NonZeroU32,
    next_free: u32,
}

const NO_SLOT: u32 = u32::MAX;

impl<T> Slab<T> {
    #[inline]
    pub(crate) fn insert(&mut self, value: T) -> Key {
        let key = self.reserve();
        self.fill(key, value);
        key
    }

    /// Takes a slot for a value that must know its key before it can be made.
    #[inline]
    pub(super) fn reserve(&mut self) -> Key {
        if self.first_free == NO_SLOT {
            self.first_free = self.slots.len() as u32;
            self.slots.push(Slot { value: None, generation: NonZeroU32::MIN, next_free: NO_SLOT });
        }
        let index = self.first_free;
        let slot = &self.slots[index as usize];
        self.first_free = slot.next_free;
        Key { index, generation: slot.generation }
    }

    #[inline]
    pub(super) fn fill(&mut self, reserved: Key, value: T) {
        self.slots[reserved.index()].value = Some(value);
        self.len += 1;
    }

    #[inline]
    pub(crate) fn get(&self, key: Key) -> Option<&T> {
        self.slots.get(key.index()).filter(|slot| slot.generation == key.generation)?.value.as_ref()
    }

    #[inline]
    pub(crate) fn remove(&mut self, key: Key) -> Option<T> {
        let slot = self.slots.get_mut(key.index()).filter(|slot| slot.generation == key.generation)?;
        slot.value.as_ref()?;
        slot.generation = slot.generation.checked_add(1).unwrap_or(NonZeroU32::MIN);
        slot.next_free = std::mem::replace(&mut self.first_free, key.index);
        self.len -= 1;
        slot.value.take()
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.len as usize
    }

    pub(super) fn keys(&self) -> Vec<Key> {
        let occupied = (0..).zip(&self.slots).filter(|(_, slot)| slot.value.is_some());
        occupied.map(|(index, slot)| Key { index, generation: slot.generation }).collect()
    }

    pub(crate) fn into_values(self) -> impl Iterator<Item = T> {
        self.slots.into_iter().filter_map(|slot| slot.value)
    }
}

impl<T> Default for Slab<T> {
    fn default() -> Self {
        Self { slots: Vec::new(), first_free: NO_SLOT, len: 0 }
    }
}

const _: () = assert!(size_of::<Slot<std::rc::Rc<dyn super::Resident>>>() <= 24);
