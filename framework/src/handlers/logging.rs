use super::HexDump;
use crate::buffer::{ByteBuf, FileRegion};
use crate::channel::Address;
use crate::pipeline::{Context, UserEvent};
use crate::{Error, handler};
use std::any::{Any, type_name};
use std::fmt::{self, Arguments, Debug, Display, Formatter, Write};
use tracing::Level;
use tracing::level_filters::{LevelFilter, STATIC_MAX_LEVEL};

type Show<M> = fn(&M, usize, &mut Formatter<'_>) -> fmt::Result;

/// Logs every event and operation that passes it through `tracing`, and changes none.
///
/// It reads `In` and accepts `Out`, which are inferred, and works on a listener too. A [`ByteBuf`] is shown
/// as a [hex dump](HexDump) and anything else by its `Debug`, with control characters escaped so that a peer
/// cannot forge a line of the log. While its level is off, it formats nothing.
pub struct LoggingHandler<In = ByteBuf, Out = In> {
    level: Level,
    max_shown: usize,
    show_read: Show<In>,
    show_written: Show<Out>,
}

impl<In: Debug + 'static, Out: Debug + 'static> LoggingHandler<In, Out> {
    /// Logs at `DEBUG`, with the first 4 KiB of each message.
    pub fn new() -> Self {
        Self { show_read: contents, show_written: contents, ..Self::without_contents() }
    }
}

impl<In: Debug + 'static, Out: Debug + 'static> Default for LoggingHandler<In, Out> {
    fn default() -> Self {
        Self::new()
    }
}

impl<In: 'static, Out: 'static> LoggingHandler<In, Out> {
    /// Logs only the size of bytes and the type of other messages: for secrets, and types with no `Debug`.
    pub fn without_contents() -> Self {
        Self { level: Level::DEBUG, max_shown: 4 << 10, show_read: outline, show_written: outline }
    }

    /// The level to log at.
    #[must_use]
    pub fn level(mut self, level: Level) -> Self {
        self.level = level;
        self
    }

    /// How many bytes of each message to show.
    #[must_use]
    pub fn max_shown(mut self, bytes: usize) -> Self {
        self.max_shown = bytes;
        self
    }

    #[inline(always)]
    fn log(&self, ctx: &Context<'_, Self>, describe: impl Fn(&mut Formatter<'_>) -> fmt::Result) {
        if self.level <= STATIC_MAX_LEVEL && self.level <= LevelFilter::current() {
            emit(self.level, &ctx.id(), ctx.name(), &fmt::from_fn(describe));
        }
    }

    #[inline(always)]
    fn note(&self, ctx: &Context<'_, Self>, what: &'static str) {
        self.log(ctx, |f| f.write_str(what));
    }

    fn note_value(&self, ctx: &Context<'_, Self>, what: &'static str, value: Arguments<'_>) {
        self.log(ctx, |f| write!(f, "{what} ").and_then(|()| escaped(f, self.max_shown, value)));
    }
}

#[handler]
impl<In: 'static, Out: 'static> LoggingHandler<In, Out> {
    fn channel_registered(&mut self, ctx: &mut Context<Self>) {
        self.note(ctx, "REGISTERED");
    }

    fn channel_active(&mut self, ctx: &mut Context<Self>) {
        self.log(ctx, |f| {
            f.write_str("ACTIVE")?;
            ctx.local_addr().map_or(Ok(()), |local| write!(f, " at {local}"))?;
            ctx.peer_addr().map_or(Ok(()), |peer| write!(f, " with {peer}"))
        });
    }

    #[inline(always)]
    fn channel_read(&mut self, ctx: &mut Context<Self>, msg: In) {
        self.log(ctx, |f| f.write_str("READ ").and_then(|()| (self.show_read)(&msg, self.max_shown, f)));
        ctx.fire_channel_read(msg);
    }

    #[inline]
    fn channel_read_complete(&mut self, ctx: &mut Context<Self>) {
        self.note(ctx, "READ COMPLETE");
    }

    fn channel_writability_changed(&mut self, ctx: &mut Context<Self>) {
        self.note(ctx, if ctx.is_writable() { "WRITABLE" } else { "UNWRITABLE" });
    }

    fn user_event_triggered(&mut self, ctx: &mut Context<Self>, event: UserEvent) {
        self.note_value(ctx, "USER EVENT", format_args!("{event:?}"));
        ctx.fire_user_event_triggered(event);
    }

    fn exception_caught(&mut self, ctx: &mut Context<Self>, error: Error) {
        self.note_value(ctx, "EXCEPTION", format_args!("{error:?}"));
        ctx.fire_exception_caught(error);
    }

