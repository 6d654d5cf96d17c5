//! The order in which messages, events and queued work arrive.

use crate::support::*;
use netwright::prelude::*;
use std::sync::mpsc::{self, Sender};

#[test]
fn inbound_events_run_toward_the_tail_and_outbound_ones_toward_the_socket() {
    let log = Log::default();
    let channel = EmbeddedChannel::new(pipeline![Lines, a: log.probe(), b: log.probe()]);
    assert_eq!(log.take(), ["a added", "b added", "a registered", "b registered", "a active", "b active"]);
    channel.write_inbound("x\n");
    assert_eq!(log.take(), ["a got x", "b got x", "a complete", "b complete"]);
    channel.write_outbound("y");
    assert_eq!(log.take(), ["b write y", "a write y", "b flush", "a flush"]);
    channel.close();
    let ending = ["b close", "a close", "a inactive", "b inactive", "a unregistered", "b unregistered"];
    assert_eq!(log.take(), [&ending[..], &["b removed", "a removed"]].concat());
}

#[test]
fn a_context_starts_at_its_neighbour_and_a_handle_at_the_tail() {
    let channel = EmbeddedChannel::new(pipeline![Lines, Mark("1"), idle(), Mark("2")]);
    channel.act(|ctx| ctx.write_and_flush("context"));
    channel.channel().write_and_flush("handle");
    channel.act(|ctx| ctx.fire_channel_read("fired".into()));
    assert_eq!(channel.output(), "context1\nhandle21\n");
    assert_eq!(channel.lines(), ["fired2"]);
}

#[test]
fn a_write_goes_out_at_once_and_what_is_fired_waits_for_the_return() {
    let log = Log::default();
    let noted = log.clone();
    let middle = on(move |ctx, _| {
        ctx.fire_channel_read("one".into());
        ctx.fire_user_event_triggered(7u8);
        ctx.write("reply");
        ctx.fire_channel_read("two".into());
        noted.note("returning");
        Ok(())
    });
    let channel = EmbeddedChannel::new(pipeline![Lines, a: log.probe(), middle, b: log.probe()]);
    log.take();
    channel.write_inbound("x\n");
    let expected = ["a got x", "a write reply", "returning", "b got one", "b event u8", "b got two"];
    assert_eq!(log.take()[..6], expected);
}

#[test]
fn what_an_outbound_callback_fires_waits_for_the_outermost_callback() {
    struct Bounce;

    #[handler(fires = String)]
    impl Bounce {
        fn write(&mut self, ctx: &mut Context<Self>, line: String) {
            ctx.fire_channel_read(format!("bounced {line}"));
        }
    }

    let log = Log::default();
    let noted = log.clone();
    let last = on(move |ctx, line| {
        noted.note(format!("enter {line}"));
        if line == "x" {
            ctx.write("y");
        }
        noted.note("leave");
        Ok(())
    });
    EmbeddedChannel::new(pipeline![Lines, Bounce, last]).write_inbound("x\nz\n");
    assert_eq!(log.take(), ["enter x", "leave", "enter bounced y", "leave", "enter z", "leave"]);
}

#[test]
fn a_write_through_the_own_handle_follows_the_callback_and_precedes_the_next_message() {
    let last = on(|ctx, line| {
        ctx.channel::<String>()?.write(format!("handle {line}"));
        ctx.write_and_flush(format!("context {line}"));
        Ok(())
    });
    let channel = EmbeddedChannel::new(pipeline![Lines, last]);
    channel.write_inbound("1\n2\n");
    channel.close();
    assert_eq!(channel.output(), "context 1\nhandle 1\ncontext 2\nhandle 2\n");
}

#[test]
fn a_notification_forwarded_by_hand_is_not_doubled() {
    struct ByHand;

    #[handler]
    impl ByHand {
        fn channel_read_complete(&mut self, ctx: &mut Context<Self>) {
            ctx.fire_channel_read_complete();
        }

        fn flush(&mut self, ctx: &mut Context<Self>) {
            ctx.flush();
        }

        fn close(&mut self, ctx: &mut Context<Self>) {
            ctx.close();
        }
    }

    let log = Log::default();
    let channel = EmbeddedChannel::new(pipeline![Lines, a: log.probe(), ByHand, b: log.probe()]);
    channel.write_inbound("x\n");
    assert_eq!(log.only("b complete").len(), 1);
    channel.write_outbound("y");
    assert_eq!(log.only("a flush").len(), 1);
    channel.close();
    assert_eq!(log.only("a close").len(), 1);
}

