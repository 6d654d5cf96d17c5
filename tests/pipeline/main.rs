//! The pipeline's rules, and every shape that it can take.

mod chain;
mod closing;
mod delivery;
mod errors;
mod lookup;
mod model;
mod multiplex;
mod optional;
mod pausing;
mod slots;
mod sockets;
mod support;
mod switching;
mod writes;
