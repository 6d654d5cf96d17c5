//! Which local address each recent peer has called, for a socket that is bound to all of them.

use std::net::{IpAddr, SocketAddr};

const SLOT_BITS: u32 = 10;

/// A table of fixed size, where a new peer may take an old one's place. The sender being answered is always in it.
#[derive(Default)]
pub(super) struct Sources(Vec<Option<(SocketAddr, IpAddr)>>);

impl Sources {
    pub fn remember(&mut self, peer: SocketAddr, local: IpAddr) {
        self.0.resize(1 << SLOT_BITS, None);
        self.0[slot(peer)] = Some((peer, local));
    }

    #[inline]
    pub fn of(&self, peer: SocketAddr) -> Option<IpAddr> {
        self.0.get(slot(peer))?.filter(|(known, _)| *known == peer).map(|(_, local)| local)
    }
}

#[inline]
fn slot(peer: SocketAddr) -> usize {
    let host = match peer.ip() {
        IpAddr::V4(ip) => u64::from(ip.to_bits()),
        IpAddr::V6(ip) => (ip.to_bits() >> 64) as u64 ^ ip.to_bits() as u64,
    };
    ((host.rotate_left(16) ^ u64::from(peer.port())).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SLOT_BITS))
        as usize
}
