use crate::support::*;
use netwright::buffer::pool_stats;
use netwright::prelude::*;
use netwright::websocket::{Message, WebSocketConfig, WebSocketError};

#[test]
fn reads_the_examples_of_the_standard() {
    let hello = vec![0x81, 0x85, 0x37, 0xfa, 0x21, 0x3d, 0x7f, 0x9f, 0x4d, 0x51, 0x58];
    assert_eq!(served(&[hello]).messages, [text("Hello")]);
    let parts = [b"\x01\x03Hel".to_vec(), b"\x80\x02lo".to_vec()];
    assert_eq!(fed(|| client(&WebSocketConfig::new()), &parts).messages, [text("Hello")]);
}

#[test]
fn reads_every_form_of_length() {
    for len in (0..70).chain([125, 126, 127, 65535, 65536]) {
        let payload: Vec<u8> = (0..len).map(|at| at as u8).collect();
        let read = served(&[masked(FIN | BINARY, &payload), masked(FIN | TEXT, "next")]);
        assert_eq!(read.messages, [payload.into(), text("next")]);
    }
}

#[test]
fn messages_are_views_of_the_read_buffer() {
    let channel = server(&WebSocketConfig::new());
    let read = ByteBuf::copy_from_slice(&[masked(FIN | TEXT, "one"), masked(FIN | TEXT, "two")].concat());
    let start = read.as_ptr().addr();
    channel.write_inbound(read);
    let offset = |message| match message {
        Message::Text(text) => text.as_ptr().addr().wrapping_sub(start),
        other => panic!("{other:?}"),
    };
    assert_eq!(channel.drain_inbound().into_iter().map(offset).collect::<Vec<_>>(), [6, 15]);
}

#[test]
fn joins_fragments_around_control_frames() {
    let euro = "€".as_bytes();
    let read = served(&[
        masked(TEXT, &euro[..1]),
        masked(PING, "there?"),
        masked(MORE, ""),
        masked(PONG, "unasked"),
        masked(FIN | MORE, &euro[1..]),
    ]);
    assert_eq!((read.messages, read.sent), (vec![text("€")], vec![frame(PONG, "there?")]));
}

#[test]
fn delivers_fragments_as_whole_characters_when_asked() {
    let config = WebSocketConfig::new().reassemble(false).max_message_size(4);
    let input = [
        masked(TEXT, b"ab\xe2"),
        masked(MORE, b"\x82"),
        masked(FIN | MORE, b"\xaccd"),
        masked(BINARY, "1234"),
        masked(FIN | MORE, "5"),
        masked(FIN | TEXT, "all"),
    ];
    let expected = [
        Message::TextFragment { text: "ab".into(), last: false },
        Message::TextFragment { text: "".into(), last: false },
        Message::TextFragment { text: "€cd".into(), last: true },
        Message::BinaryFragment { bytes: "1234".into(), last: false },
        Message::BinaryFragment { bytes: "5".into(), last: true },
        text("all"),
    ];
    assert_eq!(fed(|| server(&config), &input).messages, expected);
}

#[test]
fn delivers_pings_and_pongs_when_asked_and_still_answers() {
    let config = WebSocketConfig::new().deliver_pings(true);
    let read = fed(|| server(&config), &[masked(PING, "a"), masked(PONG, "b")]);
    assert_eq!(read.messages, [Message::Ping("a".into()), Message::Pong("b".into())]);
    assert_eq!(read.sent, [frame(PONG, "a")]);
}

#[test]
fn a_ping_flood_from_a_server_that_does_not_read_is_owed_one_pong() {
    let channel = client(&WebSocketConfig::new());
    channel.set_peer_window(Some(0));
    let pings: Vec<u8> = (0..20_000).flat_map(|number| plain(PING, format!("{number:>125}"))).collect();
    channel.write_inbound(pings);
    channel.set_peer_window(None);
    let pongs = sent(&channel);
    assert!(pongs.len() < 1000, "{} pongs were queued", pongs.len());
    assert_eq!(pongs.last(), Some(&frame(PONG, format!("{:>125}", 19_999))));
}

#[test]
fn a_ping_flood_from_a_client_that_does_not_read_stops_being_read() {
    let channel = server(&WebSocketConfig::new());
    channel.set_peer_window(Some(0));
    channel.write_inbound_all(vec![masked(PING, [0; 125]).repeat(100); 50]);
    assert!(channel.unread_inbound() > 40);
    channel.set_peer_window(None);
    assert_eq!(sent(&channel).len(), 5000);
}

