/// What one thread's pool holds, from [`pool_stats`](crate::buffer::pool_stats).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PoolStats {
    /// Address space taken from the system, for chunks and huge buffers.
    pub reserved_bytes: usize,
    /// The part of that which was handed out and not yet given back to the system: an upper bound on what
    /// the pool adds to resident memory.
    pub committed_bytes: usize,
    /// The capacity of the live buffers, adopted `Vec`s and `Bytes` included.
    pub used_bytes: usize,
    /// Allocations that something still refers to. Views of one allocation count once.
    pub live_buffers: usize,
    /// The capacity of the live read buffers, which the pin budget is compared with.
    pub read_buffer_bytes: usize,
    /// Chunks mapped.
    pub chunks: usize,
    /// Live buffers larger than a chunk.
    pub huge_buffers: usize,
    /// Their capacity.
    pub huge_bytes: usize,
    /// Freed buffers kept ready for reuse.
    pub cached_buffers: usize,
    /// Their capacity.
    pub cached_bytes: usize,
}
