#[path = "../ui_stages.rs"]
mod stages;

use netwright::prelude::*;
use stages::*;

fn main() {
    let _ = ServerBootstrap::new().child_pipeline(|| {
        pipeline![
            switch![
                Tick, //~ the first stage in `switch![..]` writes `u32`
            ],
        ]
    });
}
