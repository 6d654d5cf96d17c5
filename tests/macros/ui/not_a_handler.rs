#[path = "../ui_stages.rs"]
mod stages;

use netwright::prelude::*;
use stages::*;

struct Plain;

fn main() {
    let _ = ServerBootstrap::new().child_pipeline(|| {
        pipeline![
            Lines,
            Plain, //~ `Plain` is not a handler
            Shout,
        ]
    });
}
