//! `recvmmsg` and `sendmmsg`. A run of datagrams of one size and route also crosses the kernel's network stack as
//! one packet (`UDP_SEGMENT`, `UDP_GRO`), which saves more than batching the calls does.

use super::control::{Control, Facts};
use super::{MAX_PAYLOAD, Packet, Route};
use crate::buffer::ByteBuf;
use crate::sys::{Call, call};
use libc::{c_int, iovec, mmsghdr, sockaddr_in, sockaddr_in6};
use socket2::{SockAddr, Socket};
use std::cell::RefCell;
use std::collections::VecDeque;
use std::mem::{self, MaybeUninit};
use std::net::{SocketAddr, SocketAddrV6};
use std::os::fd::AsRawFd;
use std::{io, ptr, slice};

/// Buffers in one call.
const BATCH: usize = 64;
/// Datagrams in one call to send.
const MAX_SENT: usize = 1024;
/// The kernel's limits on a run.
const MAX_RUN: usize = 64;
const MAX_RUN_BYTES: usize = 65_507;
/// A run is never fragmented, so its datagrams have to fit an Ethernet frame.
const MAX_SEGMENT: usize = 1452;
/// The extra cache line keeps the starts of the buffers out of each other's cache sets.
const STRIDE: usize = MAX_PAYLOAD + 64;

/// What the calls point at, shared by a thread's sockets. Pages that no datagram has reached cost nothing.
struct Scratch {
    inbound: Headers,
    outbound: Headers,
    memory: Box<[MaybeUninit<u8>]>,
    /// How many inbound headers have to be set up before the next call.
    spent: usize,
    slices: Vec<iovec>,
}

struct Headers {
    headers: Vec<mmsghdr>,
    slots: Vec<Slot>,
}

/// What one header points at.
#[derive(Clone, Copy)]
struct Slot {
    /// Large enough for either family.
    name: sockaddr_in6,
    control: Control,
    slice: iovec,
}

thread_local! {
    static SCRATCH: RefCell<Scratch> = RefCell::new(Scratch {
        inbound: Headers::new(),
        outbound: Headers::new(),
        memory: Box::new_uninit_slice(BATCH * STRIDE),
        spent: BATCH,
        slices: Vec::new(),
    });
}

impl Headers {
    fn new() -> Self {
        // SAFETY: all zeroes is a valid value of these structs of numbers and raw pointers.
        unsafe { Self { headers: vec![mem::zeroed(); BATCH], slots: vec![mem::zeroed(); BATCH] } }
    }
}

/// The calls on one socket.
pub(crate) struct Calls {
    /// Datagrams up to this size are sent in runs. It drops when a route turns a run down.
    max_segment: usize,
}

impl Calls {
    /// `wildcard` asks for the local address of each datagram.
    pub fn prepare(socket: &Socket, wildcard: bool) -> io::Result<Self> {
        if wildcard {
            turn_on(socket, libc::IPPROTO_IP, libc::IP_PKTINFO)?;
            if socket.local_addr()?.is_ipv6() {
                turn_on(socket, libc::IPPROTO_IPV6, libc::IPV6_RECVPKTINFO)?;
            }
        }
        // A kernel that knows nothing of runs would send one as a single datagram.
        let knows_runs = turn_on(socket, libc::SOL_UDP, libc::UDP_GRO).is_ok();
        Ok(Self { max_segment: if knows_runs { MAX_SEGMENT } else { 0 } })
    }

    /// Adds what has arrived to `into`, each in memory of its own size. Returns whether that was all.
    pub fn receive(&self, socket: &Socket, into: &mut VecDeque<Packet>) -> io::Result<bool> {
        SCRATCH.with_borrow_mut(|Scratch { inbound: Headers { headers, slots }, memory, spent, .. }| {
            let (slots, memory) = (slots.as_mut_ptr(), memory.as_mut_ptr());
            for (i, mmsghdr { msg_hdr: header, .. }) in headers[..mem::take(spent)].iter_mut().enumerate() {
                // SAFETY: there are as many slots and buffers as headers.
                unsafe {
                    let slot = slots.add(i);
                    (*slot).slice = iovec { iov_base: memory.add(i * STRIDE).cast(), iov_len: MAX_PAYLOAD };
                    (header.msg_iov, header.msg_iovlen) = (&raw mut (*slot).slice, 1);
                    header.msg_name = (&raw mut (*slot).name).cast();
                    header.msg_control = (&raw mut (*slot).control).cast();
                }
                header.msg_namelen = size_of::<sockaddr_in6>() as _;
                header.msg_controllen = size_of::<Control>() as _;
            }
            *spent = call(Call::Read, socket, |_| {
                // SAFETY: each header points at its own slot and buffer, which are on the heap and never move.
                counted(unsafe {
                    libc::recvmmsg(socket.as_raw_fd(), headers.as_mut_ptr(), BATCH as _, 0, ptr::null_mut())
                })
            })?;
            for (i, header) in headers[..*spent].iter().enumerate() {
                // SAFETY: the kernel has filled this header, its slot, and `msg_len` bytes of its buffer.
                let (bytes, facts, name) = unsafe {
                    let bytes =
                        slice::from_raw_parts(memory.add(i * STRIDE).cast::<u8>(), header.msg_len as usize);
                    (bytes, Facts::of(&header.msg_hdr), &(*slots.add(i)).name)
                };
                let route = Route { peer: Some(address_in(name)), local: facts.local };
                let packet = |bytes| Packet { payload: ByteBuf::copy_from_slice(bytes), route };
                match facts.segment {
                    Some(size) => into.extend(bytes.chunks(size).map(packet)),
                    None => into.push_back(packet(bytes)),
                }
            }
            Ok(*spent < BATCH)
        })
    }

