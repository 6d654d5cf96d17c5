//! The peer's first bytes: whether they are TLS at all, and which name a client asks for.

use super::TlsError;
use rustls::server::Acceptor;

const ALERT: u8 = 21;
const HANDSHAKE: u8 = 22;
const HTTP_STARTS: [&str; 11] = [
    "GET ", "HEAD ", "POST ", "PUT ", "DELETE ", "OPTIONS ", "PATCH ", "CONNECT ", "TRACE ", "PRI ", "HTTP/",
];

/// For a person who typed `http://`.
pub(super) const PLAIN_HTTP_REPLY: &str = "HTTP/1.1 400 Bad Request\r\nContent-Type: text/plain\r\n\
    Content-Length: 54\r\nConnection: close\r\n\r\nThis port expects TLS: use https:// and not http://.\r\n";

/// Whether the stream starts as TLS does. False if it is too short to say what else it is.
pub(super) fn starts_as_tls(input: &[u8]) -> Result<bool, TlsError> {
    let mut http = HTTP_STARTS.iter().map(|start| start.as_bytes());
    match input {
        [HANDSHAKE | ALERT, ..] => Ok(true),
        _ if http.clone().any(|start| input.starts_with(start)) => Err(TlsError::PlainHttp),
        _ if http.any(|start| start.starts_with(input)) => Ok(false),
        _ => Err(TlsError::NotTls),
    }
}

/// Finds the name in a ClientHello, which rustls's unbuffered server does not tell.
#[derive(Default)]
pub(super) struct HelloReader {
    acceptor: Acceptor,
    seen: usize,
}

pub(super) enum Hello {
    Partial,
    /// Also a malformed one, which the connection itself then reports.
    Whole {
        server_name: Option<String>,
    },
}

impl HelloReader {
    /// `input` is the stream from its start.
    pub fn read(&mut self, input: &[u8]) -> Hello {
        while self.seen < input.len() {
            let Ok(count @ 1..) = self.acceptor.read_tls(&mut &input[self.seen..]) else {
                return Hello::Whole { server_name: None };
            };
            self.seen += count;
            let server_name = match self.acceptor.accept() {
                Ok(None) => continue,
                Ok(Some(accepted)) => accepted.client_hello().server_name().map(str::to_owned),
                Err(_) => None,
            };
            return Hello::Whole { server_name };
        }
        Hello::Partial
    }
}
