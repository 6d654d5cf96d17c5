#[path = "../ui_stages.rs"]
mod stages;

use netwright::prelude::*;
use stages::*;

struct Mine;

#[handler(write = String)] //~ did you mean `writes`?
impl Mine {
    fn channel_read(&mut self, ctx: &mut Context<Self>, line: String) {
        ctx.write(line);
    }
}

fn main() {
    let _ = ServerBootstrap::new().child_pipeline(|| pipeline![Lines, Mine, Shout]);
}
