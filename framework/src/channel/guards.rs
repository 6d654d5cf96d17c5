//! Guards that hold a channel in some state until they drop.

use super::Core;
use std::rc::Weak;

/// Keeps a channel's input paused. Reading resumes when the last one drops, so two reasons to pause
/// cannot undo each other.
#[derive(Debug)]
#[must_use = "reading resumes as soon as this is dropped"]
pub struct ReadPause(Weak<Core>);

impl ReadPause {
    pub(crate) fn new(core: &Core) -> Self {
        core.count_pause(true);
        Self(core.downgrade())
    }
}

impl Drop for ReadPause {
    fn drop(&mut self) {
        if let Some(core) = self.0.upgrade() {
            core.count_pause(false);
        }
    }
}

/// Makes the peer's EOF and a graceful shutdown wait before they close a channel.
#[derive(Debug)]
#[must_use = "the channel may close as soon as this is dropped"]
pub struct KeepOpen(Weak<Core>);

impl KeepOpen {
    pub(crate) fn new(core: &Core) -> Self {
        core.count_keep_open(true);
        Self(core.downgrade())
    }
}

impl Drop for KeepOpen {
    fn drop(&mut self) {
        if let Some(core) = self.0.upgrade() {
            core.count_keep_open(false);
        }
    }
}
