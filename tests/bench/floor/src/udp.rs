//! UDP echo with one `recvmmsg` and one `sendmmsg` for each batch.

use std::io;
use std::os::fd::AsRawFd;

const BATCH: usize = 64;
const SIZE: usize = 2048;

pub fn serve() -> io::Result<()> {
    let socket = bench_common::datagram_socket()?;
    socket.set_nonblocking(false)?;
    let (fd, mut memory) = (socket.as_raw_fd(), vec![0u8; BATCH * SIZE]);
    // SAFETY: all zeroes is a valid value of these C structs. The headers point into `memory`, `slices` and `senders`,
    // which outlive the loop and are reached only through those pointers.
    unsafe {
        let mut senders: [libc::sockaddr_in6; BATCH] = std::mem::zeroed();
        let mut slices: [libc::iovec; BATCH] = std::mem::zeroed();
        let mut headers: [libc::mmsghdr; BATCH] = std::mem::zeroed();
        for (i, header) in headers.iter_mut().enumerate() {
            slices[i] = libc::iovec { iov_base: memory.as_mut_ptr().add(i * SIZE).cast(), iov_len: SIZE };
            (header.msg_hdr.msg_iov, header.msg_hdr.msg_iovlen) = (&raw mut slices[i], 1);
            header.msg_hdr.msg_name = (&raw mut senders[i]).cast();
            header.msg_hdr.msg_namelen = size_of::<libc::sockaddr_in6>() as u32;
        }
        loop {
            let count = libc::recvmmsg(
                fd,
                headers.as_mut_ptr(),
                BATCH as u32,
                libc::MSG_WAITFORONE,
                std::ptr::null_mut(),
            );
            let received = &mut headers[..usize::try_from(count).map_err(|_| io::Error::last_os_error())?];
            received.iter().for_each(|header| (*header.msg_hdr.msg_iov).iov_len = header.msg_len as usize);
            assert_eq!(libc::sendmmsg(fd, received.as_mut_ptr(), count as u32, 0), count);
            received.iter().for_each(|header| (*header.msg_hdr.msg_iov).iov_len = SIZE);
        }
    }
}
