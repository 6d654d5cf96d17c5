#[path = "../ui_stages.rs"]
mod stages;

use netwright::prelude::*;
use stages::*;

fn main() {
    let _ = ServerBootstrap::new().child_pipeline(|| {
        pipeline![
            Lines,
            match 1 {
                0 => Log,
                1 => Shout,
                _ => Sum, //~ this arm reads `u32` and fires `u32`, but an earlier arm reads `String`
            },
        ]
    });
}