    /// Returns how many were sent, from the front. An error is the first one's.
    pub fn send(&mut self, socket: &Socket, packets: &[Packet]) -> io::Result<usize> {
        let packets = &packets[..packets.len().min(MAX_SENT)];
        match send_runs(socket, packets, self.max_segment) {
            // Either the route takes no such run, or it would refuse these datagrams singly too.
            Err(error)
                if matches!(error.raw_os_error(), Some(libc::EINVAL | libc::EIO | libc::EMSGSIZE))
                    && run_length(packets, self.max_segment) > 1 =>
            {
                send_runs(socket, packets, 0).inspect(|_| self.max_segment = packets[0].payload.len() / 2)
            }
            result => result,
        }
    }
}

/// How many datagrams from the front can go as one packet.
fn run_length(packets: &[Packet], max_segment: usize) -> usize {
    let (size, route) = (packets[0].payload.len(), &packets[0].route);
    if !(1..=max_segment).contains(&size) {
        return 1;
    }
    let alike = |packet: &&Packet| packet.payload.len() == size && packet.route == *route;
    packets.iter().take(MAX_RUN.min(MAX_RUN_BYTES / size)).take_while(alike).count()
}

fn send_runs(socket: &Socket, mut packets: &[Packet], max_segment: usize) -> io::Result<usize> {
    SCRATCH.with_borrow_mut(|Scratch { outbound: Headers { headers, slots }, slices, .. }| {
        slices.clear();
        slices.extend(packets.iter().map(|Packet { payload, .. }| iovec {
            iov_base: payload.as_ptr().cast_mut().cast(),
            iov_len: payload.len(),
        }));
        let (mut next_slice, mut count) = (slices.as_mut_ptr(), 0);
        for (mmsghdr { msg_hdr: header, .. }, slot) in headers.iter_mut().zip(slots) {
            let Some(Packet { payload, route }) = packets.first() else { break };
            let run = run_length(packets, max_segment);
            let facts = Facts { local: route.local, segment: (run > 1).then_some(payload.len()) };
            header.msg_controllen = slot.control.ask_for(facts) as _;
            header.msg_control = (&raw mut slot.control).cast();
            header.msg_namelen = route.peer.map_or(0, |peer| put_address(peer, &mut slot.name));
            header.msg_name = route.peer.map_or(ptr::null_mut(), |_| (&raw mut slot.name).cast());
            (header.msg_iov, header.msg_iovlen) = (next_slice, run as _);
            (packets, next_slice, count) = (&packets[run..], next_slice.wrapping_add(run), count + 1);
        }
        let sent = call(Call::Write, socket, |_| {
            // SAFETY: the first `count` headers point at their slots and at payloads, all still borrowed.
            counted(unsafe { libc::sendmmsg(socket.as_raw_fd(), headers.as_mut_ptr(), count, 0) })
        })?;
        #[allow(clippy::unnecessary_cast, reason = "musl makes the field an `int`")]
        Ok(headers[..sent].iter().map(|header| header.msg_hdr.msg_iovlen as usize).sum())
    })
}

fn address_in(name: &sockaddr_in6) -> SocketAddr {
    let port = u16::from_be(name.sin6_port);
    if c_int::from(name.sin6_family) == libc::AF_INET6 {
        return SocketAddrV6::new(
            name.sin6_addr.s6_addr.into(),
            port,
            name.sin6_flowinfo,
            name.sin6_scope_id,
        )
        .into();
    }
    // SAFETY: an IPv4 address is smaller, no more aligned, and made of plain numbers.
    let name = unsafe { &*ptr::from_ref(name).cast::<sockaddr_in>() };
    (name.sin_addr.s_addr.to_ne_bytes(), port).into()
}

/// Returns its length.
fn put_address(addr: SocketAddr, name: &mut sockaddr_in6) -> libc::socklen_t {
    let addr = SockAddr::from(addr);
    // SAFETY: a `SockAddr` is zeroed storage that is large and aligned enough for any family.
    *name = unsafe { addr.as_ptr().cast::<sockaddr_in6>().read() };
    addr.len()
}

fn turn_on(socket: &Socket, level: c_int, option: c_int) -> io::Result<()> {
    let (on, size) = (c_int::from(true), size_of::<c_int>() as _);
    // SAFETY: these options take an `int`, and `on` outlives the call.
    counted(unsafe { libc::setsockopt(socket.as_raw_fd(), level, option, (&raw const on).cast(), size) })
        .map(drop)
}

fn counted(result: c_int) -> io::Result<usize> {
    usize::try_from(result).map_err(|_| io::Error::last_os_error())
}
