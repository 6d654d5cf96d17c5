//! Stages chosen by configuration, boxed, or gone after one use.

use crate::support::*;
use netwright::prelude::*;
use std::time::Duration;

/// What `x` becomes on the way in, and on the way out.
fn marks(pipeline: impl Pipeline<String, Fires = String>) -> (String, String) {
    let channel = EmbeddedChannel::new(pipeline);
    channel.write_inbound("x\n");
    channel.write_outbound("x");
    (channel.lines().concat(), channel.output().trim_end().to_owned())
}

fn both(inward: &str, outward: &str) -> (String, String) {
    (inward.into(), outward.into())
}

#[test]
fn if_and_option_leave_a_stage_out() {
    let build = |on: bool| {
        pipeline![
            Lines,
            if on {
                Mark("a")
            },
            on.then_some(Mark("b")),
            if on {
                pipeline![Mark("c"), Mark("d")]
            }
        ]
    };
    assert_eq!(marks(build(true)), both("xabcd", "xdcba"));
    assert_eq!(marks(build(false)), both("x", "x"));
}

#[test]
fn else_and_match_pick_one_arm() {
    let build = |n: u8| {
        pipeline![
            Lines,
            if n == 0 { Mark("i") } else { pipeline![Mark("e"), idle()] },
            match n {
                0 => Mark("0"),
                1 => pipeline![Mark("1"), Mark("!")],
                _ => None,
            },
        ]
    };
    assert_eq!(
        [0, 1, 2].map(|n| marks(build(n))),
        [both("xi0", "x0i"), both("xe1!", "x!1e"), both("xe", "xe")]
    );
}

#[test]
fn boxed_stages_of_different_types_share_a_list() {
    let stages: [BoxedStage<String>; 3] =
        [Mark("a").boxed(), pipeline![Mark("b"), Words, Mark("c")].boxed(), Words.boxed()];
    assert_eq!(
        stages.map(|stage| marks(pipeline![Lines, stage])),
        [both("xa", "xa"), both("xbc", "xcb"), both("x", "x")]
    );
}

#[test]
fn a_boxed_stage_gets_every_callback() {
    let (plain, boxed) = (Log::default(), Log::default());
    marks(pipeline![Lines, a: plain.probe()]);
    marks(pipeline![Lines, a: boxed.probe().boxed()]);
    let seen = plain.take();
    assert!(seen.len() >= 10);
    assert_eq!(seen, boxed.take());
}

/// Fires a note from each of its outbound callbacks.
struct Notes;

#[handler(fires = String)]
impl Notes {
    fn write(&mut self, ctx: &mut Context<Self>, line: String) {
        if line == "a" {
            ctx.fire_channel_read("written".to_owned());
        }
        ctx.write(line);
    }

    fn flush(&mut self, ctx: &mut Context<Self>) {
        ctx.fire_channel_read("flushed".to_owned());
    }
}

/// Passes lines on, having written `a` and flushed for `b`.
struct Prompt;

#[handler(writes = String)]
impl Prompt {
    fn channel_read(&mut self, ctx: &mut Context<Self>, line: String) {
        match &*line {
            "a" => ctx.write("a"),
            "b" => ctx.flush(),
            _ => {}
        }
        ctx.fire_channel_read(line);
    }
}

#[test]
fn what_a_boxed_stage_fires_between_messages_comes_before_the_next() {
    let channel = EmbeddedChannel::new(pipeline![Lines, Notes.boxed(), Prompt]);
    channel.write_inbound("x\na\ny\nb\nz\n");
    assert_eq!(channel.lines(), ["x", "a", "written", "y", "b", "flushed", "z"]);
}

/// Takes a first line of its own off the stream.
pub struct Preface(pub Log);

#[handler]
impl Preface {
    fn decode(&mut self, ctx: &mut Context<Self>, buf: &mut ByteBuf) -> Result<Option<ByteBuf>> {
        if let Some(line) = take_line(buf) {
            self.0.note(line);
            ctx.remove_self();
        }
        Ok(None)
    }

    fn handler_removed(&mut self, _: &mut Context<Self>) {
        self.0.note("removed");
    }
}

#[test]
fn a_decoder_that_removes_itself_hands_on_its_unread_bytes() {
    let input = "hello\none\ntwo\n";
    for cut in 1..input.len() {
        let log = Log::default();
        let channel = EmbeddedChannel::new(pipeline![Preface(log.clone()), Lines]);
        channel.write_inbound(&input[..cut]);
        channel.write_inbound(&input[cut..]);
        assert_eq!(channel.lines(), ["one", "two"]);
        assert_eq!(channel.describe().names(), ["Lines"]);
        channel.close();
        assert_eq!(log.take(), ["hello", "removed"]);
    }
}

#[test]
fn a_removed_stage_delivers_what_it_fired_and_loses_its_timers() {
    let once = on(|ctx, line| {
        ctx.schedule(Duration::from_secs(1), |_, ctx| ctx.write_and_flush("stale"));
        ctx.remove_self();
        ctx.fire_channel_read(line + "!");
        Ok(())
    });
    let channel = EmbeddedChannel::new(pipeline![Lines, once]);
    channel.write_inbound("a\nb\n");
    channel.advance(Duration::from_secs(2));
    assert_eq!(channel.lines(), ["a!", "b"]);
    assert_eq!(channel.output(), "");
}

#[test]
fn a_stage_may_remove_itself_as_it_is_added() {
    struct Initializer;

    #[handler]
    impl Initializer {
        fn handler_added(&mut self, ctx: &mut Context<Self>) {
            ctx.set_attr("ready");
            ctx.remove_self();
        }

        fn channel_active(&mut self, ctx: &mut Context<Self>) {
            ctx.set_attr("still here");
        }
    }

    let channel = EmbeddedChannel::new(pipeline![Initializer, Lines, idle()]);
    assert_eq!(channel.channel().attr::<&str>(), Some("ready"));
    channel.act(|ctx| ctx.fill(Initializer)).unwrap();
    assert_eq!(channel.channel().attr::<&str>(), Some("ready"));
}
