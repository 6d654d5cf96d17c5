#[path = "../ui_stages.rs"]
mod stages;

use netwright::prelude::*;
use stages::*;

fn main() {
    let _ = ServerBootstrap::new().child_pipeline(|| {
        pipeline![
            Lines,
            if true {
                Shout
            } else {
                Tick //~ this arm accepts `u32` and writes `u32`, but an earlier arm accepts `String`
            },
        ]
    });
}
