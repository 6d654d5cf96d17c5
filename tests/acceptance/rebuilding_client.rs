//! After AsyncHttpClient: a tunnel puts TLS inside TLS, and then ALPN or an upgrade changes what the
//! channel writes while callers hold it. The server is the same thing from the other side.

use crate::support::*;
use crate::toy_http2::{Frame, StreamFrame, frames};
use netwright::http::{
    HttpAggregator, HttpClientCodec, HttpServerCodec, Method, Request, RequestPart, Response, ResponsePart,
};
use netwright::prelude::*;
use netwright::tls::{Tls, TlsError, TlsHandshake};
use netwright::websocket::{DeflateConfig, Message, WebSocketClient, WebSocketConfig};

/// Stands for a SOCKS handshake: one byte each way, before anything else may start.
struct Socks;

#[handler(writes = ByteBuf)]
impl Socks {
    fn channel_active(&mut self, ctx: &mut Context<Self>) {
        ctx.hold();
        ctx.write_and_flush("S");
    }

    fn decode(&mut self, ctx: &mut Context<Self>, buf: &mut ByteBuf) -> Result<Option<ByteBuf>> {
        buf.advance(1);
        ctx.fire_channel_active();
        ctx.remove_self();
        Ok(None)
    }
}

/// Asks the proxy for a tunnel, and starts TLS with the origin inside it.
struct Tunnel(&'static str);

#[handler(writes = RequestPart)]
impl Tunnel {
    fn channel_active(&mut self, ctx: &mut Context<Self>) {
        ctx.write_and_flush(Request::new(Method::CONNECT, "origin:443").with_header("Host", "origin:443"));
    }

    fn channel_read(&mut self, ctx: &mut Context<Self>, _: Response) -> Result<()> {
        let inside = switch![HttpClientCodec::new(), HttpAggregator::new(), Exchange];
        ctx.switch_to_refusing_leftovers(pipeline![origin: tls_client(self.0), inside]).map(drop)
    }
}

struct Exchange;

#[handler(writes = RequestPart)]
impl Exchange {
    fn user_event_triggered(&mut self, ctx: &mut Context<Self>, event: UserEvent) -> Result<()> {
        match event.downcast_ref().and_then(TlsHandshake::alpn) {
            Some(b"h2") => ctx.switch_without_handle(frames()),
            _ => Ok(()),
        }
    }

    fn channel_read(&mut self, ctx: &mut Context<Self>, response: Response) {
        ctx.fire_channel_read(response);
    }
}

type Client = EmbeddedChannel<netwright::pipeline::Nothing, RequestPart>;

fn client(socks: bool, proxy_tls: bool, alpn: &'static str) -> Client {
    EmbeddedChannel::new(pipeline![
        if socks { Socks },
        proxy: if proxy_tls { tls_client("http/1.1") },
        switch![HttpClientCodec::new(), HttpAggregator::new(), Tunnel(alpn)],
    ])
}

fn websockets() -> WebSocketConfig {
    WebSocketConfig::new().deflate(DeflateConfig::default())
}

/// The proxy and the origin in one.
struct Serve;

#[handler(writes = ResponsePart)]
impl Serve {
    fn channel_read(&mut self, ctx: &mut Context<Self>, request: Request) -> Result<()> {
        if request.is_upgrade() {
            return websockets().upgrade(ctx, &request, |codec| pipeline![codec, Greeter]);
        }
        ctx.write_and_flush(Response::ok());
        if request.method() == Method::CONNECT {
            ctx.switch_to_refusing_leftovers(pipeline![tls_server(), http_server()])?;
        }
        Ok(())
    }

    fn user_event_triggered(&mut self, ctx: &mut Context<Self>, event: UserEvent) -> Result<()> {
        match event.downcast_ref().and_then(TlsHandshake::alpn) {
            Some(b"h2") => ctx.switch_without_handle(frames()),
            _ => Ok(()),
        }
    }
}

fn http_server() -> netwright::pipeline::UntypedSwitch {
    switch![HttpServerCodec::new(), HttpAggregator::new(), Serve].untyped()
}

/// Speaks first, so that its frame leaves with the 101.
struct Greeter;

#[handler(fires = Message, writes = Message)]
impl Greeter {
    fn channel_active(&mut self, ctx: &mut Context<Self>) {
        ctx.write_and_flush("welcome");
    }
}

fn tunnel(cut: Cut, alpn: &'static str) -> (Client, EmbeddedChannel<netwright::pipeline::Nothing>) {
    let (client, server) =
        (client(true, true, alpn), EmbeddedChannel::new(pipeline![Socks, tls_server(), http_server()]));
    exchange(cut, &client, &server);
    (client, server)
}

#[test]
fn a_tunnel_puts_one_tls_stage_inside_another_and_names_tell_them_apart() {
    for cut in CUTS {
        let (client, server) = tunnel(cut, "http/1.1");
        assert_eq!(
            client.describe().names(),
            ["proxy", "origin", "HttpClientCodec", "HttpAggregator", "Exchange"]
        );
        client.with_handler(|_: &mut Exchange, ctx| {
            let [proxy, origin] =
                ["proxy", "origin"].map(|name| std::ptr::from_mut(ctx.get_named::<Tls>(name).unwrap()));
            assert!(proxy != origin && origin == ctx.get::<Tls>().unwrap());
        });
        client.write_outbound(Request::get("/").with_header("Host", "origin"));
        exchange(cut, &client, &server);
        assert_eq!(client.read_inbound_as::<Response>().unwrap().status(), 200);
    }
}

fn assert_stale(client: &Client) {
    let refused =
        client.event_loop().wait(&client.channel().send_with(|| Request::get("/").into())).unwrap_err();
    assert!(matches!(refused.downcast_ref(), Some(PipelineError::WrongMessageType { .. })), "{refused}");
    assert!(client.is_active());
}

#[test]
fn alpn_replaces_the_http_stages() {
    for cut in CUTS {
        let (client, server) = tunnel(cut, "h2");
        assert_stale(&client);
        client.channel().typed::<StreamFrame>().unwrap().write_with(|| (1, Frame::End));
        client.channel().flush();
        exchange(cut, &client, &server);
        assert_eq!(received::<StreamFrame, _, _>(&server), [(1, Frame::End)]);
    }
}

#[test]
fn an_upgrade_delivers_the_frame_behind_the_101_and_gives_a_new_handle() {
    for cut in CUTS {
        let (client, server) = tunnel(cut, "http/1.1");
        let (upgrade, opened) =
            WebSocketClient::new(&websockets(), "ws://origin/").unwrap().handshake(|codec| codec);
        client
            .with_handler(|_: &mut Exchange, ctx| ctx.switch_to(pipeline![HttpClientCodec::new(), upgrade]))
            .unwrap();
        server.feed(cut, &client.sent());
        client.feed(cut, &server.sent());
        assert_eq!(received::<Message, _, _>(&client), [Message::from("welcome")]);

        assert_stale(&client);
        let socket: Channel<Message> = opened.result().unwrap().unwrap();
        socket.write_and_flush("thanks");
        exchange(cut, &client, &server);
        assert_eq!(received::<Message, _, _>(&server), [Message::from("thanks")]);
    }
}

#[test]
fn plaintext_behind_the_tunnels_answer_is_never_taken_as_encrypted() {
    for cut in CUTS {
        let client = client(false, false, "http/1.1");
        client.feed(cut, b"HTTP/1.1 200 OK\r\n\r\nHTTP/1.1 200 Injected\r\nContent-Length: 0\r\n\r\n");
        let error = client.take_error().unwrap();
        // Bytes that come after the switch are for TLS to refuse.
        match cut {
            WHOLE => assert_eq!(
                error.downcast_ref(),
                Some(&PipelineError::UnreadInput { stage: "HttpClientCodec" })
            ),
            _ => assert!(error.is::<TlsError>(), "{error}"),
        }
        assert!(client.read_inbound_as::<Response>().is_none() && client.is_closed());
    }
}
