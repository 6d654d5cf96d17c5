#[path = "../ui_stages.rs"]
mod stages;

use netwright::prelude::*;
use stages::*;

fn main() {
    let _ = ServerBootstrap::new().child_pipeline(|| {
        pipeline![
            switch![Lines, Shout],
            Log, //~ nothing may follow `switch![..]`
        ]
    });
}
