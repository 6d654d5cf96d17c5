//! Seeded: a failure names the seed that repeats it.

use crate::client_handshake::Attempt;
use crate::compression::{deflated, offered};
use crate::support::*;
use fastrand::Rng;
use netwright::prelude::*;
use netwright::websocket::{DeflateConfig, Message, WebSocketConfig};

/// `bytes` in one or more pieces, some of them empty.
fn cut<'a>(rng: &mut Rng, bytes: &'a [u8]) -> Vec<&'a [u8]> {
    let mut ends: Vec<usize> = (0..rng.usize(..8)).map(|_| rng.usize(..=bytes.len())).collect();
    ends.extend([0, bytes.len()]);
    ends.sort_unstable();
    ends.windows(2).map(|pair| &bytes[pair[0]..pair[1]]).collect()
}

fn reads<'a>(rng: &mut Rng, wire: &'a [u8]) -> Vec<&'a [u8]> {
    cut(rng, wire).into_iter().filter(|read| !read.is_empty()).collect()
}

fn message(rng: &mut Rng) -> Message {
    let most = rng.choice([1, 10, 10, 200, 200, 200, 3000, 70_000]).unwrap();
    let len = rng.usize(..most);
    if rng.bool() {
        (0..len / 2).map(|_| rng.choice(['a', ' ', 'é', '€', '😀']).unwrap()).collect::<String>().into()
    } else {
        (0..len).map(|_| rng.u8(..)).collect::<Vec<_>>().into()
    }
}

/// A client's frames for `message`, perhaps compressed and fragmented, with pings between.
fn framed(rng: &mut Rng, message: &Message) -> Vec<u8> {
    let (mut first, data) = match message {
        Message::Text(text) => (TEXT, text.as_bytes()),
        Message::Binary(bytes) => (BINARY, &bytes[..]),
        _ => unreachable!(),
    };
    first |= if rng.bool() { RSV1 } else { 0 };
    let payload = if first & RSV1 != 0 { deflated(data) } else { data.to_vec() };
    let pieces = if rng.bool() { vec![&payload[..]] } else { cut(rng, &payload) };
    let mut wire = Vec::new();
    for (index, piece) in pieces.iter().enumerate() {
        wire.extend(masked(
            std::mem::take(&mut first) | if index + 1 == pieces.len() { FIN } else { 0 },
            piece,
        ));
        if rng.u8(..4) == 0 {
            wire.extend(masked(PING, [rng.u8(..)]));
        }
    }
    wire
}

#[test]
fn any_framing_and_any_cut_give_the_messages_that_were_sent() {
    let config = WebSocketConfig::new().deflate(DeflateConfig::new());
    for seed in 0..100 {
        let rng = &mut Rng::with_seed(seed);
        let messages: Vec<_> = (0..5).map(|_| message(rng)).collect();
        let wire: Vec<u8> = messages.iter().flat_map(|message| framed(rng, message)).collect();
        let pings = frames(&wire).into_iter().filter(|frame| frame.0 == PING);
        let sent = pings.map(|(_, payload)| (PONG, payload)).collect();
        let read = outcome(&offered(&config, ""), reads(rng, &wire));
        assert!(read == Outcome { messages, sent, open: true, ..Outcome::default() }, "seed {seed}");
    }
}

#[test]
fn damaged_input_never_panics_and_ends_the_same_at_any_cut() {
    for seed in 0..600 {
        let rng = &mut Rng::with_seed(seed);
        let config =
            WebSocketConfig::new().deflate(DeflateConfig::new()).max_message_size(150).reassemble(rng.bool());
        let mut wire: Vec<u8> = (0..4).flat_map(|_| framed(rng, &text("aé€😀 and more"))).collect();
        for _ in 0..rng.usize(1..4) {
            let at = rng.usize(..wire.len());
            wire[at] ^= 1 << rng.u8(..8);
        }
        let whole = outcome(&offered(&config, ""), [&wire[..]]);
        let pieces = outcome(&offered(&config, ""), reads(rng, &wire));
        // A frame with two faults may be refused for either.
        assert_eq!((whole.messages, whole.open), (pieces.messages, pieces.open), "seed {seed}");
    }
}

#[test]
fn a_damaged_handshake_never_panics() {
    let config = WebSocketConfig::new().deflate(DeflateConfig::new()).subprotocols(["a"]);
    let good = request(
        "Origin: http://example.com:80\r\nSec-WebSocket-Protocol: b, a\r\n\
        Sec-WebSocket-Extensions: permessage-deflate; client_max_window_bits=\"9\", permessage-deflate\r\n",
    );
    for seed in 0..1000 {
        let (mut rng, mut request) = (Rng::with_seed(seed), good.clone());
        let at = rng.usize(request.find("Sec-").unwrap()..request.len() - 4);
        request
            .replace_range(at..=at, rng.choice(["", "é", "\"", ";", ",", "=", ":", "[", "/", "0"]).unwrap());
        let (channel, response) = asked(&config, request);
        assert!(["101", "400", "403", "426"].contains(&&response[9..12]), "seed {seed}");
        assert!(
            channel.take_error().is_none_or(|error| error.is::<netwright::http::HttpError>()),
            "seed {seed}"
        );
    }
}

fn any_config(rng: &mut Rng) -> WebSocketConfig {
    let deflate = DeflateConfig::new()
        .level(rng.u8(..=9))
        .min_size(rng.choice([0, 64]).unwrap())
        .server_max_window_bits(rng.u8(8..=15))
        .client_max_window_bits(rng.u8(8..=15))
        .server_context_takeover(rng.bool())
        .client_context_takeover(rng.bool());
    if rng.u8(..8) == 0 { WebSocketConfig::new() } else { WebSocketConfig::new().deflate(deflate) }
}

/// Sends a message from one end, whole or in fragments, and sees it arrive at the other.
fn passes<F: 'static, A: 'static, B: 'static>(
    rng: &mut Rng,
    from: &EmbeddedChannel<F, A>,
    to: &EmbeddedChannel<F, B>,
) -> bool {
    let message = message(rng);
    match &message {
        Message::Binary(bytes) if rng.bool() => {
            let pieces = cut(rng, bytes);
            for (index, piece) in pieces.iter().enumerate() {
                write(
                    from,
                    Message::BinaryFragment {
                        bytes: bytes.slice_ref(piece),
                        last: index + 1 == pieces.len(),
                    },
                );
            }
        }
        whole => write(from, whole.clone()),
    }
    outcome(to, reads(rng, &from.outbound_bytes())).messages == [message]
}

#[test]
fn a_client_and_a_server_with_any_settings_understand_each_other() {
    for seed in 0..60 {
        let rng = &mut Rng::with_seed(seed);
        let client = Attempt::new(&any_config(rng));
        let (server, response) = asked(&any_config(rng), client.request);
        client.channel.write_inbound(response);
        assert!(client.opened.is_success(), "seed {seed}");
        for _ in 0..4 {
            assert!(
                passes(rng, &client.channel, &server) && passes(rng, &server, &client.channel),
                "seed {seed}"
            );
        }
    }
}
