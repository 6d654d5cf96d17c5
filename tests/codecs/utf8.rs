use crate::support::*;
use netwright::codec::{FrameError, LengthFieldCodec, Utf8Codec, Utf8StreamCodec};
use netwright::prelude::*;

#[test]
fn a_frame_that_is_not_text_costs_only_itself() {
    let channel = EmbeddedChannel::new(pipeline![LengthFieldCodec::u8(), Utf8Codec::new(), record()]);
    channel.write_inbound(b"\x02\xC3\xA9\x02a\xC3\x01b");
    assert_eq!(channel.drain_inbound(), [frame("é"), Err(FrameError::InvalidUtf8 { at: 1 }), frame("b")]);
    channel.write_outbound("é");
    assert_eq!(channel.outbound_bytes(), b"\x02\xC3\xA9");
}

#[test]
fn a_character_split_across_reads_arrives_whole() {
    assert_eq!(decode_reads(Utf8StreamCodec::new(), "a🦀b".as_bytes().chunks(2)), ["a", "🦀b"].map(frame));
    assert_eq!(encode(Utf8StreamCodec::new(), "🦀"), frame("🦀"));
}

#[test]
fn a_stream_stops_at_a_bad_byte_or_half_a_character() {
    for input in [&b"ab\xFFcd"[..], b"ab\xF0\x9F"] {
        assert_eq!(
            decode_reads(Utf8StreamCodec::new(), [input]),
            [frame("ab"), Err(FrameError::InvalidUtf8 { at: 2 })]
        );
    }
}
