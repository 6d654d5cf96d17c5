//! Pooled buffers: [`ByteBuf`] and [`Text`] to read, [`OutBuf`] to write, and [`FileRegion`] to send a file.
//!
//! Each thread has its own pool, and a buffer stays on the thread that made it, so cutting a frame from a read
//! takes no lock and no atomic operation. [`bytes::Bytes`] is the type that crosses threads.
//!
//! ```
//! use netwright::buffer::OutBuf;
//!
//! let mut out = OutBuf::new();
//! out.put_u16(5);
//! out.put_slice(b"hello");
//!
//! let mut input = out.freeze();
//! let len = input.read_u16()?;
//! assert_eq!(input.split_text(len.into())?, "hello");
//! # Ok::<(), netwright::buffer::BufferError>(())
//! ```

mod byte_buf;
mod error;
mod file_region;
mod out_buf;
mod pool;
mod text;

pub use byte_buf::ByteBuf;
pub use error::BufferError;
pub use file_region::FileRegion;
pub use out_buf::{OutBuf, Segment};
pub(crate) use pool::configure;
pub use pool::{PoolConfig, PoolStats, pool_stats, trim};
pub use text::Text;
