//! What the example servers share: their command line, logging, and stopping on a signal.

#![allow(dead_code, reason = "each example uses a part of it")]

pub mod tls;

use netwright::prelude::*;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use std::net::SocketAddr;
use std::time::Duration;

#[derive(clap::Parser)]
pub struct ServerArgs {
    /// The address to listen on. Port 0 picks a free one.
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:9000")]
    pub listen: String,
    /// How many event loops to run. 0 means two for each core.
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub workers: usize,
}

impl ServerArgs {
    /// Starts logging, and makes the loops. One group both accepts and serves.
    pub fn start(&self) -> Result<EventLoopGroup> {
        log_to_stderr();
        EventLoopGroup::new(self.workers)
    }
}

/// Logs at the level that `RUST_LOG` names, or else at `info`.
pub fn log_to_stderr() {
    let level = std::env::var("RUST_LOG").ok().and_then(|level| level.parse().ok());
    tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        .with_max_level(level.unwrap_or(tracing::Level::INFO))
        .init();
}

/// Announces the server, waits for SIGINT or SIGTERM, and lets its connections finish.
pub fn serve_until_signal(addr: SocketAddr, group: &EventLoopGroup) -> Result<()> {
    let mut signals = Signals::new([SIGINT, SIGTERM])?;
    println!("listening on {addr}");
    let signal = signals.forever().next();
    tracing::info!(signal, "shutting down");
    group.shutdown_gracefully_with(Duration::ZERO, Duration::from_secs(10)).wait()
}
