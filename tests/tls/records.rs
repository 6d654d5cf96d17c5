//! Data through an open connection.

use crate::support::*;
use netwright::prelude::*;
use netwright::tls::rustls::{ClientConnection, version};
use netwright::tls::{ClientTls, ServerTls, Tls};
use std::io::{Read, Write};
use std::time::Duration;

fn count_records(mut wire: &[u8]) -> usize {
    let mut count = 0;
    while let [_, _, _, high, low, rest @ ..] = wire {
        wire = &rest[usize::from(u16::from_be_bytes([*high, *low]))..];
        count += 1;
    }
    count
}

/// Makes each byte a message.
struct Bytewise;

#[handler]
impl Bytewise {
    fn decode(&mut self, _: &mut Context<Self>, input: &mut ByteBuf) -> Result<Option<ByteBuf>> {
        Ok(Some(input.split_to(1)))
    }
}

#[test]
fn any_cut_of_the_wire_gives_the_same_bytes() {
    for seed in 0..24 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut client = rustls_client([&version::TLS12, &version::TLS13][seed as usize % 2]);
        let mut server = (*server_builder().build().unwrap().config()).clone();
        // Small records also spread each handshake message over several.
        client.max_fragment_size = rng.bool().then(|| rng.usize(32..200));
        server.max_fragment_size = rng.bool().then(|| rng.usize(32..200));
        let client = Tls::client(&ClientTls::from_config(client), "localhost");
        let pair = Pair::new(client, pipeline![Tls::server(&ServerTls::from_config(server)), Echo]);
        let largest = [1, 30, 3000, 70_000][seed as usize / 2 % 4];
        let mut sent = Vec::new();
        for _ in 0..6 {
            let message = noise(seed, rng.usize(..200 + largest));
            pair.client.write_outbound(message.clone());
            sent.extend(message);
            if rng.bool() {
                pair.exchange_in_pieces(|| rng.usize(1..=largest));
            }
        }
        pair.exchange_in_pieces(|| rng.usize(1..=largest));
        assert_eq!(handshake(&pair.server).server_name(), Some("localhost"));
        pair.assert_clean();
        assert!(received(&pair.client) == sent, "seed {seed}");
    }
}

#[test]
fn a_write_may_come_in_the_middle_of_a_session_ticket() {
    let mut server = (*server_builder().build().unwrap().config()).clone();
    server.max_fragment_size = Some(32);
    let pair = Pair::new(client(), Tls::server(&ServerTls::from_config(server)));
    pair.server.write_inbound(pair.client.outbound_bytes());
    pair.client.write_inbound(pair.server.outbound_bytes());
    pair.server.write_inbound(pair.client.outbound_bytes());
    let tickets = pair.server.outbound_bytes();
    assert!(count_records(&tickets) > 2);
    for &byte in &tickets {
        pair.client.write_inbound(vec![byte]);
        pair.client.write_outbound(vec![byte]);
    }
    pair.exchange();
    pair.assert_clean();
    assert_eq!(received(&pair.server), tickets);
}

#[test]
fn damaged_input_never_panics_and_never_yields_other_bytes() {
    for seed in 0..200 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let pair = Pair::new(client(), pipeline![server(), Echo]);
        pair.client.write_outbound("payload");
        let victim = rng.usize(..4);
        for flight in 0..4 {
            let (from, to) = [(&pair.client, &pair.server), (&pair.server, &pair.client)][flight % 2];
            let mut bytes = from.outbound_bytes();
            if flight == victim {
                let at = rng.usize(..bytes.len());
                match rng.u8(..3) {
                    0 => bytes[at] ^= 1 << rng.u8(..8),
                    1 => rng.fill(&mut bytes[at..]),
                    _ => _ = bytes.remove(at),
                }
            }
            bytes.chunks(rng.usize(1..500)).for_each(|piece| to.write_inbound(piece.to_vec()));
        }
        assert!(b"payload".starts_with(&received(&pair.client)));
        for channel in [&pair.client, &pair.server] {
            channel.end_input();
            assert!(channel.is_closed());
            while let Some(error) = channel.take_error() {
                assert!(!error.is::<PipelineError>(), "seed {seed}: {error}");
            }
        }
    }
}

#[test]
fn an_altered_record_fails_after_the_good_ones_and_is_answered_with_an_alert() {
    let pair = Pair::connected(client(), server());
    pair.client.write_outbound("good");
    pair.client.write_outbound("bad");
    let mut wire = pair.client.outbound_bytes();
    *wire.last_mut().unwrap() ^= 1;
    pair.server.write_inbound(wire);
    assert_eq!(received(&pair.server), b"good");
    assert_says(failure(&pair.server), "cannot decrypt");
    pair.exchange();
    assert_says(failure(&pair.client), "BadRecordMac");
}

