//! How a loop decides whether to block.

use std::fmt;
use std::sync::Arc;

/// Decides, at the start of each turn, how a loop asks its selector.
#[derive(Clone, Default)]
#[non_exhaustive]
pub enum SelectStrategy {
    /// Block when there is nothing to run.
    #[default]
    Block,
    /// Never block. This spends a whole core to save the time that a wake-up takes.
    Spin,
    /// Ask this function, which is told whether work waits. A loop that is shutting down no longer asks.
    Custom(Arc<dyn Fn(bool) -> Select + Send + Sync>),
}

/// A [`SelectStrategy`]'s answer for one turn.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum Select {
    /// Poll, and block until there is readiness, a task or a due timer.
    Wait,
    /// Poll without blocking.
    Poll,
    /// Go on with the turn without polling.
    Skip,
    /// Start the turn again.
    Continue,
}

impl SelectStrategy {
    #[inline]
    pub(super) fn choose(&self, has_work: bool) -> Select {
        match self {
            Self::Block => Select::Wait,
            Self::Spin => Select::Poll,
            Self::Custom(choose) => choose(has_work),
        }
    }
}

impl fmt::Debug for SelectStrategy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Block => "Block",
            Self::Spin => "Spin",
            Self::Custom(_) => "Custom",
        })
    }
}
