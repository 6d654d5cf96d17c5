//! Every interleaving of completing, cancelling, waiting and listening.

use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::task::{Context, Wake, Waker};

use loom::thread;

use super::Promise;

#[test]
fn loom_completion_and_cancellation_have_one_winner() {
    loom::model(|| {
        let promise = Promise::new();
        let (future, canceller) = (promise.future(), promise.future());
        let succeeded = thread::spawn(move || promise.try_success(7));
        let cancelled = thread::spawn(move || canceller.cancel());
        let value = future.wait().ok();
        let succeeded = succeeded.join().unwrap();
        assert_ne!(succeeded, cancelled.join().unwrap());
        assert_eq!(value, succeeded.then_some(7));
    });
}

#[test]
fn loom_listeners_run_once_and_in_order_whenever_they_are_added() {
    loom::model(|| {
        let promise = Promise::new();
        let (future, calls) = (promise.future(), Arc::new(Mutex::new(Vec::new())));
        let completer = thread::spawn(move || promise.try_success(()));
        for number in 0..3 {
            let calls = calls.clone();
            future.add_listener(move |_| {
                thread::yield_now();
                calls.lock().unwrap().push(number);
            });
        }
        completer.join().unwrap();
        assert_eq!(*calls.lock().unwrap(), [0, 1, 2]);
    });
}

#[test]
fn loom_a_pending_poll_is_always_woken() {
    struct Flag(AtomicBool);
    impl Wake for Flag {
        fn wake(self: Arc<Self>) {
            self.0.store(true, SeqCst);
        }
    }

    loom::model(|| {
        let promise = Promise::<()>::new();
        let (mut future, woken) = (promise.future(), Arc::new(Flag(false.into())));
        let abandoner = thread::spawn(move || drop(promise));
        let poll = Pin::new(&mut future).poll(&mut Context::from_waker(&Waker::from(woken.clone())));
        abandoner.join().unwrap();
        assert_eq!(poll.is_pending(), woken.0.load(SeqCst));
    });
}

#[test]
fn loom_an_operation_that_starts_is_never_cancelled() {
    loom::model(|| {
        let promise = Promise::<()>::new();
        let future = promise.future();
        let cancelled = thread::spawn(move || future.cancel());
        assert_ne!(promise.set_uncancellable(), cancelled.join().unwrap());
    });
}
