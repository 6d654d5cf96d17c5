#[path = "../ui_stages.rs"]
mod stages;

use netwright::prelude::*;
use stages::*;

struct Mine;

#[handler]
impl Mine {
    fn channel_active(&mut self, ctx: &mut Context<Self>) {
        let _ = ctx.fill(Lines); //~ may be absent cannot change the type
    }
}

fn main() {
    let _ = ServerBootstrap::new().child_pipeline(|| pipeline![Lines, Mine, Shout]);
}
