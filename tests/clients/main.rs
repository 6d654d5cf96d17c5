//! The client side: matching responses, reconnecting, pools, and the `rpc` example.

mod pool;
mod reconnect;
mod requests;
mod rpc;
mod support;
