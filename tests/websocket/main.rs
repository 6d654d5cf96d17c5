//! WebSocket: frames, closing, compression and handshakes.

mod closing;
mod reading;
mod support;
mod writing;
