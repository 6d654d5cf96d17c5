//! Leaving a callback and coming back.

use crate::support::{Announce, Probe, probe};
use netwright::embedded::EmbeddedLoop;
use netwright::event_loop::LoopError;
use netwright::prelude::*;
use netwright_tests::{PATIENCE, connect};
use std::rc::Rc;
use std::sync::mpsc;
use std::time::Duration;

const SECOND: Duration = Duration::from_secs(1);

fn seen(channel: &EmbeddedChannel) -> Vec<u32> {
    channel.with_handler(|probe: &mut Probe, _| probe.seen.clone())
}

fn panic_of(channel: &EmbeddedChannel) -> String {
    channel.event_loop().run_until(|| !channel.is_active());
    match channel.take_error().unwrap().downcast_ref() {
        Some(PipelineError::Panicked(message)) => message.clone(),
        other => panic!("expected a panic, got {other:?}"),
    }
}

#[test]
fn timers_come_back_in_order_of_deadline_unless_cancelled() {
    let channel = probe();
    let [late, cancelled, early] = channel.with_handler(|_: &mut Probe, ctx| {
        [3, 2, 1].map(|n| ctx.schedule(SECOND * n, move |probe, _| probe.seen.push(n)))
    });
    assert!(cancelled.cancel() && !cancelled.cancel());
    channel.advance(SECOND * 2);
    assert_eq!(seen(&channel), [1]);
    channel.advance(SECOND);
    assert_eq!(seen(&channel), [1, 3]);
    assert!(!early.cancel() && !late.cancel());
}

#[test]
fn a_timers_error_reaches_the_channel_with_the_stages_name() {
    let channel = probe();
    channel.with_handler(|_: &mut Probe, ctx| ctx.schedule(SECOND, |_, _| Err(Error::other("too slow"))));
    channel.advance(SECOND);
    let error = channel.take_error().unwrap();
    assert_eq!((error.to_string().as_str(), error.stage()), ("too slow", Some("Probe")));
}

#[test]
fn a_future_that_is_not_send_is_woken_from_another_thread() {
    let (channel, promise) = (probe(), Promise::new());
    let future = promise.future();
    channel.with_handler(|_: &mut Probe, ctx| {
        let base = Rc::new(40);
        ctx.spawn(async move { future.await.unwrap_or(0) + *base }, |probe, _, sum| probe.seen.push(sum));
    });
    assert!(seen(&channel).is_empty());
    std::thread::spawn(move || promise.try_success(2));
    channel.event_loop().run_until(|| seen(&channel) == [42]);
}

#[test]
fn a_cancelled_future_is_dropped() {
    let (channel, held) = (probe(), Rc::new(()));
    let inside = held.clone();
    let task = channel.with_handler(|_: &mut Probe, ctx| {
        ctx.spawn(async move { (std::future::pending::<()>().await, inside) }, |probe, _, _| {
            probe.seen.push(1)
        })
    });
    assert_eq!(Rc::strong_count(&held), 2);
    assert!(channel.event_loop().run(|| task.cancel()));
    assert_eq!((Rc::strong_count(&held), seen(&channel)), (1, vec![]));
}

#[test]
fn timers_and_futures_go_with_their_stage_or_channel() {
    let ends: [fn(&mut Context<Probe>); 2] = [|ctx| ctx.remove_self(), |ctx| ctx.close()];
    for end in ends {
        let (channel, held) = (probe(), Rc::new(()));
        let (for_timer, for_future) = (held.clone(), held.clone());
        channel.with_handler(|_: &mut Probe, ctx| {
            ctx.schedule(SECOND * 100, |_, _| drop(for_timer));
            ctx.spawn(std::future::pending::<()>(), |_, _, ()| drop(for_future));
        });
        assert_eq!(Rc::strong_count(&held), 3);
        channel.with_handler(move |_: &mut Probe, ctx| end(ctx));
        channel.advance(SECOND * 10);
        assert_eq!(Rc::strong_count(&held), 1);
    }
}

#[test]
fn a_panic_in_a_future_or_an_offload_reaches_the_channel() {
    let channel = probe();
    channel.with_handler(|_: &mut Probe, ctx| ctx.spawn(async { panic!("in a future") }, |_, _, ()| {}));
    assert_eq!(panic_of(&channel), "in a future");

    let channel = probe();
    channel.with_handler(|_: &mut Probe, ctx| ctx.offload(|| panic!("in the pool"), |_, _, ()| {})).unwrap();
    assert_eq!(panic_of(&channel), "in the pool");
}

