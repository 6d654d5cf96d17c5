#[path = "../ui_stages.rs"]
mod stages;

use netwright::prelude::*;
use stages::*;

struct Mine;

#[handler]
impl Mine {
    fn channel_read(&mut self, _: &mut Context<Self>, _: &str) {} //~ take an owned type
}

fn main() {
    let _ = ServerBootstrap::new().child_pipeline(|| pipeline![Lines, Mine, Shout]);
}
