//! The permessage-deflate extension.

mod deflater;
mod inflater;
mod negotiation;

use deflater::Deflater;
use inflater::Inflater;

/// A flush ends with these bytes. A message's last ones are left off the wire.
const FLUSH_MARK: [u8; 4] = [0, 0, 0xff, 0xff];
const MAX_WINDOW_BITS: u8 = 15;

/// The settings of permessage-deflate. The handshake agrees on the stricter of the two ends' wishes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct DeflateConfig {
    level: u8,
    min_size: usize,
    server: Direction,
    client: Direction,
}

/// The terms on which one end compresses.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct Direction {
    window_bits: u8,
    context_takeover: bool,
}

impl Default for DeflateConfig {
    fn default() -> Self {
        let free = Direction { window_bits: MAX_WINDOW_BITS, context_takeover: true };
        Self { level: 6, min_size: 64, server: free, client: free }
    }
}

impl DeflateConfig {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// From 1, the fastest, to 9, the smallest; 0 sends nothing compressed. 6.
    ///
    /// # Panics
    /// If it is over 9.
    #[must_use]
    #[track_caller]
    pub fn level(self, level: u8) -> Self {
        assert!(level <= 9, "a compression level is 0 to 9, not {level}");
        Self { level, ..self }
    }

    /// Messages shorter than this are sent as they are. 64 bytes.
    #[must_use]
    pub fn min_size(self, bytes: usize) -> Self {
        Self { min_size: bytes, ..self }
    }

    /// The largest window that the server compresses with, as a power of two. 15.
    ///
    /// # Panics
    /// Unless it is 8 to 15.
    #[must_use]
    #[track_caller]
    pub fn server_max_window_bits(mut self, bits: u8) -> Self {
        self.server.window_bits = checked(bits);
        self
    }

    /// The same for the client. A server can only ask this of a client that offers it. 15.
    ///
    /// # Panics
    /// Unless it is 8 to 15.
    #[must_use]
    #[track_caller]
    pub fn client_max_window_bits(mut self, bits: u8) -> Self {
        self.client.window_bits = checked(bits);
        self
    }

    /// Whether the server's messages may refer to its earlier ones. If not, they compress less, but a
    /// connection keeps no zlib state for them. On.
    #[must_use]
    pub fn server_context_takeover(mut self, on: bool) -> Self {
        self.server.context_takeover = on;
        self
    }

    /// The same for the client's messages. On.
    #[must_use]
    pub fn client_context_takeover(mut self, on: bool) -> Self {
        self.client.context_takeover = on;
        self
    }

    fn start(self, ours: Direction, theirs: Direction) -> Deflate {
        Deflate {
            deflater: Deflater::new(self.level, self.min_size, ours),
            inflater: Inflater::new(theirs.context_takeover),
        }
    }
}

#[track_caller]
fn checked(bits: u8) -> u8 {
    assert!((8..=MAX_WINDOW_BITS).contains(&bits), "a window has 8 to 15 bits, not {bits}");
    bits
}

/// One connection's compression. Each half makes its zlib state when a message first needs it.
pub(super) struct Deflate {
    pub deflater: Deflater,
    pub inflater: Inflater,
}
