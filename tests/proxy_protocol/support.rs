//! Headers written out by hand, and a channel that notes what its last stage sees.

use netwright::embedded::EmbeddedLoop;
use netwright::prelude::*;
use netwright::proxy_protocol::{ProxyError, ProxyHeader, ProxyProtocol};
use std::cell::RefCell;
use std::net::SocketAddr;
use std::rc::Rc;

pub const BALANCER: &str = "10.0.0.1:4000";
pub const CLIENT: &str = "192.0.2.7:5000";
pub const V1: &[u8] = b"PROXY TCP4 192.0.2.7 198.51.100.1 5000 443\r\n";
/// The addresses of `V1`, as version 2 has them.
pub const ENDS: &[u8] = &[192, 0, 2, 7, 198, 51, 100, 1, 0x13, 0x88, 0x01, 0xbb];

pub fn addr(text: &str) -> SocketAddr {
    text.parse().unwrap()
}

pub fn v2(command: u8, family: u8, rest: &[&[u8]]) -> Vec<u8> {
    let rest = rest.concat();
    [b"\r\n\r\n\0\r\nQUIT\n", &[command, family][..], &(rest.len() as u16).to_be_bytes(), &rest].concat()
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Seen {
    /// The peer at each `channel_active`.
    pub active: Vec<SocketAddr>,
    pub inactive: usize,
    pub header: Option<ProxyHeader>,
    pub bytes: Vec<u8>,
    pub errors: Vec<ProxyError>,
}

struct Witness(Rc<RefCell<Seen>>);

#[handler(writes = ByteBuf)]
impl Witness {
    fn channel_active(&mut self, ctx: &mut Context<Self>) {
        let mut seen = self.0.borrow_mut();
        seen.active.extend(ctx.peer_addr());
        seen.header = ctx.attr();
    }

    fn channel_read(&mut self, _: &mut Context<Self>, bytes: ByteBuf) {
        let mut seen = self.0.borrow_mut();
        assert_eq!(seen.active.len(), 1, "input came before channel_active");
        seen.bytes.extend_from_slice(&bytes);
    }

    fn exception_caught(&mut self, _: &mut Context<Self>, error: Error) {
        self.0.borrow_mut().errors.push(error.downcast_ref::<ProxyError>().unwrap().clone());
    }

    fn channel_inactive(&mut self, _: &mut Context<Self>) {
        self.0.borrow_mut().inactive += 1;
    }
}

pub struct Connection {
    pub channel: EmbeddedChannel,
    seen: Rc<RefCell<Seen>>,
}

impl Connection {
    pub fn new(stage: ProxyProtocol) -> Self {
        Self::on(EmbeddedLoop::new(), stage)
    }

    pub fn on(event_loop: EmbeddedLoop, stage: ProxyProtocol) -> Self {
        let seen = Rc::<RefCell<Seen>>::default();
        let channel = event_loop.peer_addr(addr(BALANCER)).channel(pipeline![stage, Witness(seen.clone())]);
        Self { channel, seen }
    }

    pub fn send(&self, bytes: &[u8]) -> Seen {
        self.channel.write_inbound(bytes.to_vec());
        self.seen()
    }

    pub fn seen(&self) -> Seen {
        self.channel.check().unwrap();
        self.seen.borrow().clone()
    }

    /// The one error that closed it, of which the last stage heard and nothing else.
    #[track_caller]
    pub fn failure(&self) -> ProxyError {
        let seen = self.seen();
        assert!(self.channel.is_closed(), "still open: {seen:?}");
        let error = seen.errors[0].clone();
        assert_eq!(seen, Seen { errors: vec![error.clone()], ..Seen::default() });
        error
    }
}
