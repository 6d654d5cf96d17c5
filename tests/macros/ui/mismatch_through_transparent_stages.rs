#[path = "../ui_stages.rs"]
mod stages;

use netwright::prelude::*;
use stages::*;

fn main() {
    let _ = ServerBootstrap::new().child_pipeline(|| {
        pipeline![
            Lines,
            Log,
            Some(Log),
            if true { Log } else { pipeline![Log, Log] },
            sum: Sum, //~ this stage reads `u32`, but the stage before it fires `String`
        ]
    });
}
