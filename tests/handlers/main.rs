//! The stock handlers that watch a channel.

mod idle_state;
mod logging;
mod timeouts;

fn secs(count: u64) -> std::time::Duration {
    std::time::Duration::from_secs(count)
}
