use crate::support::*;
use netwright::compression::{Format, Zlib, ZlibDecoder, ZlibEncoder};
use netwright::prelude::*;
use netwright_tests::{read_all, serve};
use std::io::Write;
use std::net::Shutdown;

#[test]
fn after_each_flush_the_peer_has_everything_and_close_adds_the_trailer() {
    let mut rng = fastrand::Rng::with_seed(1);
    for (format, level) in FORMATS.into_iter().flat_map(|format| [0, 1, 6].map(|level| (format, level))) {
        let channel = EmbeddedChannel::new(ZlibEncoder::new(format).level(level));
        let peer = EmbeddedChannel::new(ZlibDecoder::new(format));
        let (mut plain, mut wire) = (Vec::new(), Vec::new());
        for len in [1, 0, 250, 251, 256, 70_000, rng.usize(..5000)] {
            let message = sample(&mut rng, len);
            let sent = channel.channel().send(message.clone());
            let bytes = channel.outbound_bytes();
            assert!(sent.is_success());
            wire.extend(&bytes);
            peer.write_inbound(bytes);
            assert!(received(&peer) == message, "{format} {level} {len}");
            plain.extend(message);
        }
        channel.channel().write("unflushed");
        assert!(channel.close().is_success());
        wire.extend(channel.outbound_bytes());
        assert!(inflate(format, &wire) == [&plain[..], b"unflushed"].concat());
    }
}

#[test]
fn every_way_to_end_writes_the_trailer_even_with_no_data() {
    let ends: [fn(&EmbeddedChannel); 4] = [
        |channel| _ = channel.close(),
        |channel| _ = channel.channel().shutdown_output(),
        |channel| channel.end_input(),
        |channel| assert!(channel.with_handler(|_: &mut Echo, ctx| ctx.clear::<ZlibEncoder>())),
    ];
    for (end, text) in ends.into_iter().flat_map(|end| [(end, ""), (end, "text")]) {
        let channel = EmbeddedChannel::new(pipeline![ZlibEncoder::new(Format::Gzip), Echo]);
        channel.channel().write(text);
        end(&channel);
        assert_eq!(inflate(Format::Gzip, &channel.outbound_bytes()), text.as_bytes());
        channel.check().unwrap();
    }
}

#[test]
fn a_flush_with_nothing_new_sends_nothing_and_those_of_a_round_become_one() {
    let output = |reads: &[&'static str]| {
        let channel = EmbeddedChannel::new(pipeline![ZlibEncoder::new(Format::Raw), Echo]);
        channel.write_inbound_all(reads.iter().copied());
        let bytes = channel.outbound_bytes();
        channel.channel().flush();
        assert_eq!(channel.outbound_bytes(), b"");
        bytes
    };
    assert_eq!(output(&["a", "b", "c"]), output(&["abc"]));
}

#[test]
fn a_file_is_compressed_in_chunks_and_in_order() {
    let contents = sample(&mut fastrand::Rng::with_seed(2), 600_000);
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(&contents).unwrap();
    let channel = EmbeddedChannel::new(ZlibEncoder::new(Format::Gzip).level(0));
    let handle = channel.channel();
    channel.set_peer_window(Some(0));
    handle.write("head");
    let sent = [handle.send_file(FileRegion::whole(file).unwrap()), handle.send("tail"), channel.close()];
    assert!((1..64 << 10).contains(&handle.pending_bytes()));
    assert!(sent.iter().all(|sent| !sent.is_done()));
    channel.set_peer_window(None);
    assert!(sent.iter().all(ChannelFuture::is_success));
    assert!(inflate(Format::Gzip, &channel.outbound_bytes()) == [&b"head"[..], &contents, b"tail"].concat());
}

#[test]
fn a_slot_turns_both_directions_on() {
    let channel = EmbeddedChannel::new(pipeline![Slot::<Zlib>::empty(), Echo]);
    channel.write_inbound("plain");
    assert_eq!(channel.outbound_bytes(), b"plain");
    channel.with_handler(|_: &mut Echo, ctx| ctx.fill(Zlib::new(Format::Zlib))).unwrap();
    channel.write_inbound(deflate(Format::Zlib, b"squeezed"));
    channel.end_input();
    assert_eq!(inflate(Format::Zlib, &channel.outbound_bytes()), b"squeezed");
    channel.check().unwrap();
}

#[test]
fn megabytes_come_back_over_a_socket_after_a_half_close() {
    let halves =
        || Zlib::from_halves(ZlibDecoder::new(Format::Gzip), ZlibEncoder::new(Format::Zlib).level(1));
    let server = serve(move || pipeline![halves(), Echo]);
    let mut client = server.connect();
    client.write_all(&deflate(Format::Gzip, &[9; 1 << 20]).repeat(5)).unwrap();
    client.shutdown(Shutdown::Write).unwrap();
    assert!(inflate(Format::Zlib, &read_all(client)) == vec![9; 5 << 20]);
}
