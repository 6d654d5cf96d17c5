//! Conversions between views and the owned types of other libraries.

use std::ptr::NonNull;
use std::slice;

use bytes::Bytes;

use super::block::{self, Block, Header, Memory};
use super::local;
use super::sync::atomic::Ordering;
use super::view::View;

/// Up to this length a copy is cheaper than sharing, and keeps less alive.
const COPY_LIMIT: usize = 1024;

/// A hold on a block that any thread may read and drop.
struct Export {
    ptr: NonNull<u8>,
    len: usize,
    header: NonNull<Header>,
}

// SAFETY: nothing writes to bytes that an export covers, and `release` works on any thread.
unsafe impl Send for Export {}

impl AsRef<[u8]> for Export {
    fn as_ref(&self) -> &[u8] {
        // SAFETY: these were a view's bytes, and the hold keeps them alive and unchanged.
        unsafe { slice::from_raw_parts(self.ptr.as_ptr(), self.len) }
    }
}

impl Drop for Export {
    fn drop(&mut self) {
        // SAFETY: the export owns one hold.
        unsafe { block::release(self.header) };
    }
}

impl View {
    pub fn from_vec(mut vec: Vec<u8>) -> Self {
        if vec.len() <= COPY_LIMIT {
            return Self::copy_of(&vec);
        }
        let base = NonNull::new(vec.as_mut_ptr()).expect("a vector's pointer is not null");
        let (len, capacity) = (vec.len(), vec.capacity());
        Self::start_of(Block::adopt(Memory::Vec(vec), base, capacity), len)
    }

    pub fn from_bytes(bytes: Bytes) -> Self {
        if bytes.len() <= COPY_LIMIT {
            return Self::copy_of(&bytes);
        }
        // The block ends where the view does, so there is no room to write to.
        let (base, len) = (NonNull::from(&*bytes).cast(), bytes.len());
        Self::start_of(Block::adopt(Memory::Bytes(bytes), base, len), len)
    }

    pub fn into_bytes(self) -> Bytes {
        let Some(block) = &self.block else {
            // SAFETY: a view without a block is static.
            return Bytes::from_static(unsafe { slice::from_raw_parts(self.ptr.as_ptr(), self.len) });
        };
        if let Memory::Bytes(bytes) = &block.memory {
            return bytes.slice_ref(self.as_slice());
        }
        if self.len <= COPY_LIMIT || self.len < block.copy_below.get() {
            return Bytes::copy_from_slice(self.as_slice());
        }
        local::count_export(block);
        block.holders.fetch_add(1, Ordering::Relaxed);
        Bytes::from_owner(Export { ptr: self.ptr, len: self.len, header: block.as_ptr() })
    }

    pub fn into_vec(mut self) -> Vec<u8> {
        if let Some(block) = self.block.take_if(|block| block.base == self.ptr) {
            match block.into_vec() {
                Ok(mut vec) => {
                    // SAFETY: the view covered the first `len` bytes of the vector's allocation.
                    unsafe { vec.set_len(self.len) };
                    return vec;
                }
                Err(block) => self.block = Some(block),
            }
        }
        self.as_slice().to_vec()
    }
}
