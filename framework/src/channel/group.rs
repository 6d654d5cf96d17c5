//! Sets of channels.
