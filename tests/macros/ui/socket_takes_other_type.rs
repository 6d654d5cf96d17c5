#[path = "../ui_stages.rs"]
mod stages;

use netwright::prelude::*;
use stages::*;

fn main() {
    let _ = ServerBootstrap::new().child_pipeline(|| { //~ the first stage writes `u32`, but the socket takes
        pipeline![
            Log,
            Tick,
        ]
    });
}
