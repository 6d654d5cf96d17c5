//! The decoder of `kv`, on its own.

#[allow(dead_code, reason = "the decoder needs one function of it")]
#[path = "../../examples/kv/reply.rs"]
mod reply;
#[path = "../../examples/kv/request.rs"]
mod request;

use crate::kv::array;
use fastrand::Rng;
use netwright::prelude::*;
use request::{ProtocolError, RequestDecoder};

type Words = Vec<Vec<u8>>;

fn decode(input: &[u8], piece: usize) -> (Vec<Words>, Option<ProtocolError>) {
    let channel = EmbeddedChannel::new(pipeline![RequestDecoder::default()]);
    channel.write_inbound_all(input.chunks(piece).map(<[u8]>::to_vec));
    let requests =
        channel.drain_inbound().iter().map(|it| it.words().map(<[u8]>::to_vec).collect()).collect();
    (requests, channel.take_error().map(|error| *error.downcast_ref().unwrap()))
}

/// Some requests, and their bytes in either form.
fn some_requests(rng: &mut Rng) -> (Vec<Words>, Vec<u8>) {
    let word = |rng: &mut Rng| (0..rng.usize(..12)).map(|_| rng.u8(..)).collect::<Vec<u8>>();
    let requests: Vec<Words> =
        (0..rng.usize(1..5)).map(|_| (0..rng.usize(..5)).map(|_| word(rng)).collect()).collect();
    let inline = |words: &Words| {
        words.iter().map(|it| format!("\"{}\" ", it.escape_ascii())).collect::<String>() + "\r\n"
    };
    let bytes = requests
        .iter()
        .flat_map(|words| if rng.bool() { array(words) } else { inline(words).into() })
        .collect();
    (requests, bytes)
}

#[test]
fn requests_are_read_back_however_they_are_cut() {
    for seed in 0..500 {
        let rng = &mut Rng::with_seed(seed);
        let (requests, bytes) = some_requests(rng);
        assert_eq!(decode(&bytes, rng.usize(1..30)), (requests, None), "seed {seed}");
    }
}

#[test]
fn damaged_input_has_the_same_outcome_however_it_is_cut() {
    for seed in 0..2000 {
        let rng = &mut Rng::with_seed(seed);
        let mut bytes = some_requests(rng).1;
        for _ in 0..rng.usize(1..4) {
            let at = rng.usize(..bytes.len());
            bytes[at] = *rng.choice(b"*$-09\r\n\"'\\ x\xff").unwrap();
        }
        assert_eq!(decode(&bytes, rng.usize(1..9)), decode(&bytes, usize::MAX), "seed {seed}");
    }
}

#[test]
fn inline_words_are_split_and_unquoted_as_they_are_typed() {
    let words = ["set", "a b", "it's", "\\n", "\x01\n", ""].map(|word| word.as_bytes().to_vec());
    assert_eq!(decode(b"  set\t\"a b\"  'it\\'s' '\\n' \"\\x01\\n\" ''\n", 1), (vec![words.into()], None));
}

#[test]
fn bad_requests_are_refused_with_the_cause() {
    let cases: [(&[u8], _); 9] = [
        (b"*x", ProtocolError::Length),
        (b"*1\r\n$-", ProtocolError::Length),
        (b"*00000000000", ProtocolError::Length),
        (b"*1\r\n:", ProtocolError::NotAString),
        (b"*1\r\n$1\r\nabc", ProtocolError::Unterminated),
        (b"get \"a\n", ProtocolError::Quotes),
        (b"*65537\r\n", ProtocolError::TooLarge),
        (b"*1\r\n$33554433\r\n", ProtocolError::TooLarge),
        (&[b'a'; 64 << 10], ProtocolError::TooLarge),
    ];
    for (input, error) in cases {
        assert_eq!(decode(input, 1000), (Vec::new(), Some(error)));
    }
}
