use std::future::{pending, poll_fn};
use std::os::fd::RawFd;
use std::rc::Rc;
use std::sync::{Mutex, mpsc};
use std::task::Poll;
use std::thread;
use std::time::Duration;

use super::*;
use crate::Error;

const MS: Duration = Duration::from_millis(1);

#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<String>>>);

impl Log {
    fn note(&self, entry: impl ToString) {
        self.0.lock().unwrap().push(entry.to_string());
    }

    fn task<T: ToString>(&self, entry: T) -> impl FnOnce(&Rc<Executor>) + use<T> {
        let log = self.clone();
        move |_| log.note(entry)
    }

    fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

fn submit(executor: &Executor, task: impl FnOnce(&Rc<Executor>) + Send + 'static) {
    executor.remote.submit(Submit::Normal, task).unwrap();
}

struct Tenant {
    key: Key,
    name: &'static str,
    log: Log,
    on_ready: fn(&Executor, Key),
}

impl Resident for Tenant {
    fn ready(&self, _: Readiness) {
        self.log.note(self.name);
        (self.on_ready)(&Executor::current().unwrap(), self.key);
    }

    fn shut_down(&self, phase: ShutdownPhase) {
        self.log.note(format!("{} {phase:?}", self.name));
        if phase == ShutdownPhase::Abort {
            Executor::current().unwrap().remove(self.key);
        }
    }

    fn fd(&self) -> Option<RawFd> {
        None
    }

