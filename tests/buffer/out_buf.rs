use std::fmt::Write;

use bytes::BufMut;
use netwright::buffer::{ByteBuf, OutBuf, Segment, pool_stats};

fn segments(mut out: OutBuf) -> Vec<ByteBuf> {
    let bytes = |segment| match segment {
        Segment::Bytes(bytes) => bytes,
        Segment::File(_) => panic!("no file was put"),
    };
    std::iter::from_fn(|| out.pop_front()).map(bytes).collect()
}

#[test]
fn every_way_of_writing_appends() {
    let mut out = OutBuf::new();
    out.put_u16(0x0102);
    out.put_u16_le(0x0403);
    out.put_bytes(b'-', 2);
    write!(out, "{}", 42).unwrap();
    std::io::Write::write_all(&mut out, b"io").unwrap();
    (&mut out).limit(3).put_slice(b"end");
    assert_eq!(out.freeze(), b"\x01\x02\x03\x04--42ioend");
}

#[test]
fn every_short_length_is_copied_whole() {
    let bytes: Vec<u8> = (1..=130).collect();
    for len in 0..bytes.len() {
        let mut out = OutBuf::with_capacity(200);
        out.put_slice(&bytes[..len]);
        assert_eq!(out.freeze(), bytes[..len]);
    }
}

#[test]
fn headers_between_large_buffers_share_small_blocks() {
    let body = ByteBuf::copy_from_slice(&[7; 16384]);
    let mut out = OutBuf::new();
    for index in 0..1000 {
        out.put_u32(index);
        out.put_buf(body.clone());
    }
    assert!(pool_stats().used_bytes <= body.len() + 2 * 4000);
    let segments = segments(out);
    assert_eq!(segments.len(), 2000);
    for (index, pair) in segments.chunks(2).enumerate() {
        assert_eq!((pair[0].peek_u32(), pair[1].as_ptr()), (Ok(index as u32), body.as_ptr()));
    }
}

#[test]
fn a_long_run_of_small_writes_is_neither_moved_nor_scattered() {
    let mut out = OutBuf::new();
    (0..1 << 18).for_each(|number| out.put_u64(number));
    assert!(pool_stats().used_bytes <= out.len() + (256 << 10));
    let segments = segments(out);
    assert!((8..20).contains(&segments.len()), "{}", segments.len());
    assert!(segments.concat().into_iter().eq((0..1u64 << 18).flat_map(u64::to_be_bytes)));
}

#[test]
fn freezing_joins_segments_and_leaves_a_lone_one_in_place() {
    let body = ByteBuf::copy_from_slice(&[7; 5000]);
    let mut out = OutBuf::with_capacity(10);
    out.put_buf(body.clone());
    assert_eq!(out.freeze().as_ptr(), body.as_ptr());

    let mut out = OutBuf::from(body.clone());
    out.put_u8(8);
    assert_eq!(out.freeze(), [&body[..], &[8]].concat());
}

#[test]
fn an_emptied_buffer_holds_no_memory() {
    let mut out = OutBuf::new();
    out.put_u8(1);
    out.put_buf(vec![0; 5000].into());
    out.clear();
    assert_eq!((out.len(), pool_stats().live_buffers), (0, 0));
}

#[test]
#[should_panic(expected = "out of range")]
fn a_patch_cannot_reach_unwritten_room() {
    let mut out = OutBuf::with_capacity(100);
    out.put_u8(1);
    out.patch(0, b"ab");
}

#[test]
fn a_header_and_its_buffer_come_out_in_order_at_every_size() {
    let (mut out, mut expected) = (OutBuf::new(), Vec::new());
    for len in (0..70).chain([255, 2048, 2049, 70_000, 3]) {
        let (header, payload) = ((len as u32).to_be_bytes(), vec![len as u8; len]);
        out.put_with_header(header, ByteBuf::copy_from_slice(&payload));
        expected.extend([&header[..], &payload].concat());
    }
    assert!(out.freeze() == expected[..]);
}
