//! After Netty's `socksproxy` example: the first byte picks the version, and the handshake's stages
//! give way to a relay.

use crate::support::*;
use netwright::embedded::EmbeddedLoop;
use netwright::pipeline::Nothing;
use netwright::prelude::*;
use std::rc::Rc;

/// Opens the connection to a port.
type Dial = Rc<dyn Fn(u16) -> ChannelFuture<Channel>>;

fn socks_server(dial: Dial) -> impl Pipeline {
    switch![Version(dial)]
}

struct Version(Dial);

#[handler(writes = ByteBuf)]
impl Version {
    fn decode(&mut self, ctx: &mut Context<Self>, buf: &mut ByteBuf) -> Result<Option<Nothing>> {
        let dial = self.0.clone();
        match buf[0] {
            4 => ctx.switch_to(pipeline![
                Request { length: 9, port_at: 2 },
                Connect { dial, granted: b"\0\x5A" }
            ])?,
            5 => ctx.switch_to(pipeline![
                Greeting,
                Request { length: 10, port_at: 8 },
                Connect { dial, granted: b"\x05\0" }
            ])?,
            other => return Err(Error::other(format!("SOCKS version {other} is unknown"))),
        };
        Ok(None)
    }
}

struct Greeting;

#[handler(writes = ByteBuf)]
impl Greeting {
    fn decode(&mut self, ctx: &mut Context<Self>, buf: &mut ByteBuf) -> Result<Option<ByteBuf>> {
        if buf.peek_array().is_ok_and(|[_, methods]| buf.read_bytes(2 + usize::from(methods)).is_ok()) {
            ctx.write_and_flush(b"\x05\0");
            ctx.remove_self();
        }
        Ok(None)
    }
}

/// Reads one request and fires its port. What follows belongs to the relay.
struct Request {
    length: usize,
    port_at: usize,
}

#[handler]
impl Request {
    fn decode(&mut self, ctx: &mut Context<Self>, buf: &mut ByteBuf) -> Result<Option<u16>> {
        let Ok(request) = buf.read_bytes(self.length) else { return Ok(None) };
        ctx.suspend_input();
        Ok(Some(request.slice(self.port_at..).read_u16()?))
    }
}

struct Connect {
    dial: Dial,
    granted: &'static [u8],
}

#[handler(writes = ByteBuf)]
impl Connect {
    fn channel_read(&mut self, ctx: &mut Context<Self>, port: u16) {
        ctx.spawn((self.dial)(port), |this, ctx, target| {
            ctx.write(this.granted);
            ctx.switch_without_handle(Relay(target?))
        });
    }
}

struct Relay(Channel);

#[handler(writes = ByteBuf)]
impl Relay {
    fn channel_read(&mut self, _: &mut Context<Self>, bytes: ByteBuf) {
        self.0.local().unwrap().write_and_flush(bytes);
    }

    fn channel_inactive(&mut self, _: &mut Context<Self>) {
        self.0.close();
    }
}

#[test]
fn bytes_sent_behind_either_versions_request_reach_the_target() {
    let sessions: [(&[u8], &[u8]); 2] = [
        (b"\x04\x01\0\x50\x7F\0\0\x01\0", b"\0\x5A"),
        (b"\x05\x01\0\x05\x01\0\x01\x7F\0\0\x01\0\x50", b"\x05\0\x05\0"),
    ];
    for (cut, (handshake, replies)) in CUTS.into_iter().flat_map(|cut| sessions.map(|session| (cut, session)))
    {
        let (on, connected) = (EmbeddedLoop::new(), Promise::new());
        let connecting = connected.future();
        let client = on.channel(socks_server(Rc::new(move |port| {
            assert_eq!(port, 80);
            connecting.clone()
        })));
        client.feed(cut, &[handshake, b"GET / HTTP/1.0\r\n\r\n"].concat());
        client.end_input();
        let target = on.channel(Echo);
        on.run(|| connected.try_success(target.channel()));
        assert_eq!((client.sent(), target.sent_text()), (replies.to_vec(), "GET / HTTP/1.0\r\n\r\n".into()));
        assert!(target.is_closed());
    }
}
