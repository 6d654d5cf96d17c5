//! Stages filled and emptied while the channel runs.

use crate::support::*;
use netwright::prelude::*;
use std::time::Duration;

#[test]
fn the_next_write_sees_a_fill_and_a_clear() {
    let channel = EmbeddedChannel::new(pipeline![Lines, Slot::<Mark>::empty(), idle()]);
    channel.act(|ctx| {
        ctx.write("a");
        ctx.fill(Mark("!")).unwrap();
        ctx.write("b");
        assert!(ctx.clear::<Mark>() && !ctx.clear::<Mark>());
        ctx.write("c");
        ctx.fill(Mark("?")).unwrap();
        ctx.write_and_flush("d");
    });
    assert_eq!(channel.output(), "a\nb!\nc\nd?\n");
}

#[test]
fn the_next_frame_of_the_same_read_sees_a_fill() {
    let last = on_word("mark", |ctx| ctx.fill(Mark("!")).unwrap());
    let channel = EmbeddedChannel::new(pipeline![Lines, Slot::<Mark>::empty(), last]);
    channel.write_inbound("a\nmark\nb\n");
    assert_eq!(channel.lines(), ["a", "b!"]);
}

#[test]
fn a_filled_stage_is_added_then_active_and_the_others_hear_nothing() {
    let log = Log::default();
    let channel =
        EmbeddedChannel::new(pipeline![Lines, late: Slot::<Probe>::empty(), idle(), z: log.probe()]);
    log.take();
    let probe = log.probe();
    channel.act(|ctx| ctx.fill(probe)).unwrap();
    channel.act(|ctx| ctx.clear::<Probe>());
    assert_eq!(log.take(), ["late added", "late active", "late removed"]);
}

#[test]
fn a_stage_filled_during_a_handshake_does_not_keep_active_from_the_later_ones() {
    let log = Log::default();
    let channel = EmbeddedChannel::new(
        pipeline![HoldActive, Lines, late: Slot::<Probe>::empty(), idle(), z: log.probe()],
    );
    let probe = log.probe();
    channel.act(|ctx| ctx.fill(probe)).unwrap();
    channel.with_handler(|_: &mut HoldActive, ctx| ctx.fire_channel_active());
    assert_eq!(log.only("active"), ["late active", "z active"]);
}

#[test]
fn fill_takes_the_nearest_empty_slot_or_the_named_one() {
    let channel = EmbeddedChannel::new(
        pipeline![Lines, far: Slot::<Mark>::empty(), near: Slot::<Mark>::empty(), idle()],
    );
    channel.act(|ctx| {
        ctx.fill(Mark("n")).unwrap();
        assert_eq!(
            cause(&ctx.fill_named("near", Mark("x")).unwrap_err()),
            PipelineError::NoEmptySlot("Mark".into())
        );
        ctx.fill(Mark("f")).unwrap();
        assert!(ctx.fill(Mark("x")).is_err());
        ctx.write("1");
        assert!(ctx.clear_named::<Mark>("far"));
        ctx.write_and_flush("2");
    });
    assert_eq!(channel.output(), "1nf\n2n\n");
}

fn start_tls() -> EmbeddedChannel<String> {
    let last = on(|ctx, line| {
        if line == "STARTTLS" {
            ctx.write("go");
            return ctx.fill(SwapCase);
        }
        ctx.write_and_flush("ok");
        ctx.fire_channel_read(line);
        Ok(())
    });
    EmbeddedChannel::new(pipeline![Slot::<SwapCase>::empty(), Lines, last])
}

#[test]
fn a_cipher_starts_between_two_writes() {
    let channel = start_tls();
    channel.write_inbound("STARTTLS\n");
    channel.write_inbound("SECRET\n");
    assert_eq!((channel.lines().concat(), channel.output()), ("secret".into(), "go\nOK\n".into()));
}

#[test]
fn plaintext_behind_the_command_makes_the_fill_fail() {
    for injected in ["STARTTLS\ninjected\n", "STARTTLS\ni"] {
        let channel = start_tls();
        channel.write_inbound(injected);
        assert_eq!(channel.pipeline_error(), Some(PipelineError::UnreadInput { stage: "Lines" }));
        assert_eq!(channel.lines(), NONE);
    }
}

