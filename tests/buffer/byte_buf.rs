use std::collections::HashSet;

use bytes::{Buf, Bytes};
use netwright::buffer::{BufferError, ByteBuf, OutBuf, pool_stats};

#[test]
fn the_types_stay_small() {
    assert_eq!(size_of::<ByteBuf>(), 3 * size_of::<usize>());
    assert_eq!(size_of::<Option<ByteBuf>>(), size_of::<ByteBuf>());
    assert!(size_of::<OutBuf>() <= 48);
}

#[test]
fn numbers_are_read_in_either_order_with_their_sign() {
    let buffer = ByteBuf::from(b"\xff\x02\x83\x04\x05\x06\x07\x08");
    assert_eq!(buffer.peek_i8(), Ok(-1));
    assert_eq!(buffer.peek_u16(), Ok(0xff02));
    assert_eq!(buffer.peek_u24(), Ok(0xff_0283));
    assert_eq!(buffer.peek_u24_le(), Ok(0x83_02ff));
    assert_eq!(buffer.peek_i24(), Ok(0xff_0283 - (1 << 24)));
    assert_eq!(buffer.peek_i24_le(), Ok(0x83_02ff - (1 << 24)));
    assert_eq!(buffer.peek_u64_le(), Ok(0x0807_0605_0483_02ff));
    let mut buffer = buffer;
    assert_eq!((buffer.read_u32(), buffer.get_u32_le()), (Ok(0xff02_8304), 0x0807_0605));
    assert!(buffer.is_empty());
}

#[test]
fn a_short_read_names_both_sizes_and_takes_nothing() {
    let mut buffer = ByteBuf::from("abc");
    assert_eq!(buffer.read_u32(), Err(BufferError::Underflow { needed: 4, available: 3 }));
    assert_eq!(buffer.read_bytes(9).unwrap_err().to_string(), "needed 9 bytes, but the buffer holds 3");
    assert!(buffer.split_text(usize::MAX).is_err());
    assert_eq!(buffer, "abc");
}

#[test]
#[should_panic(expected = "index 4 is past the end of a buffer of 3 bytes")]
fn the_rest_of_a_slot_cannot_be_reached() {
    ByteBuf::copy_from_slice(b"abc").split_to(4);
}

#[test]
fn it_compares_hashes_searches_and_prints_as_bytes() {
    let buffer = ByteBuf::copy_from_slice(b"a\"\r\n\xff");
    assert_eq!(format!("{buffer:?}"), r#"b"a\"\r\n\xff""#);
    assert_eq!((buffer.find("\r\n"), buffer.find([0xff]), buffer.find("b")), (Some(2), Some(4), None));
    assert_eq!(buffer.slice_ref(&buffer[2..4]), "\r\n");
    assert!(buffer.slice(1..) < buffer);
    assert!(HashSet::from([buffer.clone()]).contains(&buffer[..]));
}

#[test]
fn large_contents_convert_without_a_copy() {
    let vec = vec![b'x'; 5000];
    let start = vec.as_ptr();
    let string = String::try_from(ByteBuf::from(vec)).unwrap();
    assert_eq!(string.as_ptr(), start);
    let bytes = Bytes::from(ByteBuf::from(string));
    assert_eq!(bytes.as_ptr(), start);
    let mut buffer = ByteBuf::from(bytes.clone());
    assert_eq!(Bytes::from(buffer.slice(10..)).as_ptr(), bytes[10..].as_ptr());

    buffer.truncate(4000);
    buffer.extend_from_slice(b"y");
    buffer.make_mut()[0] = b'y';
    assert_eq!(bytes, [b'x'; 5000][..], "a `Bytes` is never written to");
}

#[test]
fn small_bytes_keep_no_pooled_memory() {
    let bytes = Bytes::from(ByteBuf::copy_from_slice(&[1; 9000]).slice(..10));
    assert_eq!((bytes.len(), pool_stats().live_buffers), (10, 0));
}

#[test]
fn appending_grows_in_place_beside_other_views() {
    let mut buffer = ByteBuf::copy_from_slice(b"abcd");
    let (mut twin, start) = (buffer.clone(), buffer.as_ptr());
    buffer.append("ef".into());
    twin.append("XY".into());
    assert_eq!(buffer.as_ptr(), start);
    assert_eq!([buffer, twin], ["abcdef", "abcdXY"]);
}

#[test]
fn cumulating_and_draining_move_a_linear_number_of_bytes() {
    const LEN: usize = 100_000;
    let (mut buffer, mut moved) = (ByteBuf::new(), 0);
    for step in 0..2 * LEN {
        if step >= LEN {
            buffer.advance(1);
        }
        let start = buffer.as_ptr();
        if step < LEN {
            buffer.append(ByteBuf::copy_from_slice(b"x"));
        }
        buffer.compact();
        moved += if buffer.as_ptr() == start { 0 } else { buffer.len() };
        assert!(step % 1000 != 0 || pool_stats().used_bytes <= 128 + 8 * buffer.len());
    }
    assert!(moved < 3 * LEN, "{moved}");
    assert_eq!(pool_stats().live_buffers, 0);
}

#[test]
fn frames_are_unmasked_in_place_while_earlier_ones_live() {
    let mut buffer = ByteBuf::copy_from_slice(&[0; 1000]);
    let start = buffer.as_ptr();
    let mut frames = Vec::new();
    for index in 0..50 {
        buffer.prefix_mut(10).fill(index);
        frames.push(buffer.split_to(10).slice(..));
        frames.push(buffer.split_to_mapped(10, |bytes| bytes.fill(index)));
    }
    for (index, frame) in frames.iter().enumerate() {
        assert_eq!(frame.as_ptr(), start.wrapping_add(index * 10));
        assert_eq!(*frame, [index as u8 / 2; 10]);
    }
}

#[test]
fn a_buffer_that_grew_and_was_cloned_is_copied_before_a_change() {
    let mut buffer = ByteBuf::copy_from_slice(b"abcd");
    buffer.make_mut();
    buffer.extend_from_slice(b"ef");
    let twin = buffer.clone();
    buffer.truncate(4);
    buffer.make_mut().fill(b'x');
    assert_eq!(twin, "abcdef");
}
