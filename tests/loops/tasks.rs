use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Instant;

use netwright::event_loop::{EventLoop, LoopError, RejectionPolicy, Select, SelectStrategy};
use netwright::promise::{Promise, PromiseError};

use crate::support::*;

#[test]
fn execute_queues_even_on_the_loop_itself() {
    let ((_group, event_loop), (notes, ran)) = (one_loop(), Notes::new());
    assert!(!event_loop.in_event_loop() && EventLoop::current().is_none());
    event_loop.submit(move || {
        let current = EventLoop::current().filter(EventLoop::in_event_loop).unwrap();
        current.execute(notes.task("inner")).unwrap();
        notes.task("outer")();
    });
    assert_eq!(take(&ran, 2), ["outer", "inner"]);
}

#[test]
fn each_submitters_tasks_run_once_and_in_order() {
    let ((_group, event_loop), (notes, ran)) = (one_loop(), Notes::new());
    thread::scope(|scope| {
        for submitter in 0..3 {
            let (event_loop, notes) = (&event_loop, &notes);
            scope.spawn(move || {
                (0..5000).for_each(|n| event_loop.execute(notes.task((submitter, n))).unwrap())
            });
        }
    });
    let mut next = [0; 3];
    for (submitter, number) in take(&ran, 15_000) {
        assert_eq!(number, next[submitter]);
        next[submitter] += 1;
    }
}

#[test]
fn no_task_waits_for_the_select_timeout() {
    // Losing even one wake-up in fifty, at a second each, would outlast the deadline.
    let ((_group, event_loop), start) = (one_loop(), Instant::now());
    for round in 0..5000 {
        assert_eq!(
            event_loop.submit(move || round).wait_timeout(LONG.saturating_sub(start.elapsed())).ok(),
            Some(round)
        );
    }
}

#[test]
fn a_lazy_task_runs_with_the_next_turn_in_its_place() {
    let ((_group, event_loop), (notes, ran)) = (one_loop(), Notes::new());
    event_loop.execute_lazily(notes.task("starts the loop")).unwrap();
    take(&ran, 1);
    event_loop.execute_lazily(notes.task("lazy")).unwrap();
    event_loop.execute(notes.task("eager")).unwrap();
    assert_eq!(take(&ran, 2), ["lazy", "eager"]);
    event_loop.execute_lazily(notes.task("alone")).unwrap();
    assert_eq!(take(&ran, 1), ["alone"]);
}

#[test]
fn tail_tasks_run_after_the_tasks_and_their_own_wait_a_turn() {
    let ((_group, event_loop), (notes, ran)) = (one_loop(), Notes::new());
    let (held, task, same) = (block(&event_loop), notes.task("task"), event_loop.clone());
    let tail = move || {
        notes.task("tail")();
        same.execute_after_turn(notes.task("next tail")).unwrap();
        same.execute(notes.task("next task")).unwrap();
    };
    event_loop.execute_after_turn(tail).unwrap();
    event_loop.execute(task).unwrap();
    drop(held);
    assert_eq!(take(&ran, 4), ["task", "tail", "next task", "next tail"]);
}

#[test]
fn at_an_io_ratio_of_100_all_tasks_run_in_one_turn() {
    let ((_group, event_loop), (notes, ran)) = (one_loop_with(|b| b.io_ratio(100)), Notes::new());
    let held = block(&event_loop);
    event_loop.execute_after_turn(notes.task("tail")).unwrap();
    (0..1000).for_each(|_| event_loop.execute(notes.task("task")).unwrap());
    drop(held);
    assert_eq!(take(&ran, 1001).last(), Some(&"tail"));
}

#[test]
fn tail_tasks_run_when_the_budget_is_spent() {
    fn again(stop: mpsc::Receiver<()>) {
        if stop.try_recv().is_err() {
            EventLoop::current().unwrap().execute(|| again(stop)).unwrap();
        }
    }
    let ((group, event_loop), (notes, stop)) = (one_loop(), Notes::new());
    event_loop.submit(|| again(stop)).wait().unwrap();
    event_loop.execute_after_turn(notes.task(())).unwrap();
    drop(group);
    event_loop.terminated().wait_timeout(LONG).unwrap();
}

#[test]
fn a_panicking_task_is_logged_and_the_loop_goes_on() {
    let (logs, (_group, event_loop)) = (Logs::capture(), one_loop());
    event_loop.execute(|| panic!("plain\ntask")).unwrap();
    let error = event_loop.submit::<()>(|| panic!("task {}", 2)).wait().unwrap_err();
    assert!(matches!(loop_error(&error), LoopError::Panicked(message) if message == "task 2"));
    logs.wait_for_line_with(&["a task panicked", r"plain\ntask"]);
}

#[test]
fn a_submitted_task_can_be_cancelled_until_it_starts() {
    let ((_group, event_loop), (notes, ran)) = (one_loop(), Notes::new());
    let held = block(&event_loop);
    let (cancelled, (release, released)) =
        (event_loop.submit(notes.task("cancelled")), mpsc::channel::<()>());
    let started = event_loop.submit(move || _ = (notes.task("started")(), released.recv()));
    assert!(cancelled.cancel());
    drop(held);
    assert_eq!(take(&ran, 1), ["started"]);
    assert!(!started.cancel());
    drop(release);
    assert_eq!(promise_error(cancelled.wait()), PromiseError::Cancelled);
}

