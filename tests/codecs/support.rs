use netwright::codec::FrameError;
use netwright::pipeline::{FitsSocket, IntoStage};
use netwright::prelude::*;
use std::marker::PhantomData;

/// A frame or an error, so that their order shows.
pub type Seen = Result<Vec<u8>, FrameError>;

/// Fires frames and errors alike as messages, and keeps the channel open.
pub struct Record<M>(PhantomData<M>);

pub fn record<M>() -> Record<M> {
    Record(PhantomData)
}

#[handler(fires = Seen)]
impl<M: AsRef<[u8]> + 'static> Record<M> {
    fn channel_read(&mut self, ctx: &mut Context<Self>, frame: M) {
        ctx.fire_channel_read(Ok(frame.as_ref().to_vec()));
    }

    fn exception_caught(&mut self, ctx: &mut Context<Self>, error: Error) {
        let cause = error.downcast_ref::<FrameError>().unwrap_or_else(|| panic!("unexpected: {error}"));
        ctx.fire_channel_read(Err(cause.clone()));
    }
}

/// A codec between bytes and `M`.
pub trait Codec<M: 'static>: IntoStage<ByteBuf, M, M, ByteBuf> + Clone {}

impl<M: 'static, C: IntoStage<ByteBuf, M, M, ByteBuf> + Clone> Codec<M> for C {}

pub fn recording<M: AsRef<[u8]> + 'static>(codec: impl Codec<M>) -> EmbeddedChannel<Seen, M> {
    EmbeddedChannel::new(pipeline![codec, record::<M>()])
}

/// What `reads` and then EOF decode to.
pub fn decode_reads<M: AsRef<[u8]> + 'static>(
    codec: impl Codec<M>,
    reads: impl IntoIterator<Item: AsRef<[u8]>>,
) -> Vec<Seen> {
    let channel = recording(codec);
    reads.into_iter().for_each(|read| channel.write_inbound(ByteBuf::copy_from_slice(read.as_ref())));
    channel.end_input();
    channel.check().unwrap();
    channel.drain_inbound()
}

/// What `input` decodes to, which has to be the same whole and byte by byte.
#[track_caller]
pub fn decode<M: AsRef<[u8]> + 'static>(codec: impl Codec<M>, input: impl AsRef<[u8]>) -> Vec<Seen> {
    let whole = decode_reads(codec.clone(), [input.as_ref()]);
    assert_eq!(decode_reads(codec, input.as_ref().chunks(1)), whole);
    whole
}

/// What `msg` is written as.
#[track_caller]
pub fn encode<M: AsRef<[u8]> + 'static>(codec: impl Codec<M>, msg: impl Into<M>) -> Seen {
    let channel = recording(codec);
    channel.write_outbound(msg);
    let (failure, written) = (channel.read_inbound(), channel.outbound_bytes());
    assert!(failure.is_none() || written.is_empty(), "a failed write left {written:?}");
    failure.unwrap_or(Ok(written))
}

pub fn frame(bytes: impl AsRef<[u8]>) -> Seen {
    Ok(bytes.as_ref().to_vec())
}

pub fn too_long(size: u64, limit: usize) -> Seen {
    Err(FrameError::TooLong { size, limit })
}

pub fn manual_reads<P: FitsSocket<ByteBuf, ByteBuf>>(
    pipeline: P,
) -> EmbeddedChannel<<P::Stage as Stage>::Fires, P::Accepts> {
    netwright::embedded::EmbeddedLoop::new().config(|config| config.auto_read = false).channel(pipeline)
}
