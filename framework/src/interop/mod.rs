//! The interop module.
