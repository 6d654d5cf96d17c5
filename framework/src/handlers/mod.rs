//! The handlers module.

mod file_chunks;

pub use file_chunks::{Ending, HeldWrites, RewritesBytes};
