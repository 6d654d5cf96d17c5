#[path = "../ui_stages.rs"]
mod stages;

use netwright::prelude::*;
use stages::*;

fn main() {
    let _ = ServerBootstrap::new().child_pipeline(|| {
        pipeline![
            if true { Lines::new(80) }, //~ may be absent cannot change the type
            Shout,
        ]
    });
}
