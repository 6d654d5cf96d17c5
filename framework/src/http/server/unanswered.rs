//! What a response needs to know of its request, for each request in the pipeline.

/// A queue of two bits for each request, with the oldest lowest.
#[derive(Debug, Clone, Copy)]
#[repr(Rust, packed(2))] // Every idle connection holds one.
pub struct Unanswered {
    heads: u64,
    legacy: u64,
    len: u8,
    limit: u8,
}

#[derive(Clone, Copy)]
pub struct Asked {
    /// The method is `HEAD`.
    pub head: bool,
    /// The version is HTTP/1.0.
    pub legacy: bool,
}

impl Unanswered {
    const MOST: u8 = u64::BITS as u8;

    pub fn new() -> Self {
        Self { heads: 0, legacy: 0, len: 0, limit: Self::MOST }
    }

    pub fn set_limit(&mut self, limit: usize) {
        assert!((1..=Self::MOST.into()).contains(&limit), "max_pipelined is from 1 to 64, not {limit}");
        self.limit = limit as u8;
    }

    #[inline(always)]
    pub fn len(&self) -> u8 {
        self.len
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.len >= self.limit
    }

    #[inline(always)]
    pub fn push(&mut self, asked: Asked) {
        if asked.head | asked.legacy {
            self.heads |= u64::from(asked.head) << self.len;
            self.legacy |= u64::from(asked.legacy) << self.len;
        }
        self.len += 1;
    }

    #[inline(always)]
    pub fn oldest(&self) -> Option<Asked> {
        (self.len > 0).then_some(Asked { head: self.heads & 1 == 1, legacy: self.legacy & 1 == 1 })
    }

    #[inline(always)]
    pub fn drop_oldest(&mut self) {
        self.heads >>= 1;
        self.legacy >>= 1;
        self.len -= 1;
    }

    /// Its bits stay, so nothing may be pushed afterwards.
    pub fn drop_newest_for_good(&mut self) {
        self.len -= 1;
    }
}
