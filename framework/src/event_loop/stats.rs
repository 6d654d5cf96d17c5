//! A snapshot of one loop's counters.

use std::sync::atomic::Ordering::Relaxed;

use super::lifecycle::Lifecycle;
use crate::buffer::{PoolStats, pool_stats};
use crate::executor::Executor;

/// What one loop holds and has done, taken between two tasks on that loop.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LoopStats {
    /// The name of the loop's thread.
    pub name: String,
    /// Connections open now.
    pub connections: u64,
    /// Connections opened so far.
    pub connections_total: u64,
    /// Bytes read from sockets so far.
    pub bytes_read: u64,
    /// Bytes written to sockets so far.
    pub bytes_written: u64,
    /// Bytes that were written to channels and have not reached their sockets.
    pub pending_write_bytes: u64,
    /// Tasks and tail tasks that were waiting when the snapshot was asked for.
    pub pending_tasks: u64,
    /// Tasks, tail tasks and timers run so far.
    pub tasks_run: u64,
    /// Timers that have neither started nor been cancelled.
    pub timers: u64,
    /// Futures that have been spawned and have not finished.
    pub futures: u64,
    /// How often the selector has been replaced.
    pub selector_rebuilds: u64,
    /// What the loop's buffer pool holds.
    pub pool: PoolStats,
}

impl LoopStats {
    pub(super) fn of_unstarted(life: &Lifecycle) -> Self {
        Self { name: life.name.clone(), ..Self::default() }
    }

    pub(super) fn take(executor: &Executor, life: &Lifecycle, backlog: usize) -> Self {
        let counters = executor.counters();
        Self {
            name: life.name.clone(),
            connections: counters.connections.get(),
            connections_total: counters.connections_total.get(),
            bytes_read: counters.bytes_read.get(),
            bytes_written: counters.bytes_written.get(),
            pending_write_bytes: counters.pending_write_bytes.get(),
            pending_tasks: backlog as u64,
            tasks_run: executor.tasks_run(),
            timers: executor.timer_count() as u64,
            futures: executor.future_count() as u64,
            selector_rebuilds: life.rebuilds.load(Relaxed),
            pool: pool_stats(),
        }
    }

    /// Hands the figures to the installed [`metrics`] recorder.
    ///
    /// Each is named `netwright_<field>` and labelled `event_loop`. Running totals are counters,
    /// whose names end in `_total`, and the rest are gauges.
    #[cfg(feature = "metrics")]
    pub fn export_metrics(&self) {
        let counters = [
            ("netwright_connections_total", self.connections_total),
            ("netwright_bytes_read_total", self.bytes_read),
            ("netwright_bytes_written_total", self.bytes_written),
            ("netwright_tasks_run_total", self.tasks_run),
            ("netwright_selector_rebuilds_total", self.selector_rebuilds),
        ];
        let gauges = [
            ("netwright_connections", self.connections),
            ("netwright_pending_write_bytes", self.pending_write_bytes),
            ("netwright_pending_tasks", self.pending_tasks),
            ("netwright_timers", self.timers),
            ("netwright_futures", self.futures),
            ("netwright_pool_reserved_bytes", self.pool.reserved_bytes as u64),
            ("netwright_pool_committed_bytes", self.pool.committed_bytes as u64),
            ("netwright_pool_used_bytes", self.pool.used_bytes as u64),
            ("netwright_pool_live_buffers", self.pool.live_buffers as u64),
        ];
        for (name, value) in counters {
            metrics::counter!(name, "event_loop" => self.name.clone()).absolute(value);
        }
        for (name, value) in gauges {
            metrics::gauge!(name, "event_loop" => self.name.clone()).set(value as f64);
        }
    }
}
