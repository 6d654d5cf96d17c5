use crate::support::*;
use flate2::{Compress, Compression, Decompress, FlushCompress, FlushDecompress};
use netwright::http::{HttpAggregator, HttpServerCodec};
use netwright::prelude::*;
use netwright::websocket::{DeflateConfig, Message, WebSocketConfig, WebSocketError};
use std::time::Duration;

const HELLO: &[u8] = b"\xf2\x48\xcd\xc9\xc9\x07\x00";
const HELLO_AGAIN: &[u8] = b"\xf2\x00\x11\x00\x00";
const WHOLE: u8 = FIN | RSV1 | TEXT;

fn config() -> WebSocketConfig {
    WebSocketConfig::new().deflate(DeflateConfig::new().min_size(0))
}

pub fn offered(config: &WebSocketConfig, parameters: &str) -> HttpServer {
    asked(config, request(&format!("Sec-WebSocket-Extensions: permessage-deflate{parameters}\r\n"))).0
}

fn read(frames: &[Vec<u8>]) -> Outcome {
    fed(|| offered(&config(), ""), frames)
}

pub fn deflated(data: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(data.len() * 2 + 100);
    Compress::new(Compression::fast(), false).compress_vec(data, &mut out, FlushCompress::Sync).unwrap();
    out.truncate(out.len() - 4);
    out
}

fn inflated(payload: &[u8]) -> Vec<u8> {
    let (mut out, input) = (Vec::with_capacity(1 << 20), [payload, b"\0\0\xff\xff"].concat());
    Decompress::new(false).decompress_vec(&input, &mut out, FlushDecompress::Sync).unwrap();
    out
}

#[test]
fn reads_the_examples_of_the_standard() {
    let input = [
        masked(WHOLE, HELLO),
        masked(FIN | TEXT, "not compressed"),
        masked(WHOLE, HELLO_AGAIN),
        [masked(RSV1 | TEXT, &HELLO[..3]), masked(PING, ""), masked(FIN | MORE, &HELLO[3..])].concat(),
        masked(WHOLE, b"\x00\x05\x00\xfa\xffHello\x00"),
        masked(WHOLE, b"\xf2\x48\x05\x00\x00\x00\xff\xff\xca\xc9\xc9\x07\x00"),
        masked(WHOLE, b"\xf3\x48\xcd\xc9\xc9\x07\x00\x00"),
        masked(WHOLE, HELLO_AGAIN),
        masked(WHOLE, b"\x00"),
    ];
    let expected = ["Hello", "not compressed", "Hello", "Hello", "Hello", "Hello", "Hello", "Hello", ""];
    assert_eq!(read(&input).messages, expected.map(text));
}

#[test]
fn a_final_block_with_no_padding_and_an_empty_payload_leave_the_stream_usable() {
    let input = [masked(WHOLE, b"\xf3\x48\xcd\xc9\xc9\x07\x00"), masked(WHOLE, ""), masked(WHOLE, HELLO)];
    assert_eq!(read(&input).messages, ["Hello", "", "Hello"].map(text));
}

#[test]
fn later_messages_refer_to_earlier_ones_only_with_context_takeover() {
    let message = "some words that are sent two times over";
    for (parameters, shorter) in [("", true), ("; server_no_context_takeover", false)] {
        let channel = offered(&config(), parameters);
        write(&channel, message);
        write(&channel, message);
        let sent = sent(&channel);
        assert_eq!((sent[0].0, inflated(&sent[0].1)), (WHOLE, message.into()));
        assert_eq!(sent[1].1.len() < sent[0].1.len(), shorter);
    }
    let forgetful = || offered(&config(), "; client_no_context_takeover");
    let read = fed(forgetful, &[masked(WHOLE, HELLO), masked(WHOLE, HELLO), masked(WHOLE, HELLO_AGAIN)]);
    assert!(matches!((read.messages.len(), read.fault), (2, Some(WebSocketError::Inflate(_)))));
}

#[test]
fn keeps_to_the_window_that_the_client_asks_for() {
    let mut rng = fastrand::Rng::with_seed(1);
    let twice = (0..2000).map(|_| rng.u8(..)).collect::<Vec<_>>().repeat(2);
    let first_frame = |bits| {
        let channel = offered(&config(), &format!("; server_max_window_bits={bits}"));
        write(&channel, twice.clone());
        sent(&channel).remove(0)
    };
    assert!(first_frame(12).1.len() < 2200);
    assert!(first_frame(10).1.len() > 4000);
    assert_eq!(inflated(&first_frame(10).1), twice);
    assert_eq!(first_frame(8), frame(FIN | BINARY, &twice));
}

#[test]
fn short_messages_and_control_frames_are_not_compressed() {
    let channel = offered(&WebSocketConfig::new().deflate(DeflateConfig::new()), "");
    write(&channel, "a".repeat(63));
    write(&channel, Message::Ping(vec![0; 100].into()));
    write(&channel, "a".repeat(64));
    assert_eq!(sent(&channel).iter().map(|frame| frame.0).collect::<Vec<_>>(), [FIN | TEXT, PING, WHOLE]);
}

#[test]
fn only_a_messages_first_frame_is_marked() {
    let channel = offered(&config(), "");
    for (text, last) in [("Hel", false), ("lo", false), ("", true)] {
        write(&channel, Message::TextFragment { text: text.into(), last });
    }
    let (firsts, payloads): (Vec<_>, Vec<_>) = sent(&channel).into_iter().unzip();
    assert_eq!(
        (firsts, inflated(&payloads.concat())),
        (vec![RSV1 | TEXT, MORE, FIN | MORE], b"Hello".into())
    );

    read(&[masked(RSV1 | TEXT, HELLO), masked(FIN | RSV1, "")])
        .assert_failed(WebSocketError::ReservedBits, 1002);
    read(&[masked(RSV1 | PING, "")]).assert_failed(WebSocketError::ReservedBits, 1002);
}

