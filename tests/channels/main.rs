//! Channels and bootstraps, on real loopback sockets.

mod accepting;
mod back_pressure;
mod closing;
mod connecting;
mod deadlines;
mod lifecycle;
mod observing;
mod options;
mod peer;
mod reading;
mod shutdown;
mod support;
mod writing;
