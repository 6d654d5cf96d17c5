//! WebSocket (RFC 6455) with permessage-deflate (RFC 7692), for servers and clients.
//!
//! A [`WebSocketConfig`] performs the HTTP handshake and gives a [`WebSocketCodec`], which turns bytes into
//! [`Message`]s, answers pings and sees the close handshake through.

mod close;
mod codec;
mod config;
mod deflate;
mod error;
mod handshake;
mod message;

pub use close::{CloseCode, CloseFrame};
pub use codec::WebSocketCodec;
pub use config::WebSocketConfig;
pub use deflate::DeflateConfig;
pub use error::{HandshakeError, WebSocketError};
pub use handshake::{ClientHandshake, WebSocketClient};
pub use message::Message;