#[test]
fn the_peers_eof_waits_for_an_offloaded_reply() {
    let (channel, (release, released)) = (probe(), mpsc::channel());
    let work = move || (released.recv().unwrap(), std::thread::current().id());
    let started = channel.with_handler(|_: &mut Probe, ctx| {
        ctx.offload(work, |_, ctx, (reply, thread): (&'static str, _)| {
            assert_ne!(thread, std::thread::current().id());
            ctx.write_and_flush(reply);
        })
    });
    started.unwrap();
    channel.end_input();
    assert!(channel.is_active());
    release.send("saved").unwrap();
    channel.event_loop().run_until(|| channel.is_closed());
    assert_eq!(channel.outbound_bytes(), b"saved");
}

#[test]
fn the_peers_eof_waits_no_longer_than_the_reply_timeout() {
    let channel = probe();
    channel.with_handler(|_: &mut Probe, ctx| ctx.spawn(std::future::pending::<()>(), |_, _, ()| {}));
    channel.end_input();
    channel.advance(SECOND * 29);
    assert!(channel.is_active());
    channel.advance(SECOND);
    assert!(channel.is_closed());
}

#[test]
fn a_full_pool_refuses_work_and_cancelled_work_never_runs() {
    let group = EventLoopGroup::builder().loops(1).blocking_threads(1).blocking_queue(2).build().unwrap();
    let (announce, accepted) = mpsc::channel();
    let server = ServerBootstrap::new()
        .group(&group, &group)
        .child_pipeline(move || pipeline![Probe::default(), Announce::<ByteBuf>(announce.clone())])
        .bind("127.0.0.1:0")
        .wait()
        .unwrap();
    let _peer = connect(server.local_addr());
    let channel = accepted.recv_timeout(PATIENCE).unwrap();
    let ((ran, runs), (release, released)) = (mpsc::channel(), mpsc::channel::<()>());

    let first = ran.clone();
    group.next().offload(move || (first.send(0).is_ok(), released.recv().is_ok()));
    assert_eq!(runs.recv_timeout(PATIENCE), Ok(0));
    let refusal = channel.query::<Probe, _>(move |_, ctx| {
        let [cancelled, _kept, refused] = [1, 2, 3].map(|n| {
            let ran = ran.clone();
            ctx.offload(move || ran.send(n).unwrap(), |_, _, ()| {})
        });
        assert!(cancelled.unwrap().cancel());
        refused.unwrap_err()
    });
    assert!(matches!(refusal.wait().unwrap().downcast_ref(), Some(LoopError::BlockingPoolFull { .. })));
    drop(release);
    assert_eq!(runs.iter().collect::<Vec<_>>(), [2]);
    group.shutdown_gracefully_with(Duration::ZERO, Duration::ZERO).wait().unwrap();
}

#[test]
fn reads_resume_when_the_last_pause_drops() {
    let channel = probe();
    let [first, second] = channel.with_handler(|_: &mut Probe, ctx| [ctx.pause_reads(), ctx.pause_reads()]);
    channel.write_inbound("held");
    channel.end_input();
    channel.event_loop().run(|| drop(first));
    assert!(channel.read_inbound().is_none() && channel.is_active());
    channel.event_loop().run(|| drop(second));
    assert_eq!(&channel.read_inbound().unwrap()[..], b"held");
    assert!(channel.is_closed());
}

#[test]
fn a_stage_handle_reaches_a_handler_on_another_channel() {
    let on = EmbeddedLoop::new();
    let (near, far) = (on.channel(pipeline![Probe::default()]), on.channel(pipeline![Probe::default()]));
    let handle = far.with_handler(|_: &mut Probe, ctx| ctx.stage_handle());
    near.with_handler(move |_: &mut Probe, _| handle.run(|_, ctx| ctx.write_and_flush("across")));
    assert_eq!(far.outbound_bytes(), b"across");
}

#[test]
fn a_send_from_a_callback_fails_if_the_channel_is_aborted_first() {
    let channel = probe();
    channel.set_peer_window(Some(0));
    let sent = channel.with_handler(|_: &mut Probe, ctx| ctx.send("stuck"));
    assert!(!sent.is_done());
    channel.with_handler(|_: &mut Probe, ctx| ctx.abort());
    assert!(matches!(sent.result().unwrap().unwrap_err().downcast_ref(), Some(ChannelError::Closed)));
}
