//! Replacing the rest of a pipeline with another protocol's.

use crate::optional::Preface;
use crate::support::*;
use netwright::embedded::EmbeddedLoop;
use netwright::pipeline::UntypedSwitch;
use netwright::prelude::*;
use std::cell::Cell;
use std::rc::Rc;

/// The other protocol: each byte is a message.
struct Octets;

#[handler]
impl Octets {
    fn decode(&mut self, _: &mut Context<Self>, buf: &mut ByteBuf) -> Result<Option<u8>> {
        Ok(Some(buf.get_u8()))
    }

    fn encode(&mut self, _: &mut Context<Self>, byte: u8, out: &mut OutBuf) {
        out.put_u8(byte);
    }
}

fn octets<F: 'static, A: 'static>(channel: &EmbeddedChannel<F, A>) -> Vec<u8> {
    std::iter::from_fn(|| channel.read_inbound_as()).collect()
}

fn upgrade() -> On {
    on_word("up", |ctx| {
        ctx.write("101");
        ctx.switch_to(pipeline![Octets]).unwrap().write_and_flush(b'!');
        ctx.write("still text");
    })
}

#[test]
fn the_new_pipeline_gets_the_unread_bytes_and_earlier_writes_keep_the_old_encoding() {
    let input = "a\nup\nx\ny";
    for cut in 1..input.len() {
        let channel = EmbeddedChannel::new(switch![Lines, Batch::default(), upgrade()]);
        channel.write_inbound(&input[..cut]);
        channel.write_inbound(&input[cut..]);
        assert_eq!((channel.lines().concat(), octets(&channel)), ("a".into(), b"x\ny".into()));
        assert_eq!(channel.output(), "101+still text\n!");
        assert_eq!(channel.describe().names(), ["Octets"]);
    }
}

#[test]
fn old_stages_are_removed_before_new_ones_are_added_and_active() {
    let log = Log::default();
    let next = log.clone();
    let last =
        on_word("up", move |ctx| ctx.switch_without_handle(pipeline![Lines, new: next.probe()]).unwrap());
    let channel = EmbeddedChannel::new(switch![Lines, old: log.probe(), last]);
    log.take();
    channel.write_inbound("up\nx\n");
    let expected =
        ["old got up", "old flush", "old removed", "new added", "new active", "new got x", "new complete"];
    assert_eq!(log.take(), expected);
}

#[test]
fn what_the_switching_callback_fired_goes_to_the_old_stages() {
    let middle = on(|ctx, line| {
        ctx.fire_channel_read(line);
        ctx.switch_without_handle(pipeline![Lines, Mark("new")])
    });
    let channel = EmbeddedChannel::new(switch![Lines, middle, Mark("old")]);
    channel.write_inbound("1\n2\n");
    assert_eq!(channel.lines(), ["1old", "2new"]);
}

#[test]
fn a_write_through_a_stale_handle_fails_and_names_both_types() {
    let channel = EmbeddedChannel::new(switch![Lines, idle()]);
    let old = channel.channel();
    let new = channel.act(|ctx| ctx.switch_to(pipeline![Octets])).unwrap();
    let wrong = PipelineError::WrongMessageType { expected: "u8".into(), found: "String".into() };
    assert_eq!(cause(&channel.event_loop().wait(&old.send("x")).unwrap_err()), wrong);
    assert!(old.typed::<String>().is_err() && old.typed::<u8>().is_ok());
    new.write_and_flush(b'y');
    old.write("x");
    assert_eq!((channel.pipeline_error(), channel.output()), (Some(wrong), "y".into()));
}

#[test]
fn leftovers_can_be_refused() {
    let build = || {
        let last = on(|ctx, _| ctx.switch_to_refusing_leftovers(pipeline![SwapCase, Lines]).map(drop));
        EmbeddedChannel::new(switch![Lines, last])
    };
    let injected = build();
    injected.write_inbound("STARTTLS\ninjected\n");
    assert_eq!(injected.pipeline_error(), Some(PipelineError::UnreadInput { stage: "Lines" }));
    assert_eq!(injected.lines(), NONE);

    let clean = build();
    clean.write_inbound_all(["STARTTLS\n", "SECRET\n"]);
    assert_eq!(clean.lines(), ["secret"]);
}

#[test]
fn a_switch_needs_an_enclosing_one_and_happens_once() {
    let outside = EmbeddedChannel::new(pipeline![Lines, idle()]);
    assert_eq!(cause(&outside.act(|ctx| ctx.switch_to(Octets)).unwrap_err()), PipelineError::NoSwitch);
    let inside = EmbeddedChannel::new(switch![Lines, idle()]);
    let second = inside.act(|ctx| ctx.switch_to(Octets).and_then(|_| ctx.switch_to(Lines)));
    assert_eq!(cause(&second.unwrap_err()), PipelineError::SwitchPending);
    assert_eq!(inside.describe().names(), ["Octets"]);
}

/// Each `wrap` puts one more cipher under the lines.
fn layers() -> UntypedSwitch {
    let last = on(|ctx, line| {
        if line.eq_ignore_ascii_case("wrap") {
            return ctx.switch_without_handle(pipeline![SwapCase, layers()]);
        }
        ctx.fire_channel_read(line);
        Ok(())
    });
    switch![Lines, last].untyped()
}

