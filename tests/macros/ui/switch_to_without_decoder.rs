#[path = "../ui_stages.rs"]
mod stages;

use netwright::prelude::*;
use stages::*;

struct Mine;

#[handler]
impl Mine {
    fn channel_active(&mut self, ctx: &mut Context<Self>) {
        let _ = ctx.switch_to(pipeline![Sum]); //~ the first stage reads `u32`
    }
}

fn main() {
    let _ = ServerBootstrap::new().child_pipeline(|| pipeline![switch![Lines, Mine]]);
}
