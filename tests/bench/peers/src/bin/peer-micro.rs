//! The Rust peers' side of the micro rows: `peer-micro alloc-SIZE|task|timer`.

use bench_common::micro::{serve, time};
use bench_peers::runtime;
use bytes::BytesMut;
use std::hint::black_box;
use std::task::{Context, Waker};
use std::time::Duration;
use tokio::sync::mpsc;

fn alloc(size: usize) {
    serve(|| {
        time(2_000_000, |ops| {
            (0..ops).for_each(|_| drop(black_box(BytesMut::with_capacity(black_box(size)))))
        })
    });
}

fn timer() {
    let runtime = runtime();
    let _entered = runtime.enter();
    let mut context = Context::from_waker(Waker::noop());
    let mut set = |millis: u64| {
        let mut sleep = Box::pin(tokio::time::sleep(Duration::from_millis(millis)));
        assert!(sleep.as_mut().poll(&mut context).is_pending());
        sleep
    };
    let _pending: Vec<_> = (0..10_000).map(|i| set(600_000 + i * 6)).collect();
    serve(|| time(500_000, |ops| (0..ops).for_each(|i| drop(set(30_000 + i % 1000)))));
}

/// A channel of boxed closures, which is cheaper than `Handle::spawn`. A sample ends when all have run.
fn task() {
    let (tasks, mut queue) = mpsc::unbounded_channel::<Box<dyn FnOnce() + Send>>();
    std::thread::spawn(move || {
        runtime().block_on(async {
            while let Some(task) = queue.recv().await {
                task();
            }
        })
    });
    serve(|| {
        time(1_000_000, |ops| {
            (0..ops).for_each(|i| tasks.send(Box::new(move || _ = black_box(i))).unwrap());
            let (done, finished) = std::sync::mpsc::channel();
            tasks.send(Box::new(move || done.send(()).unwrap())).unwrap();
            finished.recv().unwrap();
        })
    });
}

fn main() {
    match &*bench_common::mode() {
        "task" => task(),
        "timer" => timer(),
        mode => alloc(mode.strip_prefix("alloc-").and_then(|size| size.parse().ok()).expect("a known mode")),
    }
}
