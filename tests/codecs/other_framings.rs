use crate::support::*;
use netwright::codec::{FixedLengthCodec, FrameError, VarintLengthCodec};

#[test]
fn fixed_length_frames_have_exactly_their_size() {
    let codec = FixedLengthCodec::new(3).unwrap();
    assert_eq!(decode(codec, "abcdefgh"), ["abc", "def"].map(frame));
    assert_eq!(encode(codec, "abc"), frame("abc"));
    assert_eq!(encode(codec, "ab"), Err(FrameError::WrongSize { size: 2, needed: 3 }));
    assert!(matches!(FixedLengthCodec::new(0), Err(FrameError::InvalidSetting(_))));
}

#[test]
fn varint_lengths_are_read_and_written() {
    for (len, prefix) in
        [(0, &[0][..]), (127, &[0x7F]), (128, &[0x80, 1]), (300, &[0xAC, 2]), (16384, &[0x80, 0x80, 1])]
    {
        let wire = [prefix, &vec![9; len]].concat();
        assert_eq!(encode(VarintLengthCodec::new(16384), vec![9; len]), frame(&wire));
        assert_eq!(decode(VarintLengthCodec::new(16384), wire), [Ok(vec![9; len])]);
    }
}

#[test]
fn an_oversized_varint_frame_is_skipped_and_a_malformed_length_is_final() {
    let codec = VarintLengthCodec::new(2);
    assert_eq!(decode(codec.clone(), b"\x03abc\x02ok"), [too_long(3, 2), frame("ok")]);
    assert_eq!(decode(codec.clone(), b"\xFF\xFF\xFF\xFF\x0F"), [too_long(u32::MAX.into(), 2)]);
    assert_eq!(decode(codec, b"\x80\x80\x80\x80\x10\x02ok"), [Err(FrameError::MalformedVarint)]);
}
