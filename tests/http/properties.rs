//! Seeded: what is written is what is read, wherever the input is cut, and garbage never panics.

use crate::support::*;
use fastrand::Rng;
use std::fmt::Debug;

const CASES: u64 = 300;

fn bytes(rng: &mut Rng, most: usize) -> Vec<u8> {
    (0..rng.usize(..=most)).map(|_| rng.choice(*b"\r\n0a: \xff").unwrap()).collect()
}

fn fields(rng: &mut Rng) -> Headers {
    (0..rng.usize(..4)).map(|_| (format!("x-{}", rng.alphabetic()), format!("é {}", rng.u64(..)))).collect()
}

/// Writes a message whole or in parts, and returns its body and trailers as they should be read.
fn write<M: Message, F: 'static>(
    rng: &mut Rng,
    to: &EmbeddedChannel<F, Part<M>>,
    with_body: impl FnOnce(Vec<u8>) -> M,
) -> (Vec<u8>, String) {
    let mut body = bytes(rng, 40);
    let message = with_body(body.clone());
    if rng.bool() {
        to.write_outbound(message);
        return (body, "{}".to_owned());
    }
    to.write_outbound(Part::Head(message));
    for _ in 0..rng.usize(..4) {
        let piece = bytes(rng, 300);
        body.extend(&piece);
        to.write_outbound(Part::Data(piece.into()));
    }
    let trailers = fields(rng);
    to.write_outbound(Part::End(trailers.clone()));
    (body, format!("{trailers:?}"))
}

fn send_cut(rng: &mut Rng, to: &impl Peer, mut input: &[u8]) {
    let most = rng.choice([1, 3, 50, 1000]).unwrap();
    while !input.is_empty() {
        let (read, rest) = input.split_at(rng.usize(1..=most).min(input.len()));
        to.send(read);
        input = rest;
    }
}

fn client(requests: usize) -> EmbeddedChannel<Response, RequestPart> {
    let client = EmbeddedChannel::new(pipeline![HttpClientCodec::new(), HttpAggregator::new()]);
    (0..requests).for_each(|_| client.write_outbound(Request::get("/").with_header("Host", "h")));
    client
}

fn requests(rng: &mut Rng) -> (Vec<u8>, Vec<(Vec<u8>, String)>) {
    let (client, headers) = (client(0), fields(rng).with("Host", "h"));
    let request = |body| Request::new(Method::PUT, "/é?a").with_headers(headers.clone()).with_body(body);
    let contents = (0..3).map(|_| write(rng, &client, request)).collect();
    (client.outbound_bytes(), contents)
}

fn responses(rng: &mut Rng) -> (Vec<u8>, Vec<(Vec<u8>, String)>) {
    let (server, headers) = (server(), fields(rng).with("Date", "then"));
    server.send(GET.repeat(3));
    let response = |body| Response::ok().with_headers(headers.clone()).with_body(body);
    let contents = (0..3).map(|_| write(rng, &server, response)).collect();
    (server.outbound_bytes(), contents)
}

fn content(body: &ByteBuf, trailers: Option<&Headers>) -> (Vec<u8>, String) {
    (body.to_vec(), format!("{:?}", trailers.cloned().unwrap_or_default()))
}

#[test]
fn a_server_reads_what_a_client_wrote_wherever_it_is_cut() {
    for mut rng in (0..CASES).map(Rng::with_seed) {
        let ((input, expected), server) = (requests(&mut rng), whole_server());
        send_cut(&mut rng, &server, &input);
        let read: Vec<_> =
            server.drain_inbound().iter().map(|got| content(got.body(), got.trailers())).collect();
        assert_eq!(read, expected);
    }
}

#[test]
fn a_client_reads_what_a_server_wrote_wherever_it_is_cut() {
    for mut rng in (0..CASES).map(Rng::with_seed) {
        let ((input, expected), client) = (responses(&mut rng), client(3));
        send_cut(&mut rng, &client, &input);
        let read: Vec<_> =
            client.drain_inbound().iter().map(|got| content(got.body(), got.trailers())).collect();
        assert_eq!(read, expected);
    }
}

fn damage(rng: &mut Rng, mut input: Vec<u8>) -> Vec<u8> {
    for _ in 0..rng.usize(1..4) {
        let at = rng.usize(..input.len());
        let removed = at..(at + rng.usize(..3)).min(input.len());
        input.splice(removed, if rng.bool() { bytes(rng, 3) } else { vec![rng.u8(..)] });
    }
    input
}

/// Returns how many of the inputs were refused.
fn compare_cuts<M: Debug + 'static, A: 'static>(
    input: impl Fn(&mut Rng) -> Vec<u8>,
    reader: impl Fn() -> EmbeddedChannel<M, A>,
    answer: impl Fn(&EmbeddedChannel<M, A>),
) -> usize {
    let outcome = |channel: EmbeddedChannel<M, A>| {
        channel.end_input();
        let messages = channel.drain_inbound();
        messages.iter().for_each(|_| answer(&channel));
        (format!("{messages:?}"), channel.http_error())
    };
    let refused = |&seed: &u64| {
        let mut rng = Rng::with_seed(seed);
        let (valid, whole, cut) = (input(&mut rng), reader(), reader());
        let damaged = damage(&mut rng, valid);
        whole.send(&damaged);
        send_cut(&mut rng, &cut, &damaged);
        let expected = outcome(whole);
        assert_eq!(outcome(cut), expected, "seed {seed}: {}", damaged.escape_ascii());
        expected.1.is_some()
    };
    (0..3 * CASES).filter(refused).count()
}

#[test]
fn damaged_requests_have_one_outcome_wherever_they_are_cut() {
    let refused =
        compare_cuts(|rng| requests(rng).0, whole_server, |server| server.write_outbound(Response::ok()));
    assert!((300..900).contains(&refused), "{refused}");
}

#[test]
fn damaged_responses_have_one_outcome_wherever_they_are_cut() {
    let refused = compare_cuts(|rng| responses(rng).0, || client(3), |_| ());
    assert!((300..900).contains(&refused), "{refused}");
}

#[test]
fn damaged_chunks_have_one_outcome_wherever_they_are_cut() {
    let reader = || {
        let server = whole_server();
        server.send(CHUNKED);
        server
    };
    let body =
        |_: &mut Rng| b"5;a=\"b\"\r\nhello\r\n00A ; c=d\r\n0123456789\r\n0\r\nA: b\r\nC:\r\n\r\n".to_vec();
    let refused = compare_cuts(body, reader, |server| server.write_outbound(Response::ok()));
    assert!((300..900).contains(&refused), "{refused}");
}
