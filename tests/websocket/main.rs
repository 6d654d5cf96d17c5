//! WebSocket: frames, closing, compression and handshakes.

mod client_handshake;
mod closing;
mod compression;
mod end_to_end;
mod properties;
mod reading;
mod server_handshake;
mod support;
mod writing;
