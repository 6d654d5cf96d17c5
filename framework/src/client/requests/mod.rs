//! Matching responses to the requests that asked for them.

mod call;
mod outstanding;
mod stage;

pub use call::{Call, LocalResponse};
pub use stage::Requests;
