#[path = "../ui_stages.rs"]
mod stages;

use netwright::prelude::*;
use stages::*;

fn main() {
    let _ = ServerBootstrap::new().child_pipeline(|| {
        pipeline![
            #[inline] //~ only `#[cfg(..)]` can go on a stage
            Lines,
        ]
    });
}
