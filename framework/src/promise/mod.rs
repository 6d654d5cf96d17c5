//! The promise layer.
