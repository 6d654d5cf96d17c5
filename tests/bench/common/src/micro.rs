//! The line protocol of micro programs: print `ready`, then answer each line of input with one sample.

use std::time::Instant;

/// Nanoseconds per operation of `run(ops)`.
pub fn time(ops: u64, run: impl FnOnce(u64)) -> f64 {
    let start = Instant::now();
    run(ops);
    start.elapsed().as_nanos() as f64 / ops as f64
}

/// Warms `sample` up, then prints one result of it for each line of input.
pub fn serve(mut sample: impl FnMut() -> f64) {
    sample();
    println!("ready");
    for _ in std::io::stdin().lines() {
        println!("ns {}", sample());
    }
}