#[test]
fn an_endless_handshake_message_is_refused() {
    let channel = EmbeddedChannel::new(client());
    channel.write_inbound(vec![22, 3, 3, 0, 4, 2, 0, 0xff, 0xff]);
    channel.write_inbound([22, 3, 3, 0, 1, 0].repeat(17_000));
    assert_says(failure(&channel), "handshake message takes more than");
}

#[test]
fn the_records_of_one_read_arrive_as_one_buffer() {
    let pair = Pair::connected(client(), server());
    ["a", "b", "c"].into_iter().for_each(|message| pair.client.write_outbound(message));
    let wire = pair.client.outbound_bytes();
    assert_eq!(count_records(&wire), 3);
    pair.server.write_inbound(wire);
    assert_eq!(pair.server.drain_inbound(), ["abc"]);
}

#[test]
fn the_flushes_of_a_read_round_share_a_record_also_after_a_pause() {
    let pair = Pair::connected(client(), pipeline![server(), Bytewise, Echo]);
    for paused in [false, true] {
        let pause = paused.then(|| pair.server.with_handler(|_: &mut Echo, ctx| ctx.pause_reads()));
        pair.client.write_outbound(noise(1, 100));
        pair.server.write_inbound(pair.client.outbound_bytes());
        pair.server.event_loop().run(|| drop(pause));
        let wire = pair.server.outbound_bytes();
        assert_eq!(count_records(&wire), 1);
        pair.client.write_inbound(wire);
        assert_eq!(received(&pair.client), noise(1, 100));
    }
}

/// Pauses after each message, until a timer has answered it.
struct Slow;

#[handler(writes = ByteBuf)]
impl Slow {
    fn channel_read(&mut self, ctx: &mut Context<Self>, byte: ByteBuf) {
        let pause = ctx.pause_reads();
        ctx.write_and_flush("<");
        ctx.schedule(Duration::from_secs(1), move |_, ctx| {
            ctx.write_and_flush(byte);
            drop(pause);
        });
    }
}

#[test]
fn flushes_from_timers_and_resumed_pauses_are_never_left_waiting() {
    let pair = Pair::connected(client(), pipeline![server(), Bytewise, Slow]);
    pair.client.write_outbound("ab");
    for expected in ["<", "a<", "b"] {
        pair.exchange();
        assert_eq!(received(&pair.client), expected.as_bytes());
        pair.server.advance(Duration::from_secs(1));
    }
}

#[test]
fn a_promise_completes_when_its_record_is_sent_and_cannot_be_cancelled() {
    let pair = Pair::connected(client(), server());
    pair.server.set_peer_window(Some(0));
    let sent = pair.server.with_handler(|_: &mut Tls, ctx| ctx.any_channel().typed::<ByteBuf>().unwrap());
    let sent = [sent.send("small"), sent.send(vec![7; 40_000]), sent.send("")];
    pair.server.run_pending();
    assert!(sent.iter().all(|sent| !sent.cancel() && !sent.is_done()));
    pair.server.set_peer_window(None);
    assert!(sent.iter().all(ChannelFuture::is_success));
    pair.exchange();
    assert_eq!(received(&pair.client).len(), 40_005);
}

#[test]
fn a_key_update_from_the_peer_is_followed() {
    let server = EmbeddedChannel::new(pipeline![server(), Echo]);
    let config = rustls_client(&version::TLS13);
    let mut client = ClientConnection::new(config.into(), "localhost".try_into().unwrap()).unwrap();
    for _ in 0..3 {
        client.writer().write_all(b"ping").unwrap();
        while client.wants_write() {
            let mut wire = Vec::new();
            client.write_tls(&mut wire).unwrap();
            server.write_inbound(wire);
            client.read_tls(&mut &server.outbound_bytes()[..]).unwrap();
            client.process_new_packets().unwrap();
        }
        let mut reply = [0; 4];
        client.reader().read_exact(&mut reply).unwrap();
        assert_eq!(&reply, b"ping");
        client.refresh_traffic_keys().unwrap();
    }
}

#[test]
fn an_idle_connection_holds_no_pooled_memory() {
    let before = netwright::buffer::pool_stats().live_buffers;
    let pair = Pair::connected(client(), pipeline![server(), Echo]);
    pair.client.write_outbound(noise(1, 50_000));
    pair.exchange_in_pieces(|| 999);
    assert_eq!(received(&pair.client).len(), 50_000);
    assert_eq!(netwright::buffer::pool_stats().live_buffers, before);
    assert_eq!(size_of::<Option<Tls>>(), size_of::<usize>());
}
