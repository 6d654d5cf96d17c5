//! Ranges of addresses.

use super::ProxyError;
use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::str::FromStr;

/// A range of IP addresses, parsed from `"10.0.0.0/8"`, `"fd00::/8"` or a single address.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Network {
    base: IpAddr,
    prefix: u32,
}

impl Network {
    /// This host, in both families.
    pub const LOOPBACK: [Self; 2] = [
        Self { base: IpAddr::V4(Ipv4Addr::new(127, 0, 0, 0)), prefix: 8 },
        Self { base: IpAddr::V6(Ipv6Addr::LOCALHOST), prefix: 128 },
    ];

    /// Whether `ip` is in the range. An IPv4 address also counts in the mapped form that a dual-stack socket gives.
    pub fn contains(&self, ip: IpAddr) -> bool {
        let shared_bits = match (self.base, ip, ip.to_canonical()) {
            (IpAddr::V4(base), _, IpAddr::V4(ip)) => (base.to_bits() ^ ip.to_bits()).leading_zeros(),
            (IpAddr::V6(base), IpAddr::V6(ip), _) => (base.to_bits() ^ ip.to_bits()).leading_zeros(),
            _ => return false,
        };
        shared_bits >= self.prefix
    }
}

impl From<IpAddr> for Network {
    fn from(base: IpAddr) -> Self {
        Self { base, prefix: if base.is_ipv4() { Ipv4Addr::BITS } else { Ipv6Addr::BITS } }
    }
}

impl FromStr for Network {
    type Err = ProxyError;

    fn from_str(text: &str) -> Result<Self, ProxyError> {
        let parse = |text: &str| {
            let Some((base, prefix)) = text.split_once('/') else {
                return text.parse::<IpAddr>().ok().map(Self::from);
            };
            let (host, prefix) = (Self::from(base.parse::<IpAddr>().ok()?), prefix.parse().ok()?);
            (prefix <= host.prefix).then_some(Self { prefix, ..host })
        };
        parse(text.trim()).ok_or_else(|| ProxyError::InvalidNetwork(text.to_owned()))
    }
}

impl fmt::Display for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.base, self.prefix)
    }
}
