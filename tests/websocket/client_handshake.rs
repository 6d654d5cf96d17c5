use crate::support::*;
use netwright::http::{HttpClientCodec, RequestPart};
use netwright::pipeline::Nothing;
use netwright::prelude::*;
use netwright::websocket::{DeflateConfig, HandshakeError, Message, WebSocketClient, WebSocketConfig};
use std::time::Duration;

pub struct Attempt {
    pub channel: EmbeddedChannel<Nothing, RequestPart>,
    pub opened: ChannelFuture<Channel<Message>>,
    pub request: String,
}

impl Attempt {
    pub fn of(client: &WebSocketClient) -> Self {
        let (handshake, opened) = client.handshake(|codec| pipeline![codec]);
        let channel = EmbeddedChannel::new(switch![HttpClientCodec::new(), handshake]);
        let request = String::from_utf8(channel.outbound_bytes()).unwrap();
        Self { channel, opened, request }
    }

    pub fn new(config: &WebSocketConfig) -> Self {
        Self::of(&WebSocketClient::new(config, "ws://example.com").unwrap())
    }

    /// A good response, with more fields.
    fn response(&self, more: &str) -> String {
        asked(&WebSocketConfig::new(), self.request.clone()).1.replace("\r\n\r\n", &format!("\r\n{more}\r\n"))
    }

    fn failure(&self) -> Error {
        assert!(!self.channel.is_active());
        self.opened.result().unwrap().unwrap_err()
    }
}

#[test]
fn the_request_follows_the_url_and_the_settings() {
    let config = WebSocketConfig::new().subprotocols(["v2", "v1"]).deflate(DeflateConfig::new());
    for (url, line, host) in [
        ("ws://example.com", "GET / HTTP/1.1", "example.com"),
        ("WSS://example.com:8443?a=b", "GET /?a=b HTTP/1.1", "example.com:8443"),
        ("ws://[::1]:9/a/b?c", "GET /a/b?c HTTP/1.1", "[::1]:9"),
    ] {
        let request =
            Attempt::of(&WebSocketClient::new(&config, url).unwrap().header("Cookie", "a=1")).request;
        assert_eq!((request.lines().next(), field(&request, "Host")), (Some(line), Some(host)));
        assert_eq!(field(&request, "Cookie"), Some("a=1"));
        assert_eq!(field(&request, "Sec-WebSocket-Protocol"), Some("v2, v1"));
        assert_eq!(
            field(&request, "Sec-WebSocket-Extensions"),
            Some("permessage-deflate; client_max_window_bits")
        );
    }
    let key = || field(&Attempt::new(&config).request, "Sec-WebSocket-Key").unwrap().to_owned();
    assert_ne!(key(), key());
}

#[test]
fn a_bad_url_is_named() {
    for url in
        ["example.com", "http://a", "ws://", "ws://a:99999", "ws://me@a", "ws://a/#b", "ws://a/b\r\nc: d"]
    {
        let error = WebSocketClient::new(&WebSocketConfig::new(), url).unwrap_err();
        assert_eq!(error, HandshakeError::InvalidUrl(url.to_owned()));
    }
}

#[test]
fn a_header_with_a_line_break_is_not_sent() {
    let client = WebSocketClient::new(&WebSocketConfig::new(), "ws://a").unwrap().header("A", "b\r\nC: d");
    let attempt = Attempt::of(&client);
    assert_eq!(attempt.request, "");
    assert!(attempt.failure().is::<netwright::http::HttpError>());
}

#[test]
fn frames_that_come_with_the_response_are_delivered_wherever_it_is_cut() {
    for size in 1..200 {
        let attempt = Attempt::new(&WebSocketConfig::new());
        let wire = [attempt.response("").into_bytes(), plain(FIN | TEXT, "early"), plain(PING, "")].concat();
        let read = outcome(&attempt.channel, wire.chunks(size));
        assert_eq!((read.messages, read.sent), (vec![text("early")], vec![frame(PONG, "")]));
        assert!(attempt.opened.is_success());
        attempt.channel.advance(Duration::from_secs(60));
        assert!(attempt.channel.is_active());
    }
}

#[test]
fn a_refusal_gives_its_status() {
    let attempt = Attempt::new(&WebSocketConfig::new());
    attempt.channel.write_inbound("HTTP/1.1 403 Forbidden\r\nContent-Length: 100\r\n\r\nno");
    assert_eq!(attempt.failure().downcast_ref(), Some(&HandshakeError::Refused(403)));
}

#[test]
fn a_response_that_does_not_fit_the_request_fails() {
    let deflate = DeflateConfig::new().server_max_window_bits(10).server_context_takeover(false);
    let config = WebSocketConfig::new().subprotocols(["v1"]).deflate(deflate);
    let terms = "permessage-deflate; server_no_context_takeover; server_max_window_bits=10";
    let good = format!("Sec-WebSocket-Protocol: v1\r\nSec-WebSocket-Extensions: {terms}\r\n");
    let changed = |from, to: &str| {
        let attempt = Attempt::new(&config);
        attempt.channel.write_inbound(attempt.response(&good).replace(from, to));
        attempt
    };
    assert!(changed("bits=10", "bits=9; client_max_window_bits=8").opened.is_success());
    for (from, to) in [
        ("Accept: ", "Accept: x"),
        ("Upgrade: websocket", "Upgrade: other"),
        ("Connection: Upgrade", "Connection: other"),
        (": v1", ": v2"),
        (": v1", ": v1, v1"),
        ("permessage-deflate", "other"),
        ("bits=10", "bits=11"),
        ("; server_max_window_bits=10", ""),
        ("; server_no_context_takeover", ""),
        ("bits=10", "bits=10; client_max_window_bits"),
        ("bits=10", "bits=10; unknown"),
        ("bits=10", &format!("bits=10, {terms}")),
    ] {
        let error = changed(from, to).failure();
        assert!(matches!(error.downcast_ref(), Some(HandshakeError::BadResponse(_))), "{to}: {error}");
    }
    let unoffered = Attempt::new(&WebSocketConfig::new());
    unoffered.channel.write_inbound(unoffered.response("Sec-WebSocket-Extensions: permessage-deflate\r\n"));
    assert!(unoffered.failure().is::<HandshakeError>());
}

#[test]
fn a_silent_server_times_out_and_one_that_leaves_fails_at_once() {
    let (attempt, timeout) = (Attempt::new(&WebSocketConfig::new()), Duration::from_secs(10));
    attempt.channel.advance(timeout);
    assert_eq!(attempt.failure().downcast_ref(), Some(&HandshakeError::Timeout(timeout)));

    let attempt = Attempt::new(&WebSocketConfig::new());
    attempt.channel.end_input();
    assert!(attempt.failure().is::<netwright::http::HttpError>());
}
