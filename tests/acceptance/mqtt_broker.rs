//! After Moquette: one tail over TCP, TLS, WebSocket and both, with an idle time that the client sets.

use crate::support::*;
use netwright::codec::LengthFieldCodec;
use netwright::handlers::{IdleState, IdleStateEvent, IdleStateHandler};
use netwright::http::{HttpAggregator, HttpClientCodec, HttpServerCodec, Request, ResponsePart};
use netwright::prelude::*;
use netwright::websocket::{Message, WebSocketClient, WebSocketConfig};
use std::time::Duration;

/// Takes each packet for a CONNECT, whose one byte is the keep-alive time.
struct Session;

#[handler(writes = ByteBuf)]
impl Session {
    fn channel_read(&mut self, ctx: &mut Context<Self>, mut connect: ByteBuf) -> Result<()> {
        let keep_alive = Duration::from_secs(connect.read_u8()?.into());
        ctx.later(move |idle: &mut IdleStateHandler, ctx| {
            idle.set_period(ctx, IdleState::Reader, keep_alive)
        });
        ctx.write_and_flush("CONNACK");
        Ok(())
    }

    fn user_event_triggered(&mut self, ctx: &mut Context<Self>, event: UserEvent) {
        if event.is::<IdleStateEvent>() {
            ctx.abort();
        }
    }
}

fn mqtt() -> impl Pipeline {
    pipeline![IdleStateHandler::reader(Duration::from_secs(10)), LengthFieldCodec::u8(), Session]
}

/// A byte stream inside WebSocket messages.
struct Binary;

#[handler(fires = ByteBuf, writes = Message)]
impl Binary {
    fn channel_read(&mut self, ctx: &mut Context<Self>, message: Message) {
        if let Message::Binary(bytes) = message {
            ctx.fire_channel_read(bytes);
        }
    }

    fn write(&mut self, ctx: &mut Context<Self>, bytes: ByteBuf) {
        ctx.write(bytes);
    }
}

struct Upgrade;

#[handler(writes = ResponsePart)]
impl Upgrade {
    fn channel_read(&mut self, ctx: &mut Context<Self>, request: Request) -> Result<()> {
        WebSocketConfig::new().upgrade(ctx, &request, |codec| pipeline![codec, Binary, mqtt()])
    }
}

#[test]
fn one_tail_serves_four_transports_and_connect_sets_the_idle_time() {
    for cut in CUTS {
        for (tls, websocket) in [(false, false), (true, false), (false, true), (true, true)] {
            let server = EmbeddedChannel::new(pipeline![
                if tls {
                    tls_server()
                },
                match websocket {
                    true => switch![HttpServerCodec::new(), HttpAggregator::new(), Upgrade].untyped(),
                    false => switch![mqtt()].untyped(),
                },
            ]);
            let (upgrade, _opened) = WebSocketClient::new(&WebSocketConfig::new(), "ws://broker/mqtt")
                .unwrap()
                .handshake(|codec| pipeline![codec, Binary, LengthFieldCodec::u8()]);
            let client = EmbeddedChannel::new(pipeline![
                if tls {
                    tls_client("http/1.1")
                },
                match websocket {
                    true => switch![HttpClientCodec::new(), upgrade].untyped(),
                    false => switch![LengthFieldCodec::u8()].untyped(),
                },
            ]);
            exchange(cut, &client, &server);
            client.channel().typed::<ByteBuf>().unwrap().write_and_flush(vec![90]);
            exchange(cut, &client, &server);
            assert_eq!(client.read_inbound_as::<ByteBuf>().unwrap(), "CONNACK");
            server.advance(Duration::from_secs(89));
            assert!(server.is_active());
            server.advance(Duration::from_secs(1));
            assert!(server.is_closed());
        }
    }
}
