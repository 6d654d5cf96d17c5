#[path = "../ui_stages.rs"]
mod stages;

use netwright::prelude::*;
use stages::*;

fn main() {
    let _ = ServerBootstrap::new().child_pipeline(|| {
        pipeline![
            Lines,
            if true { Log; }, //~ no arm here gives a stage
            Shout,
        ]
    });
}
