//! What `#[handler]` and `pipeline!` generate. Their errors are in `compile_errors.rs`.

#![forbid(unsafe_code)]

mod callbacks;
mod long_pipeline;
mod message_types;
mod shapes;
mod skip_flags;
