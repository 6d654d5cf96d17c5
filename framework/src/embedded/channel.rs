//! A channel that a test plays the peer of.

use super::EmbeddedLoop;
use super::wire::{Input, Wire};
use crate::buffer::ByteBuf;
use crate::channel::{Captured, Channel, Core};
use crate::executor::Readiness;
use crate::pipeline::op::{Op, StageCall, Target};
use crate::pipeline::wiring::FitsSocket;
use crate::pipeline::{Context, Description, Handler, Stage, UserEvent};
use crate::promise::ChannelFuture;
use crate::{Error, Result};
use std::cell::{Cell, RefCell};
use std::marker::PhantomData;
use std::net::SocketAddr;
use std::rc::Rc;
use std::time::Duration;
use std::{fmt, io};

/// A pipeline with no socket and a manual clock, under the same rules as a real connection.
///
/// Its tail fires `F` and accepts `A`; its first stage reads `R` and writes `W`. Every method first and
/// last runs whatever is due. Each write stays one message.
///
/// ```
/// use netwright::{codec::LineCodec, prelude::*};
///
/// let channel = EmbeddedChannel::new(pipeline![LineCodec::new(80)]);
/// channel.write_inbound("hel");
/// channel.write_inbound("lo\r\n");
/// assert_eq!(channel.read_inbound().unwrap(), "hello");
///
/// channel.write_outbound("bye");
/// assert_eq!(channel.outbound_bytes(), b"bye\n");
/// ```
pub struct EmbeddedChannel<F = ByteBuf, A = F, R = ByteBuf, W = ByteBuf> {
    core: Rc<Core>,
    wire: Rc<RefCell<Wire<R, W>>>,
    on: EmbeddedLoop,
    tail: PhantomData<fn(A) -> F>,
}

impl EmbeddedChannel {
    /// An active channel that reads and writes bytes. [`EmbeddedLoop`] has the other kinds and settings.
    pub fn new<P>(pipeline: P) -> EmbeddedChannel<<P::Stage as Stage>::Fires, P::Accepts>
    where
        P: FitsSocket<ByteBuf, ByteBuf>,
    {
        EmbeddedLoop::new().channel(pipeline)
    }
}

impl<F: 'static, A: 'static, R: 'static, W: 'static> EmbeddedChannel<F, A, R, W> {
    pub(super) fn from_parts(on: EmbeddedLoop, core: Rc<Core>, wire: Rc<RefCell<Wire<R, W>>>) -> Self {
        Self { core, wire, on, tail: PhantomData }
    }

    fn on_wire<T>(&self, readiness: Readiness, change: impl FnOnce(&mut Wire<R, W>) -> T) -> T {
        self.on.run(|| {
            let result = change(&mut self.wire.borrow_mut());
            self.core.note_readiness(readiness);
            self.core.wake();
            result
        })
    }

    fn captured<T>(&self, take: impl FnOnce(&mut Captured) -> Option<T>) -> Option<T> {
        self.on.run(|| self.core.captured(take).flatten())
    }

    /// The peer sends `msg`, which arrives as one read.
    pub fn write_inbound(&self, msg: impl Into<R>) {
        self.write_inbound_all([msg]);
    }

    /// The peer sends several messages, which arrive as the reads of one round (16 at most to a round).
    pub fn write_inbound_all(&self, msgs: impl IntoIterator<Item: Into<R>>) {
        self.on_wire(Readiness::READABLE, |wire| {
            wire.input.extend(msgs.into_iter().map(|msg| Input::Message(msg.into())))
        });
    }

    /// `sender` sends one datagram.
    pub fn write_datagram(&self, sender: SocketAddr, msg: impl Into<R>) {
        self.on_wire(Readiness::READABLE, |wire| wire.input.push_back(Input::Datagram(sender, msg.into())));
    }

    /// The peer ends its output.
    pub fn end_input(&self) {
        self.on_wire(Readiness::READABLE, |wire| wire.input.push_back(Input::End(None)));
    }

    /// The connection fails, as on a reset.
    pub fn fail_input(&self, error: impl Into<io::Error>) {
        self.on_wire(Readiness::READABLE, |wire| wire.input.push_back(Input::End(Some(error.into()))));
    }

    /// How many of the peer's messages have not been read.
    pub fn unread_inbound(&self) -> usize {
        self.on_wire(Readiness::empty(), |wire| wire.input.len())
    }

    /// The next message that the last stage fired.
    pub fn read_inbound(&self) -> Option<F> {
        self.read_inbound_as()
    }

