//! The handlers module.
