//! One datagram a call, on any Unix.

use super::{MAX_PAYLOAD, Packet, Route};
use crate::buffer::ByteBuf;
use crate::sys::{Call, call};
use socket2::Socket;
use std::collections::VecDeque;
use std::io;

pub(crate) struct Calls;

impl Calls {
    pub fn prepare(_: &Socket, _: bool) -> io::Result<Self> {
        Ok(Self)
    }

    /// Adds what has arrived to `into`. Returns whether that was all.
    pub fn receive(&self, socket: &Socket, into: &mut VecDeque<Packet>) -> io::Result<bool> {
        let (mut payload, mut peer) = (ByteBuf::new(), None);
        payload.reserve_for_read(MAX_PAYLOAD, 0);
        let read = |spare: &mut [_]| {
            let (len, sender) = call(Call::Read, socket, |_| socket.recv_from(spare))?;
            peer = sender.as_socket();
            Ok(len)
        };
        // SAFETY: recvfrom(2) initialises as many bytes as it reports, and touches nothing else.
        unsafe { payload.fill_spare(read) }?;
        payload.compact();
        into.push_back(Packet { payload, route: Route { peer, local: None } });
        Ok(false)
    }

    /// Returns how many were sent, from the front. An error is the first one's.
    pub fn send(&mut self, socket: &Socket, packets: &[Packet]) -> io::Result<usize> {
        let send = |Packet { payload, route }: &Packet| {
            call(Call::Write, socket, |_| match route.peer {
                Some(peer) => socket.send_to(payload, &peer.into()),
                None => socket.send(payload),
            })
        };
        send(&packets[0])?;
        Ok(1 + packets[1..].iter().take(63).take_while(|packet| send(packet).is_ok()).count())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::net::UdpSocket;

    #[test]
    fn datagrams_of_every_size_keep_their_bounds_and_their_sender() {
        let [from, to] = [(); 2].map(|()| Socket::from(UdpSocket::bind("127.0.0.1:0").unwrap()));
        let route = |end: &Socket| Route { peer: end.local_addr().unwrap().as_socket(), local: None };
        let packets = [0, 1, 9000].map(|len| Packet { payload: vec![7; len].into(), route: route(&to) });
        let mut calls = Calls::prepare(&from, false).unwrap();
        assert_eq!(calls.send(&from, &packets).unwrap(), 3);

        let mut received = VecDeque::new();
        for sent in &packets {
            calls.receive(&to, &mut received).unwrap();
            let packet = received.pop_front().unwrap();
            assert_eq!((&packet.payload, packet.route), (&sent.payload, route(&from)));
        }
    }
}