#[test]
fn the_limit_applies_to_the_inflated_size() {
    let (config, mut rng) = (config().max_message_size(1000), fastrand::Rng::with_seed(2));
    let noise: Vec<u8> = (0..1000).map(|_| rng.u8(..)).collect();
    assert!(deflated(&noise).len() > 1000);
    let input = [noise.clone(), vec![0; 1000], vec![0; 1001]]
        .map(|data| masked(FIN | RSV1 | BINARY, deflated(&data)));
    let read = fed(|| offered(&config, ""), &input);
    assert_eq!(read.messages, [noise.into(), vec![0; 1000].into()]);
    read.assert_failed(WebSocketError::TooLarge { limit: 1000 }, 1009);

    let channel = offered(&config, "");
    let bomb = masked(FIN | RSV1 | BINARY, deflated(&vec![0; 100_000]));
    outcome(&channel, [&bomb[..100]]).assert_failed(WebSocketError::TooLarge { limit: 1000 }, 1009);
}

#[test]
fn blocks_that_hold_nothing_cannot_go_on_for_ever() {
    let config = config().max_message_size(1000);
    let empty_blocks = [masked(RSV1 | TEXT, ""), masked(MORE, b"\0\0\0\xff\xff").repeat(500)];
    fed(|| offered(&config, ""), &empty_blocks).assert_failed(WebSocketError::TooLarge { limit: 1000 }, 1009);
    assert!(matches!(read(&[masked(WHOLE, b"\x03\x00".repeat(17))]).fault, Some(WebSocketError::Inflate(_))));
}

#[test]
fn corrupt_data_and_bad_text_fail_the_connection() {
    let corrupt = outcome(&offered(&config(), ""), [&masked(WHOLE, b"\x07abc")[..]]);
    assert!(matches!(corrupt.fault, Some(WebSocketError::Inflate(_))));
    assert_eq!(corrupt.sent[0].1[..2], status(1007, ""));
    read(&[masked(RSV1 | TEXT, deflated(b"\xff and more"))]).assert_failed(WebSocketError::InvalidUtf8, 1007);
}

#[test]
fn a_server_answers_the_first_offer_that_it_can_take() {
    let free = DeflateConfig::new();
    let strict = free.server_max_window_bits(11).client_max_window_bits(12);
    let forgetful = free.server_context_takeover(false).client_context_takeover(false);
    for (settings, offer, expected) in [
        (free, "@", Some("@")),
        (free, "@; client_max_window_bits", Some("@")),
        (free, "@;server_max_window_bits = \"15\"", Some("@; server_max_window_bits=15")),
        (free, "@; client_max_window_bits=9", Some("@; client_max_window_bits=9")),
        (free, "@; client_no_context_takeover", Some("@; client_no_context_takeover")),
        (free, "other; a=\", @, \"", None),
        (free, "other, @; unknown, @; server_no_context_takeover, @", Some("@; server_no_context_takeover")),
        (free, "other\r\nSec-WebSocket-Extensions: @", Some("@")),
        (free, "@; server_max_window_bits", None),
        (free, "@; server_max_window_bits=7", None),
        (free, "@; server_max_window_bits=09", None),
        (free, "@; client_max_window_bits=16", None),
        (free, "@; client_no_context_takeover=10", None),
        (free, "@; client_max_window_bits; client_max_window_bits", None),
        (strict, "@", Some("@; server_max_window_bits=11")),
        (
            strict,
            "@; client_max_window_bits; server_max_window_bits=9",
            Some("@; server_max_window_bits=9; client_max_window_bits=12"),
        ),
        (forgetful, "@", Some("@; server_no_context_takeover; client_no_context_takeover")),
    ] {
        let named = |text: &str| text.replace('@', "permessage-deflate");
        let request = request(&format!("Sec-WebSocket-Extensions: {}\r\n", named(offer)));
        let (_, response) = asked(&WebSocketConfig::new().deflate(settings), request);
        assert!(response.starts_with("HTTP/1.1 101 "));
        assert_eq!(field(&response, "Sec-WebSocket-Extensions"), expected.map(named).as_deref(), "{offer}");
    }
}

/// Counts messages, and notes how many had come when a timer got its turn.
#[derive(Clone, Copy, Default)]
struct Tally {
    messages: usize,
    at_timer: usize,
}

#[handler]
impl Tally {
    fn channel_read(&mut self, ctx: &mut Context<Self>, _: Message) {
        if self.messages == 0 {
            ctx.schedule(Duration::ZERO, |tally, _| tally.at_timer = tally.messages);
        }
        self.messages += 1;
    }
}

#[test]
fn a_burst_of_bombs_does_not_keep_the_loop_to_itself() {
    let upgrade = Upgrade(config(), |codec| pipeline![codec, Tally::default()]);
    let channel = EmbeddedChannel::new(switch![HttpServerCodec::new(), HttpAggregator::new(), upgrade]);
    channel.write_inbound(request("Sec-WebSocket-Extensions: permessage-deflate\r\n"));
    channel.write_inbound(masked(FIN | RSV1 | BINARY, deflated(&vec![0; 512 << 10])).repeat(16));
    channel.advance(Duration::from_secs(1));
    let tally = channel.with_handler(|tally: &mut Tally, _| *tally);
    assert_eq!((tally.at_timer, tally.messages), (2, 16));
}
