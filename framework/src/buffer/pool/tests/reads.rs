use std::io;

use crate::buffer::{ByteBuf, PoolConfig, Text, configure, pool_stats};

const READ: usize = 64 << 10;

/// Acts as a socket that has `bytes` ready, and returns the room that it was offered.
fn read(buffer: &mut ByteBuf, at_least: usize, bytes: &[u8]) -> usize {
    buffer.reserve_for_read(at_least, 0);
    // SAFETY: the closure writes as many bytes as it reports.
    let filled =
        unsafe { buffer.fill_spare(|room| Ok(room[..bytes.len()].write_copy_of_slice(bytes).len())) };
    filled.unwrap().1
}

#[test]
fn a_fresh_read_is_offered_exactly_what_was_asked_for() {
    let mut buffer = ByteBuf::new();
    assert_eq!(read(&mut buffer, 1000, b"ab"), 1000);
    let (frame, start) = (buffer.split_to(1), buffer.as_ptr());
    assert_eq!(read(&mut buffer, 100, b"c"), 1022);
    assert_eq!(buffer.as_ptr(), start);
    assert!(read(&mut buffer, 5000, b"d") >= 5000);
    assert_eq!((&frame[..], &buffer[..]), (&b"a"[..], &b"bcd"[..]));
}

#[test]
fn a_read_that_brings_nothing_holds_no_memory() {
    let mut buffer = ByteBuf::new();
    buffer.reserve_for_read(READ, 0);
    // SAFETY: the closure reports no bytes.
    let result = unsafe { buffer.fill_spare(|_| Err(io::ErrorKind::WouldBlock.into())) };
    assert!(result.is_err());
    assert_eq!(pool_stats().live_buffers, 0);
    read(&mut buffer, READ, b"");
    assert_eq!(pool_stats().live_buffers, 0);
}

#[test]
fn a_message_that_was_expected_is_moved_little_and_stays_in_the_pool() {
    const GUESS: usize = 256 << 10;
    for (size, arrives) in [(1 << 20, 60_000), (3 << 20, 200_000), (16 << 20, 60_000), (16 << 20, 1 << 20)] {
        let (mut buffer, mut moved) = (ByteBuf::new(), 0);
        let mut count_move = |buffer: &mut ByteBuf, step: &dyn Fn(&mut ByteBuf)| {
            let start = buffer.as_ptr();
            step(buffer);
            moved += if buffer.as_ptr() == start { 0 } else { buffer.len() };
        };
        while buffer.len() < size {
            let expected = (size + 1).next_power_of_two();
            count_move(&mut buffer, &|buffer| buffer.reserve_for_read(GUESS, expected));
            assert_eq!(pool_stats().huge_buffers, 0, "{size} bytes, {arrives} a turn");
            let ready = vec![7; arrives.min(size - buffer.len())];
            // SAFETY: the closure writes as many bytes as it reports.
            let filled = unsafe {
                buffer.fill_spare(|room| {
                    let count = room.len().min(ready.len());
                    Ok(room[..count].write_copy_of_slice(&ready[..count]).len())
                })
            };
            assert!(filled.unwrap().0 > 0);
            count_move(&mut buffer, &ByteBuf::compact);
        }
        assert!(moved <= size / 4 + 3 * GUESS, "{moved} bytes moved for {size}, {arrives} a turn");
    }
}

#[test]
fn kept_frames_pin_no_more_than_the_budget() {
    const BUDGET: usize = 1 << 20;
    let ways: [fn(ByteBuf) -> ByteBuf; 7] = [
        |mut read| read.split_to(32),
        |mut read| read.split_off(read.len() - 32),
        |read| read.slice(..32),
        |mut read| read.split_text(32).unwrap().into_bytes(),
        |mut read| read.split_to_mapped(32, |_| ()),
        |mut read| {
            read.truncate(32);
            read
        },
        |mut read| {
            read.advance(read.len() - 32);
            ByteBuf::take(&mut read)
        },
    ];
    configure(PoolConfig::default().pin_budget(BUDGET));
    let bound = |kept: &[ByteBuf]| {
        assert!(kept.iter().all(|frame| frame == &[b'x'; 32]));
        assert_eq!(pool_stats().read_buffer_bytes, BUDGET);
        assert!(pool_stats().used_bytes <= BUDGET + kept.len() * 32);
    };
    let fresh = |bytes: &[u8]| {
        let mut buffer = ByteBuf::new();
        read(&mut buffer, READ, bytes);
        buffer
    };
    for keep in ways {
        bound(&(0..100).map(|_| keep(fresh(&[b'x'; READ]))).collect::<Vec<_>>());
    }
    bound(&(0..100).map(|_| fresh(&[b'x'; 32])).collect::<Vec<_>>());

    let mut buffer = fresh(&[b'x'; READ]);
    assert_eq!(buffer.as_ptr(), buffer.split_to(32).as_ptr(), "under the budget again, frames are shared");
}

#[test]
fn a_large_frame_in_one_byte_reads_is_moved_a_linear_number_of_bytes() {
    let (mut buffer, mut moved) = (ByteBuf::new(), 0);
    for _ in 0..100_000 {
        let start = buffer.as_ptr();
        read(&mut buffer, 64, b"x");
        buffer.compact();
        moved += if buffer.as_ptr() == start { 0 } else { buffer.len() };
    }
    assert!(moved < 3 * buffer.len(), "{moved}");
}

#[test]
fn buffers_survive_a_change_of_configuration() {
    let old = ByteBuf::copy_from_slice(&[1; 9000]);
    configure(PoolConfig::new(4096, 1).unwrap());
    let new = ByteBuf::copy_from_slice(&old);
    assert_eq!(old, new);
    drop(old);
    let stats = pool_stats();
    assert_eq!((stats.live_buffers, stats.huge_bytes, stats.chunks), (1, 9000, 0));
}

#[test]
fn a_single_line_stays_one_when_sliced() {
    assert!(Text::from("a\nb").contains_line_feed());
    assert!(!Text::from("ab").assume_single_line().slice(1..).contains_line_feed());
}
