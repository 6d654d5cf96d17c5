use netwright::prelude::*;

struct Mine;

#[handler]
impl Mine {
    fn chanel_read(&mut self, ctx: &mut Context<Self>, line: ByteBuf) { //~ did you mean `channel_read`?
        ctx.fire_channel_read(line);
    }
}

fn main() {
    let _ = ServerBootstrap::new().child_pipeline(|| Mine);
}
