//! A key-value store with publish and subscribe, which speaks Redis's protocol.
//!
//! ```sh
//! redis-cli -p 9000 set greeting hello ex 60
//! redis-benchmark -p 9000 -q -P 64
//! ```

mod collections;
mod commands;
mod reply;
mod request;
mod session;
mod store;
#[path = "../support/mod.rs"]
mod support;
mod topics;

use clap::Parser;
use netwright::prelude::*;
use reply::ReplyEncoder;
use request::RequestDecoder;
use session::Session;
use std::sync::Arc;
use std::time::{Duration, Instant};
use store::Store;
use topics::Topics;

const SWEEP_PERIOD: Duration = Duration::from_millis(100);

/// A key-value store with publish and subscribe, which speaks Redis's protocol.
#[derive(Parser)]
struct Args {
    #[command(flatten)]
    server: support::ServerArgs,
}

fn main() -> Result<()> {
    let Args { server: args } = Args::parse();
    let group = args.start()?;
    let (store, topics) = (Arc::new(Store::new()), Arc::new(Topics::default()));

    let swept = store.clone();
    group
        .next()
        .schedule_with_fixed_delay(SWEEP_PERIOD, SWEEP_PERIOD, move || swept.sweep(Instant::now()))?;

    let server = ServerBootstrap::new()
        .group(&group, &group)
        .child_pipeline(move || {
            pipeline![RequestDecoder::default(), ReplyEncoder, Session::new(store.clone(), topics.clone())]
        })
        .bind(&args.listen)
        .wait()?;
    support::serve_until_signal(server.local_addr(), &group)
}
