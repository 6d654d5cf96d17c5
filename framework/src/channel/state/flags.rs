//! A channel's state bits.

bitflags::bitflags! {
    #[derive(Debug, Clone, Copy, PartialEq, Eq)]
    pub(super) struct Flags: u64 {
        // Life.
        const REGISTERED = 1;
        /// The transport is connected, or bound.
        const CONNECTED = 1 << 1;
        const ANNOUNCE_DUE = 1 << 2;
        /// `channel_active` was fired, so `channel_inactive` is owed.
        const ANNOUNCED = 1 << 3;
        const DEREGISTER_DUE = 1 << 4;
        /// The loop polls `fd`.
        const POLLED = 1 << 5;
        /// The loop will call the channel again without any readiness.
        const QUEUED = 1 << 6;
        /// It is queued for a send, and for nothing else.
        const ONLY_SEND_DUE = 1 << 11;
        const PANICKED = 1 << 7;
        /// What reaches the tail is kept for a test.
        const CAPTURING = 1 << 8;
        /// Only a discarding or a gate holds messages back, whatever else asks to.
        const FORCED = 1 << 9;
        /// An error that no stage took is closing the channel.
        const FAILED = 1 << 10;

        // Reading.
        /// Readiness is edge-triggered: an event sets this, and only running dry clears it.
        const READABLE = 1 << 12;
        const AUTO_READ = 1 << 13;
        const READ_WANTED = 1 << 14;
        /// A read-complete is owed.
        const IN_ROUND = 1 << 15;
        /// The round may read again.
        const READING = 1 << 16;
        /// Some stage has messages or bytes that a pause is holding.
        const STALLED = 1 << 17;
        const SUSPENDED = 1 << 18;
        const DATAGRAM_END_DUE = 1 << 19;
        /// Nothing more will be read.
        const INPUT_ENDED = 1 << 20;
        const INPUT_END_DUE = 1 << 21;
        /// The end of input has passed every stage.
        const INPUT_DONE = 1 << 22;
        const PEER_EOF = 1 << 23;
        /// The socket has failed.
        const BROKEN = 1 << 24;

        // Writing.
        /// As `READABLE`.
        const WRITABLE = 1 << 32;
        /// Over the high water mark, and not yet back under the low one.
        const FULL = 1 << 33;
        const UNWRITABLE = 1 << 34;
        const OVER_CAP = 1 << 35;
        const REFUSING = 1 << 36;
        /// A refused write was reported once. More reports could prompt more writes, without end.
        const REFUSAL_REPORTED = 1 << 37;
        /// Somebody waits on the write that is passing through.
        const TRACKING = 1 << 38;
        const UNFLUSHED_TRACKED = 1 << 39;
        const FIN_DUE = 1 << 40;
        const FIN_SENT = 1 << 41;
        /// Unwritable with nothing flushed, and read-complete brought no flush: only more input can.
        const AWAITING_FLUSH = 1 << 42;

        // Closing.
        /// Close once replies being worked out are done.
        const WINDING_DOWN = 1 << 48;
        const CLOSE_THROUGH_PIPELINE = 1 << 49;
        /// A close has set out through the stages, though one may be holding it.
        const CLOSE_STARTED = 1 << 50;
    }
}

bitflags::bitflags! {
    /// Why no message may be decoded or delivered just now.
    #[derive(Debug, Clone, Copy, PartialEq, Eq)]
    pub(super) struct Holds: u8 {
        const COMMANDS = 1;
        const PAUSED = 1 << 1;
        const BACKED_UP = 1 << 2;
        /// A stage that has suspended its input is pulling, for events only.
        const GATED = 1 << 3;
        const DISCARDING = 1 << 4;
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Phase {
    Open,
    /// Closing: sending what was written.
    Flushing,
    /// Closing: FIN is sent, and input is dropped until the peer's.
    Draining,
    /// The socket is closed, and handlers are being told.
    Closed,
    Done,
}
