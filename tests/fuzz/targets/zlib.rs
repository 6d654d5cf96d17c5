//! Gzip, zlib and raw deflate streams.
#![no_main]

use netwright::compression::{Format, ZlibDecoder};
use netwright::prelude::*;
use netwright_fuzz::{Settings, check, flags, limit, stream};

libfuzzer_sys::fuzz_target!(|case: &[u8]| check(case, run));

fn run([format, bits, max, ..]: Settings, reads: &[&[u8]]) -> (Vec<u8>, Vec<String>) {
    let format = [Format::Gzip, Format::Zlib, Format::Raw][usize::from(format % 3)];
    let [require_end, large, ..] = flags(bits);
    // A large limit reaches past the output after which the decoder gives up its turn.
    let max = limit(max) * if large { 32 } else { 1 };
    let decoder = ZlibDecoder::new(format).max_total_size(max as u64).require_end(require_end);
    let (output, errors) = stream(&EmbeddedChannel::new(pipeline![decoder]), reads);
    assert!(output.len() <= max, "{} bytes got past a limit of {max}", output.len());
    (output, errors)
}