#[test]
fn switches_nest_and_the_nearest_one_is_replaced() {
    let channel = EmbeddedChannel::new(layers());
    channel.write_inbound("a\nwrap\nb\nwrap\nc\n");
    assert_eq!(channel.lines(), ["a", "B", "c"]);
    assert_eq!(channel.describe().names(), ["SwapCase", "SwapCase", "Lines", "On"]);
    channel.channel().typed::<String>().unwrap().write_and_flush("d");
    assert_eq!(channel.output(), "d\n");
}

#[test]
fn nesting_is_capped() {
    let channel = EmbeddedLoop::new().config(|config| config.max_switch_depth = 3).channel(layers());
    channel.write_inbound("wrap\n".repeat(3));
    channel.check().unwrap();
    channel.write_inbound("wrap\n");
    assert_eq!(channel.pipeline_error(), Some(PipelineError::SwitchTooDeep { limit: 3 }));
}

#[test]
fn switching_in_place_does_not_nest() {
    fn again() -> On {
        on(|ctx, line| {
            ctx.fire_channel_read(line);
            ctx.switch_without_handle(pipeline![Lines, again()])
        })
    }

    let channel = EmbeddedChannel::new(switch![Lines, again()]);
    channel.write_inbound("x\n".repeat(3000));
    assert_eq!(channel.lines().len(), 3000);
    channel.check().unwrap();
}

#[test]
fn untyped_switches_of_different_protocols_share_a_type() {
    let [text, bytes] = [true, false].map(|text| {
        EmbeddedChannel::new(pipeline![
            SwapCase,
            if text { switch![Lines].untyped() } else { switch![Octets].untyped() }
        ])
    });
    text.channel().typed::<String>().unwrap().write_and_flush("a");
    bytes.channel().typed::<u8>().unwrap().write_and_flush(b'b');
    assert_eq!([text.output(), bytes.output()], ["A\n", "B"]);
}

#[test]
fn leftovers_wait_out_a_pause_and_eof_waits_behind_them() {
    let guard = Rc::new(Cell::new(None));
    let held = guard.clone();
    let last = on_word("up", move |ctx| {
        held.set(Some(ctx.pause_reads()));
        ctx.switch_without_handle(Octets).unwrap();
    });
    let channel = EmbeddedChannel::new(switch![Lines, last]);
    channel.write_inbound("up\nxy");
    channel.end_input();
    assert_eq!(octets(&channel), b"");
    channel.event_loop().run(|| drop(guard.take()));
    assert_eq!(octets(&channel), b"xy");
    assert!(channel.is_closed());
}

#[test]
fn bytes_that_a_removed_decoder_left_are_leftovers_too() {
    let channel = EmbeddedChannel::new(switch![Preface(Log::default()), Lines, idle()]);
    channel.write_inbound("pre");
    let pause = channel.act(|ctx| {
        assert!(ctx.clear::<Preface>());
        ctx.switch_without_handle(Octets).unwrap();
        ctx.pause_reads()
    });
    channel.event_loop().run(|| drop(pause));
    assert_eq!(octets(&channel), b"pre");
}

#[test]
fn half_decoded_input_that_cannot_be_handed_over_is_an_error() {
    /// Passes on all that it has, so the next decoder's bytes are no longer the socket's.
    struct Inflate;

    #[handler]
    impl Inflate {
        fn decode(&mut self, _: &mut Context<Self>, buf: &mut ByteBuf) -> Result<Option<ByteBuf>> {
            Ok(Some(buf.take()))
        }
    }

    let channel = EmbeddedChannel::new(switch![Inflate, Lines, upgrade()]);
    channel.write_inbound("up\nrest");
    assert_eq!(channel.pipeline_error(), Some(PipelineError::UnreadInput { stage: "Lines" }));
}

#[test]
fn decoded_messages_that_a_switch_would_drop_are_an_error_and_nothing_follows() {
    let channel = EmbeddedChannel::new(switch![Lines, Words, upgrade()]);
    channel.write_inbound("up lost\nrest");
    assert_eq!(channel.pipeline_error(), Some(PipelineError::UnreadInput { stage: "Words" }));
    assert_eq!(octets(&channel), b"");
}

/// A sniffer that decides only when the input ends.
struct Patient(fn(&mut Context<Self>));

#[handler]
impl Patient {
    fn decode(&mut self, _: &mut Context<Self>, _: &mut ByteBuf) -> Result<Option<ByteBuf>> {
        Ok(None)
    }

    fn decode_last(&mut self, ctx: &mut Context<Self>, _: &mut ByteBuf) -> Result<Option<ByteBuf>> {
        self.0(ctx);
        Ok(None)
    }
}

#[test]
fn a_sniffer_that_decides_at_eof_hands_over_its_bytes_and_then_the_eof() {
    let lines = || netwright::codec::LineCodec::new(9);
    let switches = Patient(|ctx| ctx.switch_without_handle(netwright::codec::LineCodec::new(9)).unwrap());
    for sniffer in [switches, Patient(|ctx| ctx.remove_self())] {
        let channel = EmbeddedChannel::new(switch![sniffer, lines()]);
        channel.write_inbound("a\nb");
        channel.end_input();
        assert_eq!(std::iter::from_fn(|| channel.read_inbound_as::<Text>()).collect::<Vec<_>>(), ["a", "b"]);
        assert!(channel.is_closed());
    }
}
