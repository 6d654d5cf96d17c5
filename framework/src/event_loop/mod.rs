//! The event_loop layer.
