//! Codecs written for `tokio_util`, as stages. They need no tokio runtime.

use crate::buffer::{ByteBuf, OutBuf};
use crate::pipeline::{Context, Handler, PipelineError};
use crate::{Error, Result, handler};
use bytes::BytesMut;
use std::cell::Cell;
use std::marker::PhantomData;
use tokio_util::codec::{Decoder, Encoder};

type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// An encoder's buffer is kept for the next message up to this size.
const KEPT_SCRATCH: usize = 64 << 10;
/// How many messages `decode_eof` may give out of no input, before it is taken never to stop.
const MAX_HELD_MESSAGES: usize = 1 << 16;

/// A type that is both a [`Decoder`] and an [`Encoder`] of `Out`, as a stage.
///
/// It is driven as `Framed` would drive it: `decode_eof` runs when the peer ends its output, and after an
/// error nothing more is decoded. Bytes that it leaves in its buffer count against
/// [`max_undecoded`](crate::channel::ChannelConfig::max_undecoded), and go to the next protocol on a switch.
///
/// ```
/// use netwright::{interop::TokioCodec, prelude::*};
/// use tokio_util::codec::LinesCodec;
///
/// let channel = EmbeddedChannel::new(pipeline![TokioCodec::<_, String>::new(LinesCodec::new())]);
/// channel.write_inbound("hello\n");
/// assert_eq!(channel.read_inbound().unwrap(), "hello");
/// ```
#[derive(Debug)]
pub struct TokioCodec<C, Out> {
    codec: C,
    input: Mirror,
    accepts: PhantomData<fn(Out)>,
}

/// A [`Decoder`] as a stage, driven as in [`TokioCodec`]. Writes pass untouched.
#[derive(Debug)]
pub struct TokioDecoder<C> {
    codec: C,
    input: Mirror,
}

/// An [`Encoder`] of `Out` as a stage. Reads pass untouched.
#[derive(Debug)]
pub struct TokioEncoder<C, Out> {
    codec: C,
    accepts: PhantomData<fn(Out)>,
}

macro_rules! wrapper {
    ($name:ident<$($param:ident),*> { $($field:ident),* }) => {
        impl<$($param),*> $name<$($param),*> {
            /// Wraps `codec`.
            pub fn new(codec: C) -> Self {
                Self { codec, $($field: Default::default()),* }
            }

            /// The wrapped codec.
            pub fn get_ref(&self) -> &C {
                &self.codec
            }

            /// The wrapped codec, to change its settings while it runs.
            pub fn get_mut(&mut self) -> &mut C {
                &mut self.codec
            }
        }
    };
}

wrapper!(TokioCodec<C, Out> { input, accepts });
wrapper!(TokioDecoder<C> { input });
wrapper!(TokioEncoder < C, Out > { accepts });

#[handler]
impl<C, Out> TokioCodec<C, Out>
where
    C: Decoder<Error: Into<BoxError>> + Encoder<Out, Error: Into<BoxError>> + 'static,
    Out: 'static,
{
    #[inline]
    fn decode(&mut self, ctx: &mut Context<Self>, buf: &mut ByteBuf) -> Result<Option<C::Item>> {
        self.input.decode(&mut self.codec, ctx, buf)
    }

    fn decode_last(&mut self, ctx: &mut Context<Self>, buf: &mut ByteBuf) -> Result<Option<C::Item>> {
        self.input.decode_eof(&mut self.codec, ctx, buf).map(|()| None)
    }

    #[inline]
    fn encode(&mut self, _: &mut Context<Self>, msg: Out, out: &mut OutBuf) -> Result<()> {
        encode_with(&mut self.codec, msg, out)
    }
}

#[handler]
impl<C: Decoder<Error: Into<BoxError>> + 'static> TokioDecoder<C> {
    #[inline]
    fn decode(&mut self, ctx: &mut Context<Self>, buf: &mut ByteBuf) -> Result<Option<C::Item>> {
        self.input.decode(&mut self.codec, ctx, buf)
    }

    fn decode_last(&mut self, ctx: &mut Context<Self>, buf: &mut ByteBuf) -> Result<Option<C::Item>> {
        self.input.decode_eof(&mut self.codec, ctx, buf).map(|()| None)
    }
}

#[handler]
impl<C: Encoder<Out, Error: Into<BoxError>> + 'static, Out: 'static> TokioEncoder<C, Out> {
    #[inline]
    fn encode(&mut self, _: &mut Context<Self>, msg: Out, out: &mut OutBuf) -> Result<()> {
        encode_with(&mut self.codec, msg, out)
    }
}

/// A copy of the stage's unread bytes, each copied once. The originals stay with the pipeline until the
/// decoder consumes the copies, so that the pipeline can cap them and hand them on.
#[derive(Debug, Default)]
struct Mirror {
    bytes: BytesMut,
    /// How many of the unread bytes have been copied.
    copied: usize,
}

impl Mirror {
    #[inline]
    fn call<T>(&mut self, buf: &mut ByteBuf, decode: impl FnOnce(&mut BytesMut) -> T) -> T {
        if let Some(new @ [_, ..]) = buf.get(self.copied..) {
            self.bytes.extend_from_slice(new);
        }
        let result = decode(&mut self.bytes);
        self.copied = self.bytes.len().min(buf.len());
        buf.advance(buf.len() - self.copied);
        result
    }

    #[inline]
    fn decode<D: Decoder<Error: Into<BoxError>>, H: Handler>(
        &mut self,
        decoder: &mut D,
        ctx: &mut Context<'_, H>,
        buf: &mut ByteBuf,
    ) -> Result<Option<D::Item>> {
        let before = buf.len();
        let decoded = self.call(buf, |bytes| decoder.decode(bytes)).map_err(Error::other);
        match &decoded {
            // It may hold more messages of its own.
            Ok(Some(_)) if buf.is_empty() || buf.len() == before => ctx.decode_again(),
            Ok(Some(_)) => {}
            Ok(None) if !self.bytes.is_empty() => {}
            Ok(None) | Err(_) => *self = Self::default(),
        }
        decoded
    }

    fn decode_eof<D: Decoder<Error: Into<BoxError>>, H: Handler<Fires = D::Item>>(
        &mut self,
        decoder: &mut D,
        ctx: &mut Context<'_, H>,
        buf: &mut ByteBuf,
    ) -> Result<()> {
        let mut mirror = std::mem::take(self);
        // A broken connection is not an end of input.
        if ctx.is_broken() {
            return Ok(());
        }
        for _ in 0..=buf.len() + MAX_HELD_MESSAGES {
            match mirror.call(buf, |bytes| decoder.decode_eof(bytes)).map_err(Error::other)? {
                Some(msg) => ctx.fire_channel_read(msg),
                None => return Ok(()),
            }
        }
        Err(PipelineError::NoProgress.into())
    }
}

#[inline]
fn encode_with<T>(
    encoder: &mut impl Encoder<T, Error: Into<BoxError>>,
    msg: T,
    out: &mut OutBuf,
) -> Result<()> {
    thread_local! {
        /// One for the loop, so that an idle channel holds none.
        static SCRATCH: Cell<BytesMut> = Cell::default();
    }
    let mut scratch = SCRATCH.take();
    encoder.encode(msg, &mut scratch).map_err(Error::other)?;
    if scratch.capacity() > KEPT_SCRATCH {
        out.put_buf(scratch.into());
    } else {
        out.put_slice(&scratch);
        scratch.clear();
        SCRATCH.set(scratch);
    }
    Ok(())
}
