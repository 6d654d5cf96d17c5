//! Stages made from `async` code.

mod async_handler;
mod in_flight;
mod wake;

pub use async_handler::AsyncHandler;