#[test]
fn a_broken_frame_fails_the_connection_after_the_messages_before_it() {
    use WebSocketError::*;
    let cases = [
        (plain(FIN | TEXT, "a"), Unmasked),
        (masked(FIN | RSV1 | TEXT, "a"), ReservedBits),
        (masked(FIN | 0x20 | BINARY, "a"), ReservedBits),
        (masked(0x10 | PING, "a"), ReservedBits),
        (masked(FIN | 3, ""), UnknownOpcode(3)),
        (masked(FIN | 11, ""), UnknownOpcode(11)),
        (masked(PING, [0; 126]), ControlTooLong),
        (masked(PING & !FIN, ""), FragmentedControl),
        (masked(FIN | MORE, "a"), UnexpectedContinuation),
        ([masked(TEXT, "a"), masked(FIN | TEXT, "b")].concat(), UnfinishedMessage),
        (vec![0x82, 0xfe, 0, 125], BadLength),
        (vec![0x82, 0xff, 0, 0, 0, 0, 0, 0, 0xff, 0xff], BadLength),
        (header(FIN | BINARY, 1 << 63, 0x80), BadLength),
    ];
    for (broken, error) in cases {
        let read = served(&[masked(FIN | TEXT, "before"), broken, masked(FIN | TEXT, "after")]);
        assert_eq!(read.messages, [text("before")]);
        read.assert_failed(error, 1002);
    }
    fed(|| client(&WebSocketConfig::new()), &[masked(FIN | TEXT, "a")]).assert_failed(Masked, 1002);
}

#[test]
fn text_has_to_be_utf8() {
    for bad in [&b"\xff"[..], b"\xc0\xaf", b"\xed\xa0\x80", b"\xf4\x90\x80\x80", b"cut \xe2\x82"] {
        served(&[masked(FIN | TEXT, bad)]).assert_failed(WebSocketError::InvalidUtf8, 1007);
        served(&[masked(TEXT, bad), masked(FIN | MORE, "")]).assert_failed(WebSocketError::InvalidUtf8, 1007);
        assert_eq!(served(&[masked(FIN | BINARY, bad)]).messages, [bad.into()]);
    }
}

#[test]
fn bad_text_fails_before_the_rest_of_its_frame_comes() {
    let wire = masked(FIN | TEXT, b"ok\xf4\x90 and much more");
    assert!(served(&[wire[..9].to_vec()]).open);
    served(&[wire[..10].to_vec()]).assert_failed(WebSocketError::InvalidUtf8, 1007);
}

#[test]
fn the_default_limit_is_16_mib_and_is_applied_to_the_header() {
    let limit = 16 << 20;
    let announce = |len| [header(FIN | BINARY, len, 0x80), vec![0; 4]];
    served(&announce(limit as u64 + 1)).assert_failed(WebSocketError::TooLarge { limit }, 1009);
    served(&announce(i64::MAX as u64)).assert_failed(WebSocketError::TooLarge { limit }, 1009);

    let channel = server(&WebSocketConfig::new());
    channel.write_inbound(announce(limit as u64).concat());
    assert_eq!(pool_stats().live_buffers, 0, "no memory is reserved on the header's word");
    let payload = vec![7; limit];
    assert!(outcome(&channel, payload.chunks(60_000)).messages == [payload.into()]);
}

#[test]
fn the_limit_counts_all_fragments() {
    let config = WebSocketConfig::new().max_message_size(4);
    let fits = [masked(TEXT, "ab"), masked(FIN | MORE, "cd"), masked(FIN | TEXT, "efgh")];
    assert_eq!(fed(|| server(&config), &fits).messages, [text("abcd"), text("efgh")]);
    for over in [vec![masked(TEXT, "ab"), masked(MORE, "cde")], vec![masked(FIN | TEXT, "abcde")]] {
        fed(|| server(&config), &over).assert_failed(WebSocketError::TooLarge { limit: 4 }, 1009);
    }
}

#[test]
fn empty_fragments_cannot_go_on_for_ever() {
    let message =
        |empty| [masked(TEXT, "a"), masked(MORE, "").repeat(empty), masked(FIN | MORE, "b")].concat();
    assert_eq!(served(&[message(1024), message(1024)]).messages, [text("ab"), text("ab")]);
    served(&[message(1025)]).assert_failed(WebSocketError::TooManyEmptyFragments { limit: 1024 }, 1008);
}

#[test]
fn an_end_inside_a_message_is_an_error() {
    for (input, expected) in [
        (masked(FIN | TEXT, "whole"), None),
        (vec![0x81], Some(WebSocketError::Truncated)),
        (masked(FIN | TEXT, "cut")[..6].to_vec(), Some(WebSocketError::Truncated)),
        (masked(TEXT, "first"), Some(WebSocketError::Truncated)),
    ] {
        let channel = server(&WebSocketConfig::new());
        channel.write_inbound(input);
        channel.end_input();
        assert_eq!(fault(&channel), expected);
        assert!(channel.is_closed());
    }
}
