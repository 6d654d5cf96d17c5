//! The extension's part of the handshake: `Sec-WebSocket-Extensions`.

use super::{Deflate, DeflateConfig, Direction, MAX_WINDOW_BITS};
use std::fmt;

const NAME: &str = "permessage-deflate";

/// One offer or response.
#[derive(Default)]
struct Parameters {
    server_no_context_takeover: bool,
    client_no_context_takeover: bool,
    server_max_window_bits: Option<u8>,
    /// An offer may name it with no value, to say that the server may set it.
    client_max_window_bits: Option<Option<u8>>,
}

impl DeflateConfig {
    /// A client's offer.
    pub(in crate::websocket) fn offer(self) -> String {
        Parameters {
            server_no_context_takeover: !self.server.context_takeover,
            client_no_context_takeover: !self.client.context_takeover,
            server_max_window_bits: self.server.reduced_window(),
            client_max_window_bits: Some(self.client.reduced_window()),
        }
        .to_string()
    }

    /// A server's response to the first well-formed offer in one header's value.
    pub(in crate::websocket) fn respond(self, offers: &str) -> Option<(String, Deflate)> {
        let offer = split_unquoted(offers, ',').find_map(Parameters::parse)?;
        let (server, client) = self.narrowed_by(&offer);
        let response = Parameters {
            server_no_context_takeover: !server.context_takeover,
            client_no_context_takeover: !client.context_takeover,
            server_max_window_bits: server.reduced_window().or(offer.server_max_window_bits),
            client_max_window_bits: offer.client_max_window_bits.and(client.reduced_window()).map(Some),
        };
        Some((response.to_string(), self.start(server, client)))
    }

    /// A client's compression, unless `response` is no answer to its offer.
    pub(in crate::websocket) fn confirm(self, response: &str) -> Option<Deflate> {
        let response = Parameters::parse(response)?;
        let (server, client) = self.narrowed_by(&response);
        let honoured = response.client_max_window_bits != Some(None)
            && response.server_no_context_takeover != server.context_takeover
            && response.server_max_window_bits.unwrap_or(MAX_WINDOW_BITS) == server.window_bits;
        honoured.then(|| self.start(client, server))
    }

    /// The server's terms and the client's.
    fn narrowed_by(self, peer: &Parameters) -> (Direction, Direction) {
        (
            self.server.narrowed(peer.server_max_window_bits, peer.server_no_context_takeover),
            self.client.narrowed(peer.client_max_window_bits.flatten(), peer.client_no_context_takeover),
        )
    }
}

impl Direction {
    fn narrowed(self, window_bits: Option<u8>, no_context_takeover: bool) -> Self {
        Self {
            window_bits: self.window_bits.min(window_bits.unwrap_or(MAX_WINDOW_BITS)),
            context_takeover: self.context_takeover && !no_context_takeover,
        }
    }

    fn reduced_window(self) -> Option<u8> {
        (self.window_bits < MAX_WINDOW_BITS).then_some(self.window_bits)
    }
}

impl Parameters {
    /// `None` for another extension, and for a parameter that is unknown, repeated or out of range.
    fn parse(extension: &str) -> Option<Self> {
        let mut parts = split_unquoted(extension, ';');
        parts.next().filter(|name| name.eq_ignore_ascii_case(NAME))?;
        let mut found = Self::default();
        for part in parts {
            let (name, bits) = match part.split_once('=') {
                Some((name, value)) => (name.trim_end(), Some(window_bits(value.trim_start())?)),
                None => (part, None),
            };
            let set = |flag: &mut bool| std::mem::replace(flag, true);
            let repeated = match (name.to_ascii_lowercase().as_str(), bits) {
                ("server_no_context_takeover", None) => set(&mut found.server_no_context_takeover),
                ("client_no_context_takeover", None) => set(&mut found.client_no_context_takeover),
                ("server_max_window_bits", Some(bits)) => {
                    found.server_max_window_bits.replace(bits).is_some()
                }
                ("client_max_window_bits", bits) => found.client_max_window_bits.replace(bits).is_some(),
                _ => return None,
            };
            if repeated {
                return None;
            }
        }
        Some(found)
    }
}

impl fmt::Display for Parameters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(NAME)?;
        if self.server_no_context_takeover {
            f.write_str("; server_no_context_takeover")?;
        }
        if self.client_no_context_takeover {
            f.write_str("; client_no_context_takeover")?;
        }
        if let Some(bits) = self.server_max_window_bits {
            write!(f, "; server_max_window_bits={bits}")?;
        }
        match self.client_max_window_bits {
            Some(Some(bits)) => write!(f, "; client_max_window_bits={bits}"),
            Some(None) => f.write_str("; client_max_window_bits"),
            None => Ok(()),
        }
    }
}

fn window_bits(value: &str) -> Option<u8> {
    let digits = value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(value);
    digits.parse().ok().filter(|bits| (8..=MAX_WINDOW_BITS).contains(bits) && !digits.starts_with(['0', '+']))
}

/// Splits at each `separator` outside double quotes, and trims the parts.
fn split_unquoted(list: &str, separator: char) -> impl Iterator<Item = &str> {
    let mut quoted = false;
    let parts = list.split(move |next| {
        quoted ^= next == '"';
        next == separator && !quoted
    });
    parts.map(str::trim)
}
