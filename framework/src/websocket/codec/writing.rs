//! Writing fragments, compressed messages and control frames.

use super::frame::{
    self, BINARY, CLOSE, COMPRESSED, CONTINUATION, FIN, MAX_CONTROL_PAYLOAD, PING, PONG, TEXT,
};
use super::{Phase, WebSocketCodec};
use crate::Result;
use crate::buffer::{ByteBuf, OutBuf};
use crate::pipeline::Context;
use crate::websocket::{Message, WebSocketError};

impl WebSocketCodec {
    /// Takes the message by reference, so that the usual path need not keep its own in memory.
    #[inline(never)]
    pub(super) fn write_other(
        &mut self,
        ctx: &mut Context<Self>,
        message: &mut Option<Message>,
        out: &mut OutBuf,
    ) -> Result<()> {
        let Some(message) = message.take() else { return Ok(()) };
        self.check_open()?;
        let (opcode, payload) = match message {
            Message::Text(text) => return self.write_whole(ctx, TEXT, text.into_bytes(), out),
            Message::Binary(bytes) => return self.write_whole(ctx, BINARY, bytes, out),
            Message::TextFragment { text, last } => {
                return self.write_data(ctx, TEXT, text.into_bytes(), last, out);
            }
            Message::BinaryFragment { bytes, last } => return self.write_data(ctx, BINARY, bytes, last, out),
            Message::Ping(payload) => (PING, payload),
            Message::Pong(payload) => (PONG, payload),
            Message::Close(close) => {
                let payload = close.payload()?;
                commit(ctx);
                self.await_peer(ctx);
                (CLOSE, payload.into())
            }
        };
        if payload.len() > MAX_CONTROL_PAYLOAD {
            return Err(WebSocketError::ControlTooLong.into());
        }
        frame::put(out, self.role, FIN | opcode, payload);
        Ok(())
    }

    #[inline(never)]
    pub(super) fn write_whole(
        &mut self,
        ctx: &mut Context<Self>,
        opcode: u8,
        payload: ByteBuf,
        out: &mut OutBuf,
    ) -> Result<()> {
        self.check_between_messages()?;
        self.write_data(ctx, opcode, payload, true, out)
    }

    fn write_data(
        &mut self,
        ctx: &mut Context<Self>,
        opcode: u8,
        mut payload: ByteBuf,
        last: bool,
        out: &mut OutBuf,
    ) -> Result<()> {
        if self.outgoing.is_some_and(|open| open != opcode) {
            return Err(WebSocketError::UnfinishedMessage.into());
        }
        let opens = self.outgoing.is_none();
        let whole_len = (opens && last).then_some(payload.len());
        let deflater = self.deflate.as_mut().map(|deflate| &mut deflate.deflater);
        let deflater = deflater.filter(|deflater| deflater.takes(whole_len));
        if deflater.is_some() || whole_len.is_none() {
            commit(ctx);
        }
        let mut first = if opens { opcode } else { CONTINUATION } | if last { FIN } else { 0 };
        if let Some(deflater) = deflater {
            payload = deflater.deflate(&payload, last)?;
            first |= if opens { COMPRESSED } else { 0 };
        }
        self.outgoing = (!last).then_some(opcode);
        frame::put(out, self.role, first, payload);
        Ok(())
    }

    /// Sends a frame of the codec's own.
    pub(super) fn send_control(&self, ctx: &mut Context<Self>, opcode: u8, payload: ByteBuf) {
        let mut out = OutBuf::new();
        frame::put(&mut out, self.role, FIN | opcode, payload);
        ctx.write_and_flush(out.freeze());
    }

    fn check_open(&self) -> Result<(), WebSocketError> {
        match self.phase {
            Phase::Open | Phase::InputEnded => Ok(()),
            _ => Err(WebSocketError::Closing),
        }
    }

    pub(super) fn check_between_messages(&self) -> Result<(), WebSocketError> {
        self.check_open()?;
        self.outgoing.map_or(Ok(()), |_| Err(WebSocketError::UnfinishedMessage))
    }
}

/// What follows depends on this write, so it can no longer be cancelled.
fn commit(ctx: &mut Context<WebSocketCodec>) {
    ctx.fulfil(ctx.promise(), |_| ());
}
