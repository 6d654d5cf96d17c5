use std::cell::Cell;
use std::pin::Pin;
use std::sync::{Arc, mpsc};
use std::task::{Context, Wake, Waker};
use std::{io, thread};

use netwright::event_loop::EventLoop;
use netwright::promise::{ChannelFuture, Promise, PromiseError};

use crate::support::*;

fn promise_of(event_loop: &EventLoop) -> Promise {
    let (sender, made) = mpsc::channel();
    event_loop.execute(move || sender.send(Promise::new()).unwrap()).unwrap();
    made.recv_timeout(LONG).unwrap()
}

#[test]
fn a_promise_completes_once() {
    // A value that is `Send` but not `Sync` will do.
    let promise = Promise::new();
    let future = promise.future();
    assert!(!future.is_done() && future.result().is_none());
    promise.set_success(Cell::new(1)).unwrap();
    assert!(!promise.try_success(Cell::new(2)) && !promise.try_failure(io::Error::other("late")));
    assert_eq!(promise.set_failure(io::Error::other("late")), Err(PromiseError::AlreadyDone));
    drop(promise);
    assert!(future.is_success() && !future.cancel());
    assert_eq!(thread::spawn(move || future.wait()).join().unwrap().unwrap().get(), 1);
}

#[test]
fn a_failure_keeps_its_cause() {
    let promise = Promise::<()>::new();
    promise.try_failure(io::Error::from(io::ErrorKind::BrokenPipe));
    assert_eq!(promise.future().wait().unwrap_err().io_kind(), Some(io::ErrorKind::BrokenPipe));
}

#[test]
fn a_failure_can_be_passed_on_as_a_standard_error() {
    let promise = Promise::<()>::new();
    promise.try_failure(io::Error::other("no route"));
    let error: Box<dyn std::error::Error> = Box::new(promise.future().wait().unwrap_err().into_std());
    assert_eq!(error.to_string(), "no route");
}

#[test]
fn a_cancelled_promise_is_done_and_not_successful() {
    let promise = Promise::new();
    let future = promise.future();
    assert!(future.cancel() && !future.cancel());
    assert!(future.is_done() && future.is_cancelled() && !future.is_success());
    assert!(promise.is_cancelled() && !promise.set_uncancellable() && !promise.try_success(()));
    assert_eq!(promise_error(future.wait()), PromiseError::Cancelled);
}

#[test]
fn an_uncancellable_promise_stays_pending() {
    let promise = Promise::new();
    assert!(promise.set_uncancellable() && !promise.future().cancel() && !promise.is_done());
    assert!(promise.try_success(()) && promise.set_uncancellable());
}

#[test]
fn a_dropped_promise_fails() {
    let future = Promise::<()>::new().future();
    assert_eq!(promise_error(future.wait()), PromiseError::Abandoned);
}

#[test]
fn listeners_run_once_and_in_order_whatever_they_do() {
    let (logs, promise, (notes, ran)) = (Logs::capture(), Promise::new(), Notes::new());
    let listen = |future: &ChannelFuture, note: Box<dyn Fn() + Send>| future.add_listener(move |_| note());
    let (future, same, nested) = (promise.future(), promise.future(), notes.task("added by a listener"));
    future.add_listener(move |_| _ = listen(&same, Box::new(nested)));
    listen(&future, Box::new(notes.task("second")));
    let removed = listen(&future, Box::new(notes.task("removed")));
    future.add_listener(|_| panic!("in a listener"));
    let third = listen(&future, Box::new(notes.task("third")));
    assert!(!Promise::<()>::new().future().remove_listener(third));
    assert!(future.remove_listener(removed) && !future.remove_listener(removed));
    promise.try_success(());
    listen(&future, Box::new(notes.task("added late")));
    assert_eq!(ran.try_iter().collect::<Vec<_>>(), ["second", "third", "added by a listener", "added late"]);
    logs.wait_for_line_with(&["a listener panicked", "in a listener"]);
}