#[test]
fn the_queue_limit_is_exact_and_at_least_16_and_tail_tasks_have_their_own() {
    for (asked, limit) in [(1, 16), (17, 17)] {
        let (_group, event_loop) = one_loop_with(|builder| builder.max_pending_tasks(asked));
        let held = block(&event_loop);
        assert_eq!((0..100).filter(|_| event_loop.execute(|| {}).is_ok()).count(), limit);
        assert_eq!((0..100).filter(|_| event_loop.execute_after_turn(|| {}).is_ok()).count(), limit);
        let error = event_loop.submit(|| {}).wait().unwrap_err();
        assert!(matches!(loop_error(&error), LoopError::QueueFull { limit: named } if *named == limit));
        drop(held);
        event_loop.stats().wait().unwrap();
        event_loop.submit(|| {}).wait().unwrap();
    }
}

#[test]
fn listeners_are_notified_through_a_full_queue() {
    let ((_group, event_loop), (sender, made)) =
        (one_loop_with(|b| b.max_pending_tasks(16)), mpsc::channel());
    event_loop.execute(move || sender.send(Promise::new()).unwrap()).unwrap();
    let (promise, held, (sender, on_loop)) = (made.recv().unwrap(), block(&event_loop), mpsc::channel());
    while event_loop.execute(|| {}).is_ok() {}
    promise.future().add_listener(move |_| sender.send(EventLoop::current()).unwrap());
    promise.try_success(());
    drop(held);
    assert_eq!(take(&on_loop, 1), [Some(event_loop)]);
}

#[test]
fn back_off_waits_for_room_except_on_the_loop() {
    let patient = RejectionPolicy::BackOff { retries: u32::MAX, pause: MS };
    let (_group, event_loop) =
        one_loop_with(|builder| builder.max_pending_tasks(16).rejection_policy(patient));
    let same = event_loop.clone();
    let flood = move || (0..100).filter(|_| same.execute(|| {}).is_ok()).count();
    assert_eq!(event_loop.submit(flood.clone()).wait_timeout(LONG).unwrap(), 16);
    event_loop.execute(|| thread::sleep(20 * MS)).unwrap();
    assert_eq!(flood(), 100);
}

#[test]
fn back_off_gives_up_after_its_retries() {
    let policy = RejectionPolicy::BackOff { retries: 3, pause: 5 * MS };
    let (_group, event_loop) =
        one_loop_with(|builder| builder.max_pending_tasks(16).rejection_policy(policy));
    let _held = block(&event_loop);
    (0..16).for_each(|_| event_loop.execute(|| {}).unwrap());
    let start = Instant::now();
    assert!(matches!(event_loop.execute(|| {}), Err(LoopError::QueueFull { .. })));
    assert!(start.elapsed() >= 15 * MS);
}

#[test]
fn a_strategy_can_restart_the_turn_or_skip_the_poll() {
    let asked = Arc::new(AtomicUsize::new(0));
    let count = asked.clone();
    let strategy = SelectStrategy::Custom(Arc::new(move |has_work| match has_work {
        true if count.fetch_add(1, SeqCst) < 5 => Select::Continue,
        true => Select::Skip,
        false => Select::Wait,
    }));
    let (_group, event_loop) = one_loop_with(|builder| builder.select_strategy(strategy));
    assert_eq!(event_loop.submit(move || asked.load(SeqCst)).wait().unwrap(), 6);
}

#[test]
fn a_spinning_loop_needs_no_wake_up_and_keeps_its_selector() {
    let (_group, event_loop) =
        one_loop_with(|b| b.select_strategy(SelectStrategy::Spin).rebuild_threshold(3));
    let ((notes, ran), start) = (Notes::new(), Instant::now());
    // A blocking loop would take a second over most of these.
    for _ in 0..200 {
        event_loop.execute_lazily(notes.task(())).unwrap();
        ran.recv_timeout(LONG.saturating_sub(start.elapsed())).unwrap();
    }
    assert_eq!(event_loop.stats().wait().unwrap().selector_rebuilds, 0);
}

#[test]
fn the_blocking_pool_refuses_work_past_its_limits() {
    let (_group, event_loop) = one_loop_with(|builder| builder.blocking_threads(2).blocking_queue(1));
    let (notes, started) = Notes::new();
    let jobs = [(); 3].map(|()| {
        let ((release, released), start) = (mpsc::channel::<()>(), notes.task(()));
        (release, event_loop.offload(move || (start(), released.recv(), thread::current().id()).2))
    });
    take(&started, 2);
    let error = event_loop.offload(|| {}).wait().unwrap_err();
    assert!(matches!(loop_error(&error), LoopError::BlockingPoolFull { threads: 2, queued: 1 }));
    let [first, second, third] = jobs.map(|(_, job)| job).map(|job| job.wait().unwrap());
    assert!(first != second && [first, second].contains(&third));
}

#[test]
fn an_idle_blocking_thread_retires_and_a_panic_fails_only_its_job() {
    thread_local!(static UNTIL_EXIT: std::cell::Cell<Option<mpsc::Sender<()>>> = const { std::cell::Cell::new(None) });
    let ((_group, event_loop), (alive, exited)) =
        (one_loop_with(|b| b.blocking_keep_alive(MS)), mpsc::channel());
    event_loop.offload(|| UNTIL_EXIT.set(Some(alive)));
    assert_eq!(exited.recv_timeout(5000 * MS), Err(mpsc::RecvTimeoutError::Disconnected));
    let error = event_loop.offload::<()>(|| panic!("on purpose")).wait().unwrap_err();
    assert!(matches!(loop_error(&error), LoopError::Panicked(_)));
    assert_eq!(event_loop.offload(|| 7).wait().unwrap(), 7);
}
