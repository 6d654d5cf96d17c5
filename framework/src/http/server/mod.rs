//! The server's codec.

mod reading;
mod timeouts;
mod unanswered;
mod writing;

use super::wire::{BodyReader, BodyWriter, Framing, HeadReader};
use super::{HttpError, Part, Refuse, RequestPart, ResponsePart};
use crate::prelude::*;
use std::time::Duration;
use timeouts::Timeouts;
use unanswered::Unanswered;

/// Reads requests and writes responses.
///
/// Answer each request once, in the order in which they came. The codec keeps the connection alive or
/// closes it, frames bodies, leaves them out where HTTP has none, sends `100 Continue`, and adds `Date`.
/// It answers a request that it cannot read itself, then raises an [`HttpError`] and closes.
///
/// To change protocols, write `101` (or `2xx` to a `CONNECT`) and call `switch_to`. The bytes behind such a
/// request wait for its answer, and go to the new protocol.
#[derive(Debug)]
pub struct HttpServerCodec {
    input: Input,
    flags: Flags,
    head: HeadReader,
    body: BodyReader,
    unanswered: Unanswered,
    output: BodyWriter,
    timeouts: Timeouts,
    ending: Option<Box<Ending>>,
}

/// What only a connection on its way to closing needs.
#[derive(Debug, Default)]
struct Ending {
    /// Answered once the earlier requests have been.
    refusal: Option<HttpError>,
    /// Held while the last requests are answered.
    keep_open: Option<KeepOpen>,
}

/// What the next bytes are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Input {
    Head,
    Body,
    /// Perhaps another protocol's, depending on the answer to the newest request.
    Undecided,
    /// Another protocol's.
    Switched,
    /// Of no interest, as the connection is going to close.
    Ignored,
}

bitflags::bitflags! {
    /// All that is out of the ordinary, so that one test covers it.
    #[derive(Debug, Clone, Copy)]
    struct Flags: u16 {
        /// No request follows the newest.
        const LAST = 1;
        /// The request whose head is arriving is the last.
        const LAST_IS_NEXT = 1 << 1;
        /// The newest request offers an upgrade.
        const UPGRADE = 1 << 2;
        /// The newest request is a `CONNECT`.
        const CONNECT = 1 << 3;
        /// The newest request's body waits for `100 Continue`.
        const EXPECTS = 1 << 4;
        /// The later stages are ready for that body.
        const INVITED = 1 << 5;
        const REFUSING = 1 << 6;
        const SUSPENDED = 1 << 7;
        /// The response being written is the last.
        const CLOSE_AFTER = 1 << 8;
        const CLOSED = 1 << 9;
        /// The body is overdue, which is the peer's fault unless the input is paused.
        const OVERDUE = 1 << 10;

        const SWITCH = Self::UPGRADE.bits() | Self::CONNECT.bits();
        const CONTINUE = Self::EXPECTS.bits() | Self::INVITED.bits();
    }
}

impl HttpServerCodec {
    /// A codec with the default limits.
    pub fn new() -> Self {
        Self {
            input: Input::Head,
            flags: Flags::empty(),
            head: HeadReader::new(),
            body: BodyReader::new(Framing::Length(0)),
            unanswered: Unanswered::new(),
            output: BodyWriter::Idle,
            timeouts: Timeouts::new(),
            ending: None,
        }
    }

    /// The most bytes in a head, and in trailers. More get 431. 64 KiB by default.
    #[must_use]
    pub fn max_head_size(mut self, bytes: usize) -> Self {
        self.head.limits.set_size(bytes);
        self
    }

    /// The most fields in a head, and in trailers. More get 431. 128 by default; a higher limit costs
    /// an allocation for each request.
    #[must_use]
    pub fn max_fields(mut self, fields: usize) -> Self {
        self.head.limits.set_fields(fields);
        self
    }

