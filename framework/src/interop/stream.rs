//! A channel as a `Stream` and a `Sink`.

use super::bridge::Mailbox;
use crate::channel::{AnyChannel, Channel};
use crate::pipeline::PipelineError;
use crate::promise::ChannelFuture;
use crate::{Error, Result};
use futures_core::Stream;
use futures_sink::Sink;
use std::any::type_name;
use std::collections::VecDeque;
use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

/// A channel as a `Stream` of `Result<In>` and a `Sink` of `Out`, for any executor on any thread.
///
/// The channel stops reading while the stream is not polled, and the sink is not ready while the
/// channel is unwritable. Flushing waits until the kernel has the last byte. Closing the sink shuts
/// the output down and leaves the stream open; dropping the whole closes the channel.
///
/// ```no_run
/// use netwright::interop::{ChannelStream, StreamBridge};
/// use netwright::{codec::LineCodec, prelude::*};
///
/// # async fn example() -> Result<()> {
/// let client = Bootstrap::new().pipeline(|| pipeline![LineCodec::new(8192), StreamBridge::text()]);
/// let lines = ChannelStream::<String>::new(client.connect("localhost:9000").await?)?;
/// # Ok(()) }
/// ```
pub struct ChannelStream<In, Out = In> {
    channel: AnyChannel,
    mailbox: Arc<Mailbox<In>>,
    batch: VecDeque<Result<In>>,
    writer: Box<dyn Writer<Out>>,
    /// Held back, so that a flush can wait on this one write for all that went before it.
    last: Option<Out>,
    /// What the sink is waiting for.
    busy: Option<ChannelFuture>,
    shut: bool,
}

/// A [`Channel`] without its own message type.
trait Writer<Out>: Send + Sync {
    fn write(&self, msg: Out);
    fn send(&self, msg: Out) -> ChannelFuture;
}

impl<W: 'static, Out: Into<W> + Send + 'static> Writer<Out> for Channel<W> {
    fn write(&self, msg: Out) {
        // The loop sends once for all the flushes of a turn, so this costs no more system calls.
        self.write_and_flush(msg);
    }

    fn send(&self, msg: Out) -> ChannelFuture {
        Channel::send(self, msg)
    }
}

impl<In: Send + 'static, Out: Send + 'static> ChannelStream<In, Out> {
    /// Takes over a channel whose pipeline ends in a [`StreamBridge`](super::StreamBridge) that hands
    /// over `In`. Fails if it has none, or another stream has taken it.
    pub fn new<W: 'static>(channel: Channel<W>) -> Result<Self>
    where
        Out: Into<W>,
    {
        let missing = || PipelineError::NoSuchStage(format!("StreamBridge<_, {}>", type_name::<In>()));
        let mailbox = channel.remove_attr().ok_or_else(missing)?;
        let (writer, channel) = (Box::new(channel.clone()), channel.into());
        Ok(Self { channel, mailbox, batch: VecDeque::new(), writer, last: None, busy: None, shut: false })
    }
}

impl<In, Out> ChannelStream<In, Out> {
    /// The channel, for its addresses, attributes and closing.
    pub fn channel(&self) -> &AnyChannel {
        &self.channel
    }

    fn write_last(&mut self) {
        if let Some(msg) = self.last.take() {
            self.writer.write(msg);
        }
    }

    fn poll_busy(&mut self, cx: &mut Context<'_>) -> Poll<Result<()>> {
        let Some(busy) = &mut self.busy else { return Poll::Ready(Ok(())) };
        let result = ready!(Pin::new(busy).poll(cx));
        self.busy = None;
        Poll::Ready(result)
    }
}

// No field is ever pinned.
impl<In, Out> Unpin for ChannelStream<In, Out> {}

impl<In, Out> Stream for ChannelStream<In, Out> {
    type Item = Result<In>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<In>>> {
        let this = self.get_mut();
        if this.batch.is_empty() {
            ready!(this.mailbox.poll_take(cx.waker(), &mut this.batch));
        }
        Poll::Ready(this.batch.pop_front())
    }
}

impl<In, Out> Sink<Out> for ChannelStream<In, Out> {
    type Error = Error;

    fn poll_ready(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<()>> {
        if self.busy.is_none() && !self.channel.is_writable() {
            self.busy = Some(self.channel.writable());
        }
        self.poll_busy(cx)
    }

    fn start_send(mut self: Pin<&mut Self>, msg: Out) -> Result<()> {
        self.write_last();
        self.last = Some(msg);
        Ok(())
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<()>> {
        if let Some(msg) = self.last.take() {
            self.busy = Some(self.writer.send(msg));
        }
        self.poll_busy(cx)
    }

    fn poll_close(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<()>> {
        ready!(self.as_mut().poll_flush(cx))?;
        if !std::mem::replace(&mut self.shut, true) {
            self.busy = Some(self.channel.shutdown_output());
        }
        // All that was written has gone, so a channel that closed first has lost nothing.
        self.poll_busy(cx).map(|result| if self.channel.is_open() { result } else { Ok(()) })
    }
}

impl<In, Out> Drop for ChannelStream<In, Out> {
    fn drop(&mut self) {
        self.write_last();
        self.channel.close();
    }
}

impl<In, Out> fmt::Debug for ChannelStream<In, Out> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ChannelStream").field(&self.channel).finish()
    }
}
