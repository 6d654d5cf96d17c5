//! UDP channels, over loopback.

mod addressing;
mod delivery;
mod failures;
mod support;
