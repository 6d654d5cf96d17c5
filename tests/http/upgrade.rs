//! Leaving HTTP.

use crate::support::*;

const OFFER: &str = "GET / HTTP/1.1\r\nHost: h\r\nConnection: keep-alive, Upgrade\r\nUpgrade: echo\r\n\r\n";
const TUNNEL: &str = "CONNECT a:1 HTTP/1.1\r\nHost: a:1\r\n\r\n";
const SWITCHING: &str = "HTTP/1.1 101 Switching Protocols\r\n\r\n";

struct Echo;

#[handler(writes = ByteBuf)]
impl Echo {
    fn channel_read(&mut self, ctx: &mut Context<Self>, bytes: ByteBuf) {
        ctx.write_and_flush(bytes);
    }
}

/// Agrees to switch a second after it is asked, and switches a second after that.
struct SlowSwitch;

#[handler(writes = ResponsePart)]
impl SlowSwitch {
    fn channel_read(&mut self, ctx: &mut Context<Self>, request: Request) {
        let status = if request.is_upgrade() { StatusCode::SWITCHING_PROTOCOLS } else { StatusCode::OK };
        ctx.schedule(secs(1), move |_, ctx| ctx.write_and_flush(Response::new(status)));
        ctx.schedule(secs(2), |_, ctx| ctx.switch_without_handle(pipeline![Echo]));
    }
}

#[test]
fn bytes_behind_an_accepted_request_reach_the_new_protocol() {
    for (request, answer) in [(OFFER, SWITCHING), (TUNNEL, "HTTP/1.1 200 OK\r\n\r\n")] {
        for size in READS {
            let server = EmbeddedChannel::new(pipeline![switch![
                HttpServerCodec::new(),
                HttpAggregator::new(),
                SlowSwitch
            ]]);
            server.send_by(size, format!("{request}\r\n{GET}"));
            server.advance(secs(1));
            assert_eq!(server.sent(), answer);
            server.advance(secs(1));
            // The HTTP timeouts went with the codec.
            server.advance(secs(500));
            server.send("more");
            assert_eq!(server.sent(), format!("\r\n{GET}more"));
        }
    }
}

#[test]
fn bytes_behind_a_declined_upgrade_are_http_once_it_is_answered() {
    let server = server();
    server.send(format!("{GET}{OFFER}{GET}"));
    server.write_outbound(Response::ok());
    assert_eq!(server.drain_inbound().len(), 2);
    server.write_outbound(Response::ok());
    assert_eq!(server.drain_inbound().len(), 1);
}

#[test]
fn bytes_behind_a_declined_connect_are_never_http() {
    let server = server();
    server.send(format!("{TUNNEL}{GET}"));
    server.write_outbound(Response::new(StatusCode::FORBIDDEN));
    assert_eq!((server.drain_inbound().len(), server.sent()), (1, refusal(403)));
    assert!(server.is_output_shut());
}

struct Asking(Option<Request>);

#[handler(writes = RequestPart)]
impl Asking {
    fn channel_active(&mut self, ctx: &mut Context<Self>) {
        ctx.write_and_flush(self.0.take().unwrap());
    }

    fn channel_read(&mut self, ctx: &mut Context<Self>, _: Response) {
        ctx.schedule(secs(1), |_, ctx| ctx.switch_without_handle(pipeline![Echo]));
    }
}

#[test]
fn bytes_behind_the_servers_agreement_reach_the_clients_new_protocol() {
    for size in READS {
        let offer = Request::get("/").with_header("Connection", "upgrade").with_header("Upgrade", "echo");
        let tunnel = Request::new(Method::CONNECT, "a:1");
        for (request, answer) in
            [(offer, SWITCHING), (tunnel, "HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\n")]
        {
            let asking = Asking(Some(request.with_header("Host", "h")));
            let client = EmbeddedChannel::new(pipeline![switch![
                HttpClientCodec::new(),
                HttpAggregator::new(),
                asking
            ]]);
            client.sent();
            client.send_by(size, answer.to_owned() + &ok("x"));
            client.advance(secs(1));
            assert_eq!(client.sent(), ok("x"));
        }
    }
}