    fn fail(&self, _: Error) {}
}

fn tenant(executor: &Executor, log: &Log, name: &'static str, on_ready: fn(&Executor, Key)) -> Key {
    executor.insert(|key| Rc::new(Tenant { key, name, log: log.clone(), on_ready })).key
}

#[test]
fn timers_match_a_sorted_model_under_random_cancellation() {
    for seed in 0..20 {
        let (executor, log, mut rng) = (Executor::manual(), Log::default(), fastrand::Rng::with_seed(seed));
        let (mut model, mut now) = (Vec::new(), 0);
        for number in 0..2000 {
            match rng.u8(..10) {
                0..6 => {
                    let magnitude = rng.u32(1..24);
                    let delay = rng.u32(1..1 << magnitude);
                    model.push((now + delay, number, executor.schedule(MS * delay, log.task(number))));
                }
                6..9 if !model.is_empty() => {
                    let (.., key) = model.swap_remove(rng.usize(..model.len()));
                    assert!(executor.cancel(key) && !executor.is_pending(key) && !executor.cancel(key));
                }
                _ => {
                    let step = 1 << rng.u32(..seed as u32 + 1);
                    now += step;
                    executor.advance(step * MS);
                    model.sort_by_key(|&(deadline, number, _)| (deadline, number));
                    let due = model.extract_if(.., |timer| timer.0 <= now).map(|timer| timer.1.to_string());
                    assert_eq!(log.take(), due.collect::<Vec<_>>(), "seed {seed}");
                }
            }
            assert_eq!(executor.timer_count(), model.len());
        }
    }
}

#[test]
fn a_timer_fires_at_its_deadline_and_not_a_nanosecond_sooner() {
    let (executor, log) = (Executor::manual(), Log::default());
    let (start, seen) = (executor.now(), log.clone());
    executor.schedule(MS, move |executor| seen.note((executor.now() - start).as_nanos()));
    executor.schedule(Duration::MAX, log.task("never"));
    executor.advance(MS - Duration::from_nanos(1));
    assert!(log.take().is_empty());
    executor.advance(Duration::from_secs(1_000_000));
    assert_eq!(log.take(), ["1000000"]);
}

#[test]
fn a_due_timer_waits_behind_queued_tasks_and_can_be_cancelled_there() {
    let (executor, log) = (Executor::manual(), Log::default());
    executor.schedule(Duration::ZERO, log.task("timer"));
    let doomed = executor.schedule(Duration::ZERO, log.task("cancelled"));
    submit(&executor, log.task("task"));
    submit(&executor, move |executor| assert!(executor.cancel(doomed)));
    executor.run_pending();
    assert_eq!(log.take(), ["task", "timer"]);
}

#[test]
fn due_timers_stay_in_the_heap_while_the_queue_is_full() {
    let manual = Executor::manual();
    let limits = QueueLimits { max_tasks: Some(2), ..Default::default() };
    let pool = BlockingPool::new(String::new(), BlockingLimits::default());
    let remote = Remote::new(LoopState::Started, manual.remote.driver.clone(), limits, pool);
    let (executor, log) = (Executor::new(remote, Clock::manual()), Log::default());
    submit(&executor, log.task("task"));
    executor.schedule(Duration::ZERO, log.task("first"));
    executor.schedule(Duration::ZERO, log.task("second"));
    executor.queue_due_timers(executor.now());
    assert!(matches!(executor.remote.submit(Submit::Normal, |_| {}), Err(LoopError::QueueFull { limit: 2 })));
    executor.remote.submit(Submit::Essential, |_| {}).unwrap();
    executor.run_tasks(None);
    assert_eq!(log.take(), ["task", "first"]);
    executor.run_pending();
    assert_eq!(log.take(), ["second"]);
}

#[test]
fn local_and_submitted_tasks_keep_one_order() {
    let (executor, (sender, order)) = (Executor::manual(), mpsc::channel());
    for number in 0..200 {
        let sender = sender.clone();
        let task = move |_: &Rc<Executor>| sender.send(number).unwrap();
        let _as_the_loop = (number % 3 == 0).then(|| executor.enter());
        submit(&executor, task);
    }
    assert_eq!(executor.remote.backlog(), 200);
    executor.run_pending();
    assert!(order.try_iter().eq(0..200));
}

#[test]
fn sixty_four_tasks_run_on_an_empty_budget() {
    let executor = Executor::manual();
    (0..150).for_each(|_| executor.remote.submit(Submit::Normal, |_| {}).unwrap());
    let totals = [(); 3].map(|()| {
        executor.run_tasks(Some(executor.now()));
        executor.tasks_run()
    });
    assert_eq!(totals, [64, 128, 150]);
}

#[test]
fn a_submitter_wakes_a_sleeping_loop_once_and_a_lazy_one_not_at_all() {
    use inbox::{Duty, Inbox};
    let inbox = Inbox::new(LoopState::Started);
    assert!(inbox.try_sleep());
    let duties = [false, true, true].map(|wake| inbox.open().unwrap().push((), wake));
    assert_eq!(duties, [Duty::None, Duty::Wake, Duty::None]);
    assert!(!inbox.try_sleep(), "a task that came with no wake-up must be seen before blocking");
}

#[test]
fn an_event_for_a_closed_channel_does_not_reach_the_next_in_its_slot() {
    let (executor, log) = (Executor::manual(), Log::default());
    let _current = executor.enter();
    let old = tenant(&executor, &log, "old", |_, _| {});
    executor.remove(old);
    let new = tenant(&executor, &log, "new", |_, _| {});
    assert_eq!(old.index(), new.index());
    executor.remove(old);
    executor.run_ready([old, new].into_iter().map(|key| (key, Readiness::READABLE)));
    assert_eq!(log.take(), ["new"]);
}

#[test]
fn polled_channels_go_first_then_the_ready_list_then_the_deferred() {
    let (executor, log) = (Executor::manual(), Log::default());
    let _current = executor.enter();
    executor.defer(tenant(&executor, &log, "deferred", |_, _| {}));
    executor.next_turn(tenant(&executor, &log, "listed", |_, _| {}));
    let polled = tenant(&executor, &log, "polled", Executor::next_turn);
    executor.run_ready([(polled, Readiness::READABLE)].into_iter());
    assert_eq!(log.take(), ["polled", "listed", "deferred"]);
    assert!(executor.has_work());
}

#[test]
fn the_deferred_wait_for_sixty_four_polled_channels_at_most() {
    let (executor, log) = (Executor::manual(), Log::default());
    let _current = executor.enter();
    executor.defer(tenant(&executor, &log, "deferred", |_, _| {}));
    let polled = tenant(&executor, &log, "polled", |_, _| {});
    executor.run_ready(std::iter::repeat_n((polled, Readiness::READABLE), 100));
    assert_eq!(log.take().iter().position(|name| name == "deferred"), Some(64));
}

#[test]
fn the_brief_lock_excludes_threads_that_lose_their_core_while_they_hold_it() {
    let lock = brief_lock::BriefLock::new(0);
    let count = || {
        for _ in 0..500 {
            let mut total = lock.lock();
            let before = *total;
            thread::yield_now();
            *total = before + 1;
        }
    };
    thread::scope(|scope| (0..8).for_each(|_| _ = scope.spawn(count)));
    assert_eq!(*lock.lock(), 4000);
}

#[test]
fn a_channel_that_always_defers_spills_into_the_next_turn() {
    let (executor, log) = (Executor::manual(), Log::default());
    let _current = executor.enter();
    executor.defer(tenant(&executor, &log, "again", Executor::defer));
    executor.run_deferred();
    executor.run_deferred();
    assert_eq!(log.take().len(), 4);
    assert!(executor.has_work());
}

#[test]
fn a_panicking_channel_does_not_cost_the_others_their_turn() {
    let (executor, log) = (Executor::manual(), Log::default());
    executor.next_turn(tenant(&executor, &log, "bad", |_, _| panic!("on purpose")));
    executor.next_turn(tenant(&executor, &log, "good", |_, _| {}));
    executor.run_pending();
    assert_eq!(log.take(), ["bad", "good"]);
}

#[test]
fn every_resident_hears_each_shutdown_phase_once() {
    let (executor, log) = (Executor::manual(), Log::default());
    tenant(&executor, &log, "a", |_, _| {});
    tenant(&executor, &log, "b", |_, _| {});
    executor.drain_residents();
    assert_eq!(log.take(), ["a StopAccepting", "b StopAccepting", "a Drain", "b Drain"]);
    tenant(&executor, &log, "late", |_, _| {});
    executor.drain_residents();
    assert_eq!(log.take(), ["late StopAccepting", "late Drain"]);
    executor.terminate();
    assert_eq!(log.take(), ["a Abort", "b Abort", "late Abort"]);
}

#[test]
fn termination_runs_what_was_accepted_and_outlasts_a_task_that_requeues_itself() {
    fn again(executor: &Rc<Executor>) {
        _ = executor.remote.submit(Submit::Normal, again);
    }
    let (executor, log) = (Executor::manual(), Log::default());
    submit(&executor, again);
    submit(&executor, log.task("accepted"));
    executor.schedule(Duration::ZERO, log.task("timer"));
    executor.terminate();
    assert_eq!(log.take(), ["accepted"]);
    assert!(matches!(executor.remote.submit(Submit::Essential, log.task("late")), Err(LoopError::ShutDown)));
    executor.schedule(MS, log.task("late"));
    assert_eq!(Arc::strong_count(&log.0), 1, "nothing is kept");
}

#[test]
fn dropping_its_task_drops_a_future() {
    let (executor, token) = (Executor::manual(), Rc::new(()));
    let held = token.clone();
    let task = executor.spawn(async move {
        let _held = held;
        pending().await
    });
    executor.run_pending();
    assert_eq!(Rc::strong_count(&token), 2);
    drop(task);
    executor.run_pending();
    assert_eq!((Rc::strong_count(&token), executor.future_count()), (1, 0));
}

#[test]
fn a_waker_works_from_another_thread_and_is_harmless_after_the_end() {
    let (executor, log, (sender, wakers)) = (Executor::manual(), Log::default(), mpsc::channel());
    let seen = log.clone();
    let future = poll_fn(move |cx| {
        seen.note("polled");
        sender.send(cx.waker().clone()).unwrap();
        Poll::Pending
    });
    executor.spawn(future).detach();
    executor.run_pending();
    let waker = wakers.recv().unwrap();
    thread::spawn(|| waker.wake());
    assert!(executor.wait_for_task(Duration::from_secs(60)));
    executor.run_pending();
    assert!(!executor.wait_for_task(MS));

    executor.terminate();
    assert_eq!(Arc::strong_count(&log.0), 1, "the future ends with its loop, though a waker is left");
    let waker = wakers.recv().unwrap();
    thread::spawn(|| waker.wake()).join().unwrap();
    assert_eq!(log.take(), ["polled", "polled"]);
}

#[test]
fn a_panicking_future_ends_alone() {
    let executor = Executor::manual();
    let task = executor.spawn(async { panic!("on purpose") });
    executor.run_pending();
    assert!(task.is_finished() && executor.is_vacant());
}

#[test]
fn entering_nests() {
    let (outer, inner) = (Executor::manual(), Executor::manual());
    let _outer = outer.enter();
    let entered = inner.enter();
    assert!(outer.remote.in_loop() && outer.remote.local().is_none() && inner.remote.local().is_some());
    drop(entered);
    assert!(outer.remote.local().is_some());
    let remote = outer.remote.clone();
    assert!(!thread::spawn(move || remote.in_loop()).join().unwrap());
}

#[test]
fn offloaded_work_can_answer_a_manual_executor() {
    let executor = Executor::manual();
    let remote = executor.remote.clone();
    executor.offload(move || remote.submit(Submit::Normal, |_| {}).unwrap()).unwrap();
    assert!(executor.wait_for_task(Duration::from_secs(60)));
}
