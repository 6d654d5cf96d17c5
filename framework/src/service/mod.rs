//! Async handlers.
