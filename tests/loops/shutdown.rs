use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};
use std::{iter, thread};

use netwright::event_loop::{EventLoop, EventLoopGroup, LoopError, LoopState};
use netwright::promise::{Promise, PromiseError};

use crate::support::*;

#[test]
fn a_loop_that_never_started_shuts_down_on_its_own_thread() {
    let ((group, event_loop), (sender, seen)) = (one_loop(), mpsc::channel());
    event_loop
        .add_shutdown_hook(move || sender.send(EventLoop::current().map(|on| on.state())).unwrap())
        .unwrap();
    stop(&group);
    assert_eq!(
        (take(&seen, 1), event_loop.state()),
        (vec![Some(LoopState::ShuttingDown)], LoopState::Terminated)
    );
}

#[test]
fn a_timeout_shorter_than_the_quiet_period_is_refused() {
    let (group, _) = one_loop();
    let error = group.shutdown_gracefully_with(2 * MS, MS).wait().unwrap_err();
    assert!(matches!(loop_error(&error), LoopError::InvalidSetting { name: "timeout", .. }));
    assert!(!group.is_shutting_down());
}

#[test]
fn tasks_are_accepted_in_the_quiet_period_which_repeated_calls_do_not_shorten() {
    let ((group, event_loop), start) = (one_loop(), Instant::now());
    group.shutdown_gracefully();
    let terminated = group.shutdown_gracefully_with(Duration::ZERO, Duration::ZERO);
    event_loop.submit(|| {}).wait().unwrap();
    terminated.wait_timeout(LONG).unwrap();
    assert!(start.elapsed() >= Duration::from_secs(2));
}

#[test]
fn the_quiet_period_counts_from_the_last_task() {
    let (group, event_loop) = one_loop();
    let held = block(&event_loop);
    let terminated = group.shutdown_gracefully_with(50 * MS, LONG);
    let last_task = event_loop.submit(|| (thread::sleep(60 * MS), Instant::now()).1);
    drop(held);
    terminated.wait_timeout(LONG).unwrap();
    assert!(last_task.wait().unwrap().elapsed() >= 50 * MS);
}

#[test]
fn wake_ups_do_not_restart_the_quiet_period() {
    let ((group, event_loop), start) = (one_loop(), Instant::now());
    while !group.shutdown_gracefully_with(300 * MS, Duration::MAX).is_done() {
        assert!(start.elapsed() < LONG);
        thread::sleep(MS);
    }
    assert_eq!(event_loop.state(), LoopState::Terminated);
}

#[test]
fn a_task_that_requeues_itself_cannot_outlast_the_timeout() {
    fn again() {
        _ = EventLoop::current().unwrap().execute(again);
    }
    for io_ratio in [50, 100] {
        let (group, event_loop) = one_loop_with(|builder| builder.io_ratio(io_ratio));
        event_loop.submit(again).wait().unwrap();
        group.shutdown_gracefully_with(20 * MS, 30 * MS).wait_timeout(LONG).unwrap();
    }
}

#[test]
fn every_task_is_either_run_or_refused() {
    for _ in 0..50 {
        let ((group, event_loop), ran) = (one_loop(), Arc::new(AtomicUsize::new(0)));
        let submit = || {
            let ran = ran.clone();
            event_loop.execute(move || _ = ran.fetch_add(1, SeqCst)).ok()
        };
        let accepted = thread::scope(|scope| {
            let submitter = scope.spawn(|| iter::from_fn(submit).take(100_000).count());
            stop(&group);
            submitter.join().unwrap()
        });
        assert_eq!(ran.load(SeqCst), accepted);
    }
}

#[test]
fn shutdown_cancels_timers() {
    let (group, event_loop) = one_loop();
    let watched = event_loop.schedule(10 * LONG, || {}).unwrap().future();
    let periodic = event_loop.schedule_at_fixed_rate(MS, MS, || {}).unwrap();
    group.shutdown_gracefully_with(20 * MS, Duration::MAX).wait_timeout(LONG).unwrap();
    assert!(watched.is_cancelled() && periodic.is_cancelled());
}

#[test]
fn hooks_run_once_in_order_despite_a_panic_and_may_add_more() {
    let ((group, event_loop), (notes, ran)) = (one_loop(), Notes::new());
    event_loop.add_shutdown_hook(notes.task("first")).unwrap();
    let removed = event_loop.add_shutdown_hook(notes.task("removed")).unwrap();
    event_loop.add_shutdown_hook(|| panic!("on purpose")).unwrap();
    let add = move || _ = EventLoop::current().unwrap().add_shutdown_hook(notes.task("added"));
    event_loop.add_shutdown_hook(add).unwrap();
    assert!(event_loop.remove_shutdown_hook(removed) && !event_loop.remove_shutdown_hook(removed));
    stop(&group);
    assert_eq!(ran.iter().collect::<Vec<_>>(), ["first", "added"]);
}

#[test]
fn a_loop_may_not_wait_for_its_own_end_but_may_for_anothers() {
    let (group, (other, _)) = (EventLoopGroup::new(2).unwrap(), one_loop());
    let same = group.clone();
    let wait = move || {
        stop(&other);
        [same.terminated(), EventLoop::current().unwrap().terminated()].map(|end| promise_error(end.wait()))
    };
    assert_eq!(group.next().submit(wait).wait_timeout(LONG).unwrap(), [PromiseError::Deadlock; 2]);
}

#[test]
fn after_the_end_work_is_refused_and_listeners_still_run() {
    let ((group, event_loop), (sender, made), (notes, ran)) = (one_loop(), mpsc::channel(), Notes::new());
    event_loop.execute(move || sender.send(Promise::new()).unwrap()).unwrap();
    stop(&group);
    assert!(matches!(event_loop.execute(|| {}), Err(LoopError::ShutDown)));
    assert!(matches!(event_loop.execute_after_turn(|| {}), Err(LoopError::ShutDown)));
    assert!(matches!(event_loop.schedule(MS, || {}), Err(LoopError::ShutDown)));
    assert!(matches!(event_loop.add_shutdown_hook(|| {}), Err(LoopError::ShutDown)));

    let promise = made.recv().unwrap();
    let futures =
        [event_loop.submit(|| {}), event_loop.offload(|| {}), event_loop.spawn(async {}), promise.future()];
    for future in futures {
        let sender = notes.0.clone();
        future.add_listener(move |result| sender.send(result.is_ok()).unwrap());
    }
    promise.try_success(());
    assert_eq!(ran.try_iter().collect::<Vec<_>>(), [false, false, false, true]);
}
