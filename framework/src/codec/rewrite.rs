//! The outbound half of a stage that has to see every byte, those of files included.

use crate::buffer::{ByteBuf, FileRegion, Segment};
use crate::channel::{ChannelError, WritePromise};
use crate::pipeline::{Context, Handler};
use crate::{Error, Result};
use std::collections::VecDeque;
use std::{fmt, mem};

/// How much of a file is in memory at a time. It is under the default high water mark.
const CHUNK: usize = 48 << 10;
/// Counted for each write that waits, so that tiny ones cannot use up memory unseen.
const ENTRY_COST: usize = 96;

/// How the output of a channel ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    /// By `shutdown_output`.
    Shutdown,
    /// By `close`.
    Close,
}

/// The state behind [`RewritesBytes`]. It holds no memory while nothing waits.
#[derive(Default)]
pub struct HeldWrites {
    queue: Option<Box<Queue>>,
    /// Nothing is rewritten until `release_output`.
    blocked: bool,
    ending: Option<Ending>,
    finished: bool,
    /// A flush is waiting for the end of the read round.
    flush_due: bool,
}

#[derive(Default)]
struct Queue {
    writes: VecDeque<(Segment, WritePromise)>,
    /// How many writes at the front a flush has covered.
    flushed: usize,
    /// A chunk of a file has not reached the kernel yet.
    in_flight: bool,
}

impl HeldWrites {
    /// Makes all output wait for [`release_output`](RewritesBytes::release_output), as for a handshake.
    pub fn blocked() -> Self {
        Self { blocked: true, ..Self::default() }
    }

    /// Whether the stream's last bytes have been written, or its output was abandoned.
    pub fn is_finished(&self) -> bool {
        self.finished
    }

    fn check_open(&self) -> Result<()> {
        match self.ending {
            None => Ok(()),
            Some(Ending::Shutdown) => Err(ChannelError::OutputShutdown.into()),
            Some(Ending::Close) => Err(ChannelError::Closed.into()),
        }
    }

    #[cold]
    fn push<H: Handler>(&mut self, ctx: &mut Context<'_, H>, write: Segment) -> Result<()> {
        self.check_open()?;
        let (pending, limit) = (ctx.pending_bytes(), ctx.config().max_pending);
        if pending > limit {
            self.ending = Some(Ending::Close);
            ctx.abort();
            return Err(ChannelError::TooMuchPending { pending, limit }.into());
        }
        ctx.count_buffered(cost(&write));
        self.queue.get_or_insert_default().writes.push_back((write, ctx.promise()));
        Ok(())
    }
}

impl fmt::Debug for HeldWrites {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let writes = self.queue.as_ref().map_or(0, |queue| queue.writes.len());
        f.debug_struct("HeldWrites").field("writes", &writes).field("ending", &self.ending).finish()
    }
}

fn cost(write: &Segment) -> isize {
    let bytes = if let Segment::Bytes(bytes) = write { bytes.len() } else { 0 };
    (bytes + ENTRY_COST) as isize
}

/// For a handler that turns the outbound bytes into others, as a cipher or a compressor does.
///
/// The handler supplies the first four methods, and calls the `*_in_order` ones from its callbacks. File regions
/// then reach it in chunks, each read when the kernel has taken the last. Later writes, flushes and the close
/// wait their turn, and the flushes of a read round become one.
pub trait RewritesBytes: Handler {
    /// The handler's own [`HeldWrites`].
    fn held_writes(&mut self) -> &mut HeldWrites;

