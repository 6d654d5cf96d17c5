//! The request decoder of the `kv` example.
#![no_main]

#[allow(dead_code, reason = "the decoder needs one function of it")]
#[path = "../../../examples/kv/reply.rs"]
mod reply;
#[path = "../../../examples/kv/request.rs"]
mod request;

use netwright::prelude::*;
use netwright_fuzz::{Settings, check, feed};
use request::{Request, RequestDecoder};

libfuzzer_sys::fuzz_target!(|case: &[u8]| check(case, run));

fn run(_: Settings, reads: &[&[u8]]) -> (Vec<Vec<Vec<u8>>>, Vec<String>) {
    let (requests, errors) = feed(&EmbeddedChannel::new(pipeline![RequestDecoder::default()]), reads);
    let words = |request: &Request| {
        let words: Vec<_> = request.words().map(<[u8]>::to_vec).collect();
        assert_eq!(words.len(), request.words().len());
        words
    };
    (requests.iter().map(words).collect(), errors.iter().map(Error::to_string).collect())
}
