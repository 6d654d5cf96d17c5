//! Stages made from `async` code.
//!
//! [`AsyncHandler`] turns a function from request to response into a stage. Its futures run on the channel's
//! loop, so they need not be `Send` and must not block. Replies keep the order of their requests by default.

mod async_handler;
mod in_flight;
mod wake;

pub use async_handler::AsyncHandler;
