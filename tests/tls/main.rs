//! The TLS stage and its configuration.

mod closing;
mod example;
mod files;
mod handshake;
mod layering;
mod pem;
mod records;
mod support;
