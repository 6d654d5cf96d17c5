//! The close handshake.

use super::frame::CLOSE;
use super::{Assembly, Role, WebSocketCodec};
use crate::Error;
use crate::pipeline::Context;
use crate::websocket::{CloseCode, CloseFrame, WebSocketError};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    Open,
    /// The peer ended its output with no close frame. Replies can still be written.
    InputEnded,
    /// Our close frame is out, and messages are read until the peer's comes.
    CloseSent,
    /// The same, but the channel was told to close, so messages are dropped.
    Closing,
    /// Nothing more is read or written.
    Over,
}

impl WebSocketCodec {
    /// Holds a close until the peer has answered our close frame.
    pub(super) fn close_asked(&mut self, ctx: &mut Context<Self>) {
        if !ctx.is_active() {
            return;
        }
        let our_fault = ctx.has_failed() && self.farewell != CloseCode::PROTOCOL_ERROR;
        let code = if our_fault { CloseCode::INTERNAL_ERROR } else { self.farewell };
        self.send_close(ctx, &code.into());
        if our_fault {
            // After a panic no input is delivered, so the peer's answer would never be seen.
            self.phase = Phase::Over;
        } else if self.phase != Phase::Over {
            self.phase = Phase::Closing;
            ctx.flush();
            ctx.hold();
        }
    }

    /// Sends a close frame, unless one has gone already.
    pub(super) fn send_close(&mut self, ctx: &mut Context<Self>, close: &CloseFrame) {
        if matches!(self.phase, Phase::Open | Phase::InputEnded) {
            let payload = close.payload().expect("the codec sends only statuses that are allowed");
            self.send_control(ctx, CLOSE, payload.into());
            self.await_peer(ctx);
        }
    }

    /// Our close frame is on its way.
    pub(super) fn await_peer(&mut self, ctx: &mut Context<Self>) {
        if self.phase == Phase::InputEnded {
            return self.finish(ctx);
        }
        self.phase = Phase::CloseSent;
        ctx.schedule(self.config.0.close_timeout, Self::finish);
    }

    pub(super) fn close_received(&mut self, ctx: &mut Context<Self>, close: CloseFrame) {
        self.send_close(ctx, &close.code.into());
        ctx.fire_user_event_triggered(close);
        match self.role {
            Role::Server => self.finish(ctx),
            // The server ends the connection first, which leaves TIME_WAIT with it.
            Role::Client => self.phase = Phase::Over,
        }
    }

    pub(super) fn input_ended(&mut self, ctx: &mut Context<Self>) {
        if self.phase == Phase::Open {
            self.phase = Phase::InputEnded;
        } else {
            self.finish(ctx);
        }
    }

    /// Tells the peer what was wrong with its input, and closes without waiting for an answer.
    #[cold]
    pub(super) fn fail(&mut self, ctx: &mut Context<Self>, error: WebSocketError) -> Error {
        self.send_close(ctx, &CloseFrame::new(error.close_code(), error.to_string()));
        self.finish(ctx);
        error.into()
    }

    fn finish(&mut self, ctx: &mut Context<Self>) {
        (self.phase, self.incoming) = (Phase::Over, Assembly::default());
        ctx.close();
    }
}
