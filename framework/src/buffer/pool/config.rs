use crate::buffer::BufferError;

const MIN_PAGE_SIZE: usize = 4096;
const MAX_ORDER: u8 = 14;
const MAX_CHUNK_SIZE: usize = 1 << 30;

/// The shape of a thread's memory pool.
///
/// ```
/// use netwright::buffer::PoolConfig;
///
/// let config = PoolConfig::new(8192, 9)?.pin_budget(1 << 20);
/// assert_eq!(config.chunk_size(), 4 << 20);
/// # Ok::<(), netwright::buffer::BufferError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PoolConfig {
    page_size: usize,
    max_order: u8,
    pub(super) pin_budget: usize,
}

impl Default for PoolConfig {
    /// Pages of 8 KiB, chunks of 16 MiB, and a pin budget of 4 MiB.
    fn default() -> Self {
        Self { page_size: 8192, max_order: 11, pin_budget: 4 << 20 }
    }
}

impl PoolConfig {
    /// A pool whose chunks hold 2<sup>`max_order`</sup> pages of `page_size` bytes.
    ///
    /// # Errors
    /// Unless the page size is a power of two of at least 4096, the order is at most 14, and a chunk is at
    /// most 1 GiB.
    pub fn new(page_size: usize, max_order: u8) -> Result<Self, BufferError> {
        if page_size < MIN_PAGE_SIZE || !page_size.is_power_of_two() {
            return Err(BufferError::InvalidPageSize { page_size });
        }
        if max_order > MAX_ORDER {
            return Err(BufferError::InvalidMaxOrder { max_order });
        }
        if page_size > MAX_CHUNK_SIZE >> max_order {
            return Err(BufferError::ChunkTooLarge { page_size, max_order });
        }
        Ok(Self { page_size, max_order, ..Self::default() })
    }

    /// Sets how many bytes of read buffers small frames may keep alive before such frames are copied out.
    #[must_use]
    pub fn pin_budget(self, bytes: usize) -> Self {
        Self { pin_budget: bytes, ..self }
    }

    /// The size of a page in bytes.
    pub fn page_size(&self) -> usize {
        self.page_size
    }

    /// The depth of a chunk's buddy tree.
    pub fn max_order(&self) -> u8 {
        self.max_order
    }

    /// The size of a chunk in bytes. Larger buffers are not pooled.
    pub fn chunk_size(&self) -> usize {
        self.page_size << self.max_order
    }
}
