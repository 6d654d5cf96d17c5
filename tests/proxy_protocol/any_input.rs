use crate::support::*;
use fastrand::Rng;
use netwright::proxy_protocol::{ProxyHeader, ProxyProtocol};
use std::net::SocketAddr;

fn some_addr(rng: &mut Rng) -> SocketAddr {
    match rng.bool() {
        true => (rng.u32(..).to_be_bytes(), rng.u16(..)).into(),
        false => (rng.u128(..).to_be_bytes(), rng.u16(..)).into(),
    }
}

fn some_bytes(rng: &mut Rng) -> Vec<u8> {
    (0..rng.usize(..20)).map(|_| rng.u8(..)).collect()
}

/// A header, and its bytes.
fn some_header(rng: &mut Rng) -> (ProxyHeader, Vec<u8>) {
    let header = ProxyHeader::new(some_addr(rng), some_addr(rng));
    if rng.bool() {
        return (header.clone(), header.to_v1().into());
    }
    let header = (0..rng.usize(..4)).fold(header, |it, _| it.with_tlv(rng.u8(4..), some_bytes(rng)).unwrap());
    (header.clone(), header.to_v2())
}

fn outcome<'a>(stage: &ProxyProtocol, pieces: impl Iterator<Item = &'a [u8]>) -> Seen {
    let connection = Connection::new(stage.clone());
    pieces.for_each(|piece| drop(connection.send(piece)));
    connection.channel.end_input();
    connection.seen()
}

#[test]
fn what_is_written_is_read_back_however_it_is_cut() {
    for seed in 0..500 {
        let rng = &mut Rng::with_seed(seed);
        let ((header, bytes), payload) = (some_header(rng), some_bytes(rng));
        let seen =
            outcome(&ProxyProtocol::required(), [bytes, payload.clone()].concat().chunks(rng.usize(1..40)));
        assert_eq!((seen.active, seen.bytes), (vec![header.source().unwrap()], payload), "seed {seed}");
        let read = seen.header.unwrap();
        assert!(read.destination() == header.destination() && read.tlvs().eq(header.tlvs()), "seed {seed}");
    }
}

#[test]
fn damaged_input_has_the_same_outcome_however_it_is_cut() {
    let stages = [ProxyProtocol::required(), ProxyProtocol::optional(["10.0.0.0/8".parse().unwrap()])];
    for seed in 0..3000 {
        let rng = &mut Rng::with_seed(seed);
        let mut input = [some_header(rng).1, some_bytes(rng)].concat();
        for _ in 0..rng.usize(1..4) {
            let (at, any) = (rng.usize(..input.len()), rng.u8(..));
            match rng.u8(..4) {
                0 => input.truncate(at + 1),
                1 => input.insert(at, any),
                _ => input[at] = rng.choice([b'\r', b'\n', b' ', 0, any]).unwrap(),
            }
        }
        let stage = &stages[rng.usize(..2)];
        let whole = outcome(stage, [&input[..]].into_iter());
        assert_eq!(whole.active.len() + whole.errors.len(), 1, "seed {seed}");
        assert_eq!(outcome(stage, input.chunks(rng.usize(1..9))), whole, "seed {seed}");
    }
}
