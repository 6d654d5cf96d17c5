//! Work across threads and `async`: handles, tasks, groups, async handlers and tokio.

mod allocations;
mod async_handler;
mod chat;
mod embedded;
mod groups;
mod handles;
mod support;
mod tasks;
mod with_tokio;
