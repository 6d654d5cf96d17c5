//! Costs inside one process.

use bench_common::micro::{serve, time};
use bench_ours::Count;
use netwright::pipeline::FitsSocket;
use netwright::prelude::*;
use std::hint::black_box;
use std::time::Duration;

const MESSAGES: usize = 2_000_000;

/// Makes a message of each byte.
struct Source;

#[handler]
impl Source {
    fn decode(&mut self, _: &mut Context<Self>, buf: &mut ByteBuf) -> Result<Option<u64>> {
        Ok(buf.read_u8().ok().map(u64::from))
    }
}

struct Sink;

#[handler]
impl Sink {
    fn channel_read(&mut self, _: &mut Context<Self>, msg: u64) {
        black_box(msg);
    }
}

struct Unconcerned;

#[handler]
impl Unconcerned {
    fn channel_inactive(&mut self, _: &mut Context<Self>) {}
}

/// Nanoseconds for a message to pass through `pipeline`.
fn timed(pipeline: impl FitsSocket<ByteBuf, ByteBuf>) -> impl FnMut() -> f64 {
    let (channel, input) = (EmbeddedChannel::new(pipeline), ByteBuf::from(vec![1; MESSAGES]));
    move || time(MESSAGES as u64, |_| channel.write_inbound(input.clone()))
}

/// Ten stages, in each of which the constant `$n` has another value.
macro_rules! one_more {
    (|$n:ident| $stage:expr) => {
        one_more!(|$n| $stage, 0 1 2 3 4 5 6 7 8 9)
    };
    ($stage:expr) => {
        one_more!(|_N| $stage)
    };
    (|$n:ident| $stage:expr, $($value:literal)*) => {{
        let mut short = timed(pipeline![Source, Sink]);
        let mut long = timed(pipeline![Source, $({ const $n: usize = $value; $stage },)* Sink]);
        serve(|| (long() - short()) / 10.0)
    }};
}

fn on_loop(group: &EventLoopGroup, sample: impl FnOnce() -> f64 + Send + 'static) -> f64 {
    group.next().submit(sample).wait().expect("the loop runs")
}

fn alloc(size: usize) {
    let group = EventLoopGroup::new(1).expect("a loop");
    let sample = move || {
        time(2_000_000, |n| (0..n).for_each(|_| drop(black_box(OutBuf::with_capacity(black_box(size))))))
    };
    serve(|| on_loop(&group, sample));
}

fn task() {
    let group = EventLoopGroup::new(1).expect("a loop");
    let remote = group.next();
    serve(|| {
        time(1_000_000, |n| {
            (0..n).for_each(|i| remote.execute(move || _ = black_box(i)).expect("the loop runs"));
            on_loop(&group, || 0.0);
        })
    });
}

fn timer() {
    fn set(on: &EventLoop, millis: u64) -> netwright::event_loop::ScheduledTask {
        on.schedule(Duration::from_millis(millis), || {}).expect("the loop runs")
    }

    let group = EventLoopGroup::new(1).expect("a loop");
    (0..10_000).for_each(|i| drop(set(&group.next(), 600_000 + i * 6)));
    let sample = || {
        let here = EventLoop::current().expect("on a loop");
        time(500_000, |n| (0..n).for_each(|i| assert!(set(&here, 30_000 + i % 1000).cancel())))
    };
    serve(|| on_loop(&group, sample));
}

fn main() {
    match &*bench_common::mode() {
        "stage" => one_more!(Count::<u64, 0>::default()),
        "stage-skipped" => one_more!(Unconcerned),
        "stage-boxed" => one_more!(Count::<u64, 0>::default().boxed()),
        "stage-boxed-varied" => one_more!(|N| Count::<u64, N>::default().boxed()),
        "task" => task(),
        "timer" => timer(),
        mode => alloc(mode.strip_prefix("alloc-").and_then(|size| size.parse().ok()).expect("a known mode")),
    }
}
