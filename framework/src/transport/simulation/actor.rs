//! A handler that does something random in every callback, and reports what it saw.

use super::Ending;
use super::records::{GREETING, Journal, Source, random_payload, record};
use crate::prelude::*;
use fastrand::Rng;
use std::fs::File;
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::Duration;

#[derive(Debug, PartialEq, Eq)]
pub enum Seen {
    Added,
    Registered,
    Active,
    Read,
    ReadWhilePaused,
    Complete,
    Writability,
    InputShut,
    Failed(String),
    Inactive,
    Unregistered,
    Removed,
}

#[derive(Default)]
pub struct Report {
    pub events: Vec<Seen>,
    pub input: Vec<u8>,
}

/// The journal, the pattern's file, and where the actor sends its channel and then its report.
type Parts = (Journal, Arc<File>, Sender<Channel<ByteBuf>>, Sender<Report>);

pub struct Actor {
    rng: Rng,
    ending: Ending,
    journal: Journal,
    file: Arc<File>,
    started: Sender<Channel<ByteBuf>>,
    ended: Sender<Report>,
    report: Report,
    steps_left: usize,
    thread_finished: bool,
    pauses: Vec<ReadPause>,
    /// Held until the script is over.
    keep_open: Option<KeepOpen>,
}

impl Actor {
    pub fn new(seed: u64, ending: Ending, (journal, file, started, ended): Parts) -> Self {
        let mut rng = Rng::with_seed(seed);
        let (steps_left, report, pauses) = (rng.usize(..40), Report::default(), Vec::new());
        Self {
            rng,
            ending,
            journal,
            file,
            started,
            ended,
            report,
            steps_left,
            thread_finished: false,
            pauses,
            keep_open: None,
        }
    }

    pub fn thread_finished(&mut self, ctx: &mut Context<'_, Self>) {
        self.thread_finished = true;
        self.finish(ctx);
    }

    fn saw(&mut self, ctx: &mut Context<'_, Self>, event: Seen) {
        self.report.events.push(event);
        self.step(ctx);
    }

    /// Keeps the script going when no event does.
    fn tick(&mut self, ctx: &mut Context<'_, Self>) {
        self.step(ctx);
        self.finish(ctx);
        if self.steps_left > 0 {
            ctx.schedule(Duration::ZERO, Self::tick);
        }
    }

    fn step(&mut self, ctx: &mut Context<'_, Self>) {
        let Some(left) = self.steps_left.checked_sub(1) else { return };
        self.steps_left = left;
        let (payload, journal) = (random_payload(&mut self.rng), &self.journal);
        let expected = || record(Source::Context, journal.expect(Source::Context, payload.clone()));
        match self.rng.u8(..14) {
            0 => ctx.write(expected()),
            1 => ctx.write_and_flush(expected()),
            2 => journal.watch(Source::Context, ctx.send(expected())),
            3 => journal.watch(Source::Context, ctx.track(|ctx| ctx.write(expected()))),
            4 => {
                let written = ctx.track(|ctx| ctx.write(record(Source::Context, payload)));
                assert!(written.cancel() || !self.ending.keeps_output());
            }
            5 => {
                let region = FileRegion::new(self.file.clone(), payload.start as u64, payload.len() as u64);
                let written = ctx.track(|ctx| {
                    ctx.write(expected()[..1].to_vec());
                    ctx.write_file(region);
                });
                journal.watch(Source::Context, written);
            }
            6 | 7 => journal.write_through(&ctx.channel().unwrap(), Source::Handle, &mut self.rng),
            8 => ctx.flush(),
            9 => self.pauses.push(ctx.pause_reads()),
            10 | 11 => drop(self.pauses.pop()),
            12 => ctx.set_auto_read(self.rng.bool()),
            _ => ctx.read(),
        }
    }

    fn finish(&mut self, ctx: &mut Context<'_, Self>) {
        if self.steps_left > 0 || !self.thread_finished || self.keep_open.take().is_none() {
            return;
        }
        match self.ending {
            Ending::Close => return ctx.close(),
            Ending::Abort => return ctx.abort(),
            Ending::ShutdownOutput => drop(ctx.any_channel().shutdown_output()),
            Ending::PeerEof | Ending::PeerReset | Ending::ForcedReset => ctx.any_channel().flush(),
        }
        self.pauses.clear();
        ctx.set_auto_read(true);
        self.close_if_done(ctx);
    }

    /// With half closure on, the peer's EOF leaves closing to the handler.
    fn close_if_done(&mut self, ctx: &mut Context<'_, Self>) {
        let done = self.keep_open.is_none() && self.report.events.contains(&Seen::InputShut);
        if done && self.ending != Ending::ShutdownOutput {
            ctx.close();
        }
    }
}

#[handler(writes = ByteBuf)]
impl Actor {
    fn handler_added(&mut self, ctx: &mut Context<Self>) {
        self.report.events.push(Seen::Added);
        self.keep_open = Some(ctx.keep_open());
    }

    fn channel_registered(&mut self, _: &mut Context<Self>) {
        self.report.events.push(Seen::Registered);
    }

    fn channel_active(&mut self, ctx: &mut Context<Self>) {
        self.report.events.push(Seen::Active);
        ctx.write_and_flush(record(Source::Context, self.journal.expect(Source::Context, 0..GREETING)));
        self.started.send(ctx.channel().unwrap()).unwrap();
        self.tick(ctx);
    }

    fn channel_read(&mut self, ctx: &mut Context<Self>, bytes: ByteBuf) {
        self.report.input.extend_from_slice(&bytes);
        self.saw(ctx, if self.pauses.is_empty() { Seen::Read } else { Seen::ReadWhilePaused });
    }

    fn channel_read_complete(&mut self, ctx: &mut Context<Self>) {
        self.saw(ctx, Seen::Complete);
    }

    fn channel_writability_changed(&mut self, ctx: &mut Context<Self>) {
        self.saw(ctx, Seen::Writability);
    }

    fn user_event_triggered(&mut self, ctx: &mut Context<Self>, event: UserEvent) {
        assert!(event.is::<InputShutdown>());
        self.saw(ctx, Seen::InputShut);
        self.close_if_done(ctx);
    }

    fn exception_caught(&mut self, ctx: &mut Context<Self>, error: Error) {
        self.saw(ctx, Seen::Failed(error.to_string()));
        ctx.fire_exception_caught(error);
    }

    fn channel_inactive(&mut self, _: &mut Context<Self>) {
        self.report.events.push(Seen::Inactive);
    }

    fn channel_unregistered(&mut self, _: &mut Context<Self>) {
        self.report.events.push(Seen::Unregistered);
    }

    fn handler_removed(&mut self, _: &mut Context<Self>) {
        self.report.events.push(Seen::Removed);
        self.ended.send(std::mem::take(&mut self.report)).unwrap();
    }
}
