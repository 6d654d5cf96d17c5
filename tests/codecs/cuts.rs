//! Random input, cut at random, against a plain model of each framing.

use crate::support::*;
use fastrand::Rng;
use netwright::codec::*;

fn for_each_seed(test: impl Fn(&mut Rng)) {
    (0..400).for_each(|seed| test(&mut Rng::with_seed(seed)));
}

fn garbage(rng: &mut Rng, pieces: &[&[u8]], count: usize) -> Vec<u8> {
    (0..rng.usize(1..count)).flat_map(|_| rng.choice(pieces).unwrap().to_vec()).collect()
}

fn cut<'a>(rng: &mut Rng, mut input: &'a [u8]) -> Vec<&'a [u8]> {
    let longest = rng.usize(2..100);
    std::iter::from_fn(|| input.split_off(..rng.usize(1..longest).min(input.len().max(1)))).collect()
}

#[track_caller]
fn assert_any_cut_gives<M: AsRef<[u8]> + 'static>(
    rng: &mut Rng,
    codec: impl Codec<M>,
    input: &[u8],
    expected: &[Seen],
) {
    let reads = cut(rng, input);
    assert_eq!(decode_reads(codec.clone(), &reads), expected, "{reads:?}");
    assert_eq!(decode(codec, input), expected, "{input:?}");
}

/// Each frame's content and terminator. The last may have no terminator.
fn split<'a>(mut input: &'a [u8], delimiters: &[impl AsRef<[u8]>]) -> Vec<(&'a [u8], &'a [u8])> {
    let mut frames = Vec::new();
    while !input.is_empty() {
        let match_at =
            |at| Some((at, delimiters.iter().find(|d| input[at..].starts_with(d.as_ref()))?.as_ref().len()));
        let (at, len) = (0..input.len()).find_map(match_at).unwrap_or((input.len(), 0));
        frames.push((&input[..at], &input[at..at + len]));
        input = &input[at + len..];
    }
    frames
}

fn terminated(frames: Vec<(&[u8], &[u8])>, limit: usize, [strip, fail_fast, last]: [bool; 3]) -> Vec<Seen> {
    let judge = |(content, end): (&[u8], &[u8])| match content.len() {
        size if size > limit && fail_fast => Some(Err(FrameError::NoTerminator { limit })),
        size if size > limit => Some(too_long(size as u64, limit)),
        _ => (last || !end.is_empty()).then(|| frame([content, if strip { b"" } else { end }].concat())),
    };
    frames.into_iter().filter_map(judge).collect()
}

#[test]
fn lines_do_not_depend_on_the_cuts() {
    for_each_seed(|rng| {
        let pieces: [&[u8]; 9] =
            [b"\n", b"\n", b"\r", b"\r\n", b"a", &[b'b'; 21], "é".as_bytes(), "🦀".as_bytes(), b"\xC3"];
        let (input, limit) = (garbage(rng, &pieces, 60), rng.usize(..50));
        let flags @ [strip, fail_fast, last] = [rng.u8(..4) > 0, rng.bool(), rng.bool()];
        let as_text = |line: Vec<u8>| match str::from_utf8(&line) {
            Ok(_) => Ok(line),
            Err(error) => Err(FrameError::InvalidUtf8 { at: error.valid_up_to() as u64 }),
        };
        let lines = terminated(split(&input, &["\r\n", "\n"]), limit, flags);
        let expected: Vec<_> = lines.into_iter().map(|line| line.and_then(as_text)).collect();
        let codec = LineCodec::new(limit).strip(strip).fail_fast(fail_fast).unterminated_last(last);
        assert_any_cut_gives(rng, codec, &input, &expected);
    });
}

const LETTERS: [&[u8]; 7] = [b"a", b"a", b"a", b"b", b"c", b"d", b"e"];

fn overlapping_delimiters(rng: &mut Rng) -> Vec<Vec<u8>> {
    (0..rng.usize(1..7)).map(|_| garbage(rng, &LETTERS, 5)).collect()
}

