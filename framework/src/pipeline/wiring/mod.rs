//! What the macros expand to, and the bounds that turn a wrong pipeline into a readable error.
//!
//! The checks share one shape. A trait with a single impl holds only when two types are the same, and
//! its `on_unimplemented` text names both. Its `Self` type is not known until the stage is, which stops
//! the compiler from using that impl to guess the stage's types. A result passes through the trait's
//! `Ok`, so after a failure it has no type and causes no further errors.

mod absent;
mod callback;
mod ends;
mod join;
mod macros;

pub use absent::*;
pub use callback::*;
pub use ends::*;
pub use join::*;
pub use netwright_macros::{handler, stages};
