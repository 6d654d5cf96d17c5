//! Masking, which keeps a client's user from choosing the bytes that a proxy sees.

use std::cell::RefCell;

/// A masking key, whose lowest byte is for the first byte of the data.
#[derive(Debug, Clone, Copy)]
pub struct Key(u32);

impl Key {
    #[inline(always)]
    pub fn new(bytes: [u8; 4]) -> Self {
        Self(u32::from_le_bytes(bytes))
    }

    /// The key for data that starts `offset` bytes into the payload.
    pub fn at(self, offset: usize) -> Self {
        Self(self.0.rotate_right(8 * (offset % 4) as u32))
    }

    /// Masks or unmasks.
    #[inline(always)]
    pub fn apply(self, data: &mut [u8]) {
        let rest = self.apply_to_blocks::<32>(data);
        if rest.is_empty() {
            return;
        }
        let rest = self.apply_to_blocks::<16>(rest);
        let rest = self.apply_to_blocks::<8>(rest);
        let rest = self.apply_to_blocks::<4>(rest);
        rest.iter_mut().zip(self.0.to_le_bytes()).for_each(|(byte, key)| *byte ^= key);
    }

    /// A block of a fixed size compiles to vector instructions. Returns what is left over.
    #[inline(always)]
    fn apply_to_blocks<const N: usize>(self, data: &mut [u8]) -> &mut [u8] {
        let (blocks, rest) = data.as_chunks_mut::<N>();
        for block in blocks {
            for word in block.as_chunks_mut().0 {
                *word = (u32::from_le_bytes(*word) ^ self.0).to_le_bytes();
            }
        }
        rest
    }
}

/// How many keys one system call fetches.
const BATCH: usize = 256;

thread_local! {
    static KEYS: RefCell<Vec<[u8; 4]>> = const { RefCell::new(Vec::new()) };
}

/// Four bytes from the system's secure generator.
#[inline]
pub fn random_key() -> [u8; 4] {
    KEYS.with_borrow_mut(|keys| {
        if keys.is_empty() {
            keys.resize(BATCH, [0; 4]);
            getrandom::fill(keys.as_flattened_mut()).expect("the system has no random numbers to give");
        }
        keys.pop().expect("the keys were just refilled")
    })
}
