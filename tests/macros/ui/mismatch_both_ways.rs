#[path = "../ui_stages.rs"]
mod stages;

use netwright::prelude::*;
use stages::*;

fn main() {
    let _ = ServerBootstrap::new().child_pipeline(|| {
        pipeline![
            Lines::new(80),
            Lines::new(80), //~ this stage reads ~ this stage writes
            Shout,
        ]
    });
}
