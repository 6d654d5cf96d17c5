use super::Format;

/// A compressed stream that cannot be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CompressionError {
    /// The header, the data or the checksum is wrong.
    #[error("the {format} stream is corrupt: {reason}")]
    Corrupt {
        /// The format that was expected.
        format: Format,
        /// What is wrong.
        reason: String,
    },
    /// The input ended before the stream did.
    #[error("the {0} stream was cut short")]
    Truncated(Format),
    /// More input follows a zlib or raw stream.
    #[error("more bytes follow the end of the {0} stream")]
    TrailingBytes(Format),
    /// The stream inflates to more than [`ZlibDecoder::max_total_size`](super::ZlibDecoder::max_total_size).
    #[error("the stream inflates to more than the limit of {limit} bytes")]
    TooLarge {
        /// The limit.
        limit: u64,
    },
    /// The compressor failed.
    #[error("cannot compress: {0}")]
    Compress(#[source] std::io::Error),
}
