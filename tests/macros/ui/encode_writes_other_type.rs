#[path = "../ui_stages.rs"]
mod stages;

use netwright::prelude::*;
use stages::*;

struct Mine;

#[handler(writes = u32)] //~ `encode` makes bytes
impl Mine {
    fn encode(&mut self, _: &mut Context<Self>, _: String, _: &mut OutBuf) {}
}

fn main() {
    let _ = ServerBootstrap::new().child_pipeline(|| pipeline![Lines]);
}