    /// The same from inside a switch, whose type does not say what it fires. `None` unless it is a `T`.
    pub fn read_inbound_as<T: 'static>(&self) -> Option<T> {
        self.captured(|captured| {
            captured.messages.pop_front_if(|msg| (**msg).is::<T>())?.downcast().ok().map(|msg| *msg)
        })
    }

    /// Every message that the last stage has fired.
    pub fn drain_inbound(&self) -> Vec<F> {
        std::iter::from_fn(|| self.read_inbound()).collect()
    }

    /// Writes and flushes from the tail.
    pub fn write_outbound(&self, msg: impl Into<A>) {
        self.on.run(|| self.core.write_from_tail(msg.into(), true, None));
    }

    /// The next message that the peer has received.
    pub fn read_outbound(&self) -> Option<W> {
        self.on_wire(Readiness::empty(), |wire| wire.sent.pop_front().map(|(msg, _)| msg))
    }

    /// The next datagram sent, and to whom.
    pub fn read_datagram(&self) -> Option<(SocketAddr, W)> {
        self.on_wire(Readiness::empty(), |wire| {
            wire.sent.pop_front().and_then(|(msg, peer)| Some((peer?, msg)))
        })
    }

    /// How many file regions have reached the transport whole. The peer receives their contents.
    pub fn files_sent(&self) -> usize {
        self.on_wire(Readiness::empty(), |wire| wire.files_sent)
    }

    /// The peer takes `messages` more and then stops reading; `None` lets it take everything.
    pub fn set_peer_window(&self, messages: Option<usize>) {
        self.on_wire(Readiness::WRITABLE, |wire| wire.window = messages.unwrap_or(usize::MAX));
    }

    /// Whether the peer has seen EOF.
    pub fn is_output_shut(&self) -> bool {
        self.on_wire(Readiness::empty(), |wire| wire.output_shut)
    }

    /// The next error that no stage handled. A panic counts too.
    pub fn take_error(&self) -> Option<Error> {
        self.captured(|captured| captured.errors.pop_front())
    }

    /// Fails with the next error that no stage handled.
    pub fn check(&self) -> Result<()> {
        self.take_error().map_or(Ok(()), Err)
    }

    /// The next user event that reached the tail.
    pub fn take_user_event(&self) -> Option<UserEvent> {
        self.captured(|captured| captured.events.pop_front())
    }

    /// The next outbound user event that reached the socket's end.
    pub fn take_outbound_event(&self) -> Option<UserEvent> {
        self.on_wire(Readiness::empty(), |wire| wire.events.pop_front())
    }

    /// Calls the last `H` in the pipeline with its context.
    ///
    /// # Panics
    /// If there is none.
    #[track_caller]
    pub fn with_handler<H: Handler, T: 'static>(
        &self,
        call: impl FnOnce(&mut H, &mut Context<'_, H>) -> T + 'static,
    ) -> T {
        let result = Rc::new(Cell::new(None));
        let slot = result.clone();
        let call: StageCall<H> = Box::new(move |handler, ctx| {
            slot.set(Some(call(handler, ctx)));
            Ok(())
        });
        self.on.run(|| {
            self.core.run(|core, pipe| {
                pipe.operate(core, Op::Visit { target: Target::Named(None), call: &mut Some(call) })
            })
        });
        result.take().expect("the pipeline has no such handler, or the call panicked")
    }

    /// Its handle. What is done through it takes effect at the next call on this channel.
    pub fn channel(&self) -> Channel<A> {
        Channel::assume(self.core.handle())
    }

    /// The pipeline as it is now; empty once the channel has ended.
    pub fn describe(&self) -> Description {
        self.on.run(|| {
            self.core.idle_pipe().map_or_else(|| Description::new(Vec::new()), |pipe| pipe.describe())
        })
    }

    /// Whether it has not begun to close.
    pub fn is_active(&self) -> bool {
        self.on.run(|| self.core.is_active())
    }

    /// Whether it has finished closing.
    pub fn is_closed(&self) -> bool {
        self.on.run(|| self.core.is_closed())
    }

    /// Whether writes are taken, and the bytes pending are under the high water mark.
    pub fn is_writable(&self) -> bool {
        self.on.run(|| self.core.is_writable())
    }

    /// Closes it from the tail.
    pub fn close(&self) -> ChannelFuture {
        self.on.run(|| self.core.handle().close())
    }

    /// Moves the clock forward, running each timer at its time.
    pub fn advance(&self, by: Duration) {
        self.on.advance(by);
    }

    /// Runs whatever is due, such as operations made through a handle.
    pub fn run_pending(&self) {
        self.on.run(|| ());
    }

    /// Its loop, which can wait for other threads and host more channels.
    pub fn event_loop(&self) -> &EmbeddedLoop {
        &self.on
    }
}

impl<F: 'static, A: 'static, R: 'static> EmbeddedChannel<F, A, R, ByteBuf> {
    /// Everything that the peer has received and not yet looked at, joined.
    pub fn outbound_bytes(&self) -> Vec<u8> {
        self.on_wire(Readiness::empty(), |wire| {
            wire.sent.drain(..).fold(Vec::new(), |mut all, (bytes, _)| {
                all.extend_from_slice(&bytes);
                all
            })
        })
    }
}

impl<F, A, R, W> Drop for EmbeddedChannel<F, A, R, W> {
    fn drop(&mut self) {
        self.on.run(|| self.core.abort_soon());
    }
}

impl<F, A, R, W> fmt::Debug for EmbeddedChannel<F, A, R, W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EmbeddedChannel").field("id", &self.core.id()).finish_non_exhaustive()
    }
}
