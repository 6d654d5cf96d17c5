use std::future::pending;
use std::rc::Rc;
use std::sync::mpsc;

use netwright::event_loop::{EventLoop, LoopError};
use netwright::promise::{Promise, PromiseError};

use crate::support::*;

#[test]
fn a_future_that_is_not_send_runs_on_its_loop_and_awaits_other_work() {
    let (_group, event_loop) = one_loop();
    let sum = event_loop.spawn_with(|| async {
        let (event_loop, local) = (EventLoop::current().unwrap(), Rc::new(40));
        event_loop.schedule(MS, || {}).unwrap().future().await.unwrap();
        event_loop.offload(|| 2).await.unwrap() + *local
    });
    assert_eq!(sum.wait_timeout(LONG).unwrap(), 42);
}

#[test]
fn a_panic_in_a_future_fails_it() {
    let (_group, event_loop) = one_loop();
    let error = event_loop.spawn::<()>(async { panic!("on purpose") }).wait().unwrap_err();
    assert!(matches!(loop_error(&error), LoopError::Panicked(_)));
}

#[test]
fn cancelling_drops_a_waiting_future() {
    let ((_group, event_loop), (alive, signs)) = (one_loop(), mpsc::channel());
    let future = event_loop.spawn(async move { (alive.send(()), pending::<()>().await).1 });
    take(&signs, 1);
    assert!(future.cancel());
    assert_eq!(signs.recv_timeout(LONG), Err(mpsc::RecvTimeoutError::Disconnected));
}

#[test]
fn a_future_left_at_shutdown_is_abandoned() {
    let (group, event_loop) = one_loop();
    let future = event_loop.spawn(pending::<()>());
    stop(&group);
    assert_eq!(promise_error(future.result().unwrap()), PromiseError::Abandoned);
}

#[test]
fn tokio_tasks_and_loops_can_all_await_one_result() {
    let ((_group, event_loop), promise) = (one_loop(), Promise::new());
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let on_loop = event_loop.spawn(promise.future());
    let on_tokio = [(); 3].map(|()| runtime.spawn(promise.future()));
    runtime.block_on(async {
        tokio::task::yield_now().await;
        event_loop.submit(move || promise.try_success(7));
        for task in on_tokio {
            assert_eq!(task.await.unwrap().unwrap(), 7);
        }
        assert_eq!(on_loop.await.unwrap().unwrap(), 7);
    });
}
