use crate::support::*;
use netwright::buffer::{BufferError, pool_stats};
use netwright::codec::{FrameError, LineCodec};
use netwright::embedded::EmbeddedLoop;
use netwright::prelude::*;

#[test]
fn lines_end_at_lf_or_crlf_and_a_lone_cr_is_data() {
    assert_eq!(
        decode(LineCodec::new(9), "a\nb\r\n\n\r\nc\rd\r\r\né\n"),
        ["a", "b", "", "", "c\rd\r", "é"].map(frame)
    );
}

#[test]
fn the_limit_is_inclusive_and_leaves_out_the_line_end() {
    let expected = [frame("abc"), frame("abc"), too_long(4, 3), too_long(4, 3), frame("ok")];
    assert_eq!(decode(LineCodec::new(3), "abc\nabc\r\nabcd\nabcd\r\nok\n"), expected);
}

#[test]
fn a_long_line_is_dropped_as_it_arrives_and_reported_at_its_end() {
    let channel = recording(LineCodec::new(8));
    for _ in 0..100 {
        channel.write_inbound(ByteBuf::copy_from_slice(&[b'x'; 1000]));
        assert_eq!((channel.read_inbound(), pool_stats().live_buffers), (None, 0));
    }
    channel.write_inbound("\nnext\n");
    assert_eq!(channel.drain_inbound(), [too_long(100_000, 8), frame("next")]);
}

#[test]
fn fail_fast_reports_once_on_passing_the_limit() {
    let channel = recording(LineCodec::new(3).fail_fast(true));
    channel.write_inbound("abc\r");
    assert_eq!(channel.read_inbound(), None);
    channel.write_inbound("d");
    assert_eq!(channel.drain_inbound(), [Err(FrameError::NoTerminator { limit: 3 })]);
    channel.write_inbound("efghi\nok\n");
    assert_eq!(channel.drain_inbound(), [frame("ok")]);
}

#[test]
fn invalid_utf8_costs_only_its_line() {
    let expected = [frame("a"), Err(FrameError::InvalidUtf8 { at: 2 }), frame("d")];
    assert_eq!(decode(LineCodec::new(9), b"a\nbc\xC3\nd\n"), expected);
}

#[test]
fn a_last_line_needs_no_line_end_unless_that_is_asked_for() {
    assert_eq!(decode(LineCodec::new(3), "a\nhi"), ["a", "hi"].map(frame));
    assert_eq!(decode(LineCodec::new(3), "long"), [too_long(4, 3)]);
    assert_eq!(decode(LineCodec::new(3).unterminated_last(false), "a\nhi"), [frame("a")]);
}

#[test]
fn a_line_cut_short_by_a_reset_is_not_delivered() {
    let channel = EmbeddedChannel::new(pipeline![LineCodec::new(80)]);
    channel.write_inbound("ls\nrm /tmp");
    channel.fail_input(std::io::ErrorKind::ConnectionReset);
    assert_eq!(channel.drain_inbound(), ["ls"]);
}

#[test]
fn each_datagram_starts_a_new_line() {
    let channel = EmbeddedLoop::new().datagrams().channel(pipeline![LineCodec::new(3), record()]);
    for datagram in ["ab", "much too long", "c\nd"] {
        channel.write_datagram(([127, 0, 0, 1], 1).into(), datagram);
    }
    assert_eq!(channel.drain_inbound(), [frame("ab"), too_long(13, 3), frame("c"), frame("d")]);
}

#[test]
fn line_ends_can_be_kept() {
    let codec = LineCodec::new(3).strip(false);
    assert_eq!(decode(codec.clone(), "abc\r\nd\n"), ["abc\r\n", "d\n"].map(frame));
    assert_eq!(encode(codec.clone(), "abc\r\n"), frame("abc\r\n"));
    assert_eq!(encode(codec, "a\nb\n"), Err(FrameError::ContainsTerminator { at: 1 }));
}

#[test]
fn written_lines_get_one_line_end_and_cannot_hold_another() {
    assert_eq!(encode(LineCodec::new(1), "hello"), frame("hello\n"));
    assert_eq!(encode(LineCodec::new(1).crlf(true), "hello"), frame("hello\r\n"));
    assert_eq!(encode(LineCodec::new(80), "hi\r\nQUIT"), Err(FrameError::ContainsTerminator { at: 2 }));
    assert_eq!(encode(LineCodec::new(80), "hi\n"), Err(FrameError::ContainsTerminator { at: 2 }));
}

#[test]
fn split_line_finds_a_line_end_at_any_position() {
    for (len, after) in (0..200).flat_map(|len| [0, 1, 70].map(|after| (len, after))) {
        let (line, rest) = ("x".repeat(len), "\n".repeat(after));
        let mut buf = ByteBuf::from(format!("{line}\r\n{rest}"));
        assert!(len == 0 || buf.split_line(len - 1) == Ok(None));
        assert_eq!(buf.split_line(len).unwrap().unwrap(), line);
        assert_eq!(buf, rest.as_str());
    }
}

#[test]
fn split_line_leaves_the_buffer_when_it_gives_no_line() {
    let mut buf = ByteBuf::from(b"a\xFF\n");
    assert_eq!(buf.split_line(usize::MAX), Err(BufferError::InvalidUtf8 { valid_up_to: 1 }));
    assert_eq!(buf, b"a\xFF\n");
}
