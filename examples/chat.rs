//! A chat room: each line goes, unchanged, to every other member, whichever loop they are on.
//!
//! A flood is slowed to the pace of those who read it. A member who stops reading is disconnected
//! once 1 MiB behind, so it cannot hold the room up.

mod support;

use clap::Parser;
use netwright::channel::ChannelGroup;
use netwright::prelude::*;
use std::time::Duration;

const MAX_LINE: usize = 64 << 10;
const MAX_BEHIND: usize = 1 << 20;
/// A member who has taken nothing for this long has stopped reading.
const PATIENCE: Duration = Duration::from_millis(500);

/// Fires all the whole lines of a read as one message, so that they are broadcast together.
#[derive(Default)]
struct WholeLines {
    searched: usize,
}

#[handler]
impl WholeLines {
    fn decode(&mut self, _: &mut Context<Self>, buf: &mut ByteBuf) -> Result<Option<Bytes>> {
        let last_end = buf[self.searched..].iter().rposition(|&byte| byte == b'\n');
        let lines = last_end.map(|end| buf.split_to(self.searched + end + 1).into());
        self.searched = buf.len();
        Ok(lines)
    }
}

struct Member {
    room: ChannelGroup,
    watched: bool,
}

#[handler]
impl Member {
    fn channel_active(&mut self, ctx: &mut Context<Self>) -> Result<()> {
        // The channel keeps track of its progress from the first time that it is asked.
        ctx.send_progress();
        self.room.add(&ctx.channel()?);
        Ok(())
    }

    fn channel_read(&mut self, ctx: &mut Context<Self>, lines: Bytes) {
        self.say(ctx, lines);
    }

    fn channel_writability_changed(&mut self, ctx: &mut Context<Self>) {
        if !std::mem::replace(&mut self.watched, true) {
            ctx.schedule(Duration::ZERO, Self::drop_if_stalled);
        }
    }
}

impl Member {
    fn say(&mut self, ctx: &mut Context<Self>, lines: Bytes) {
        if self.room.is_writable() {
            return self.room.except(ctx.id()).write_and_flush(lines);
        }
        let pause = ctx.pause_reads();
        ctx.spawn(self.room.writable(), move |this, ctx, _| {
            this.say(ctx, lines);
            drop(pause);
        });
    }

    fn drop_if_stalled(&mut self, ctx: &mut Context<Self>) {
        let stalled_for = ctx.now() - ctx.send_progress().last_progress;
        if ctx.is_writable() {
            self.watched = false;
        } else if stalled_for < PATIENCE {
            ctx.schedule(PATIENCE - stalled_for, Self::drop_if_stalled);
        } else {
            tracing::info!(behind = ctx.pending_bytes(), "dropping a member who stopped reading");
            ctx.abort();
        }
    }
}

fn main() -> Result<()> {
    let args = support::ServerArgs::parse();
    let group = args.start()?;
    let room = ChannelGroup::new();
    let server = ServerBootstrap::new()
        .group(&group, &group)
        // Left alone, the kernel would hide megabytes more of a member's backlog.
        .child_option(SocketOption::SendBufferSize(64 << 10))
        .child_config(|config| {
            (config.low_water_mark, config.high_water_mark) = (MAX_BEHIND / 2, MAX_BEHIND);
            config.max_undecoded = MAX_LINE;
        })
        .child_pipeline(move || {
            pipeline![WholeLines::default(), Member { room: room.clone(), watched: false }]
        })
        .bind(&args.listen)
        .wait()?;
    support::serve_until_signal(server.local_addr(), &group)
}
