//! Pauses, suspended stages and back-pressure.

use crate::support::*;
use netwright::prelude::*;
use std::cell::RefCell;
use std::rc::Rc;

type Guards = Rc<RefCell<Vec<ReadPause>>>;

fn pauser(guards: &Guards) -> On {
    let guards = guards.clone();
    on_word("pause", move |ctx| guards.borrow_mut().push(ctx.pause_reads()))
}

fn resume<F: 'static, A: 'static>(channel: &EmbeddedChannel<F, A>, guards: &Guards) {
    channel.event_loop().run(|| drop(guards.borrow_mut().pop()));
}

#[test]
fn a_pause_keeps_fired_messages_and_buffered_frames_and_eof_waits_behind_them() {
    let guards = Guards::default();
    let channel = EmbeddedChannel::new(pipeline![Lines, Words, pauser(&guards)]);
    channel.write_inbound("a pause b\nc\n");
    channel.write_inbound("d\n");
    channel.end_input();
    assert_eq!((channel.lines(), channel.unread_inbound()), (vec!["a".to_owned()], 2));
    assert!(channel.is_active());
    resume(&channel, &guards);
    assert_eq!(channel.lines(), ["b", "c", "d"]);
    assert!(channel.is_closed());
}

#[test]
fn reading_resumes_with_the_last_guard() {
    let guards = Guards::default();
    let channel = EmbeddedChannel::new(pipeline![Lines, pauser(&guards)]);
    channel.write_inbound("pause\nx\n");
    let second = channel.act(|ctx| ctx.pause_reads());
    resume(&channel, &guards);
    assert_eq!(channel.lines(), NONE);
    channel.event_loop().run(|| drop(second));
    assert_eq!(channel.lines(), ["x"]);
}

#[test]
fn events_pass_a_pause_and_resuming_ends_with_a_read_complete() {
    let (guards, log) = (Guards::default(), Log::default());
    let channel = EmbeddedChannel::new(pipeline![Lines, Words, pauser(&guards), z: log.probe()]);
    channel.write_inbound("pause x\n");
    log.take();
    channel.channel().fire_user_event_triggered(1u8);
    channel.run_pending();
    assert_eq!(log.take(), ["z event u8"]);
    resume(&channel, &guards);
    assert_eq!(log.take(), ["z got x", "z complete"]);
}

#[test]
fn a_pause_that_ends_in_an_earlier_stages_callback_keeps_the_order() {
    /// Ends the pause at the end of the round, and fires a message of its own.
    struct Resumer(Guards);

    #[handler(fires = String)]
    impl Resumer {
        fn channel_read_complete(&mut self, ctx: &mut Context<Self>) {
            if self.0.borrow_mut().pop().is_some() {
                ctx.fire_channel_read("third".into());
            }
        }
    }

    let guards = Guards::default();
    let held = guards.clone();
    let leaver = on(move |ctx, _| {
        ["first", "second"].into_iter().for_each(|line| ctx.fire_channel_read(line.into()));
        held.borrow_mut().push(ctx.pause_reads());
        ctx.remove_self();
        Ok(())
    });
    let channel = EmbeddedChannel::new(pipeline![Lines, Resumer(guards), leaver]);
    channel.write_inbound("x\n");
    assert_eq!(channel.lines(), ["first", "second", "third"]);
}

#[test]
fn a_suspended_stage_takes_nothing_but_what_it_fires_goes_on() {
    let suspender = on_word("wait", |ctx| {
        ctx.suspend_input();
        ctx.fire_channel_read("still flows".into());
    });
    let channel = EmbeddedChannel::new(pipeline![Lines, Words, suspender, Words]);
    channel.write_inbound("wait a\nb\n");
    channel.end_input();
    assert_eq!(channel.lines(), ["still", "flows"]);
    channel.act(|ctx| ctx.fire_channel_read("more".into()));
    assert_eq!(channel.lines(), ["more"]);
    channel.act(|ctx| ctx.resume_input());
    assert_eq!(channel.lines(), ["a", "b"]);
    assert!(channel.is_closed());
}

#[test]
fn removing_a_suspended_stage_resumes_the_input() {
    let channel = EmbeddedChannel::new(pipeline![Lines, on_word("wait", |ctx| ctx.suspend_input())]);
    channel.write_inbound("wait\na\n");
    channel.write_inbound("b\n");
    channel.act(|ctx| ctx.remove_self());
    assert_eq!(channel.lines(), ["a", "b"]);
}

#[test]
fn an_unwritable_channel_decodes_no_further() {
    let big = on(|ctx, line| {
        ctx.write_and_flush("x".repeat(100_000));
        ctx.fire_channel_read(line);
        Ok(())
    });
    let channel = EmbeddedChannel::new(pipeline![Lines, big]);
    channel.set_peer_window(Some(0));
    channel.write_inbound("1\n2\n3\n");
    assert!(channel.act(|ctx| ctx.pending_bytes()) < 200_000);
    channel.set_peer_window(None);
    assert_eq!(channel.lines(), ["1", "2", "3"]);
}
