use crate::support::*;
use netwright::compression::{CompressionError, Format, ZlibDecoder};
use netwright::embedded::EmbeddedLoop;
use netwright::prelude::*;
use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

/// The output and the error for a whole stream that arrives `size` bytes at a time.
fn decode(decoder: ZlibDecoder, wire: &[u8], size: usize) -> (Vec<u8>, Option<String>) {
    let channel = EmbeddedChannel::new(decoder);
    wire.chunks(size).for_each(|piece| channel.write_inbound(piece.to_vec()));
    channel.end_input();
    channel.advance(Duration::from_secs(1));
    assert!(channel.is_closed());
    let error = channel.take_error();
    assert!(error.as_ref().is_none_or(Error::is::<CompressionError>), "{error:?}");
    (received(&channel), error.map(|error| error.to_string()))
}

#[test]
fn any_cut_gives_the_same_bytes() {
    let mut rng = fastrand::Rng::with_seed(1);
    for format in FORMATS {
        for len in [0, 1, 1024, 5000, 32 << 10, 200_000] {
            let plain = sample(&mut rng, len);
            let wire = deflate(format, &plain);
            for size in [1 + len / 5000, rng.usize(1..=wire.len()), wire.len()] {
                assert!(
                    decode(ZlibDecoder::new(format), &wire, size) == (plain.clone(), None),
                    "{format} {len}"
                );
            }
        }
    }
}

#[test]
fn any_cut_of_a_damaged_stream_gives_the_same_bytes_and_error() {
    for seed in 0..300 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let format = FORMATS[seed as usize % 3];
        let mut wire = deflate(format, &sample(&mut rng, 2000));
        let at = rng.usize(..wire.len());
        if rng.bool() {
            wire[at] ^= 1 << rng.u8(..8)
        } else {
            rng.fill(&mut wire[at..])
        }
        let whole = decode(ZlibDecoder::new(format), &wire, wire.len());
        let cut = decode(ZlibDecoder::new(format), &wire, rng.usize(1..40));
        assert_eq!((whole.0.len(), &whole.1), (cut.0.len(), &cut.1), "seed {seed}");
        assert!(whole.0 == cut.0);
    }
}

#[test]
fn gzip_may_have_several_members_and_padding() {
    let members = [&b"one "[..], b"", b"two"].map(|member| deflate(Format::Gzip, member));
    let wire = [members.concat(), vec![0; 100]].concat();
    for size in [1, 7, wire.len()] {
        assert_eq!(decode(ZlibDecoder::new(Format::Gzip), &wire, size), (b"one two".to_vec(), None));
    }
}

#[test]
fn every_truncation_is_an_error_unless_allowed() {
    for format in FORMATS {
        let wire = deflate(format, b"some text, some text");
        for len in 1..wire.len() {
            let (_, error) = decode(ZlibDecoder::new(format), &wire[..len], len);
            assert_eq!(error.unwrap(), format!("the {format} stream was cut short"));
            assert_eq!(decode(ZlibDecoder::new(format).require_end(false), &wire[..len], len).1, None);
        }
        assert_eq!(decode(ZlibDecoder::new(format), b"", 1), (vec![], None));
    }
}

#[test]
fn a_fault_is_named_after_the_bytes_before_it() {
    let mut bad_checksum = deflate(Format::Gzip, b"text");
    let at = bad_checksum.len() - 5;
    bad_checksum[at] ^= 1;
    let followed = |format| [deflate(format, b"text"), b"more".to_vec()].concat();
    for (format, wire, message) in [
        (Format::Gzip, bad_checksum, "the gzip stream is corrupt: incorrect data check"),
        (Format::Gzip, followed(Format::Gzip), "the gzip stream is corrupt: incorrect header check"),
        (Format::Zlib, followed(Format::Zlib), "more bytes follow the end of the zlib stream"),
        (Format::Raw, followed(Format::Raw), "more bytes follow the end of the deflate stream"),
    ] {
        assert_eq!(
            decode(ZlibDecoder::new(format), &wire, 100),
            (b"text".to_vec(), Some(message.to_owned()))
        );
    }
}

#[test]
fn the_limit_is_exact_and_spans_members() {
    let wire = deflate(Format::Gzip, &[7; 50_000]).repeat(2);
    let limited = |limit| decode(ZlibDecoder::new(Format::Gzip).max_total_size(limit), &wire, 100);
    assert!(limited(100_000) == (vec![7; 100_000], None));
    let (bytes, error) = limited(99_999);
    assert_eq!(bytes.len(), 99_999);
    assert_eq!(error.unwrap(), "the stream inflates to more than the limit of 99999 bytes");
}

#[test]
fn a_bomb_is_inflated_only_as_fast_as_the_peer_takes_the_replies() {
    let channel = EmbeddedChannel::new(pipeline![ZlibDecoder::new(Format::Gzip), Echo]);
    channel.set_peer_window(Some(0));
    channel.write_inbound(deflate(Format::Gzip, &[0; 1 << 20]).repeat(8));
    channel.end_input();
    assert!(channel.channel().pending_bytes() < 128 << 10);
    channel.set_peer_window(None);
    channel.advance(Duration::from_secs(1));
    let pieces: Vec<_> = std::iter::from_fn(|| channel.read_outbound()).map(|piece| piece.len()).collect();
    assert_eq!(pieces.iter().sum::<usize>(), 8 << 20);
    assert_eq!(pieces.iter().max(), Some(&(32 << 10)));
    assert!(channel.is_closed() && channel.check().is_ok());
}

/// Counts bytes, and notes how many had come when a timer got its turn.
struct Sink {
    total: usize,
    at_timer: Rc<Cell<usize>>,
}

#[handler]
impl Sink {
    fn channel_read(&mut self, ctx: &mut Context<Self>, bytes: ByteBuf) {
        if self.total == 0 {
            ctx.schedule(Duration::ZERO, |sink, _| sink.at_timer.set(sink.total));
        }
        self.total += bytes.len();
    }
}

#[test]
fn a_bomb_does_not_keep_the_loop_to_itself() {
    let at_timer = Rc::new(Cell::new(0));
    let sink = Sink { total: 0, at_timer: at_timer.clone() };
    let channel = EmbeddedChannel::new(pipeline![ZlibDecoder::new(Format::Gzip), sink]);
    channel.write_inbound(deflate(Format::Gzip, &[0; 1 << 20]).repeat(8));
    channel.advance(Duration::from_secs(1));
    assert!((1..2 << 20).contains(&at_timer.get()), "{}", at_timer.get());
    assert_eq!(channel.with_handler(|sink: &mut Sink, _| sink.total), 8 << 20);
}

#[test]
fn each_datagram_is_a_stream_of_its_own() {
    let sender = ([192, 0, 2, 1], 1).into();
    for format in FORMATS {
        let channel = EmbeddedLoop::new().datagrams().channel(ZlibDecoder::new(format).max_total_size(5));
        let good = deflate(format, b"hello");
        for other in [&good[..], &good[..good.len() - 2], &[0xff; 20], &deflate(format, b"too long")] {
            channel.write_datagram(sender, other.to_vec());
            channel.drain_inbound();
            assert_eq!(channel.take_error().is_none(), other == good, "{format}");

            channel.write_datagram(sender, good.clone());
            channel.check().unwrap();
            assert_eq!(received(&channel), b"hello", "{format}");
        }
    }
}