    /// Takes the next bytes. What it does not write at once, it keeps with [`Context::promise`].
    fn rewrite(&mut self, ctx: &mut Context<'_, Self>, bytes: ByteBuf) -> Result<()>;

    /// Writes all that it has kept.
    fn write_kept(&mut self, ctx: &mut Context<'_, Self>) -> Result<()>;

    /// Writes all that it has kept, and then the stream's last bytes.
    fn write_last(&mut self, ctx: &mut Context<'_, Self>) -> Result<()>;

    /// Call this from `write`.
    #[inline(always)]
    fn write_in_order(&mut self, ctx: &mut Context<'_, Self>, bytes: ByteBuf) -> Result<()> {
        match self.held_writes() {
            HeldWrites { queue: None, blocked: false, ending: None, .. } => self.rewrite(ctx, bytes),
            held => held.push(ctx, Segment::Bytes(bytes)),
        }
    }

    /// Call this from `write_file`.
    fn write_file_in_order(&mut self, ctx: &mut Context<'_, Self>, region: FileRegion) -> Result<()> {
        ctx.see_every_close();
        self.held_writes().push(ctx, Segment::File(region))
    }

    /// Call this from `flush`.
    #[inline(always)]
    fn flush_in_order(&mut self, ctx: &mut Context<'_, Self>) {
        ctx.hold();
        match self.held_writes() {
            HeldWrites { queue: None, flush_due, .. } if ctx.is_in_read_round() => *flush_due = true,
            _ => flush_now(self, ctx),
        }
    }

    /// Call this from `channel_read_complete`.
    #[inline]
    fn complete_read_round(&mut self, ctx: &mut Context<'_, Self>) {
        if self.held_writes().flush_due {
            advance(self, ctx);
        }
    }

    /// Call this from `close` and `shutdown_output`.
    fn end_in_order(&mut self, ctx: &mut Context<'_, Self>, ending: Ending) {
        let held = self.held_writes();
        if held.finished {
            return;
        }
        if held.blocked && held.queue.is_none() && ending == Ending::Close {
            return self.abandon_output(ctx, &ChannelError::Closed.into());
        }
        if held.ending != Some(Ending::Close) {
            held.ending = Some(ending);
        }
        ctx.hold();
        flush_now(self, ctx);
    }

    /// Call this from `handler_removed`. If the channel goes on, the stream is ended properly, or the channel
    /// is closed because writes were still waiting.
    fn leave_in_order(&mut self, ctx: &mut Context<'_, Self>) -> Result<()> {
        let held = self.held_writes();
        let mut result = Ok(());
        if ctx.is_active() && held.queue.is_some() {
            ctx.abort();
            result = Err(ChannelError::NotWritten.into());
        } else if ctx.is_active() && !held.finished && !held.blocked {
            result = self.write_last(ctx);
            ctx.flush();
        }
        self.abandon_output(ctx, &ChannelError::Closed.into());
        result
    }

    /// Lets output go that [`HeldWrites::blocked`] made wait.
    fn release_output(&mut self, ctx: &mut Context<'_, Self>) {
        let held = self.held_writes();
        held.blocked = false;
        if held.queue.is_some() || held.ending.is_some() {
            advance(self, ctx);
        }
    }

    /// Fails the writes that wait with `error`, and refuses later ones. The stream gets no last bytes.
    fn abandon_output(&mut self, ctx: &mut Context<'_, Self>, error: &Error) {
        let held = self.held_writes();
        (held.finished, held.ending) = (true, Some(Ending::Close));
        for (write, promise) in held.queue.take().into_iter().flat_map(|queue| queue.writes) {
            ctx.count_buffered(-cost(&write));
            promise.fail(error.clone());
        }
    }
}

#[inline(never)]
fn flush_now<H: RewritesBytes>(stage: &mut H, ctx: &mut Context<'_, H>) {
    if let Some(queue) = &mut stage.held_writes().queue {
        queue.flushed = queue.writes.len();
    }
    advance(stage, ctx);
}

/// Sends all that is flushed and has nothing to wait for.
fn advance<H: RewritesBytes>(stage: &mut H, ctx: &mut Context<'_, H>) {
    let held = stage.held_writes();
    held.flush_due = false;
    if held.blocked || held.finished || held.queue.as_ref().is_some_and(|queue| queue.in_flight) {
        return;
    }
    if let Err(error) = try_advance(stage, ctx) {
        // The stream has a gap, so it must not end as if it were whole.
        stage.abandon_output(ctx, &error);
        ctx.fire_exception_caught(error);
        ctx.close();
    }
}

fn try_advance<H: RewritesBytes>(stage: &mut H, ctx: &mut Context<'_, H>) -> Result<()> {
    if stage.held_writes().queue.is_some() {
        rewrite_queued(stage, ctx)?;
    }
    let held = stage.held_writes();
    let Some(ending) = held.ending.filter(|_| held.queue.is_none()) else {
        stage.write_kept(ctx)?;
        ctx.flush();
        return Ok(());
    };
    held.finished = true;
    stage.write_last(ctx)?;
    ctx.flush();
    match ending {
        Ending::Shutdown => ctx.shutdown_output(),
        Ending::Close => ctx.close(),
    }
    Ok(())
}

/// Rewrites the bytes at the front of the queue, and then one chunk of a flushed file.
#[cold]
fn rewrite_queued<H: RewritesBytes>(stage: &mut H, ctx: &mut Context<'_, H>) -> Result<()> {
    let Some(queue) = &mut stage.held_writes().queue else { return Ok(()) };
    let ready = queue.writes.iter().take(queue.flushed);
    let count =
        ready.take_while(|(write, _)| !matches!(write, Segment::File(file) if !file.is_empty())).count();
    let ready: Vec<_> = queue.writes.drain(..count).collect();
    queue.flushed -= count;
    ctx.count_buffered(-ready.iter().map(|(write, _)| cost(write)).sum::<isize>());
    for (write, promise) in ready {
        let bytes = if let Segment::Bytes(bytes) = write { bytes } else { ByteBuf::new() };
        rewrite_for(stage, ctx, bytes, promise)?;
    }

    let held = stage.held_writes();
    held.queue.take_if(|queue| queue.writes.is_empty());
    let Some(queue) = held.queue.as_mut().filter(|queue| queue.flushed > 0) else { return Ok(()) };
    let Some((Segment::File(region), promise)) = queue.writes.front_mut() else { return Ok(()) };
    let chunk = match region.read_chunk(CHUNK) {
        Ok(chunk) => chunk,
        Err(error) => return stage.write_kept(ctx).and(Err(error.into())),
    };
    let promise = if region.is_empty() { mem::take(promise) } else { promise.share() };
    queue.in_flight = true;
    // Writability cannot pace this: the writes behind the file may keep the channel unwritable.
    let mut result = Ok(());
    let sent = ctx.track(|ctx| result = rewrite_for(stage, ctx, chunk, promise));
    ctx.spawn(sent, |stage: &mut H, ctx, sent| match (sent, &mut stage.held_writes().queue) {
        (Ok(()), Some(queue)) => {
            queue.in_flight = false;
            advance(stage, ctx);
        }
        (Ok(()), None) => {}
        (Err(error), _) => {
            stage.abandon_output(ctx, &error);
            ctx.close();
        }
    });
    result
}

fn rewrite_for<H: RewritesBytes>(
    stage: &mut H,
    ctx: &mut Context<'_, H>,
    bytes: ByteBuf,
    promise: WritePromise,
) -> Result<()> {
    let mut result = Ok(());
    ctx.fulfil(promise, |ctx| {
        result = stage.rewrite(ctx, bytes).inspect_err(|error| ctx.promise().fail(error.clone()));
    });
    result
}
