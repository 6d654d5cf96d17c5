//! Keeps one loop under churn, slow readers, resets and a flood, and checks every byte.
//!
//! Run it with `cargo test --release --test soak`, and add `-- --help` for its options.

#[path = "../leaks/descriptors.rs"]
mod descriptors;
mod peers;
mod server;

use clap::Parser;
use netwright_tests::counting::Counting;
use server::{Holdings, ServerProcess};
use std::time::{Duration, Instant};

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// A reply slower than this counts as starved.
const STARVED_AFTER: Duration = Duration::from_secs(2);
/// The loop's table of channels keeps the size of its peak.
const HEAP_KEPT_PER_CONNECTION: usize = 64;
const HEAP_SLACK: usize = 256 << 10;
/// The system's allocator keeps some freed pages, and code is paged in as it first runs.
const RESIDENT_SLACK: usize = 8 << 20;

#[derive(Parser)]
struct Args {
    /// How long the load lasts.
    #[arg(long, default_value_t = 300, value_parser = clap::value_parser!(u64).range(5..=86_400))]
    secs: u64,
    /// How many connections are open at a time.
    #[arg(long, default_value_t = 9000, value_parser = clap::value_parser!(u16).range(100..=20_000))]
    connections: u16,
    /// Fixes what the peers do.
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Be the server, in the process that the soak starts.
    #[arg(long, hide = true)]
    serve: bool,
}

fn main() {
    let args = Args::parse();
    let connections = usize::from(args.connections);
    descriptors::set_limit(libc::rlim_t::from(args.connections) + 1000);
    if args.serve {
        return server::serve();
    }

    let mut server = ServerProcess::start(connections);
    let (start, addr, end) =
        (server.holdings(), server.addr, Instant::now() + Duration::from_secs(args.secs));
    let (flooded, mut totals, peak) = std::thread::scope(|scope| {
        let flood = scope.spawn(|| peers::flood(addr, end));
        let crowd = scope.spawn(|| peers::crowd(addr, connections, args.seed, end));
        let mut peak = start;
        while !crowd.is_finished() {
            std::thread::sleep(Duration::from_millis(250));
            peak = peak.max(server.holdings());
        }
        (flood.join().unwrap(), crowd.join().unwrap(), peak)
    });
    let rest = settled(&mut server, start);
    server.stop();

    totals.latencies.sort_unstable();
    let latency = |share: f64| totals.latencies[((totals.latencies.len() - 1) as f64 * share) as usize];
    println!("{} s, {connections} connections at a time, on one loop", args.secs);
    println!(
        "connections: {} in all, {} slow readers, {} resets",
        totals.connections, totals.slow_readers, totals.resets
    );
    println!("checked: {} MB of replies, and {} MB of flood", totals.bytes / 1_000_000, flooded / 1_000_000);
    println!(
        "{} replies beside the flood: median {:.1?}, 99% {:.1?}, worst {:.1?}",
        totals.latencies.len(),
        latency(0.5),
        latency(0.99),
        latency(1.0)
    );
    println!("start: {start}\npeak:  {peak}\nend:   {rest}");

    assert!(peak.connections >= connections * 95 / 100, "the load never reached its size");
    assert!(totals.slow_readers > 0 && totals.resets > 0 && flooded > 0, "a kind of peer never ran");
    assert!(latency(1.0) < STARVED_AFTER, "a connection was starved");
    assert_eq!(
        [rest.connections, rest.buffers, rest.descriptors],
        [0, 0, start.descriptors],
        "something leaked"
    );
    assert!(rest.pool <= start.pool, "the pool kept its memory");
    assert!(rest.heap <= start.heap + HEAP_SLACK + HEAP_KEPT_PER_CONNECTION * connections, "the heap grew");
    assert!(rest.resident <= start.resident + RESIDENT_SLACK, "resident memory grew");
    println!("soak passed");
}

/// What the server holds once it has had the time that its pool takes to give idle memory back.
fn settled(server: &mut ServerProcess, start: Holdings) -> Holdings {
    for _ in 0..30 {
        std::thread::sleep(Duration::from_secs(1));
        let now = server.holdings();
        if now.connections == 0 && now.pool <= start.pool {
            break;
        }
    }
    server.holdings()
}
