#[path = "../ui_stages.rs"]
mod stages;

use netwright::prelude::*;
use stages::*;

fn main() {
    let _ = ServerBootstrap::new().child_pipeline(|| {
        pipeline![
            codec: Lines,
            log: Log,
            codec: Shout, //~ two stages are named `codec`
        ]
    });
}
