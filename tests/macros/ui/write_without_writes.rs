#[path = "../ui_stages.rs"]
mod stages;

use netwright::prelude::*;
use stages::*;

struct Mine;

#[handler]
impl Mine {
    fn channel_read(&mut self, ctx: &mut Context<Self>, line: String) {
        ctx.write(line); //~ `#[handler(writes = String)]`
    }
}

fn main() {
    let _ = ServerBootstrap::new().child_pipeline(|| pipeline![Lines, Mine, Shout]);
}