/// A decoder that starts the cipher itself.
struct Starter;

#[handler]
impl Starter {
    fn decode(&mut self, ctx: &mut Context<Self>, buf: &mut ByteBuf) -> Result<Option<String>> {
        let line = take_line(buf);
        if line.as_deref() == Some("STARTTLS") {
            ctx.fill(SwapCase)?;
        }
        Ok(line)
    }
}

#[test]
fn a_decoder_that_fills_has_its_own_unread_bytes_refused() {
    let build = || EmbeddedChannel::new(pipeline![Slot::<SwapCase>::empty(), Starter]);
    let refused = Some(PipelineError::UnreadInput { stage: "Starter" });

    let in_decode = build();
    in_decode.write_inbound("STARTTLS\ninjected\n");
    assert_eq!((in_decode.lines(), in_decode.pipeline_error()), (vec!["STARTTLS".into()], refused.clone()));

    let from_a_task = build();
    from_a_task.write_inbound("inject");
    from_a_task.with_handler(|_: &mut Starter, ctx| ctx.fill(SwapCase)).unwrap();
    assert_eq!(from_a_task.pipeline_error(), refused);

    let clean = build();
    clean.write_inbound_all(["STARTTLS\n", "A\n"]);
    assert_eq!((clean.lines(), clean.pipeline_error()), (vec!["STARTTLS".into(), "a".into()], None));
}

#[test]
fn a_cleared_stage_writes_what_it_kept() {
    let channel = EmbeddedChannel::new(pipeline![Lines, Slot::new(Batch::default()), idle()]);
    channel.act(|ctx| {
        ctx.write("a");
        ctx.write("b");
        ctx.clear::<Batch>();
        ctx.write_and_flush("c");
    });
    assert_eq!(channel.output(), "a+b\nc\n");
}

#[test]
fn a_cleared_stage_still_delivers_what_it_fired() {
    let last = on_word("clear", |ctx| assert!(ctx.clear::<Words>()));
    let channel = EmbeddedChannel::new(pipeline![Lines, Slot::new(Words), last]);
    channel.write_inbound("clear a b\nc d\n");
    assert_eq!(channel.lines(), ["a", "b", "c d"]);
}

#[test]
fn a_refilled_slot_gets_none_of_the_old_handlers_tasks() {
    let channel = EmbeddedChannel::new(pipeline![Lines, Slot::new(Mark("old")), idle()]);
    let stale = channel.with_handler(|_: &mut Mark, ctx| {
        ctx.schedule(Duration::from_secs(1), |_, ctx| ctx.write_and_flush("timer"));
        ctx.stage_handle()
    });
    channel.act(|ctx| ctx.clear::<Mark>() && ctx.fill(Mark("new")).is_ok());
    channel.event_loop().run(|| stale.run(|_, ctx| ctx.write_and_flush("call")));
    channel.advance(Duration::from_secs(2));
    channel.write_outbound("x");
    assert_eq!(channel.output(), "xnew\n");
}

/// Fails to start.
pub struct Stillborn(pub Log);

#[handler]
impl Stillborn {
    fn handler_added(&mut self, _: &mut Context<Self>) -> Result<()> {
        Err(Error::other("no key"))
    }

    fn handler_removed(&mut self, _: &mut Context<Self>) {
        self.0.note("stillborn removed");
    }
}

#[test]
fn a_handler_that_fails_to_start_leaves_the_slot_empty() {
    let log = Log::default();
    let channel = EmbeddedChannel::new(pipeline![Lines, Slot::<Stillborn>::empty(), idle()]);
    let handler = Stillborn(log.clone());
    assert_eq!(channel.act(|ctx| ctx.fill(handler)).unwrap_err().to_string(), "no key");
    assert_eq!(log.take(), ["stillborn removed"]);
    assert_eq!(channel.describe().names(), ["Lines", "On"]);
}
