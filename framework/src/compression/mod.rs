//! Streaming gzip, zlib and raw deflate.
//!
//! [`ZlibEncoder`] compresses all that the later stages write, [`ZlibDecoder`] inflates what they read, and
//! [`Zlib`] does both.

mod decoder;
mod duplex;
mod encoder;
mod error;

pub use decoder::ZlibDecoder;
pub use duplex::Zlib;
pub use encoder::ZlibEncoder;
pub use error::CompressionError;

use std::fmt;

/// The most output that one step makes.
const STEP: usize = 32 << 10;
/// The largest window, which also reads streams made with a smaller one.
const WINDOW_BITS: u8 = 15;

/// What is wrapped around the deflate data.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// RFC 1952, as in `.gz` files.
    Gzip,
    /// RFC 1950, which HTTP calls `deflate`.
    Zlib,
    /// RFC 1951: no header and no checksum.
    Raw,
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Gzip => "gzip",
            Self::Zlib => "zlib",
            Self::Raw => "deflate",
        })
    }
}
