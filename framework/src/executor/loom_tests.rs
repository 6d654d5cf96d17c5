//! Every interleaving of submitters with a loop that sleeps and shuts down.

use loom::sync::{Arc, Condvar, Mutex};
use loom::thread;

use super::LoopState;
use super::inbox::{Duty, Inbox};

/// An inbox, and a selector's waker: a wake-up that comes before the wait is kept.
struct Loop {
    inbox: Inbox<u8>,
    woken: Mutex<bool>,
    changed: Condvar,
}

impl Loop {
    fn new(state: LoopState) -> Arc<Self> {
        Arc::new(Self { inbox: Inbox::new(state), woken: Mutex::new(false), changed: Condvar::new() })
    }

    fn perform(&self, duty: Duty) {
        if duty == Duty::Wake {
            *self.woken.lock().unwrap() = true;
            self.changed.notify_one();
        }
    }

    /// Has no timeout, so a lost wake-up is a deadlock, which loom reports.
    fn select(&self) {
        if self.inbox.try_sleep() {
            let mut woken = self.woken.lock().unwrap();
            while !std::mem::take(&mut *woken) {
                woken = self.changed.wait(woken).unwrap();
            }
        }
        self.inbox.awake();
    }
}

fn elsewhere<T: 'static>(
    shared: &Arc<Loop>,
    act: impl FnOnce(&Loop) -> T + 'static,
) -> thread::JoinHandle<T> {
    let shared = shared.clone();
    thread::spawn(move || act(&shared))
}

#[test]
fn loom_no_wake_up_is_lost() {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(3);
    model.check(|| {
        let shared = Loop::new(LoopState::Started);
        elsewhere(&shared, |to| to.perform(to.inbox.open().unwrap().push(1, true)));
        elsewhere(&shared, |to| to.perform(to.inbox.open().unwrap().push_tail(2)));
        let mut seen = Vec::new();
        while seen.len() < 2 {
            shared.select();
            if shared.inbox.has_tasks() {
                seen.extend(shared.inbox.take_tasks(Vec::new()));
            }
            if shared.inbox.has_tail() {
                seen.extend(shared.inbox.take_tail(Vec::new()));
            }
        }
        assert_eq!(seen.iter().sum::<u8>(), 3);
    });
}

#[test]
fn loom_a_shutdown_wakes_a_loop_with_no_tasks() {
    loom::model(|| {
        let shared = Loop::new(LoopState::Started);
        elsewhere(&shared, |to| to.perform(to.inbox.open().unwrap().begin_shutdown()));
        shared.select();
        assert_eq!(shared.inbox.state(), LoopState::ShuttingDown);
    });
}

#[test]
fn loom_exactly_one_submitter_starts_the_thread() {
    loom::model(|| {
        let shared = Loop::new(LoopState::NotStarted);
        let task = elsewhere(&shared, |to| to.inbox.open().unwrap().push(1, false));
        let duties = [shared.inbox.open().unwrap().begin_shutdown(), task.join().unwrap()];
        assert_eq!(duties.iter().filter(|duty| **duty == Duty::Start).count(), 1);
    });
}

#[test]
fn loom_a_task_is_refused_or_seen_by_the_last_drain() {
    loom::model(|| {
        let shared = Loop::new(LoopState::ShuttingDown);
        let accepted = elsewhere(&shared, |to| to.inbox.open().map(|inbox| inbox.push(1, true)).is_some());
        shared.inbox.advance(LoopState::ShutDown);
        let drained = shared.inbox.has_tasks() && shared.inbox.take_tasks(Vec::new()) == [1];
        assert_eq!(accepted.join().unwrap(), drained);
    });
}
