#[path = "../ui_stages.rs"]
mod stages;

use netwright::prelude::*;
use stages::*;

struct Mine;

#[handler]
impl Mine {
    async fn channel_read(&mut self, ctx: &mut Context<Self>, line: String) { //~ `ctx.spawn(
        ctx.fire_channel_read(line);
    }
}

fn main() {
    let _ = ServerBootstrap::new().child_pipeline(|| pipeline![Lines, Mine, Shout]);
}
