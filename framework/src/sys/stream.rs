//! Calls on listening and connected sockets.

use super::{Call, call};
use crate::buffer::{ByteBuf, FileRegion};
#[cfg(target_os = "linux")]
use rustix::net::{RecvFlags, SendFlags};
use socket2::{Domain, SockAddr, SockRef, Socket, Type};
use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::net::SocketAddr;
use std::os::fd::{BorrowedFd, RawFd};

/// Linux raises a new edge for whatever arrives after a short read, so no second read has to find out.
pub(crate) const SHORT_READ_DRAINS: bool = cfg!(target_os = "linux");

/// Apple's systems lack the flag; socket2 sets `SO_NOSIGPIPE` on their sockets instead.
#[cfg(not(target_vendor = "apple"))]
const SEND_FLAGS: i32 = libc::MSG_NOSIGNAL;
#[cfg(target_vendor = "apple")]
const SEND_FLAGS: i32 = 0;

pub(crate) fn new_socket(domain: Domain, kind: Type) -> io::Result<Socket> {
    #[cfg(target_os = "linux")]
    return Socket::new(domain, kind.nonblocking(), None);
    #[cfg(not(target_os = "linux"))]
    Socket::new(domain, kind, None).and_then(|socket| socket.set_nonblocking(true).map(|()| socket))
}

pub(crate) fn accept(listener: &Socket) -> io::Result<(Socket, SockAddr)> {
    call(Call::Accept, listener, |_| {
        #[cfg(target_os = "linux")]
        return listener.accept4(libc::SOCK_CLOEXEC | libc::SOCK_NONBLOCK);
        #[cfg(not(target_os = "linux"))]
        listener.accept().and_then(|(socket, peer)| socket.set_nonblocking(true).map(|()| (socket, peer)))
    })
}

/// Starts to connect. Returns whether that has finished already.
pub(crate) fn connect(socket: &Socket, addr: &SockAddr) -> io::Result<bool> {
    match call(Call::Connect, socket, |_| socket.connect(addr)) {
        Ok(()) => Ok(true),
        Err(error) if matches!(error.raw_os_error(), Some(libc::EINPROGRESS | libc::EALREADY)) => Ok(false),
        Err(error) => Err(error),
    }
}

/// Reads into the room reserved after `buf`. Returns the bytes read, and the room that there was.
#[inline]
pub(crate) fn recv(socket: &Socket, buf: &mut ByteBuf) -> io::Result<(usize, usize)> {
    let read = |spare: &mut [MaybeUninit<u8>]| {
        call(Call::Read, socket, |limit| {
            let len = spare.len().min(limit);
            recv_once(socket, &mut spare[..len])
        })
    };
    // SAFETY: recv(2) initialises as many bytes as it reports, and touches nothing else.
    unsafe { buf.fill_spare(read) }
}

// On Linux the two calls of every message are made inline. Going through glibc costs some 50 ns for each: atomic
// operations for a thread cancellation that Rust never uses, and a return that is mispredicted after the kernel.

#[cfg(target_os = "linux")]
#[inline(always)]
fn recv_once(socket: &Socket, room: &mut [MaybeUninit<u8>]) -> io::Result<usize> {
    Ok(rustix::net::recv(socket, room, RecvFlags::empty())?.1)
}

#[cfg(target_os = "linux")]
#[inline(always)]
fn send_once(socket: &Socket, bytes: &[u8]) -> io::Result<usize> {
    Ok(rustix::net::send(socket, bytes, SendFlags::NOSIGNAL)?)
}

#[cfg(not(target_os = "linux"))]
fn recv_once(socket: &Socket, room: &mut [MaybeUninit<u8>]) -> io::Result<usize> {
    socket.recv(room)
}

#[cfg(not(target_os = "linux"))]
fn send_once(socket: &Socket, bytes: &[u8]) -> io::Result<usize> {
    socket.send_with_flags(bytes, SEND_FLAGS)
}

/// Reads some input and drops it. Returns how much.
pub(crate) fn discard(socket: &Socket) -> io::Result<usize> {
    let mut sink = [MaybeUninit::uninit(); 32 << 10];
    call(Call::Read, socket, |limit| socket.recv(&mut sink[..limit.min(32 << 10)]))
}

#[inline]
pub(crate) fn send(socket: &Socket, bytes: &[u8]) -> io::Result<usize> {
    call(Call::Write, socket, |limit| send_once(socket, &bytes[..bytes.len().min(limit)]))
}

pub(crate) fn send_vectored(socket: &Socket, slices: &[IoSlice<'_>]) -> io::Result<usize> {
    call(Call::Write, socket, |limit| {
        if cfg!(test) && limit < usize::MAX {
            let front: Vec<u8> = slices.iter().flat_map(|slice| slice.iter()).take(limit).copied().collect();
            return socket.send_with_flags(&front, SEND_FLAGS);
        }
        socket.send_vectored_with_flags(slices, SEND_FLAGS)
    })
}

/// Sends up to `count` bytes from the start of `region`. Zero means that the file ends too soon.
pub(crate) fn send_file(socket: &Socket, region: &FileRegion, count: usize) -> io::Result<usize> {
    call(Call::Write, socket, |limit| {
        let count = count.min(limit);
        #[cfg(target_os = "linux")]
        {
            let offset = usize::try_from(region.offset()).map_err(|_| io::ErrorKind::FileTooLarge)?;
            socket.sendfile(region.file(), offset, std::num::NonZeroUsize::new(count))
        }
        #[cfg(not(target_os = "linux"))]
        socket.send_with_flags(&region.clone().read_chunk(count.min(64 << 10))?, SEND_FLAGS)
    })
}

/// The address of a channel's socket.
pub(crate) fn local_addr(fd: RawFd) -> Option<SocketAddr> {
    // SAFETY: a channel forgets its descriptor, on its own thread, as the transport closes it.
    let fd = unsafe { BorrowedFd::borrow_raw(fd) };
    SockRef::from(&fd).local_addr().ok()?.as_socket()
}
