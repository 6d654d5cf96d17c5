//! Event loops, their groups, timers and promises.

mod futures;
mod groups;
mod observing;
mod promises;
mod shutdown;
mod support;
mod tasks;
mod timers;
