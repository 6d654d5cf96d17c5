//! A list of stages edited by name.

use crate::optional::Preface;
use crate::slots::Stillborn;
use crate::support::*;
use netwright::pipeline::Chain;
use netwright::prelude::*;

type Plugins = Chain<String>;

fn run(chain: Plugins) -> EmbeddedChannel<String> {
    EmbeddedChannel::new(pipeline![Lines, chain, idle()])
}

fn edit<T: 'static>(channel: &EmbeddedChannel<String>, edit: impl FnOnce(&mut Plugins) -> T + 'static) -> T {
    channel.with_handler(|chain: &mut Plugins, _| edit(chain))
}

#[test]
fn stages_go_first_last_before_and_after() -> Result<()> {
    let mut chain = Plugins::new();
    chain.add_last("c", Mark("c"))?;
    chain.add_first("a", Mark("a"))?;
    chain.add_before("c", "b", Mark("b"))?;
    chain.add_after("c", "d", pipeline![Words, Mark("d")])?;
    chain.add_last("gone", Mark("?"))?;
    chain.remove("gone")?;
    chain.replace("b", "B", Mark("B"))?;
    assert_eq!(chain.names(), ["a", "B", "c", "d"]);
    let pipeline = pipeline![Lines, chain];
    assert_eq!(pipeline.describe().names(), ["Lines", "a", "B", "c", "d", "d"]);
    let channel = EmbeddedChannel::new(pipeline);
    channel.write_inbound("x\n");
    channel.write_outbound("y");
    assert_eq!((channel.lines().concat(), channel.output()), ("xaBcd".into(), "ydcBa\n".into()));
    Ok(())
}

#[test]
fn names_are_unique_and_generated_from_the_type() -> Result<()> {
    let mut chain = Plugins::new();
    assert_eq!(
        [chain.add_last(None, Mark(""))?, chain.add_last(None, Mark("").boxed())?],
        ["Mark#0", "Mark#1"]
    );
    let taken = PipelineError::DuplicateName("Mark#0".into());
    assert_eq!(cause(&chain.add_first("Mark#0", Words).unwrap_err()), taken);
    assert_eq!(cause(&chain.replace("Mark#1", "Mark#0", Words).unwrap_err()), taken);
    chain.replace("Mark#1", "Mark#1", Words)?;
    let missing = PipelineError::NoSuchStage("x".into());
    assert_eq!(cause(&chain.remove("x").unwrap_err()), missing);
    assert_eq!(cause(&chain.add_after("x", None, Words).unwrap_err()), missing);
    assert_eq!(chain.names(), ["Mark#0", "Mark#1"]);
    Ok(())
}

#[test]
fn edits_made_before_use_run_their_callbacks_in_order_before_registration() -> Result<()> {
    let (log, mut chain) = (Log::default(), Plugins::new());
    chain.add_last("a", log.probe())?;
    chain.add_first("b", log.probe())?;
    chain.remove("a")?;
    assert_eq!(log.take(), NONE);
    let _channel = run(chain);
    assert_eq!(log.take(), ["a added", "b added", "a removed", "b registered", "b active"]);
    Ok(())
}

#[test]
fn a_later_stage_sees_its_edit_in_its_next_write_and_look_up() {
    let channel = run(Plugins::new());
    channel.act(|ctx| {
        ctx.write("a");
        ctx.get::<Plugins>().unwrap().add_last("mark", Mark("?")).unwrap();
        ctx.get_named::<Mark>("mark").unwrap().0 = "!";
        ctx.write("b");
        ctx.get::<Plugins>().unwrap().remove("mark").unwrap();
        assert!(ctx.get::<Mark>().is_none());
        ctx.write_and_flush("c");
    });
    assert_eq!(channel.output(), "a\nb!\nc\n");
}

#[test]
fn a_stage_added_through_the_handle_is_added_then_active() {
    let channel = run(Plugins::new());
    channel.channel().later(|chain: &mut Plugins, _| _ = chain.add_last("mark", Mark("!")).unwrap());
    channel.write_inbound("x\n");
    assert_eq!(channel.lines(), ["x!"]);
    let log = Log::default();
    let probe = log.probe();
    edit(&channel, |chain| chain.add_first("late", probe)).unwrap();
    assert_eq!(log.take(), ["late added", "late active"]);
    channel.close();
    assert_eq!(log.take(), ["late close", "late inactive", "late unregistered", "late removed"]);
}

#[test]
fn a_stage_replaces_itself_and_its_successor_gets_what_it_fired() -> Result<()> {
    let mut chain = Plugins::new();
    let first = on(|ctx, line| {
        let name = ctx.name();
        ctx.later(move |chain: &mut Plugins, _| _ = chain.replace(name, None, Mark("!")).unwrap());
        ctx.fire_channel_read(line + "?");
        Ok(())
    });
    chain.add_last(None, first)?;
    let channel = run(chain);
    channel.write_inbound("a\nb\n");
    assert_eq!(channel.lines(), ["a?!", "b!"]);
    Ok(())
}

#[test]
fn on_replace_the_new_stage_is_added_first_and_gets_the_old_ones_last_words() -> Result<()> {
    struct Farewell(Log);

    #[handler(fires = String, writes = String)]
    impl Farewell {
        fn handler_removed(&mut self, ctx: &mut Context<Self>) {
            self.0.note("old removed");
            ctx.write("out");
            ctx.fire_channel_read("in".into());
        }
    }

    let (log, mut chain) = (Log::default(), Plugins::new());
    chain.add_last("old", Farewell(log.clone()))?;
    let (channel, probe) = (run(chain), log.probe());
    edit(&channel, |chain| chain.replace("old", "new", probe))?;
    assert_eq!(
        log.take(),
        ["new added", "new active", "old removed", "new write out", "new got in", "new complete"]
    );
    Ok(())
}

