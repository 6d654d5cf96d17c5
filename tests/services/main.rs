//! The example services, run as processes.

mod kv;
mod kv_requests;
mod port_unification;
