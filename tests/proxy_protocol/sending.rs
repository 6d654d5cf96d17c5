use crate::support::*;
use netwright::prelude::*;
use netwright::proxy_protocol::{ProxyError, ProxyHeader, SendProxyHeader};
use netwright_tests::{PATIENCE, read_exactly};
use std::net::TcpListener;

fn header() -> ProxyHeader {
    ProxyHeader::new(addr(CLIENT), addr("198.51.100.1:443"))
}

#[test]
fn headers_are_written_as_the_protocol_has_them() {
    assert_eq!(header().to_v1().as_bytes(), V1);
    assert_eq!(header().with_tlv(2, "a.b").unwrap().to_v2(), v2(0x21, 0x11, &[ENDS, b"\x02\0\x03a.b"]));
    assert_eq!(ProxyHeader::local().to_v1(), "PROXY UNKNOWN\r\n");
    assert_eq!(ProxyHeader::local().to_v2(), v2(0x20, 0, &[]));
    assert_eq!(
        ProxyHeader::new(addr(CLIENT), addr("[::1]:2")).to_v1(),
        "PROXY TCP6 ::ffff:192.0.2.7 ::1 5000 2\r\n"
    );
}

#[test]
fn tlvs_may_fill_a_header_and_no_more() {
    assert_eq!(header().with_tlv(0xe0, [0; 65_520]).unwrap().to_v2().len(), 16 + 65_535);
    assert_eq!(header().with_tlv(0xe0, [0; 65_521]), Err(ProxyError::TooLong { limit: 65_535 }));
}

struct Eager;

#[handler(writes = ByteBuf)]
impl Eager {
    fn handler_added(&mut self, ctx: &mut Context<Self>) {
        ctx.write_and_flush("early ");
    }
}

#[test]
fn the_header_goes_before_everything_else() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let client = Bootstrap::new().pipeline(|| pipeline![SendProxyHeader::v1(&header()), Eager]);
    let channel = client.connect(listener.local_addr().unwrap()).wait().unwrap();
    channel.send("late").wait_timeout(PATIENCE).unwrap();
    assert_eq!(read_exactly(listener.accept().unwrap().0, V1.len() + 10), [V1, b"early late"].concat());
}

#[test]
fn the_header_is_sent_when_there_is_nothing_else_to_say() {
    let channel = EmbeddedChannel::new(pipeline![SendProxyHeader::v2(&header())]);
    assert_eq!(channel.outbound_bytes(), v2(0x21, 0x11, &[ENDS]));
}
