#[path = "../ui_stages.rs"]
mod stages;

use netwright::prelude::*;
use stages::*;

struct Mine;

#[handler(fires = usize)]
impl Mine {
    fn channel_read(&mut self, ctx: &mut Context<Self>, line: String) {
        ctx.fire_channel_read(line.len());
        ctx.remove_self(); //~ may be absent cannot change the type
    }
}

fn main() {
    let _ = ServerBootstrap::new().child_pipeline(|| pipeline![Lines, Mine]);
}
