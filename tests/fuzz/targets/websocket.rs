//! Frames, read by a server or a client, with or without permessage-deflate.
#![no_main]

use netwright::http::{HttpAggregator, HttpClientCodec, HttpServerCodec, Request, ResponsePart};
use netwright::prelude::*;
use netwright::websocket::*;
use netwright_fuzz::{Settings, check, feed, flags, limit};

libfuzzer_sys::fuzz_target!(|case: &[u8]| check(case, run));

struct Upgrade(WebSocketConfig);

#[handler(writes = ResponsePart)]
impl Upgrade {
    fn channel_read(&mut self, ctx: &mut Context<Self>, request: Request) -> Result<()> {
        self.0.upgrade(ctx, &request, |codec| pipeline![codec])
    }
}

fn run([bits, max, ..]: Settings, reads: &[&[u8]]) -> String {
    let [is_client, compressed, reassemble, pings, takeover, ..] = flags(bits);
    let config =
        WebSocketConfig::new().max_message_size(limit(max)).reassemble(reassemble).deliver_pings(pings);
    if !compressed {
        let codec = if is_client { WebSocketCodec::client(&config) } else { WebSocketCodec::server(&config) };
        return outcome(&EmbeddedChannel::new(pipeline![codec]), reads);
    }
    // Only a handshake turns compression on.
    let config = config
        .deflate(DeflateConfig::new().server_context_takeover(takeover).client_context_takeover(takeover));
    let (handshake, opened) = WebSocketClient::new(&config, "ws://h/").unwrap().handshake(|codec| {
        assert!(codec.is_compressed());
        pipeline![codec]
    });
    let client = EmbeddedChannel::new(switch![HttpClientCodec::new(), handshake]);
    let server =
        EmbeddedChannel::new(switch![HttpServerCodec::new(), HttpAggregator::new(), Upgrade(config)]);
    server.write_inbound(client.outbound_bytes());
    client.write_inbound(server.outbound_bytes());
    assert!(opened.is_success());
    if is_client { outcome(&client, reads) } else { outcome(&server, reads) }
}

fn outcome<F: 'static, A: 'static>(channel: &EmbeddedChannel<F, A>, reads: &[&[u8]]) -> String {
    use WebSocketError::{Inflate, InvalidUtf8, TooLarge};

    let (messages, errors) = feed::<Message>(channel, reads);
    let close = channel.take_user_event().and_then(|event| event.downcast::<CloseFrame>().ok());
    let name = |error: &Error| match error.downcast_ref() {
        // A payload with two faults is refused for the one that shows first.
        Some(TooLarge { .. } | InvalidUtf8 | Inflate(_)) => "bad payload".to_owned(),
        _ => error.to_string(),
    };
    format!("{messages:?} {close:?} {:?}", errors.iter().map(name).collect::<Vec<_>>())
}
