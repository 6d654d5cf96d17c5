//! Many views of the same memory, each checked against a vector of its own.

use bytes::Bytes;
use netwright::buffer::{ByteBuf, OutBuf, Segment, Text, pool_stats, trim};

const PIECES: [&[u8]; 8] =
    [b"a", b"line\n", "é".as_bytes(), "€".as_bytes(), "🦀".as_bytes(), b"0123456789", b"z", b"\xff"];

fn content(random: &mut fastrand::Rng) -> Vec<u8> {
    let kinds = random.usize(7..=8);
    let largest = [2, 5, 30, 1500][random.usize(..4)];
    (0..random.usize(..largest)).flat_map(|_| PIECES[random.usize(..kinds)]).copied().collect()
}

fn create(bytes: &[u8], random: &mut fastrand::Rng) -> ByteBuf {
    match random.u8(..5) {
        0 => bytes.to_vec().into(),
        1 => Bytes::copy_from_slice(bytes).into(),
        2 => {
            let mut out = OutBuf::new();
            bytes.chunks(100).for_each(|chunk| out.put_slice(chunk));
            out.freeze()
        }
        _ => ByteBuf::copy_from_slice(bytes),
    }
}

#[test]
fn no_operation_on_one_view_shows_in_another() {
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut views: Vec<(ByteBuf, Vec<u8>)> = Vec::new();
        let mut exports: Vec<(Bytes, Vec<u8>)> = Vec::new();
        for _ in 0..300 {
            let bytes = content(&mut random);
            if views.is_empty() || random.u8(..20) == 0 {
                views.push((create(&bytes, &mut random), bytes.clone()));
            }
            let (mut view, mut model) = views.swap_remove(random.usize(..views.len()));
            let at = [0, model.len(), random.usize(..=model.len()), random.usize(..=model.len())];
            let (at, stamp) = (at[random.usize(..4)], [b'm', 0x80][random.usize(..2)]);
            match random.u8(..17) {
                0 => views.push((view.split_to(at), model.drain(..at).collect())),
                1 => views.push((view.split_off(at), model.split_off(at))),
                2 => views.push((view.slice(at..), model[at..].to_vec())),
                3 => views.push((view.clone(), model.clone())),
                4 => {
                    view.truncate(at);
                    model.truncate(at);
                }
                5 | 6 => {
                    view.extend_from_slice(&bytes);
                    model.extend(bytes);
                }
                7 if model.len() < 20_000 => {
                    let (next, next_model) = views.pop().unwrap_or_default();
                    view.append(next);
                    model.extend(next_model);
                }
                8 | 9 => {
                    view.prefix_mut(at).fill(stamp);
                    model[..at].fill(stamp);
                }
                10 => {
                    model.drain(..at);
                    views.push((view.split_to_mapped(at, |bytes| bytes.fill(stamp)), vec![stamp; at]));
                }
                11 | 12 => {
                    let text = view.split_text(at);
                    assert_eq!(text.as_deref().ok(), str::from_utf8(&model[..at]).ok(), "seed {seed}");
                    views.extend(text.ok().map(|text| (text.into_bytes(), model.drain(..at).collect())));
                }
                13 => {
                    let text = Text::try_from(view.clone());
                    assert_eq!(text.as_deref().ok(), str::from_utf8(&model).ok(), "seed {seed}");
                    view.compact();
                }
                14 => exports.push((view.split_to(at).into(), model.drain(..at).collect())),
                15 => {
                    let mut out = OutBuf::from(view);
                    out.patch(0, &vec![stamp; at]);
                    model[..at].fill(stamp);
                    let Some(Segment::Bytes(bytes)) = out.pop_front() else { continue };
                    view = bytes;
                }
                _ => {
                    exports.pop();
                    view = Vec::from(view).into();
                    trim();
                }
            }
            views.push((view, model));
            assert!(views.iter().all(|(view, model)| view == model), "seed {seed}");
            assert!(exports.iter().all(|(bytes, model)| bytes == model), "seed {seed}");
            if views.len() > 1 + seed as usize % 6 {
                views.swap_remove(random.usize(..views.len()));
            }
        }
    }
    let stats = pool_stats();
    assert_eq!((stats.live_buffers, stats.used_bytes, stats.read_buffer_bytes), (0, 0, 0));
}
