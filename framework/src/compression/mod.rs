//! The compression module.
