//! Which pages may connect. A browser lets any page try, with the user's cookies, and names it in `Origin`.

use crate::websocket::{HandshakeError, WebSocketConfig};

/// The origins that may connect, besides the server's own.
#[derive(Debug, Clone, Default)]
pub struct AllowedOrigins {
    any: bool,
    listed: Vec<Origin>,
}

/// An origin in the form in which two are compared.
#[derive(Debug, Clone, PartialEq, Eq)]
enum Origin {
    /// A sandboxed frame or a local file, which could be anybody's.
    Null,
    Site {
        scheme: String,
        host: String,
        port: Option<u16>,
    },
}

impl WebSocketConfig {
    /// Lets pages of these origins connect, as well as the server's own: `https://app.example.com`,
    /// `http://localhost:5173`. Listing `null` admits local files, but also any site's sandboxed frames.
    ///
    /// # Errors
    /// If one is not an origin, as with a path, a wildcard or no scheme.
    pub fn allow_origins(self, origins: impl IntoIterator<Item: AsRef<str>>) -> Result<Self, HandshakeError> {
        let parse = |text: &str| {
            Origin::parse(text.strip_suffix('/').unwrap_or(text))
                .ok_or_else(|| HandshakeError::InvalidOrigin(text.to_owned()))
        };
        let listed =
            origins.into_iter().map(|text| parse(text.as_ref().trim())).collect::<Result<Vec<_>, _>>()?;
        Ok(self.with(|settings| settings.origins.listed.extend(listed)))
    }

    /// Lets every page connect. This is safe only if the server trusts neither cookies nor the network
    /// that a client is on.
    #[must_use]
    pub fn allow_any_origin(self) -> Self {
        self.with(|settings| settings.origins.any = true)
    }
}

impl AllowedOrigins {
    /// Whether a request to `host` may have this `Origin`.
    pub fn admit(&self, origin: &[u8], host: &str) -> bool {
        let known = |origin: Origin| self.listed.contains(&origin) || origin.is_served_by(host);
        self.any || str::from_utf8(origin).ok().and_then(Origin::parse).is_some_and(known)
    }
}

impl Origin {
    fn parse(text: &str) -> Option<Self> {
        if text == "null" {
            return Some(Self::Null);
        }
        let (scheme, authority) = text.split_once("://")?;
        Self::site(scheme, authority)
    }

    fn site(scheme: &str, authority: &str) -> Option<Self> {
        let (scheme, (host, port)) = (scheme.to_ascii_lowercase(), split_authority(authority)?);
        let default_port = match scheme.as_str() {
            "" => return None,
            "http" => Some(80),
            "https" => Some(443),
            _ => None,
        };
        Some(Self::Site { scheme, host: host.to_ascii_lowercase(), port: port.or(default_port) })
    }

    /// `Host` has no scheme, and TLS may have ended at a proxy, so the origin's is taken for it.
    fn is_served_by(&self, host: &str) -> bool {
        matches!(self, Self::Site { scheme, .. }
            if matches!(scheme.as_str(), "http" | "https") && Self::site(scheme, host).as_ref() == Some(self))
    }
}

/// A host and perhaps a port, with nothing else around them.
pub fn split_authority(authority: &str) -> Option<(&str, Option<u16>)> {
    let (host, port) = match authority.rsplit_once(':') {
        Some((host, port)) if !port.starts_with('+') && !port.ends_with(']') => {
            (host, Some(port.parse().ok()?))
        }
        _ => (authority, None),
    };
    let valid = match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
        Some(address) => address.parse::<std::net::Ipv6Addr>().is_ok(),
        None => {
            !host.is_empty()
                && host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte))
        }
    };
    valid.then_some((host, port))
}
