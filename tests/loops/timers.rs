use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use netwright::event_loop::{EventLoop, LoopError};
use netwright::promise::PromiseError;

use crate::support::*;

#[test]
fn timers_fire_in_deadline_order_and_never_early() {
    let ((_group, event_loop), (sender, fired)) = (one_loop(), mpsc::channel());
    let (held, start) = (block(&event_loop), Instant::now());
    let mut windows = Vec::new();
    for (index, delay) in [30 * MS, 10 * MS, MS / 3, 20 * MS].into_iter().enumerate() {
        let (sender, before) = (sender.clone(), start.elapsed());
        event_loop.schedule(delay, move || sender.send((index, start.elapsed())).unwrap()).unwrap();
        windows.push(before + delay..start.elapsed() + delay);
    }
    drop(held);
    let fired = take(&fired, 4);
    assert!(fired.iter().all(|&(index, at)| at >= windows[index].start));
    assert!(fired.windows(2).all(|pair| windows[pair[0].0].start <= windows[pair[1].0].end));
}

#[test]
fn the_deadline_is_fixed_at_the_call() {
    let ((_group, event_loop), (notes, ran)) = (one_loop(), Notes::new());
    let held = block(&event_loop);
    event_loop.schedule(20 * MS, notes.task("set first")).unwrap();
    thread::sleep(20 * MS);
    event_loop.schedule(Duration::ZERO, notes.task("set later")).unwrap();
    drop(held);
    assert_eq!(take(&ran, 2), ["set first", "set later"]);
}

#[test]
fn a_huge_delay_saturates_and_the_loop_keeps_working() {
    let (_group, event_loop) = one_loop();
    let never = event_loop.schedule(Duration::MAX, || {}).unwrap();
    let rarely = event_loop.schedule_at_fixed_rate(Duration::ZERO, Duration::MAX, || {}).unwrap();
    event_loop.schedule(2 * MS, || {}).unwrap().future().wait_timeout(LONG).unwrap();
    assert!(never.cancel() && rarely.cancel());
}

#[test]
fn cancelling_frees_the_timer_from_any_thread_by_handle_or_future() {
    let ((_group, event_loop), token) = (one_loop(), Arc::new(()));
    let set = |_| {
        let token = token.clone();
        event_loop.schedule(10 * LONG, || drop(token)).unwrap()
    };
    let timers: Vec<_> = (0..30_000).map(set).collect();
    assert_eq!(event_loop.stats().wait().unwrap().timers, 30_000);
    let on_loop = timers[..10_000].to_vec();
    assert!(event_loop.submit(move || on_loop.iter().all(|timer| timer.cancel())).wait().unwrap());
    assert!(timers[10_000..20_000].iter().all(|timer| timer.cancel()));
    assert!(timers[20_000..].iter().all(|timer| timer.future().cancel()));
    assert_eq!((event_loop.stats().wait().unwrap().timers, Arc::strong_count(&token)), (0, 1));
    assert!(
        timers.iter().all(|timer| timer.is_cancelled() && timer.future().is_cancelled() && !timer.cancel())
    );
}

#[test]
fn a_one_shot_timer_cannot_be_cancelled_once_it_has_started() {
    let ((_group, event_loop), (notes, started)) = (one_loop(), Notes::new());
    let (release, released) = mpsc::channel::<()>();
    let timer = event_loop.schedule(Duration::ZERO, move || _ = (notes.task(())(), released.recv())).unwrap();
    take(&started, 1);
    assert!(!timer.cancel() && !timer.future().cancel() && !timer.is_done());
    drop(release);
    timer.future().wait_timeout(LONG).unwrap();
    assert!(timer.is_done() && !timer.is_cancelled());
}

#[test]
fn a_timer_either_runs_or_is_cancelled_when_the_two_race() {
    let ((group, event_loop), (notes, ran)) = (one_loop(), Notes::new());
    let mut too_late = Vec::new();
    for round in 0..2000 {
        let timer = event_loop.schedule(Duration::ZERO, notes.task(round)).unwrap();
        (0..round % 7).for_each(|_| thread::yield_now());
        if !(if round % 2 == 0 { timer.cancel() } else { timer.future().cancel() }) {
            too_late.push(round);
        }
    }
    stop(&group);
    assert_eq!(ran.try_iter().collect::<Vec<_>>(), too_late);
}

