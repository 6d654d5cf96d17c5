//! Linux's control messages: which local address a datagram uses, and how a run of them is cut up.

use libc::{c_int, cmsghdr, in_addr, in_pktinfo, in6_addr, in6_pktinfo, msghdr};
use std::net::{IpAddr, Ipv6Addr};

/// Room for the messages of one datagram, aligned for their headers.
#[derive(Clone, Copy, Default)]
pub(super) struct Control([usize; 128 / size_of::<usize>()]);

/// What the kernel says of a buffer that it has filled.
#[derive(Default)]
pub(super) struct Facts {
    /// The address to answer from.
    pub local: Option<IpAddr>,
    /// Present if the buffer holds a run of datagrams of this size, the last perhaps shorter.
    pub segment: Option<usize>,
}

impl Facts {
    /// # Safety
    /// `header` must be one that the kernel has just filled, and its control buffer must be alive.
    pub unsafe fn of(header: &msghdr) -> Self {
        let mut facts = Self::default();
        // SAFETY: the macros stay inside the control buffer. Each level and type has the payload read here, and
        // `Control` has room for all three, so none is cut short.
        unsafe {
            let mut next = libc::CMSG_FIRSTHDR(header);
            while let Some(message) = next.as_ref() {
                let data = libc::CMSG_DATA(next);
                match (message.cmsg_level, message.cmsg_type) {
                    (libc::SOL_UDP, libc::UDP_GRO) => {
                        let size = data.cast::<c_int>().read_unaligned();
                        facts.segment = usize::try_from(size).ok().filter(|&size| size > 0);
                    }
                    // For a broadcast this is the interface's own address.
                    (libc::IPPROTO_IP, libc::IP_PKTINFO) => {
                        let local = data.cast::<in_pktinfo>().read_unaligned().ipi_spec_dst;
                        facts.local = Some(local.s_addr.to_ne_bytes().into());
                    }
                    (libc::IPPROTO_IPV6, libc::IPV6_PKTINFO) => {
                        let local =
                            Ipv6Addr::from(data.cast::<in6_pktinfo>().read_unaligned().ipi6_addr.s6_addr);
                        if !local.is_multicast() && local.to_ipv4_mapped().is_none() {
                            facts.local = Some(local.into());
                        }
                    }
                    _ => {}
                }
                next = libc::CMSG_NXTHDR(header, next);
            }
        }
        facts
    }
}

impl Control {
    /// Writes the messages that ask for `facts`, and returns their length.
    pub fn ask_for(&mut self, facts: Facts) -> usize {
        let len = match facts.local {
            Some(IpAddr::V4(local)) => {
                let ipi_spec_dst = in_addr { s_addr: u32::from_ne_bytes(local.octets()) };
                let info = in_pktinfo { ipi_ifindex: 0, ipi_spec_dst, ipi_addr: in_addr { s_addr: 0 } };
                self.put(0, (libc::IPPROTO_IP, libc::IP_PKTINFO), info)
            }
            Some(IpAddr::V6(local)) => {
                let info = in6_pktinfo { ipi6_addr: in6_addr { s6_addr: local.octets() }, ipi6_ifindex: 0 };
                self.put(0, (libc::IPPROTO_IPV6, libc::IPV6_PKTINFO), info)
            }
            None => 0,
        };
        facts.segment.map_or(len, |size| self.put(len, (libc::SOL_UDP, libc::UDP_SEGMENT), size as u16))
    }

    /// Writes a message at `at`, which is 0 or where another ended. Returns where this one ends.
    fn put<T: Copy>(&mut self, at: usize, (level, kind): (c_int, c_int), value: T) -> usize {
        let size = size_of::<T>() as u32;
        // SAFETY: the assertion keeps the message inside the buffer, `CMSG_SPACE` keeps headers aligned, and all
        // zeroes is a valid header.
        unsafe {
            let end = at + libc::CMSG_SPACE(size) as usize;
            assert!(end <= size_of::<Self>());
            let mut header: cmsghdr = std::mem::zeroed();
            (header.cmsg_len, header.cmsg_level, header.cmsg_type) = (libc::CMSG_LEN(size) as _, level, kind);
            let place = self.0.as_mut_ptr().byte_add(at).cast::<cmsghdr>();
            place.write(header);
            libc::CMSG_DATA(place).cast::<T>().write_unaligned(value);
            end
        }
    }
}
