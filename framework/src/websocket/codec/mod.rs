//! The stage that speaks WebSocket frames.

mod assembly;
mod closing;
mod frame;
mod mask;
mod reading;
mod utf8;
mod writing;

pub(super) use frame::{MAX_CONTROL_PAYLOAD, Role};

use super::deflate::Deflate;
use super::{CloseCode, Message, WebSocketConfig, WebSocketError};
use crate::buffer::{ByteBuf, FileRegion, OutBuf};
use crate::pipeline::{Context, ShuttingDown, UserEvent};
use crate::{Result, handler};
use assembly::Assembly;
use closing::Phase;
use frame::{BINARY, FIN, Header, TEXT};
use std::fmt;

/// Turns bytes into [`Message`]s and back, answers pings, and performs the close handshake.
///
/// A handshake gives one. [`server`](Self::server) and [`client`](Self::client) make one for a connection
/// that was upgraded some other way. A file region that a server writes is sent as one binary message.
pub struct WebSocketCodec {
    config: WebSocketConfig,
    role: Role,
    phase: Phase,
    /// What a close that names no status sends.
    farewell: CloseCode,
    /// Its place in the settings' list.
    subprotocol: Option<u32>,
    incoming: Assembly,
    /// The opcode of the fragmented message being written.
    outgoing: Option<u8>,
    /// The payload of the latest ping that came while the channel was unwritable.
    owed_pong: Option<Box<[u8]>>,
    deflate: Option<Box<Deflate>>,
}

impl WebSocketCodec {
    /// The server's end of a connection with no subprotocol and no extension.
    pub fn server(config: &WebSocketConfig) -> Self {
        Self::agreed(config, Role::Server, None, None)
    }

    /// The client's end of a connection with no subprotocol and no extension.
    pub fn client(config: &WebSocketConfig) -> Self {
        Self::agreed(config, Role::Client, None, None)
    }

    pub(super) fn agreed(
        config: &WebSocketConfig,
        role: Role,
        subprotocol: Option<usize>,
        deflate: Option<Deflate>,
    ) -> Self {
        Self {
            config: config.clone(),
            role,
            phase: Phase::Open,
            farewell: CloseCode::NORMAL,
            subprotocol: subprotocol.map(|index| index as u32),
            incoming: Assembly::default(),
            outgoing: None,
            owed_pong: None,
            deflate: deflate.map(Box::new),
        }
    }

    /// The subprotocol that the handshake agreed on.
    pub fn subprotocol(&self) -> Option<&str> {
        self.subprotocol.map(|index| self.config.0.subprotocols[index as usize].as_str())
    }

    /// Whether the handshake agreed on permessage-deflate.
    pub fn is_compressed(&self) -> bool {
        self.deflate.is_some()
    }
}

#[handler(self_limited)]
impl WebSocketCodec {
    #[inline(always)]
    fn decode(&mut self, ctx: &mut Context<Self>, input: &mut ByteBuf) -> Result<Option<Message>> {
        // The usual case: a message in one plain frame, all of which is here.
        if self.phase == Phase::Open
            && self.incoming.is_idle()
            && let Ok(Some(header)) = Header::parse(input, self.role)
            && (header.first == FIN | TEXT || header.first == FIN | BINARY)
            && header.is_whole_in(input)
            && header.len <= self.config.0.max_message_size
        {
            let payload = header.take_payload(input);
            if header.first == FIN | BINARY {
                return Ok(Some(Message::Binary(payload)));
            }
            return match payload.try_into() {
                Ok(text) => Ok(Some(Message::Text(text))),
                Err(_) => Err(self.fail(ctx, WebSocketError::InvalidUtf8)),
            };
        }
        self.read_frame(ctx, input).map(|()| None)
    }

    fn decode_last(&mut self, ctx: &mut Context<Self>, input: &mut ByteBuf) -> Result<Option<Message>> {
        let truncated = self.phase == Phase::Open && !(input.is_empty() && self.incoming.is_idle());
        self.input_ended(ctx);
        if truncated {
            self.farewell = CloseCode::PROTOCOL_ERROR;
            return Err(WebSocketError::Truncated.into());
        }
        Ok(None)
    }

    #[inline(always)]
    fn encode(&mut self, ctx: &mut Context<Self>, message: Message, out: &mut OutBuf) -> Result<()> {
        let (opcode, payload) = match message {
            Message::Text(text) => (TEXT, text.into_bytes()),
            Message::Binary(bytes) => (BINARY, bytes),
            other => return self.write_other(ctx, &mut Some(other), out),
        };
        if self.phase == Phase::Open && self.outgoing.is_none() && self.deflate.is_none() {
            frame::put(out, self.role, FIN | opcode, payload);
            return Ok(());
        }
        self.write_whole(ctx, opcode, payload, out)
    }

    fn write_file(&mut self, ctx: &mut Context<Self>, region: FileRegion) -> Result<()> {
        self.check_between_messages()?;
        if self.role == Role::Client {
            return Err(WebSocketError::FileFromClient.into());
        }
        let mut header = OutBuf::new();
        frame::put_header(&mut header, FIN | BINARY, false, region.len());
        ctx.write(header.freeze());
        ctx.write_file(region);
        Ok(())
    }

    fn channel_writability_changed(&mut self, ctx: &mut Context<Self>) {
        if let Some(payload) = self.owed_pong.take() {
            self.answer_ping(ctx, &payload);
        }
    }

    fn user_event_triggered(&mut self, ctx: &mut Context<Self>, event: UserEvent) {
        if event.is::<ShuttingDown>() {
            self.farewell = CloseCode::GOING_AWAY;
        }
        ctx.fire_user_event_triggered(event);
    }

    fn shutdown_output(&mut self, ctx: &mut Context<Self>) {
        self.send_close(ctx, &self.farewell.into());
    }

    fn close(&mut self, ctx: &mut Context<Self>) {
        self.close_asked(ctx);
    }
}

impl fmt::Debug for WebSocketCodec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WebSocketCodec")
            .field("role", &self.role)
            .field("phase", &self.phase)
            .field("subprotocol", &self.subprotocol())
            .field("compressed", &self.is_compressed())
            .finish_non_exhaustive()
    }
}