#[test]
fn a_channels_life_looks_the_same_behind_a_stage_that_forwards_it_by_hand() {
    struct ByHand;

    #[handler]
    impl ByHand {
        fn channel_registered(&mut self, ctx: &mut Context<Self>) {
            ctx.fire_channel_registered();
        }

        fn channel_writability_changed(&mut self, ctx: &mut Context<Self>) {
            ctx.fire_channel_writability_changed();
        }

        fn channel_inactive(&mut self, ctx: &mut Context<Self>) {
            ctx.fire_channel_inactive();
        }

        fn channel_unregistered(&mut self, ctx: &mut Context<Self>) {
            ctx.fire_channel_unregistered();
        }
    }

    struct Watch(Sender<&'static str>);

    #[handler]
    impl Watch {
        fn channel_registered(&mut self, _: &mut Context<Self>) -> Result<()> {
            Ok(self.0.send("registered")?)
        }

        fn channel_writability_changed(&mut self, _: &mut Context<Self>) -> Result<()> {
            Ok(self.0.send("writability")?)
        }

        fn channel_inactive(&mut self, _: &mut Context<Self>) -> Result<()> {
            Ok(self.0.send("inactive")?)
        }

        fn channel_unregistered(&mut self, _: &mut Context<Self>) -> Result<()> {
            Ok(self.0.send("unregistered")?)
        }
    }

    let (sender, seen) = mpsc::channel();
    let channel = EmbeddedChannel::new(pipeline![Lines, ByHand, Watch(sender)]);
    channel.with_handler(|_: &mut ByHand, ctx| ctx.set_user_writability(1, false));
    channel.close();
    assert_eq!(
        seen.try_iter().collect::<Vec<_>>(),
        ["registered", "writability", "inactive", "unregistered"]
    );
}

#[test]
fn a_held_notification_goes_on_when_it_is_fired() {
    let log = Log::default();
    let channel = EmbeddedChannel::new(pipeline![Lines, HoldActive, a: log.probe()]);
    assert_eq!(log.only("active"), NONE);
    channel.with_handler(|_: &mut HoldActive, ctx| ctx.fire_channel_active());
    assert_eq!(log.take(), ["a active"]);
}

#[test]
fn a_stage_that_never_heard_active_does_not_hear_inactive() {
    let log = Log::default();
    EmbeddedChannel::new(pipeline![Lines, a: log.probe(), HoldActive, b: log.probe()]).close();
    assert_eq!(log.only("active"), ["a active", "a inactive"]);
}

#[test]
fn a_user_event_stops_with_the_handler_that_takes_it() {
    struct TakesBytes;

    #[handler]
    impl TakesBytes {
        fn user_event_triggered(&mut self, ctx: &mut Context<Self>, event: UserEvent) {
            event.downcast::<u8>().map_err(|other| ctx.fire_user_event_triggered(other)).ok();
        }
    }

    let channel = EmbeddedChannel::new(pipeline![TakesBytes]);
    channel.channel().fire_user_event_triggered(1u8);
    channel.channel().fire_user_event_triggered(2u16);
    assert_eq!(channel.take_user_event().unwrap().downcast::<u16>().unwrap(), 2);
    assert!(channel.take_user_event().is_none());
    assert!(channel.is_active());
}

#[test]
fn a_change_of_writability_never_re_enters_the_writer() {
    struct Writer(Log);

    #[handler(writes = ByteBuf)]
    impl Writer {
        fn channel_read(&mut self, ctx: &mut Context<Self>, _: ByteBuf) {
            ctx.write_and_flush(vec![0; 100_000]);
            self.0.note(format!("wrote, writable {}", ctx.is_writable()));
        }

        fn channel_writability_changed(&mut self, ctx: &mut Context<Self>) {
            self.0.note(format!("changed, writable {}", ctx.is_writable()));
        }
    }

    let log = Log::default();
    EmbeddedChannel::new(pipeline![Writer(log.clone())]).write_inbound("x");
    assert_eq!(log.take(), ["wrote, writable false", "changed, writable false", "changed, writable true"]);
}

#[test]
fn attributes_belong_to_the_channel_and_ids_differ() {
    let [one, two] = [(); 2].map(|()| EmbeddedChannel::new(pipeline![Lines, idle()]));
    one.act(|ctx| ctx.set_attr(5u32));
    assert_eq!((one.channel().attr::<u32>(), two.channel().attr::<u32>()), (Some(5), None));
    assert_ne!(one.channel().id(), two.channel().id());
}
