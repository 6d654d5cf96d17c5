//! Reaching other stages, and printing a pipeline.

use crate::support::*;
use netwright::prelude::*;

fn marked() -> EmbeddedChannel<String> {
    EmbeddedChannel::new(pipeline![Lines, far: Mark("f"), near: Mark("n").boxed(), idle(), after: Mark("a")])
}

#[test]
fn get_finds_the_nearest_or_the_named_stage_toward_the_socket() {
    let channel = marked();
    channel.act(|ctx| {
        ctx.get::<Mark>().unwrap().0 = "N";
        ctx.get_named::<Mark>("far").unwrap().0 = "F";
        assert!(ctx.get_named::<Mark>("after").is_none());
        assert!(ctx.get_named::<Lines>("far").is_none() && ctx.get::<Words>().is_none());
        ctx.write_and_flush("x");
    });
    assert_eq!(channel.output(), "xNF\n");
}

#[test]
fn later_reaches_either_way_before_the_next_message() {
    let middle = on(|ctx, line| {
        ctx.fire_channel_read(line);
        ctx.later::<Mark>(|mark, _| mark.0 = "A");
        ctx.later_named("far", |mark: &mut Mark, _| mark.0 = "F");
        Ok(())
    });
    let channel = EmbeddedChannel::new(pipeline![Lines, far: Mark("f"), middle, Mark("a")]);
    channel.write_inbound("1\n2\n");
    assert_eq!(channel.lines(), ["1fA", "2FA"]);
}

#[test]
fn later_gives_the_stage_its_own_context() {
    let channel = marked();
    channel.channel().later_named("near", |_: &mut Mark, ctx| ctx.write_and_flush(ctx.name()));
    assert_eq!(channel.output(), "nearf\n");
}

#[test]
fn later_fails_if_there_is_no_such_stage() {
    let channel = marked();
    let missing =
        channel.act(|ctx| [ctx.later(|_: &mut Words, _| {}), ctx.later_named("x", |_: &mut Mark, _| {})]);
    let errors = missing.map(|call| cause(&channel.event_loop().wait(&call).unwrap_err()));
    assert_eq!(errors, ["Words", "x"].map(|name| PipelineError::NoSuchStage(name.into())));
}

#[test]
fn a_handle_is_only_given_for_the_type_that_the_tail_accepts() {
    let error = marked().act(|ctx| ctx.channel::<u8>()).unwrap_err();
    assert_eq!(
        cause(&error),
        PipelineError::WrongMessageType { expected: "String".into(), found: "u8".into() }
    );
}

#[test]
fn a_pipeline_prints_its_stages_types_and_skip_flags() {
    let printed = pipeline![codec: Lines, Slot::<Words>::empty(), HoldActive].to_string();
    let expected = [
        "codec: Lines, in ByteBuf -> String, out String -> ByteBuf, skips all but CHANNEL_READ | WRITE",
        "Words: Words (absent), in String -> String, out String -> String, skips all but CHANNEL_READ",
        "HoldActive: HoldActive, in String -> String, out String -> String, skips all but CHANNEL_ACTIVE",
    ];
    assert_eq!(printed.lines().collect::<Vec<_>>(), expected);
}
