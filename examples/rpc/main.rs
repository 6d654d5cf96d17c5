//! Remote calls with typed messages. It is a server unless `--connect` makes it a client.
//!
//! The client reads commands such as `add 1 2`, `divide 1 0` and `sleep 500` from its input, one on each
//! line. It makes the calls concurrently over one connection, and prints each answer as it comes.

mod client;
mod protocol;
mod server;
#[path = "../support/mod.rs"]
mod support;

use clap::Parser;
use std::time::Duration;

#[derive(Parser)]
struct Args {
    #[command(flatten)]
    server: support::ServerArgs,
    /// Be a client of the server at this address.
    #[arg(long, value_name = "ADDR")]
    connect: Option<String>,
    /// How long a client hears nothing before it sends a ping. A server hangs up after three times as long.
    #[arg(long, value_name = "MILLIS", default_value_t = 5000)]
    heartbeat: u32,
}

fn main() -> netwright::Result<()> {
    let args = Args::parse();
    let heartbeat = Duration::from_millis(args.heartbeat.into());
    match args.connect {
        Some(addr) => client::run(&addr, heartbeat),
        None => server::run(&args.server, heartbeat),
    }
}
