//! Reading any frame: control frames here, and data frames through the assembly.

use super::frame::{
    BINARY, CLOSE, CONTINUATION, FIN, Header, MAX_CONTROL_PAYLOAD, PING, PONG, RESERVED, TEXT,
};
use super::{Phase, WebSocketCodec};
use crate::Result;
use crate::buffer::ByteBuf;
use crate::pipeline::Context;
use crate::websocket::{CloseFrame, Message, WebSocketError};
use std::time::Duration;

type Read = Result<Option<Message>, WebSocketError>;

impl WebSocketCodec {
    /// Fires its message: returning one would force the usual path's out of registers too.
    #[inline(never)]
    pub(super) fn read_frame(&mut self, ctx: &mut Context<Self>, input: &mut ByteBuf) -> Result<()> {
        if self.phase == Phase::Over {
            input.clear();
            return Ok(());
        }
        let message = self.try_read_frame(ctx, input).map_err(|error| self.fail(ctx, error))?;
        if let Some(message) = message.filter(|_| self.phase != Phase::Closing) {
            ctx.fire_channel_read(message);
        }
        if self.deflate.as_mut().is_some_and(|deflate| deflate.inflater.take_yield()) {
            ctx.suspend_input();
            ctx.schedule(Duration::ZERO, |_, ctx| ctx.resume_input());
        }
        Ok(())
    }

    fn try_read_frame(&mut self, ctx: &mut Context<Self>, input: &mut ByteBuf) -> Read {
        if !self.incoming.is_in_frame() {
            let Some(header) = Header::parse(input, self.role)? else { return Ok(None) };
            match header.opcode() {
                CONTINUATION | TEXT | BINARY => {}
                CLOSE | PING | PONG => return self.read_control(ctx, header, input),
                unknown => return Err(WebSocketError::UnknownOpcode(unknown)),
            }
            self.incoming.begin(header, &self.config.0, self.deflate.is_some())?;
            input.advance(header.size.into());
        }
        self.incoming.advance(input, &self.config.0, self.deflate.as_deref_mut())
    }

    fn read_control(&mut self, ctx: &mut Context<Self>, header: Header, input: &mut ByteBuf) -> Read {
        if header.first & RESERVED != 0 {
            return Err(WebSocketError::ReservedBits);
        }
        if header.first & FIN == 0 {
            return Err(WebSocketError::FragmentedControl);
        }
        if header.len > MAX_CONTROL_PAYLOAD {
            return Err(WebSocketError::ControlTooLong);
        }
        if !header.is_whole_in(input) {
            return Ok(None);
        }
        let payload = header.take_payload(input);
        let message = match header.opcode() {
            PING => {
                self.answer_ping(ctx, &payload);
                Message::Ping(payload)
            }
            PONG => Message::Pong(payload),
            _ => {
                self.close_received(ctx, CloseFrame::parse(&payload)?);
                return Ok(None);
            }
        };
        Ok(self.config.0.deliver_pings.then_some(message))
    }

    /// A peer that pings and does not read is owed one pong, for its latest ping.
    pub(super) fn answer_ping(&mut self, ctx: &mut Context<Self>, payload: &[u8]) {
        if self.phase != Phase::Open {
            return;
        }
        self.owed_pong = (!ctx.is_writable()).then(|| payload.into());
        if self.owed_pong.is_none() {
            self.send_control(ctx, PONG, ByteBuf::copy_from_slice(payload));
        }
    }
}
