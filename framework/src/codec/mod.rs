//! The codec module.
