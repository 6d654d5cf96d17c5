#[path = "../ui_stages.rs"]
mod stages;

use netwright::prelude::*;
use stages::*;

fn main() {
    let _ = ServerBootstrap::new().child_pipeline(|| { //~ the first stage reads `u32`, but the socket gives
        pipeline![
            Log,
            Sum,
        ]
    });
}
