use crate::support::*;
use netwright::buffer::pool_stats;
use netwright::codec::{FrameError, LengthFieldCodec as Frames, LineCodec};
use netwright::prelude::*;

#[test]
fn every_width_is_read_and_written_in_both_byte_orders() {
    let widths =
        [(1, Frames::u8()), (2, Frames::u16()), (3, Frames::u24()), (4, Frames::u32()), (8, Frames::u64())];
    for (width, codec) in widths {
        let big = [&200u64.to_be_bytes()[8 - width..], &[7; 200]].concat();
        let little = [&200u64.to_le_bytes()[..width], &[7; 200]].concat();
        for (codec, wire) in [(codec.clone(), big), (codec.little_endian(true), little)] {
            assert_eq!(encode(codec.clone(), vec![7; 200]), frame(&wire));
            assert_eq!(decode(codec, wire), [frame([7; 200])]);
        }
    }
}

#[test]
fn offset_adjustment_and_strip_describe_a_header() {
    let codec = Frames::u16().offset(1).adjustment(-3);
    assert_eq!(decode(codec.clone().strip(3), b"\xCA\0\x05hi"), [frame("hi")]);
    assert_eq!(decode(codec.clone().strip(0), b"\xCA\0\x05hi"), [frame(b"\xCA\0\x05hi")]);
    assert_eq!(encode(codec.clone(), b"\xCAhi"), frame(b"\xCA\0\x05hi"));
    assert_eq!(encode(codec, ""), Err(FrameError::WrongSize { size: 0, needed: 1 }));
}

#[test]
fn the_limit_is_inclusive_and_counts_the_header() {
    let input = b"\0\0\0\x02ab\0\0\0\x03abc\0\0\0\0\0\0\0\x02a";
    assert_eq!(decode(Frames::u32().max_frame_size(6), input), [frame("ab"), too_long(7, 6), frame("")]);
}

#[test]
fn an_oversized_frame_is_reported_once_and_never_stored() {
    for fail_fast in [true, false] {
        let channel = recording(Frames::u32().max_frame_size(16).fail_fast(fail_fast));
        channel.write_inbound(b"\0\0\x10\0");
        assert_eq!(channel.read_inbound(), fail_fast.then(|| too_long(4100, 16)));
        // These zeros would be empty frames, if they were looked at.
        channel.write_inbound(ByteBuf::copy_from_slice(&[0; 4095]));
        assert_eq!((channel.read_inbound(), pool_stats().live_buffers), (None, 0));
        channel.write_inbound(b"\0\0\0\0\x02ok");
        assert!(fail_fast || channel.read_inbound() == Some(too_long(4100, 16)));
        assert_eq!(channel.drain_inbound(), [frame("ok")]);
    }
}

#[test]
fn nothing_is_decoded_after_a_corrupt_length() {
    let short = |size, header| Err(FrameError::ShorterThanHeader { size, header });
    assert_eq!(decode(Frames::u8().adjustment(-1), b"\x02a\0\x02b"), [frame("a"), short(0, 1)]);
    assert_eq!(decode(Frames::u8().strip(3), b"\x01a\x03abc"), [short(2, 3)]);
    let negative = [[0xFF; 8], [0; 8]].concat();
    assert_eq!(decode(Frames::u64(), negative), [Err(FrameError::NegativeLength { value: -1 })]);
}

#[test]
fn the_largest_lengths_do_not_overflow() {
    let size = i64::MAX as u64 + i32::MAX as u64 + 8;
    assert_eq!(
        decode(Frames::u64().adjustment(i32::MAX), i64::MAX.to_be_bytes()),
        [too_long(size, 16 << 20)]
    );
    let widest = Frames::u32().max_frame_size(usize::MAX);
    assert_eq!(decode(widest, [0xFF; 4]), [too_long(u64::from(u32::MAX) + 4, u32::MAX as usize)]);
}

#[test]
fn a_length_that_does_not_fit_fails_the_write() {
    let out_of_range = |value| Err(FrameError::LengthOutOfRange { value, max: 255 });
    assert_eq!(encode(Frames::u8(), vec![0; 255]).unwrap()[0], 255);
    assert_eq!(encode(Frames::u8(), vec![0; 256]), out_of_range(256));
    assert_eq!(encode(Frames::u8().adjustment(3), "ab"), out_of_range(-1));
}

#[test]
fn a_limit_below_the_header_is_refused_when_the_stage_is_added() {
    let channel = EmbeddedChannel::new(pipeline![Frames::u32().max_frame_size(3)]);
    assert!(matches!(channel.take_error().unwrap().downcast_ref(), Some(FrameError::InvalidSetting(_))));
    assert!(!channel.is_active());
}

#[test]
fn each_direction_can_have_its_own_layout() {
    let channel = EmbeddedChannel::new(pipeline![Frames::u8().decoder(), Frames::u16().prepender()]);
    channel.write_inbound("\x02in");
    channel.write_outbound("out");
    assert_eq!(channel.drain_inbound(), ["in"]);
    assert_eq!(channel.outbound_bytes(), b"\0\x03out");
}

#[test]
fn idle_codecs_are_small() {
    assert!(size_of::<Frames>() <= 24 && size_of::<LineCodec>() <= 32);
}
