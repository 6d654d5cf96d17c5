#[path = "../ui_stages.rs"]
mod stages;

use netwright::prelude::*;
use stages::*;

fn main() {
    let _ = ServerBootstrap::new().child_pipeline(|| {
        pipeline![
            switch![
                Sum, //~ the first stage in `switch![..]` reads `u32`
            ],
        ]
    });
}
