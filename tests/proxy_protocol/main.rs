//! The PROXY protocol.

mod any_input;
mod receiving;
mod sending;
mod support;
