//! The callbacks that a handler leaves out.

bitflags::bitflags! {
    /// The callbacks that a handler does not have, computed by `#[handler]` at compile time.
    ///
    /// A callback is skipped if it is absent, marked `#[skip]` or compiled out by `#[cfg]`. The
    /// pipeline holds no code for it. `decode` counts as `channel_read`, and `encode` as `write`.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct SkipFlags: u32 {
        /// `channel_registered`
        const CHANNEL_REGISTERED = 1;
        /// `channel_active`
        const CHANNEL_ACTIVE = 1 << 1;
        /// `channel_read` and `decode`
        const CHANNEL_READ = 1 << 2;
        /// `channel_read_complete`
        const CHANNEL_READ_COMPLETE = 1 << 3;
        /// `channel_writability_changed`
        const CHANNEL_WRITABILITY_CHANGED = 1 << 4;
        /// `user_event_triggered`
        const USER_EVENT_TRIGGERED = 1 << 5;
        /// `exception_caught`
        const EXCEPTION_CAUGHT = 1 << 6;
        /// `channel_inactive`
        const CHANNEL_INACTIVE = 1 << 7;
        /// `channel_unregistered`
        const CHANNEL_UNREGISTERED = 1 << 8;
        /// `bind`
        const BIND = 1 << 9;
        /// `connect`
        const CONNECT = 1 << 10;
        /// `read`
        const READ = 1 << 11;
        /// `write` and `encode`
        const WRITE = 1 << 12;
        /// `write_file`
        const WRITE_FILE = 1 << 13;
        /// `flush`
        const FLUSH = 1 << 14;
        /// `shutdown_output`
        const SHUTDOWN_OUTPUT = 1 << 15;
        /// `close`
        const CLOSE = 1 << 16;
        /// `deregister`
        const DEREGISTER = 1 << 17;
        /// `user_outbound_event`
        const USER_OUTBOUND_EVENT = 1 << 18;
        /// `handler_added`
        const HANDLER_ADDED = 1 << 19;
        /// `handler_removed`
        const HANDLER_REMOVED = 1 << 20;
    }
}
