#[path = "../ui_stages.rs"]
mod stages;

use netwright::prelude::*;
use stages::*;

struct Mine;

#[handler]
impl Mine {
    fn write(&mut self, _: &mut Context<Self>, _: String) {}

    fn encode(&mut self, _: &mut Context<Self>, _: String, _: &mut OutBuf) {} //~ cannot have both
}

fn main() {
    let _ = ServerBootstrap::new().child_pipeline(|| pipeline![Lines, Mine, Shout]);
}
