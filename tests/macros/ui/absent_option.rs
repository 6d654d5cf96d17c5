#[path = "../ui_stages.rs"]
mod stages;

use netwright::prelude::*;
use stages::*;

fn main() {
    let _ = ServerBootstrap::new().child_pipeline(|| {
        pipeline![
            Some(Lines::new(80)), //~ may be absent cannot change the type
            Shout,
        ]
    });
}
