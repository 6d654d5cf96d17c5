//! Event loops and their groups: the threads that channels, tasks and timers run on.
//!
//! A loop is one thread and one selector. In each turn it polls, serves the channels that are
//! ready, runs due timers and tasks, runs tail tasks, and looks whether it is to shut down.
//!
//! ```
//! use std::time::Duration;
//! use netwright::event_loop::EventLoopGroup;
//!
//! let group = EventLoopGroup::new(2)?;
//! assert_eq!(group.next().submit(|| 6 * 7).wait()?, 42);
//! group.shutdown_gracefully_with(Duration::ZERO, Duration::from_secs(1)).wait()?;
//! # Ok::<(), netwright::Error>(())
//! ```

#[cfg(target_os = "linux")]
mod alarm;
mod builder;
mod group;
mod handle;
mod lifecycle;
pub(crate) mod reactor;
mod runner;
mod scheduled;
mod select;
mod stats;
mod ticket;
mod watchdog;

pub use builder::EventLoopGroupBuilder;
pub use group::EventLoopGroup;
pub use handle::EventLoop;
pub use lifecycle::HookId;
pub use scheduled::ScheduledTask;
pub use select::{Select, SelectStrategy};
pub use stats::LoopStats;

pub use crate::executor::{LoopError, LoopState, RejectionPolicy};
