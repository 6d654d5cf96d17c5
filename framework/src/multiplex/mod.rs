//! Child channels.
