//! A channel's settings.

use super::{AnyChannel, ChannelError};
use std::net::SocketAddr;
use std::os::fd::RawFd;
use std::sync::Arc;
use std::time::Duration;

/// Limits and switches of a channel. Change them with a bootstrap's `config` or `child_config`.
///
/// ```
/// use netwright::prelude::*;
///
/// let server = ServerBootstrap::new().child_config(|config| config.allow_half_closure = true);
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ChannelConfig {
    /// The channel turns writable again when fewer bytes than this are pending. 32 KiB.
    pub low_water_mark: usize,
    /// The channel turns unwritable when more bytes than this are pending. 64 KiB.
    pub high_water_mark: usize,
    /// A write made when more than this is pending fails and closes the channel. 64 MiB.
    pub max_pending: usize,
    /// Stop reading and decoding while unwritable. On for accepted channels. Off for clients, since
    /// two such ends would deadlock.
    pub back_pressure: bool,
    /// Write calls in one turn, before other channels have theirs. 16.
    pub write_spin_count: u16,
    /// Close when the socket refuses a write. If off, only the flushed writes fail. On.
    pub auto_close: bool,
    /// Read without being asked. On.
    pub auto_read: bool,
    /// Reads (or accepts) in one turn, before other channels have theirs. A read counts once for each 64 KiB. 16.
    pub max_reads: u16,
    /// The bounds within which the size of a read adapts to the traffic.
    pub read_sizes: ReadSizes,
    /// The most bytes that a decoder without a limit of its own may leave undecoded. 16 MiB.
    pub max_undecoded: usize,
    /// On the peer's EOF, raise [`InputShutdown`](crate::pipeline::InputShutdown) and stay open. Off.
    pub allow_half_closure: bool,
    /// How long the peer's EOF, or a shutdown, waits for replies still being worked out. 30 s.
    pub reply_timeout: Duration,
    /// How long a close waits without any sending progress. 30 s.
    pub close_timeout: Duration,
    /// How long a close waits for the peer's EOF after sending its own. 5 s.
    pub drain_timeout: Duration,
    /// How long a connect waits for each address. Zero waits for as long as the system does. 30 s.
    pub connect_timeout: Duration,
    /// How deep switches may nest. 8.
    pub max_switch_depth: usize,
}

/// Sizes of a read buffer. Each is rounded to a multiple of 16 below 512, and to a power of two above.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ReadSizes {
    /// The smallest. 64.
    pub minimum: usize,
    /// The first. 1024.
    pub initial: usize,
    /// The largest. 256 KiB.
    pub maximum: usize,
}

impl Default for ChannelConfig {
    fn default() -> Self {
        Self {
            low_water_mark: 32 << 10,
            high_water_mark: 64 << 10,
            max_pending: 64 << 20,
            back_pressure: true,
            write_spin_count: 16,
            auto_close: true,
            auto_read: true,
            max_reads: 16,
            read_sizes: ReadSizes { minimum: 64, initial: 1024, maximum: 256 << 10 },
            max_undecoded: 16 << 20,
            allow_half_closure: false,
            reply_timeout: Duration::from_secs(30),
            close_timeout: Duration::from_secs(30),
            drain_timeout: Duration::from_secs(5),
            connect_timeout: Duration::from_secs(30),
            max_switch_depth: 8,
        }
    }
}

impl ChannelConfig {
    pub(crate) fn validate(&self) -> Result<(), ChannelError> {
        let ReadSizes { minimum, initial, maximum } = self.read_sizes;
        let rules = [
            (self.low_water_mark <= self.high_water_mark, "low_water_mark is above high_water_mark"),
            (self.write_spin_count > 0, "write_spin_count is zero"),
            (self.max_reads > 0, "max_reads is zero"),
            (
                0 < minimum && minimum <= initial && initial <= maximum,
                "read_sizes needs 0 < minimum <= initial <= maximum",
            ),
        ];
        rules
            .into_iter()
            .find(|(holds, _)| !holds)
            .map_or(Ok(()), |(_, rule)| Err(ChannelError::InvalidSetting(rule)))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// One peer: an unhandled error closes it.
    Connection,
    Listener,
    /// Many peers, none of whom may close it.
    Datagram,
}

/// Sets one attribute on a new channel.
pub(crate) type AttributeSetter = Arc<dyn Fn(&AnyChannel) + Send + Sync>;

/// What the channels of one bootstrap have in common.
#[derive(Clone)]
pub(crate) struct Setup {
    pub config: ChannelConfig,
    pub role: Role,
    pub parent: Option<AnyChannel>,
    pub attributes: Vec<AttributeSetter>,
    /// Asks the system, so that a channel need not store an address that is rarely wanted.
    pub local_addr: fn(RawFd) -> Option<SocketAddr>,
}

impl Setup {
    pub fn new(role: Role) -> Self {
        Self {
            config: ChannelConfig::default(),
            role,
            parent: None,
            attributes: Vec::new(),
            local_addr: |_| None,
        }
    }

    pub fn add_attribute<T: Clone + Send + Sync + 'static>(&mut self, value: T) {
        self.attributes.push(Arc::new(move |channel| drop(channel.set_attr(value.clone()))));
    }
}