#[test]
fn listeners_run_on_the_loop_and_after_waiters_are_released() {
    let ((_group, event_loop), (sender, ran)) = (one_loop(), mpsc::channel());
    let promise = promise_of(&event_loop);
    let (future, (released, release), late) = (promise.future(), mpsc::channel(), sender.clone());
    future.add_listener(move |_| {
        sender.send(release.recv_timeout(LONG).ok().and(EventLoop::current())).unwrap()
    });
    event_loop.schedule(5 * MS, move || _ = promise.try_success(())).unwrap();
    future.wait().unwrap();
    released.send(()).unwrap();
    future.add_listener(move |_| late.send(EventLoop::current()).unwrap());
    assert_eq!(take(&ran, 2), [Some(event_loop.clone()), Some(event_loop)]);
}

/// Promises that each complete the next from a listener: the first, and all the futures.
fn chain(length: usize) -> (Promise, Vec<ChannelFuture>) {
    let mut first = Promise::new();
    let mut futures = vec![first.future()];
    for _ in 1..length {
        let next = std::mem::take(&mut first);
        futures.push(first.future());
        first.future().add_listener(move |_| _ = next.try_success(()));
    }
    (first, futures)
}

#[test]
fn listeners_nest_eight_deep_and_then_go_through_the_queue() {
    let (_group, event_loop) = one_loop();
    let start = || {
        let (first, futures) = chain(20);
        first.try_success(());
        (futures.iter().filter(|future| future.is_done()).count(), futures[0].clone())
    };
    let (done_at_once, last) = event_loop.submit(start).wait().unwrap();
    assert_eq!(done_at_once, 9);
    last.wait_timeout(LONG).unwrap();
}

#[test]
fn a_long_chain_with_no_loop_does_not_overflow_the_stack() {
    let (first, futures) = chain(50_000);
    first.try_success(());
    assert!(futures.iter().all(ChannelFuture::is_success));
}

#[test]
fn blocking_on_its_own_loop_fails_unless_the_promise_is_done() {
    let (_group, event_loop) = one_loop();
    let wait = || {
        let promise = Promise::new();
        let errors = [promise.future().wait(), promise.future().wait_timeout(LONG)].map(promise_error);
        promise.try_success(());
        (errors, promise.future().wait().is_ok())
    };
    assert_eq!(event_loop.submit(wait).wait_timeout(LONG).unwrap(), ([PromiseError::Deadlock; 2], true));
}

#[test]
fn a_wait_that_times_out_does_not_cancel() {
    let promise = Promise::new();
    assert_eq!(promise_error(promise.future().wait_timeout(MS)), PromiseError::TimedOut);
    assert!(promise.try_success(()));
    promise.future().wait_timeout(std::time::Duration::MAX).unwrap();
}

#[test]
fn progress_reaches_the_loop_in_order_and_stops_at_completion() {
    let ((group, event_loop), (sender, seen)) = (one_loop(), mpsc::channel());
    let (promise, same) = (promise_of(&event_loop), event_loop.clone());
    promise
        .future()
        .on_progress(move |done, total| sender.send((done, total, same.in_event_loop())).unwrap());
    promise.report_progress(1, 3);
    promise.report_progress(2, 3);
    promise.try_success(());
    promise.report_progress(3, 3);
    stop(&group);
    assert_eq!(seen.iter().collect::<Vec<_>>(), [(1, 3, true), (2, 3, true)]);
}

#[test]
fn a_dropped_future_takes_its_waker_with_it() {
    struct Idle;
    impl Wake for Idle {
        fn wake(self: Arc<Self>) {}
    }
    let (promise, wakers) = (Promise::<()>::new(), [Arc::new(Idle), Arc::new(Idle)]);
    let mut future = promise.future();
    for waker in &wakers {
        assert!(
            Pin::new(&mut future).poll(&mut Context::from_waker(&Waker::from(waker.clone()))).is_pending()
        );
    }
    assert_eq!(wakers.each_ref().map(Arc::strong_count), [1, 2]);
    drop(future);
    assert_eq!(wakers.each_ref().map(Arc::strong_count), [1, 1]);
}