#[test]
fn a_removed_stage_loses_neither_fired_messages_nor_kept_writes() -> Result<()> {
    let mut chain = Plugins::new();
    chain.add_last("both", pipeline![Words, Batch::default()])?;
    let last = on_word("remove", |ctx| {
        ctx.write("kept");
        ctx.get::<Plugins>().unwrap().remove("both").unwrap();
        ctx.write_and_flush("direct");
    });
    let channel = EmbeddedChannel::new(pipeline![Lines, chain, last]);
    channel.write_inbound("remove a b\nc d\n");
    assert_eq!(channel.lines(), ["a", "b", "c d"]);
    assert_eq!(channel.output(), "kept\ndirect\n");
    Ok(())
}

#[test]
fn a_removed_decoders_unread_bytes_go_on_through_a_pause() -> Result<()> {
    let mut chain: Chain = Chain::new();
    chain.add_last("preface", Preface(Log::default()))?;
    let channel = EmbeddedChannel::new(pipeline![chain, Lines, idle()]);
    channel.write_inbound("par");
    let pause =
        channel.act(|ctx| ctx.get::<Chain>().unwrap().remove("preface").map(|()| ctx.pause_reads()))?;
    channel.write_inbound("tial\n");
    channel.event_loop().run(|| drop(pause));
    assert_eq!(channel.lines(), ["partial"]);
    Ok(())
}

#[test]
fn input_that_only_a_removed_entry_could_have_read_is_an_error() -> Result<()> {
    struct Letters;

    #[handler(fires = char)]
    impl Letters {
        fn channel_read(&mut self, ctx: &mut Context<Self>, line: String) {
            line.chars().for_each(|letter| ctx.fire_channel_read(letter));
        }
    }

    struct Strings;

    #[handler(fires = String)]
    impl Strings {
        fn channel_read(&mut self, ctx: &mut Context<Self>, letter: char) {
            ctx.fire_channel_read(letter.into());
        }
    }

    let mut chain = Plugins::new();
    chain.add_last("pair", pipeline![Letters, Strings])?;
    let last = on(|ctx, _| ctx.get::<Plugins>().unwrap().remove("pair"));
    let channel = EmbeddedChannel::new(pipeline![Lines, chain, last]);
    channel.write_inbound("ab\n");
    assert_eq!(channel.pipeline_error(), Some(PipelineError::UnreadInput { stage: "pair" }));
    Ok(())
}

#[test]
fn a_stage_that_removes_itself_frees_its_name_and_an_empty_slot_keeps_its_own() -> Result<()> {
    let mut chain = Plugins::new();
    chain.add_last("once", on_word("x", |ctx| ctx.remove_self()))?;
    chain.add_last("slot", Slot::<Mark>::empty())?;
    let channel = run(chain);
    channel.write_inbound("x\n");
    assert_eq!(channel.act(|ctx| ctx.get::<Plugins>().unwrap().names().to_vec()), ["slot"]);
    edit(&channel, |chain| chain.add_last("once", Mark("1")))?;
    channel.act(|ctx| ctx.fill(Mark("2")))?;
    channel.write_inbound("x\n");
    assert_eq!(channel.lines(), ["x21"]);
    Ok(())
}

#[test]
fn a_stage_that_fails_to_start_is_removed_and_raises_an_error() -> Result<()> {
    struct Catch(Log);

    #[handler]
    impl Catch {
        fn exception_caught(&mut self, _: &mut Context<Self>, error: Error) {
            self.0.note(format!("{error} in {}", error.stage().unwrap()));
        }
    }

    let log = Log::default();
    let channel = EmbeddedChannel::new(pipeline![Lines, Plugins::new(), Catch(log.clone())]);
    let plugin = Stillborn(log.clone());
    edit(&channel, |chain| chain.add_last("plugin", plugin))?;
    assert_eq!(log.take(), ["stillborn removed", "no key in plugin"]);
    assert!(edit(&channel, |chain| chain.names().is_empty()));
    Ok(())
}

#[test]
fn chains_nest_and_an_inner_one_leaves_with_all_its_stages() -> Result<()> {
    let (log, mut inner, mut outer) = (Log::default(), Plugins::new(), Plugins::new());
    inner.add_last("deep", log.probe())?;
    outer.add_last("kept", log.probe())?;
    let channel = run(outer);
    log.take();
    edit(&channel, |chain| chain.add_last("inner", inner))?;
    edit(&channel, |chain| chain.remove("inner"))?;
    assert_eq!(log.take(), ["deep added", "deep active", "deep removed"]);
    Ok(())
}

#[test]
fn a_name_too_long_to_keep_still_works_in_its_chain() -> Result<()> {
    let (mut chain, name) = (Plugins::new(), "n".repeat(300));
    chain.add_last(&*name, Mark("a"))?;
    let channel = run(chain);
    assert_eq!(channel.describe().names()[1], "Mark");
    edit(&channel, move |chain| chain.remove(&name))?;
    channel.write_inbound("x\n");
    assert_eq!(channel.lines(), ["x"]);
    Ok(())
}