#[test]
fn an_old_handle_never_reaches_a_newer_timer() {
    let (_group, event_loop) = one_loop();
    let churn = || {
        let (event_loop, mut kept) = (EventLoop::current().unwrap(), Vec::new());
        for round in 0..1000 {
            let timer = event_loop.schedule(LONG, || {}).unwrap();
            assert!(!kept.iter().any(netwright::event_loop::ScheduledTask::cancel));
            assert!(round % 5 != 0 || !timer.future().is_done());
            assert!(timer.cancel());
            kept.extend((round % 7 == 0).then_some(timer));
        }
    };
    event_loop.submit(churn).wait().unwrap();
}

#[test]
fn a_future_asked_for_afterwards_has_the_outcome() {
    let (_group, event_loop) = one_loop();
    let fine = event_loop.schedule(Duration::ZERO, || {}).unwrap();
    let broken = event_loop.schedule(Duration::ZERO, || panic!("on purpose")).unwrap();
    event_loop.schedule(Duration::ZERO, || {}).unwrap().future().wait().unwrap();
    assert!(fine.future().is_success());
    assert!(matches!(loop_error(&broken.future().result().unwrap().unwrap_err()), LoopError::Panicked(_)));
}

#[test]
fn a_fixed_rate_makes_up_for_missed_runs() {
    let ((_group, event_loop), (notes, ran)) = (one_loop(), Notes::new());
    let held = block(&event_loop);
    let timer = event_loop.schedule_at_fixed_rate(Duration::ZERO, 20 * MS, notes.task("tick")).unwrap();
    thread::sleep(100 * MS);
    drop(held);
    // Each missed run takes one turn. A loop that waited out its periods would need these turns many times over.
    for _ in 0..8 {
        event_loop.schedule(Duration::ZERO, || {}).unwrap().future().wait().unwrap();
    }
    assert!(ran.try_iter().count() >= 6 && timer.cancel());
}

#[test]
fn a_fixed_delay_counts_from_the_end_of_each_run() {
    let ((_group, event_loop), (sender, runs)) = (one_loop(), mpsc::channel());
    let slow = move || {
        let start = Instant::now();
        thread::sleep(5 * MS);
        _ = sender.send(start..Instant::now());
    };
    let timer = event_loop.schedule_with_fixed_delay(Duration::ZERO, 5 * MS, slow).unwrap();
    assert!(take(&runs, 4).windows(2).all(|pair| pair[1].start - pair[0].end >= 5 * MS));
    assert!(timer.cancel());
}

#[test]
fn a_periodic_task_can_be_cancelled_while_it_runs() {
    let ((_group, event_loop), (notes, ran)) = (one_loop(), Notes::new());
    let (release, released) = mpsc::channel::<()>();
    let timer =
        event_loop.schedule_at_fixed_rate(MS, MS, move || _ = (notes.task(())(), released.recv())).unwrap();
    take(&ran, 1);
    assert!(timer.cancel());
    drop(release);
    assert_eq!(ran.recv_timeout(LONG), Err(mpsc::RecvTimeoutError::Disconnected));
    assert_eq!(promise_error(timer.future().wait()), PromiseError::Cancelled);
}

#[test]
fn a_failing_periodic_task_stops_and_fails_its_future() {
    let ((_group, event_loop), (notes, ran), mut runs) = (one_loop(), Notes::new(), 0);
    let task = move || {
        runs += 1;
        notes.task(runs)();
        assert!(runs < 3, "on purpose");
    };
    let error = event_loop.schedule_at_fixed_rate(MS, MS, task).unwrap().future().wait().unwrap_err();
    assert!(matches!(loop_error(&error), LoopError::Panicked(_)));
    assert_eq!(ran.iter().collect::<Vec<_>>(), [1, 2, 3]);
}

#[test]
fn a_period_of_zero_is_refused() {
    let (_group, event_loop) = one_loop();
    let refusal = event_loop.schedule_with_fixed_delay(MS, Duration::ZERO, || {});
    assert!(matches!(refusal, Err(LoopError::InvalidSetting { name: "period", .. })));
}
