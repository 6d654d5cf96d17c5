use std::io::IoSlice;
use std::sync::Arc;

use bytes::BufMut;

use crate::buffer::{ByteBuf, FileRegion, OutBuf, pool_stats};

/// A byte in memory, or a position in the file.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Unit {
    Byte(u8),
    File(u32),
}

fn units(bytes: &[u8]) -> impl Iterator<Item = Unit> {
    bytes.iter().copied().map(Unit::Byte)
}

/// Sends at most `limit` bytes, as a transport would.
fn send(out: &mut OutBuf, limit: usize) -> Vec<Unit> {
    let mut slices = [IoSlice::new(&[]); 3];
    let count = out.gather(limit, &mut slices);
    assert!(slices[..count].iter().all(|slice| !slice.is_empty()));
    assert!(out.front_slice().starts_with(&slices[0]));
    let sent: Vec<_> = match out.front_file() {
        Some(region) => {
            (region.offset() as u32..).take(limit.min(region.len() as usize)).map(Unit::File).collect()
        }
        None => slices[..count].iter().flat_map(|slice| units(slice)).collect(),
    };
    assert!(sent.len() <= limit);
    out.consume(sent.len());
    sent
}

#[test]
fn random_edits_match_a_vector() {
    let file = Arc::new(std::fs::File::open(std::env::current_exe().unwrap()).unwrap());
    for seed in 0..60 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut out, mut model, mut shared) = (OutBuf::new(), Vec::new(), Vec::new());
        for _ in 0..120 {
            let largest = [4, 70, 600, 6000][random.usize(..4)];
            let mut bytes = vec![0; random.usize(..largest)];
            random.fill(&mut bytes);
            let at = random.usize(..=model.len());
            let in_memory = |units: &[Unit]| units.iter().all(|unit| matches!(unit, Unit::Byte(_)));
            match random.u8(..16) {
                0..=1 => out.put_slice(&bytes),
                2 => out.put_zeroed(bytes.len()).copy_from_slice(&bytes),
                3 => out.put(&bytes[..]),
                4..=6 => {
                    let buffer = ByteBuf::copy_from_slice(&bytes);
                    if random.bool() {
                        shared.push((buffer.clone(), bytes.clone()));
                    }
                    if random.bool() { out.put_buf(buffer) } else { out.append(buffer.into()) }
                }
                edit => {
                    let end = (at + bytes.len()).min(model.len());
                    let last = model.len().saturating_sub(bytes.len());
                    match edit {
                        7 => {
                            out.put_file(FileRegion::new(file.clone(), 5, bytes.len() as u64));
                            model.extend((5..).take(bytes.len()).map(Unit::File));
                        }
                        8 | 9 if in_memory(&model[at..end]) => {
                            out.patch(at, &bytes[..end - at]);
                            model.splice(at..end, units(&bytes[..end - at]));
                        }
                        10 if in_memory(&model[last..]) => {
                            let tail = out.tail_mut(model.len() - last);
                            assert!(units(tail).eq(model.drain(last..)), "seed {seed}");
                            tail.reverse();
                            model.extend(units(tail));
                        }
                        11 => {
                            out.truncate(last);
                            model.truncate(last);
                        }
                        12 => {
                            out.remove(at..end);
                            model.drain(at..end);
                        }
                        13 => {
                            let mut rest = out.split_off(at);
                            rest.append(out);
                            out = rest;
                            model.rotate_left(at);
                        }
                        _ => {
                            let sent = send(&mut out, bytes.len());
                            assert!(model.drain(..sent.len()).eq(sent), "seed {seed}");
                        }
                    }
                    bytes.clear();
                }
            }
            model.extend(units(&bytes));
            assert_eq!((out.len(), out.is_empty()), (model.len(), model.is_empty()), "seed {seed}");
            assert_eq!(out.has_files(), !in_memory(&model), "seed {seed}");
        }
        while !model.is_empty() {
            let sent = send(&mut out, usize::MAX);
            assert!(!sent.is_empty() && model.drain(..sent.len()).eq(sent), "seed {seed}");
        }
        assert!(shared.into_iter().all(|(buffer, bytes)| buffer == bytes), "seed {seed}");
        assert_eq!((out.cost(), pool_stats().live_buffers), (0, 0), "seed {seed}");
    }
}

#[test]
fn cost_counts_memory_and_segments_but_not_file_bytes() {
    let mut out = OutBuf::new();
    out.put_u32(1);
    assert_eq!(out.cost(), 4 + 96);
    out.put_buf(vec![0; 5000].into());
    let file = std::fs::File::open(std::env::current_exe().unwrap()).unwrap();
    out.put_file(FileRegion::new(file, 0, 1 << 30));
    assert_eq!(out.cost(), 5004 + 3 * 96);
    out.consume(1004);
    assert_eq!(out.cost(), 4000 + 2 * 96);
    out.consume(4010);
    assert_eq!((out.cost(), out.front_file().unwrap().offset()), (96, 10));
}

#[test]
fn the_next_batch_starts_in_a_block_that_fitted_the_last() {
    let mut out = OutBuf::new();
    let mut batch = |len: usize| {
        (0..len / 4).for_each(|_| out.put_u32(0));
        let first = (out.front_slice().len(), pool_stats().used_bytes);
        out.consume(len);
        first
    };
    assert!(batch(40_000).0 < 40_000);
    assert_eq!(batch(40_000), (40_000, 65536));
    assert_eq!((0..12).map(|_| batch(8)).last(), Some((8, 256)));
}
