use crate::support::*;
use bytes::BytesMut;
use netwright::codec::LengthFieldCodec;
use netwright::embedded::EmbeddedLoop;
use netwright::interop::{TokioCodec, TokioDecoder, TokioEncoder};
use netwright::prelude::*;
use tokio_util::codec::{Decoder, LengthDelimitedCodec, LinesCodec, LinesCodecError};

#[test]
fn a_tokio_codec_reads_and_writes_however_the_stream_is_cut() {
    let payloads = [vec![], vec![1; 5], vec![], vec![2; 70_000], vec![]];
    let writer = EmbeddedChannel::new(pipeline![TokioEncoder::<_, Bytes>::new(LengthDelimitedCodec::new())]);
    payloads.iter().for_each(|payload| writer.write_outbound(payload.clone()));
    let wire = writer.outbound_bytes();
    assert_eq!(decode_reads(LengthFieldCodec::u32(), [&wire]), payloads.clone().map(Ok));
    for size in [1, 3, 7, 4096, wire.len()] {
        let reader =
            EmbeddedChannel::new(pipeline![TokioCodec::<_, Bytes>::new(LengthDelimitedCodec::new())]);
        reader.write_inbound_all(wire.chunks(size).map(ByteBuf::copy_from_slice));
        assert_eq!(reader.drain_inbound(), payloads);
    }
}

#[test]
fn decode_eof_gives_the_last_message_or_its_error() {
    let lines = EmbeddedChannel::new(pipeline![TokioCodec::<_, String>::new(LinesCodec::new())]);
    lines.write_outbound("out");
    lines.write_inbound("a\nb");
    lines.end_input();
    assert_eq!(lines.drain_inbound(), ["a", "b"]);
    assert_eq!(lines.outbound_bytes(), b"out\n");

    let frames = EmbeddedChannel::new(pipeline![TokioDecoder::new(LengthDelimitedCodec::new())]);
    frames.write_inbound("\0\0\0\x05ab");
    frames.end_input();
    assert_eq!(frames.take_error().unwrap().to_string(), "bytes remaining on stream");
}

#[test]
fn its_error_keeps_its_type_and_follows_the_earlier_messages() {
    let channel = EmbeddedChannel::new(pipeline![TokioDecoder::new(LinesCodec::new_with_max_length(2))]);
    channel.write_inbound("ok\nlong\nno\n");
    assert_eq!(channel.drain_inbound(), ["ok"]);
    assert!(channel.take_error().unwrap().is::<LinesCodecError>());
}

#[test]
fn an_unbounded_decoder_is_still_capped() {
    let on = EmbeddedLoop::new().config(|config| config.max_undecoded = 8);
    let channel = on.channel(pipeline![TokioDecoder::new(LinesCodec::new())]);
    channel.write_inbound_all(["12345", "6789"]);
    let error = channel.take_error().unwrap();
    assert_eq!(error.downcast_ref(), Some(&PipelineError::TooMuchUndecoded { size: 9, limit: 8 }));
}

#[test]
fn messages_that_it_holds_come_out_with_no_more_input() {
    struct Reverse(Vec<u8>);

    impl Decoder for Reverse {
        type Item = u8;
        type Error = std::io::Error;

        fn decode(&mut self, bytes: &mut BytesMut) -> std::io::Result<Option<u8>> {
            self.0.extend(bytes.split());
            Ok(self.0.pop())
        }
    }

    let channel = EmbeddedChannel::new(pipeline![TokioDecoder::new(Reverse(Vec::new()))]);
    channel.write_inbound("abc");
    assert_eq!(channel.drain_inbound(), b"cba");
}

#[test]
fn its_unread_bytes_survive_a_switch() {
    struct Upgrade;

    #[handler]
    impl Upgrade {
        fn channel_read(&mut self, ctx: &mut Context<Self>, _: String) -> Result<()> {
            ctx.switch_without_handle(pipeline![LengthFieldCodec::u8(), record()])
        }
    }

    let channel =
        EmbeddedChannel::new(pipeline![switch![TokioCodec::<_, String>::new(LinesCodec::new()), Upgrade]]);
    channel.write_inbound("UPGRADE\n\x03a\nb");
    assert_eq!(channel.read_inbound_as(), Some(frame("a\nb")));
}
