//! The framing codecs, with any settings.
#![no_main]

use netwright::codec::*;
use netwright::prelude::*;
use netwright_fuzz::{Settings, check, flags, limit, messages, stream};
use serde_json::Value;

libfuzzer_sys::fuzz_target!(|case: &[u8]| check(case, run));

fn run([codec, bits, max, more @ ..]: Settings, reads: &[&[u8]]) -> String {
    let ([strip, fail_fast, last, little_endian, plain, ..], max) = (flags(bits), limit(max));
    macro_rules! through {
        ($($stage:expr),*) => { messages(&EmbeddedChannel::new(pipeline![$($stage),*]), reads) };
    }
    match codec % 8 {
        0 => {
            let codec = LineCodec::new(max).strip(strip);
            through!(codec.fail_fast(fail_fast).unterminated_last(last))
        }
        1 => {
            let delimiters = more.split(|&byte| byte == b',').filter(|it| !it.is_empty());
            let Ok(codec) = DelimiterCodec::new(max, delimiters) else { return String::new() };
            through!(codec.strip(strip).fail_fast(fail_fast).unterminated_last(last))
        }
        2 => {
            let [width, offset, stripped, adjustment, shift, ..] = more;
            let mut codec = match width % 5 {
                0 => LengthFieldCodec::u8(),
                1 => LengthFieldCodec::u16(),
                2 => LengthFieldCodec::u24(),
                3 => LengthFieldCodec::u32(),
                _ => LengthFieldCodec::u64(),
            };
            if !plain {
                let adjustment = i32::from(adjustment.cast_signed()) << (shift % 25);
                codec = codec.offset(offset.into()).strip(stripped.into());
                codec = codec.adjustment(adjustment).little_endian(little_endian);
            }
            through!(codec.max_frame_size(max).fail_fast(fail_fast))
        }
        3 => through!(VarintLengthCodec::new(max)),
        4 => through!(FixedLengthCodec::new(max).unwrap()),
        5 => through!(LengthFieldCodec::u8(), Utf8Codec::new()),
        6 => format!("{:?}", stream(&EmbeddedChannel::new(pipeline![Utf8StreamCodec::new()]), reads)),
        _ => through!(DelimiterCodec::lines(max).unwrap(), JsonCodec::<Value>::new()),
    }
}
