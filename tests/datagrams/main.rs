//! UDP channels, over loopback. No test here starts a process, which would briefly hold the others' ports.

mod addressing;
mod delivery;
mod failures;
mod support;