    /// How many requests may be fired and unanswered before reading waits. 64 by default.
    ///
    /// # Panics
    /// Unless `requests` is from 1 to 64.
    #[must_use]
    pub fn max_pipelined(mut self, requests: usize) -> Self {
        self.unanswered.set_limit(requests);
        self
    }

    /// How long a head may take from its first byte. A slower one gets 408. 30 s by default; zero is no limit.
    #[must_use]
    pub fn head_timeout(mut self, timeout: Duration) -> Self {
        self.timeouts.head = timeout.into();
        self
    }

    /// How long the peer may send no request, send no more of a body, or take no more of a response.
    /// 75 s by default; zero is no limit. Time spent waiting for a handler does not count.
    #[must_use]
    pub fn idle_timeout(mut self, timeout: Duration) -> Self {
        self.timeouts.idle = timeout.into();
        self
    }

    /// Whether a response is owed, or partly written.
    fn is_answering(&self) -> bool {
        !self.unanswered.is_empty() || !self.output.is_idle()
    }

    /// Lets the requests that have begun finish, and takes no others.
    fn wind_down(&mut self, ctx: &mut Context<Self>) {
        if self.input == Input::Head && self.head.is_partway() {
            self.flags |= Flags::LAST_IS_NEXT;
        } else if self.is_answering() {
            // A refusal that is waiting its turn is the last response already.
            self.flags.set(Flags::LAST, !self.flags.contains(Flags::REFUSING));
            if self.input == Input::Head {
                self.input = Input::Ignored;
            }
        } else {
            return;
        }
        self.ending.get_or_insert_default().keep_open = Some(ctx.keep_open());
    }

    fn shut(&mut self, ctx: &mut Context<Self>) {
        (self.input, self.flags, self.ending) = (Input::Ignored, Flags::CLOSED, None);
        ctx.resume_input();
        ctx.close();
    }
}

impl Default for HttpServerCodec {
    fn default() -> Self {
        Self::new()
    }
}

#[handler(self_limited)]
impl HttpServerCodec {
    fn channel_active(&mut self, ctx: &mut Context<Self>) {
        self.check_timeouts(ctx);
    }

    #[inline(always)]
    fn decode(&mut self, ctx: &mut Context<Self>, buf: &mut ByteBuf) -> Result<Option<RequestPart>> {
        if self.input == Input::Head && !self.unanswered.is_full() {
            Ok(self.read_head(ctx, buf))
        } else {
            // Taken apart and rebuilt, or the usual path too would have to pass its result through memory.
            Ok(match self.read_other(ctx, buf) {
                Some(Part::Data(bytes)) => Some(Part::Data(bytes)),
                Some(Part::End(trailers)) => Some(Part::End(trailers)),
                Some(Part::Full(never) | Part::Head(never)) => match never {},
                None => None,
            })
        }
    }

    fn decode_last(&mut self, ctx: &mut Context<Self>, buf: &mut ByteBuf) -> Result<Option<RequestPart>> {
        self.read_end(ctx, buf);
        self.wind_down(ctx);
        Ok(None)
    }

    fn user_event_triggered(&mut self, ctx: &mut Context<Self>, event: UserEvent) {
        if event.is::<ShuttingDown>() {
            self.wind_down(ctx);
        }
        ctx.fire_user_event_triggered(event);
    }

    #[inline(always)]
    fn encode(&mut self, ctx: &mut Context<Self>, part: ResponsePart, out: &mut OutBuf) -> Result<()> {
        self.write_part(ctx, part, out)
    }

    fn write_file(&mut self, ctx: &mut Context<Self>, region: FileRegion) -> Result<()> {
        self.writing(ctx, |codec, ctx| codec.output.pass_file(ctx, region))
    }

    fn user_outbound_event(&mut self, ctx: &mut Context<Self>, event: UserEvent) {
        match event.downcast() {
            Ok(Refuse(error)) => self.refuse_newest(ctx, error),
            Err(event) => ctx.user_outbound_event(event),
        }
    }
}
