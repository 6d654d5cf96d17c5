#[path = "../ui_stages.rs"]
mod stages;

use netwright::prelude::*;
use stages::*;

struct Mine;

#[handler]
impl Mine {
    fn decode(&mut self, _: &mut Context<Self>, _: &mut ByteBuf) -> Result<Option<u32>> {
        Ok(None)
    }

    fn channel_read(&mut self, ctx: &mut Context<Self>, line: String) { //~ cannot have both
        ctx.fire_channel_read(line);
    }
}

fn main() {
    let _ = ServerBootstrap::new().child_pipeline(|| pipeline![Lines, Mine, Shout]);
}
