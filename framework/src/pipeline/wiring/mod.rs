//! What the macros expand to, and the bounds that turn a wrong pipeline into a readable error.

mod absent;
mod callback;
mod checks;
mod ends;
mod join;
mod listed;
mod macros;

pub use absent::*;
pub use callback::*;
pub use ends::*;
pub use join::*;
pub use listed::*;
pub use netwright_macros::{handler, stages};
