#[path = "../ui_stages.rs"]
mod stages;

use netwright::prelude::*;
use stages::*;

fn main() {
    let _ = ServerBootstrap::new().child_pipeline(|| {
        pipeline![
            pipeline![Log, Lines],
            pipeline![Log, Tick], //~ this stage writes `u32`, but the stage before it accepts `String`
        ]
    });
}
