use crate::support::*;
use netwright::websocket::{HandshakeError, WebSocketCodec, WebSocketConfig};

fn status_of(config: &WebSocketConfig, request: String) -> u16 {
    asked(config, request).1[9..12].parse().unwrap()
}

#[test]
fn answers_the_example_of_the_standard() {
    let (_, response) =
        asked(&WebSocketConfig::new(), request("Sec-WebSocket-Extensions: permessage-deflate\r\n"));
    assert!(response.starts_with("HTTP/1.1 101 "), "{response}");
    assert_eq!(field(&response, "Sec-WebSocket-Accept"), Some("s3pPLMBiTxaQ9kYGzzhZRbK+xOo="));
    assert_eq!(
        (field(&response, "Upgrade"), field(&response, "Connection")),
        (Some("websocket"), Some("Upgrade"))
    );
    assert_eq!(field(&response, "Sec-WebSocket-Extensions"), None);
}

#[test]
fn frames_that_come_with_the_request_are_delivered_wherever_it_is_cut() {
    let wire = [request("").into_bytes(), masked(FIN | TEXT, "early"), masked(FIN | TEXT, "too")].concat();
    for size in 1..=wire.len() {
        let channel = http_server(&WebSocketConfig::new());
        wire.chunks(size).for_each(|read| channel.write_inbound(read.to_vec()));
        assert!(channel.outbound_bytes().starts_with(b"HTTP/1.1 101 "));
        assert_eq!(outcome(&channel, []).messages, [text("early"), text("too")]);
    }
}

#[test]
fn takes_any_letter_case_and_lists_of_tokens() {
    let request = request("")
        .replace("Upgrade: websocket", "upgrade: WebSocket")
        .replace("Connection: Upgrade", "CONNECTION: keep-alive, upgrade")
        .replace("Sec-WebSocket", "sec-websocket");
    assert_eq!(status_of(&WebSocketConfig::new(), request), 101);
}

#[test]
fn a_bad_request_is_refused_and_the_connection_stays_http() {
    for (from, to, expected) in [
        ("Upgrade: websocket", "Upgrade: h2c", "426"),
        ("Connection: Upgrade", "Connection: keep-alive", "426"),
        ("Version: 13", "Version: 8", "426"),
        ("GET", "POST", "400"),
        ("Key: dGhl", "Key: ", "400"),
        ("Key: dGhl", "Key: !!!!", "400"),
        ("Sec-WebSocket-Key", "Other", "400"),
        ("Host", "Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\nHost", "400"),
        ("\r\n\r\n", "\r\nContent-Length: 1\r\n\r\nx", "400"),
    ] {
        let (channel, response) = asked(&WebSocketConfig::new(), request("").replace(from, to));
        assert_eq!(&response[9..12], expected, "{to}");
        assert_eq!(field(&response, "Sec-WebSocket-Version"), (expected == "426").then_some("13"));
        channel.write_inbound(request(""));
        assert!(channel.outbound_bytes().starts_with(b"HTTP/1.1 101 "), "{to}");
    }
    assert_eq!(status_of(&WebSocketConfig::new(), request("").replace("1.1", "1.0")), 426);
}

#[test]
fn picks_the_first_subprotocol_offered_that_it_has() {
    let config = WebSocketConfig::new().subprotocols(["v1", "v2"]);
    for (offer, expected) in
        [("v3, v2,v1", Some("v2")), ("v3\r\nSec-WebSocket-Protocol: v1", Some("v1")), ("V1", None)]
    {
        let (channel, response) = asked(&config, request(&format!("Sec-WebSocket-Protocol: {offer}\r\n")));
        assert_eq!(field(&response, "Sec-WebSocket-Protocol"), expected);
        let agreed =
            channel.with_handler(|codec: &mut WebSocketCodec, _| codec.subprotocol().map(str::to_owned));
        assert_eq!(agreed.as_deref(), expected);
    }
}

fn status_from(config: &WebSocketConfig, origin: &str, host: &str) -> u16 {
    status_of(
        config,
        request(&format!("Origin: {origin}\r\n")).replace("Host: example.com", &format!("Host: {host}")),
    )
}

#[test]
fn by_default_only_the_servers_own_pages_may_connect() {
    let config = WebSocketConfig::new();
    for (origin, host) in [
        ("https://example.com", "example.com"),
        ("HTTP://Example.COM", "eXample.com"),
        ("https://example.com", "example.com:443"),
        ("http://example.com:80", "example.com"),
        ("http://127.0.0.1:8080", "127.0.0.1:8080"),
        ("http://[::1]:8080", "[::1]:8080"),
        ("http://[::1]", "[::1]:80"),
    ] {
        assert_eq!(status_from(&config, origin, host), 101, "{origin} to {host}");
    }
    for (origin, host) in [
        ("https://other.example", "example.com"),
        ("https://example.com.other.example", "example.com"),
        ("https://sub.example.com", "example.com"),
        ("https://example.com@other.example", "example.com"),
        ("https://other.example/example.com", "example.com"),
        ("https://example.com:8443", "example.com"),
        ("http://example.com", "example.com:443"),
        ("http://example.com", "example.com:8080"),
        ("extension://example.com", "example.com"),
        ("example.com", "example.com"),
        ("null", "null"),
        ("", "example.com"),
        ("https://example.com\r\nOrigin: https://other.example", "example.com"),
    ] {
        assert_eq!(status_from(&config, origin, host), 403, "{origin} to {host}");
    }
}

#[test]
fn a_setting_lists_more_origins() {
    let config =
        WebSocketConfig::new().allow_origins(["https://App.example:443/", "tauri://localhost"]).unwrap();
    for (origin, expected) in [
        ("https://app.example", 101),
        ("tauri://localhost", 101),
        ("https://example.com", 101),
        ("http://app.example", 403),
        ("https://app.example:444", 403),
        ("null", 403),
    ] {
        assert_eq!(status_from(&config, origin, "example.com"), expected, "{origin}");
    }
    assert_eq!(status_from(&config.allow_origins(["null"]).unwrap(), "null", "example.com"), 101);
    assert_eq!(
        status_from(&WebSocketConfig::new().allow_any_origin(), "https://a.example", "example.com"),
        101
    );
}

#[test]
fn what_is_not_an_origin_cannot_be_listed() {
    for text in ["example.com", "*", "https://*.example.com", "https://example.com/app", "https://"] {
        let error = WebSocketConfig::new().allow_origins([text]).unwrap_err();
        assert_eq!(error, HandshakeError::InvalidOrigin(text.to_owned()));
    }
}
