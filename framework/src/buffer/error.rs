/// Why a buffer could not be read, or a pool could not be configured.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BufferError {
    /// A read asked for more than the buffer holds.
    #[error("needed {needed} bytes, but the buffer holds {available}")]
    Underflow {
        /// The bytes asked for.
        needed: usize,
        /// The bytes in the buffer.
        available: usize,
    },
    /// Bytes that should be text are not.
    #[error("invalid UTF-8 at byte {valid_up_to}")]
    InvalidUtf8 {
        /// How many bytes at the start are valid.
        valid_up_to: usize,
    },
    /// The pool's page size is not allowed.
    #[error("the page size must be a power of two of at least 4096, not {page_size}")]
    InvalidPageSize {
        /// The size given.
        page_size: usize,
    },
    /// The pool's order is not allowed.
    #[error("the maximum order must be at most 14, not {max_order}")]
    InvalidMaxOrder {
        /// The order given.
        max_order: u8,
    },
    /// The pool's chunks would be too large.
    #[error("a chunk of 2^{max_order} pages of {page_size} bytes is over the limit of 1 GiB")]
    ChunkTooLarge {
        /// The size given.
        page_size: usize,
        /// The order given.
        max_order: u8,
    },
}
