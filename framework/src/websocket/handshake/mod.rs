//! The HTTP exchange that opens a WebSocket.

mod client;
mod client_stage;
mod origin;
mod server;

pub use client::WebSocketClient;
pub use client_stage::ClientHandshake;
pub(super) use origin::AllowedOrigins;

use crate::http::Headers;
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;

const KEY: &str = "Sec-WebSocket-Key";
const ACCEPT: &str = "Sec-WebSocket-Accept";
const VERSION: &str = "Sec-WebSocket-Version";
const PROTOCOL: &str = "Sec-WebSocket-Protocol";
const EXTENSIONS: &str = "Sec-WebSocket-Extensions";
const UPGRADE: Headers = Headers::from_static("Upgrade: websocket\r\nConnection: Upgrade\r\n");
const OUR_VERSION: &str = "13";
const NONCE_LEN: usize = 16;

/// The answer to a key, which shows that the server has understood the request.
fn accept_value(key: &[u8]) -> String {
    let mut hash = sha1_smol::Sha1::from(key);
    hash.update(b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11");
    BASE64.encode(hash.digest().bytes())
}

/// The value of a field that has to come exactly once.
fn only<'a>(headers: &'a Headers, name: &'static str) -> Option<&'a [u8]> {
    let mut values = headers.get_all(name);
    values.next().filter(|_| values.next().is_none())
}
