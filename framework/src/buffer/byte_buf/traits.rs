use std::borrow::Borrow;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;

use bytes::{Buf, Bytes};

use crate::buffer::ByteBuf;

impl Deref for ByteBuf {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        self.as_slice()
    }
}

impl AsRef<[u8]> for ByteBuf {
    #[inline]
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl Borrow<[u8]> for ByteBuf {
    #[inline]
    fn borrow(&self) -> &[u8] {
        self
    }
}

macro_rules! get_numbers {
    ($($get:ident $read:ident $number:ty;)*) => {$(
        #[inline]
        #[track_caller]
        fn $get(&mut self) -> $number {
            self.$read().expect("the buffer is too short")
        }
    )*};
}

impl Buf for ByteBuf {
    #[inline]
    fn remaining(&self) -> usize {
        self.len()
    }

    #[inline]
    fn chunk(&self) -> &[u8] {
        self
    }

    #[inline]
    fn advance(&mut self, count: usize) {
        ByteBuf::advance(self, count);
    }

    #[inline]
    fn copy_to_slice(&mut self, target: &mut [u8]) {
        target.copy_from_slice(&self[..target.len()]);
        self.advance(target.len());
    }

    fn copy_to_bytes(&mut self, len: usize) -> Bytes {
        self.split_to(len).into()
    }

    get_numbers! {
        get_u8 read_u8 u8;
        get_u16 read_u16 u16;
        get_u16_le read_u16_le u16;
        get_u32 read_u32 u32;
        get_u32_le read_u32_le u32;
        get_u64 read_u64 u64;
        get_u64_le read_u64_le u64;
    }
}

impl fmt::Debug for ByteBuf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "b\"{}\"", self.escape_ascii())
    }
}

impl Hash for ByteBuf {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.as_slice().hash(state);
    }
}

impl Eq for ByteBuf {}

impl PartialEq for ByteBuf {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.as_slice() == other.as_slice()
    }
}

impl Ord for ByteBuf {
    fn cmp(&self, other: &Self) -> Ordering {
        self.as_slice().cmp(other)
    }
}

impl PartialOrd for ByteBuf {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// Equality, both ways round, between a type and others that can be seen as the same `$common` type.
macro_rules! equalities {
    ($own:ty as $common:ty: $([$($generics:tt)*] $other:ty),*) => {$(
        impl<$($generics)*> PartialEq<$other> for $own {
            #[inline]
            fn eq(&self, other: &$other) -> bool {
                **self == *AsRef::<$common>::as_ref(other)
            }
        }

        impl<$($generics)*> PartialEq<$own> for $other {
            #[inline]
            fn eq(&self, other: &$own) -> bool {
                other == self
            }
        }
    )*};
}
pub(in crate::buffer) use equalities;

equalities!(ByteBuf as [u8]: [] [u8], [] &[u8], [] str, [] &str, [] Vec<u8>, [] String, [] Bytes);
equalities!(ByteBuf as [u8]: [const N: usize] [u8; N], [const N: usize] &[u8; N]);

impl<'a> IntoIterator for &'a ByteBuf {
    type Item = &'a u8;
    type IntoIter = std::slice::Iter<'a, u8>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}
