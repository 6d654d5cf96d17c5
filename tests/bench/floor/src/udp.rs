//! UDP echo with one `recvmmsg` and one `sendmmsg` for each batch. A burst of datagrams arrives as one packet
//! (`UDP_GRO`) and goes back as one (`UDP_SEGMENT`).

use libc::{c_int, cmsghdr, iovec, mmsghdr, sockaddr_in6};
use std::io;
use std::os::fd::AsRawFd;

const BATCH: usize = 64;
/// Room for any burst. The extra cache line keeps the buffers out of each other's cache sets.
const SIZE: usize = 65536 + 64;

/// A control message that holds one number.
#[repr(C)]
struct Control<T>(cmsghdr, T);

pub fn serve() -> io::Result<()> {
    let socket = bench_common::datagram_socket()?;
    socket.set_nonblocking(false)?;
    let (fd, mut memory) = (socket.as_raw_fd(), vec![0u8; BATCH * SIZE]);
    // SAFETY: all zeroes is a valid value of these C structs. The headers point into `memory` and the arrays below,
    // which outlive the loop. Only `UDP_GRO` is turned on, so no other control message arrives.
    unsafe {
        let on: c_int = 1;
        assert_eq!(libc::setsockopt(fd, libc::SOL_UDP, libc::UDP_GRO, (&raw const on).cast(), 4), 0);
        let mut senders: [sockaddr_in6; BATCH] = std::mem::zeroed();
        let mut slices: [iovec; BATCH] = std::mem::zeroed();
        let mut merged: [Control<c_int>; BATCH] = std::mem::zeroed();
        let mut cuts: [Control<u16>; BATCH] = std::mem::zeroed();
        let mut headers: [mmsghdr; BATCH] = std::mem::zeroed();
        let mut count = BATCH;
        loop {
            for (i, mmsghdr { msg_hdr: header, .. }) in headers[..count].iter_mut().enumerate() {
                slices[i] = iovec { iov_base: memory.as_mut_ptr().add(i * SIZE).cast(), iov_len: SIZE };
                (header.msg_iov, header.msg_iovlen) = (&raw mut slices[i], 1);
                header.msg_name = (&raw mut senders[i]).cast();
                header.msg_namelen = size_of::<sockaddr_in6>() as u32;
                header.msg_control = (&raw mut merged[i]).cast();
                header.msg_controllen = size_of::<Control<c_int>>();
            }
            let flags = libc::MSG_WAITFORONE;
            let received =
                libc::recvmmsg(fd, headers.as_mut_ptr(), BATCH as u32, flags, std::ptr::null_mut());
            count = usize::try_from(received).map_err(|_| io::Error::last_os_error())?;
            for (i, mmsghdr { msg_hdr: header, msg_len }) in headers[..count].iter_mut().enumerate() {
                (*header.msg_iov).iov_len = *msg_len as usize;
                if header.msg_controllen > 0 {
                    let Control(message, size) = &mut cuts[i];
                    (message.cmsg_level, message.cmsg_type) = (libc::SOL_UDP, libc::UDP_SEGMENT);
                    (message.cmsg_len, *size) = (libc::CMSG_LEN(2) as usize, merged[i].1 as u16);
                    header.msg_control = (&raw mut cuts[i]).cast();
                    header.msg_controllen = size_of::<Control<u16>>();
                }
            }
            assert_eq!(libc::sendmmsg(fd, headers.as_mut_ptr(), count as u32, 0), received);
        }
    }
}
