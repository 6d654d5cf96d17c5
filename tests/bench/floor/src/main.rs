//! The kernel's floor: `floor MODE --listen 127.0.0.1:0 [--to ADDR] [--dir DIR]`, on one thread.
//!
//! These loops know what the load generator sends and check almost nothing. They are yardsticks, not servers.

mod proto;
mod tcp;
mod udp;

fn main() -> std::io::Result<()> {
    match &*bench_common::mode() {
        "udp" => udp::serve(),
        mode => tcp::serve(mode),
    }
}
