//! After Netty's `portunification` example: the sniffer adds itself again behind TLS and behind gzip.

use crate::support::*;
use netwright::compression::{Format, Zlib};
use netwright::http::{HttpAggregator, HttpClientCodec, HttpServerCodec, Request, Response, ResponsePart};
use netwright::pipeline::{Nothing, UntypedSwitch};
use netwright::prelude::*;

#[derive(Clone, Copy)]
struct Sniffer {
    tls: bool,
    gzip: bool,
}

fn sniff(sniffer: Sniffer) -> UntypedSwitch {
    switch![sniffer].untyped()
}

#[handler(writes = ByteBuf)]
impl Sniffer {
    fn decode(&mut self, ctx: &mut Context<Self>, buf: &mut ByteBuf) -> Result<Option<Nothing>> {
        let Ok(magic) = buf.peek_array() else { return Ok(None) };
        match &magic {
            [0x16, 3] if self.tls => {
                ctx.switch_without_handle(pipeline![tls_server(), sniff(Self { tls: false, ..*self })])
            }
            [0x1F, 0x8B] if self.gzip => ctx.switch_without_handle(pipeline![
                Zlib::new(Format::Gzip),
                sniff(Self { gzip: false, ..*self })
            ]),
            b"GE" => {
                ctx.switch_without_handle(pipeline![HttpServerCodec::new(), HttpAggregator::new(), Hello])
            }
            [b'F', _] => ctx.switch_without_handle(Echo),
            _ => Err(Error::other("unknown protocol")),
        }?;
        Ok(None)
    }
}

struct Hello;

#[handler(writes = ResponsePart)]
impl Hello {
    fn channel_read(&mut self, ctx: &mut Context<Self>, _: Request) {
        ctx.write_and_flush(Response::ok().with_body("hello"));
    }
}

fn server() -> EmbeddedChannel<Nothing> {
    EmbeddedChannel::new(sniff(Sniffer { tls: true, gzip: true }))
}

#[test]
fn each_protocol_is_found_under_any_layers() {
    for cut in CUTS {
        for (tls, gzip) in [(false, false), (true, false), (false, true), (true, true)] {
            let layers = || {
                pipeline![
                    if tls {
                        tls_client("http/1.1")
                    },
                    if gzip {
                        Zlib::new(Format::Gzip)
                    }
                ]
            };

            let client =
                EmbeddedChannel::new(pipeline![layers(), HttpClientCodec::new(), HttpAggregator::new()]);
            client.write_outbound(Request::get("/").with_header("Host", "x"));
            exchange(cut, &client, &server());
            assert_eq!(client.read_inbound().unwrap().body(), "hello");

            let client = EmbeddedChannel::new(layers());
            client.write_outbound("F123");
            exchange(cut, &client, &server());
            assert_eq!(
                client.drain_inbound().iter().flat_map(|bytes| bytes.to_vec()).collect::<Vec<_>>(),
                b"F123"
            );
        }
    }
}

#[test]
fn a_layer_is_not_taken_twice() {
    let (server, client) =
        (server(), EmbeddedChannel::new(pipeline![Zlib::new(Format::Gzip), Zlib::new(Format::Gzip)]));
    client.write_outbound("F123");
    server.feed(WHOLE, &client.sent());
    assert_eq!(server.take_error().unwrap().to_string(), "unknown protocol");
}
