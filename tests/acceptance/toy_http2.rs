//! Stands for HTTP/2: frames that belong to streams, and a child channel for each stream.

use netwright::codec::LengthFieldCodec;
use netwright::http::{Part, Request, RequestPart, ResponsePart};
use netwright::multiplex::{ChildEvent, Children};
use netwright::prelude::*;

#[derive(Debug, PartialEq)]
pub enum Frame {
    /// A request's path, or a response's status.
    Headers(String),
    Data(ByteBuf),
    End,
}

pub type StreamFrame = (u8, Frame);

struct FrameCodec;

#[handler(fires = StreamFrame)]
impl FrameCodec {
    fn channel_read(&mut self, ctx: &mut Context<Self>, mut bytes: ByteBuf) -> Result<()> {
        let [stream, kind] = bytes.read_array()?;
        let frame = match kind {
            0 => Frame::Headers(bytes.try_into()?),
            1 => Frame::Data(bytes),
            _ => Frame::End,
        };
        ctx.fire_channel_read((stream, frame));
        Ok(())
    }

    fn encode(&mut self, _: &mut Context<Self>, (stream, frame): StreamFrame, out: &mut OutBuf) {
        let (kind, payload) = match frame {
            Frame::Headers(text) => (0, text.into()),
            Frame::Data(bytes) => (1, bytes),
            Frame::End => (2, ByteBuf::new()),
        };
        out.put_slice(&[stream, kind]);
        out.put_buf(payload);
    }
}

pub fn frames() -> impl Pipeline<StreamFrame, Fires = StreamFrame> {
    pipeline![LengthFieldCodec::u32(), FrameCodec]
}

type StreamStages = BoxedStage<Frame, (), ResponsePart, Frame>;

/// Opens a child channel with `make`'s pipeline for each stream.
pub struct Multiplexer {
    streams: Children<u8, Frame>,
    make: Box<dyn Fn() -> StreamStages>,
}

impl Multiplexer {
    pub fn new(streams: Children<u8, Frame>, make: impl Fn() -> StreamStages + 'static) -> Self {
        let size = |frame: &Frame| if let Frame::Data(bytes) = frame { bytes.len() } else { 0 };
        Self { streams: streams.sized_by(size, size), make: Box::new(make) }
    }
}

#[handler(writes = StreamFrame)]
impl Multiplexer {
    fn channel_read(&mut self, ctx: &mut Context<Self>, (stream, frame): StreamFrame) -> Result<()> {
        if let Frame::Headers(_) = frame {
            self.streams.open(ctx, stream, (self.make)(), |_, ctx, stream, event| match event {
                ChildEvent::Write(frame) => ctx.write((stream, frame)),
                ChildEvent::Flush => ctx.flush(),
                _ => {}
            })?;
        }
        self.streams.feed(&stream, frame)
    }
}

/// Lets a stream's frames be served as HTTP/1 parts. The stream closes after its response.
pub struct FramesToHttp;

#[handler(fires = RequestPart, writes = Frame)]
impl FramesToHttp {
    fn channel_read(&mut self, ctx: &mut Context<Self>, frame: Frame) {
        ctx.fire_channel_read(match frame {
            Frame::Headers(path) => Part::Head(Request::get(path)),
            Frame::Data(bytes) => Part::Data(bytes),
            Frame::End => Part::end(),
        });
    }

    fn write(&mut self, ctx: &mut Context<Self>, part: ResponsePart) {
        match part {
            Part::Full(response) => {
                [Part::Head(response), Part::end()].into_iter().for_each(|part| self.write(ctx, part))
            }
            Part::Head(response) => {
                ctx.write(Frame::Headers(response.status().as_str().into()));
                self.write(ctx, Part::Data(response.into_body()));
            }
            Part::Data(bytes) if bytes.is_empty() => {}
            Part::Data(bytes) => ctx.write(Frame::Data(bytes)),
            Part::End(_) => {
                ctx.write(Frame::End);
                ctx.close();
            }
        }
    }
}