#[test]
fn delimited_frames_do_not_depend_on_the_cuts() {
    for_each_seed(|rng| {
        let (delimiters, input, limit) =
            (overlapping_delimiters(rng), garbage(rng, &LETTERS, 80), rng.usize(1..8));
        let flags @ [strip, fail_fast, last] = [rng.bool(), rng.bool(), rng.bool()];
        let codec = DelimiterCodec::new(limit, &delimiters).unwrap();
        let codec = codec.strip(strip).fail_fast(fail_fast).unterminated_last(last);
        assert_any_cut_gives(rng, codec, &input, &terminated(split(&input, &delimiters), limit, flags));
    });
}

#[test]
fn whatever_delimited_frames_can_be_written_are_read_back() {
    for_each_seed(|rng| {
        let codec = DelimiterCodec::new(9, overlapping_delimiters(rng)).unwrap();
        let (frames, wire): (Vec<_>, Vec<_>) = (0..12)
            .map(|_| garbage(rng, &LETTERS, 4))
            .filter_map(|msg| Some((frame(&msg), encode(codec.clone(), msg).ok()?)))
            .unzip();
        assert_eq!(decode_reads(codec, wire), frames);
    });
}

#[test]
fn length_field_frames_do_not_depend_on_the_cuts() {
    for_each_seed(|rng| {
        let (width, codec) =
            [(1, LengthFieldCodec::u8()), (2, LengthFieldCodec::u16()), (4, LengthFieldCodec::u32())]
                [rng.usize(..3)]
            .clone();
        let (offset, adjustment, strip) = if rng.bool() {
            (0, 0, width)
        } else {
            (rng.usize(..3), rng.i32(-2..3), rng.usize(..=width + 1))
        };
        let (header, limit, mut input, mut expected) = (offset + width, rng.usize(6..30), vec![], vec![]);
        for _ in 0..12 {
            let body = rng.usize(2..30);
            let mut whole: Vec<_> = (0..header + body).map(|_| rng.u8(..3)).collect();
            whole[offset..header].copy_from_slice(&(body as i32 - adjustment).to_be_bytes()[4 - width..]);
            expected.push(if whole.len() > limit {
                too_long(whole.len() as u64, limit)
            } else {
                frame(&whole[strip..])
            });
            input.extend(whole);
        }
        let codec = codec.offset(offset as u16).adjustment(adjustment).strip(strip as u16);
        let codec = codec.max_frame_size(limit).fail_fast(rng.bool());
        assert_any_cut_gives(rng, codec, &input, &expected);
    });
}

#[test]
fn garbage_lengths_give_the_same_result_however_they_are_cut() {
    fn check(rng: &mut Rng, codec: impl Codec<netwright::buffer::ByteBuf>) {
        let input = garbage(rng, &[&[0], &[0; 7], &[1], &[3], &[9], &[0x80], &[0xFF; 2]], 60);
        let whole = decode_reads(codec.clone(), [&input]);
        assert_any_cut_gives(rng, codec, &input, &whole);
    }
    for_each_seed(|rng| {
        let codec = if rng.bool() { LengthFieldCodec::u64() } else { LengthFieldCodec::u24() };
        let codec = codec.adjustment(rng.i32(-2..3)).little_endian(rng.bool()).fail_fast(rng.bool());
        check(rng, codec.max_frame_size(12));
        check(rng, VarintLengthCodec::new(5));
        check(rng, FixedLengthCodec::new(7).unwrap());
    });
}

#[test]
fn a_text_stream_does_not_depend_on_the_cuts() {
    for_each_seed(|rng| {
        let mut input = garbage(rng, &["a", "é", "€", "🦀"].map(str::as_bytes), 60);
        let at = rng.usize(..input.len());
        match rng.u8(..3) {
            0 => input[at] = rng.u8(..),
            1 => input.truncate(at + 1),
            _ => {}
        }
        let valid = str::from_utf8(&input).map_or_else(|error| error.valid_up_to(), str::len);
        let mut pieces = decode_reads(Utf8StreamCodec::new(), cut(rng, &input));
        if valid < input.len() {
            assert_eq!(pieces.pop(), Some(Err(FrameError::InvalidUtf8 { at: valid as u64 })));
        }
        assert_eq!(pieces.into_iter().flat_map(Result::unwrap).collect::<Vec<_>>(), input[..valid]);
    });
}