    fn channel_inactive(&mut self, ctx: &mut Context<Self>) {
        self.note(ctx, "INACTIVE");
    }

    fn channel_unregistered(&mut self, ctx: &mut Context<Self>) {
        self.note(ctx, "UNREGISTERED");
    }

    fn bind(&mut self, ctx: &mut Context<Self>, addr: Address) {
        self.note_value(ctx, "BIND", format_args!("{addr}"));
    }

    fn connect(&mut self, ctx: &mut Context<Self>, addr: Address) {
        self.note_value(ctx, "CONNECT", format_args!("{addr}"));
    }

    fn read(&mut self, ctx: &mut Context<Self>) {
        self.note(ctx, "READ REQUEST");
    }

    #[inline(always)]
    fn write(&mut self, ctx: &mut Context<Self>, msg: Out) {
        self.log(ctx, |f| f.write_str("WRITE ").and_then(|()| (self.show_written)(&msg, self.max_shown, f)));
        ctx.write(msg);
    }

    fn write_file(&mut self, ctx: &mut Context<Self>, region: FileRegion) {
        self.log(ctx, |f| write!(f, "WRITE FILE {} bytes", region.len()));
        ctx.write_file(region);
    }

    #[inline(always)]
    fn flush(&mut self, ctx: &mut Context<Self>) {
        self.note(ctx, "FLUSH");
    }

    fn shutdown_output(&mut self, ctx: &mut Context<Self>) {
        self.note(ctx, "SHUTDOWN OUTPUT");
    }

    fn close(&mut self, ctx: &mut Context<Self>) {
        self.note(ctx, "CLOSE");
    }

    fn deregister(&mut self, ctx: &mut Context<Self>) {
        self.note(ctx, "DEREGISTER");
    }

    fn user_outbound_event(&mut self, ctx: &mut Context<Self>, event: UserEvent) {
        self.note_value(ctx, "USER OUTBOUND EVENT", format_args!("{event:?}"));
        ctx.user_outbound_event(event);
    }
}

impl<In, Out> Debug for LoggingHandler<In, Out> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.debug_struct("LoggingHandler").field("level", &self.level).finish_non_exhaustive()
    }
}

#[cold]
#[inline(never)]
fn emit(level: Level, channel: &dyn Display, stage: &str, text: &dyn Display) {
    // A `tracing` event's level has to be a constant.
    match level {
        Level::ERROR => tracing::error!(%channel, stage, "{text}"),
        Level::WARN => tracing::warn!(%channel, stage, "{text}"),
        Level::INFO => tracing::info!(%channel, stage, "{text}"),
        Level::DEBUG => tracing::debug!(%channel, stage, "{text}"),
        Level::TRACE => tracing::trace!(%channel, stage, "{text}"),
    }
}

fn outline<M: Any>(msg: &M, _: usize, f: &mut Formatter<'_>) -> fmt::Result {
    match (msg as &dyn Any).downcast_ref::<ByteBuf>() {
        Some(bytes) => write!(f, "{} bytes", bytes.len()),
        None => f.write_str(type_name::<M>()),
    }
}

fn contents<M: Any + Debug>(msg: &M, max: usize, f: &mut Formatter<'_>) -> fmt::Result {
    let Some(bytes) = (msg as &dyn Any).downcast_ref::<ByteBuf>() else {
        return escaped(f, max, format_args!("{msg:?}"));
    };
    outline(msg, max, f)?;
    match &bytes[..bytes.len().min(max)] {
        [] => Ok(()),
        shown => write!(f, "\n{}{}", HexDump(shown), if shown.len() < bytes.len() { " ..." } else { "" }),
    }
}

/// Writes up to `max` bytes of `value`, on one line.
fn escaped(out: &mut Formatter<'_>, max: usize, value: Arguments<'_>) -> fmt::Result {
    let mut escaping = Escaping { out, room: Some(max) };
    let written = escaping.write_fmt(value);
    if escaping.room.is_none() { out.write_str("...") } else { written }
}

struct Escaping<'a, 'b> {
    out: &'a mut Formatter<'b>,
    /// `None` once something did not fit.
    room: Option<usize>,
}

impl Write for Escaping<'_, '_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        text.chars().try_for_each(|character| {
            self.room = self.room.and_then(|room| room.checked_sub(character.len_utf8()));
            match character {
                _ if self.room.is_none() => Err(fmt::Error),
                '"' | '\'' | '\\' => self.out.write_char(character),
                _ => write!(self.out, "{}", character.escape_debug()),
            }
        })
    }
}
