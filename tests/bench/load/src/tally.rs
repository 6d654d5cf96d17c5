//! The clock and the counts of one round.

use std::time::{Duration, Instant};

pub struct Tally {
    start: Instant,
    pub end: Instant,
    latencies: Vec<Duration>,
}

impl Tally {
    pub fn start(secs: f64) -> Tally {
        let start = Instant::now();
        Tally { start, end: start + Duration::from_secs_f64(secs), latencies: Vec::new() }
    }

    /// True until time is up and at least one batch is done.
    pub fn running(&self) -> bool {
        self.latencies.is_empty() || Instant::now() < self.end
    }

    /// Counts one finished batch.
    pub fn record(&mut self, latency: Duration) {
        self.latencies.push(latency);
    }

    pub fn json(mut self, messages_per_batch: usize) -> String {
        let (secs, count) = (self.start.elapsed().as_secs_f64(), self.latencies.len());
        let p99 = self.latencies.select_nth_unstable(count * 99 / 100).1.as_secs_f64() * 1e6;
        format!(r#"{{"msgs":{},"secs":{secs},"p99_us":{p99}}}"#, count * messages_per_batch)
    }
}
