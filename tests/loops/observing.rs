use std::collections::HashMap;
use std::future::pending;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Instant;

use metrics::{Counter, Gauge, Histogram, Key, KeyName, Metadata, Recorder, SharedString, Unit};
use netwright::buffer::{ByteBuf, PoolConfig, pool_stats};
use netwright::event_loop::EventLoop;

use crate::support::*;

#[test]
fn stats_count_the_backlog_timers_and_futures() {
    let (group, event_loop) = one_loop();
    let held = block(&event_loop);
    event_loop.schedule(LONG, || {}).unwrap();
    event_loop.spawn(pending::<()>());
    event_loop.execute(|| {}).unwrap();
    let stats = group.stats();
    drop(held);
    let stats = stats.wait().unwrap().remove(0);
    assert_eq!(
        (stats.name.as_str(), stats.pending_tasks, stats.timers, stats.futures),
        (event_loop.name(), 3, 1, 1)
    );
    stop(&group);
}

#[test]
fn a_loop_has_the_pool_it_was_given_and_trims_it_when_idle() {
    let config = PoolConfig::new(4096, 6).unwrap();
    let (_group, event_loop) = one_loop_with(|builder| builder.pool(config).idle_trim(10 * MS));
    let burst = || {
        let _buffers: Vec<_> = (0..256).map(|_| ByteBuf::from(&[7; 4096][..])).collect();
        pool_stats()
    };
    let (peak, start) = (event_loop.submit(burst).wait().unwrap(), Instant::now());
    assert_eq!(peak.reserved_bytes, peak.chunks * config.chunk_size());
    let idle = |pool: netwright::buffer::PoolStats| pool.cached_buffers == 0 && pool.chunks <= 1;
    while !idle(event_loop.stats().wait().unwrap().pool) {
        assert!(start.elapsed() < LONG, "the pool keeps its memory");
        thread::sleep(MS);
    }
}

#[derive(Default)]
struct Cells(Mutex<HashMap<String, Arc<AtomicU64>>>);

impl Cells {
    fn cell(&self, key: &Key) -> Arc<AtomicU64> {
        let name = format!("{} {}", key.name(), key.labels().next().unwrap().value());
        self.0.lock().unwrap().entry(name).or_default().clone()
    }
}

impl Recorder for Cells {
    fn describe_counter(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}
    fn describe_gauge(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}
    fn describe_histogram(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}

    fn register_counter(&self, key: &Key, _: &Metadata<'_>) -> Counter {
        Counter::from_arc(self.cell(key))
    }

    fn register_gauge(&self, key: &Key, _: &Metadata<'_>) -> Gauge {
        Gauge::from_arc(self.cell(key))
    }

    fn register_histogram(&self, _: &Key, _: &Metadata<'_>) -> Histogram {
        Histogram::noop()
    }
}

#[test]
fn stats_are_exported_as_metrics_labelled_by_loop() {
    let ((group, event_loop), cells) = (one_loop(), Cells::default());
    event_loop.schedule(LONG, || {}).unwrap();
    event_loop.rebuild_selector();
    metrics::with_local_recorder(&cells, || event_loop.stats().wait().unwrap().export_metrics());
    let value =
        |name| cells.0.lock().unwrap()[&format!("netwright_{name} {}", event_loop.name())].load(SeqCst);
    assert_eq!((value("selector_rebuilds_total"), f64::from_bits(value("timers"))), (1, 1.0));
    stop(&group);
}

#[test]
fn a_task_that_blocks_its_loop_is_reported_while_stuck_and_when_it_returns() {
    let (logs, (_group, event_loop)) = (Logs::capture(), one_loop_with(|b| b.stall_warning(Some(4 * MS))));
    let held = block(&event_loop);
    logs.wait_for_line_with(&["is stuck", event_loop.name()]);
    drop(held);
    logs.wait_for_line_with(&["a task blocked its event loop", event_loop.name()]);
}

#[test]
fn a_stall_after_a_long_lull_is_still_reported() {
    in_small_process(|| {
        let (logs, (_group, event_loop)) =
            (Logs::capture(), one_loop_with(|b| b.stall_warning(Some(4 * MS))));
        event_loop.schedule(2500 * MS, || {}).unwrap().future().wait().unwrap();
        let _held = block(&event_loop);
        logs.wait_for_line_with(&["is stuck"]);
    });
}

#[test]
fn a_long_turn_of_short_tasks_is_no_stall() {
    let logs = Logs::capture();
    let (group, event_loop) = one_loop_with(|b| b.name("brisk").io_ratio(100).stall_warning(Some(1000 * MS)));
    let fill =
        || (0..1500).for_each(|_| EventLoop::current().unwrap().execute(|| thread::sleep(MS)).unwrap());
    event_loop.submit(fill).wait().unwrap();
    event_loop.submit(|| {}).wait().unwrap();
    stop(&group);
    assert!(!logs.mention("brisk"));
}
