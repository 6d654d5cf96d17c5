#[path = "../ui_stages.rs"]
mod stages;

use netwright::prelude::*;
use stages::*;

struct Mine;

#[handler]
impl Mine {
    fn decode_last(&mut self, _: &mut Context<Self>, _: &mut ByteBuf) -> Result<Option<u32>> { //~ add `decode`
        Ok(None)
    }
}

fn main() {
    let _ = ServerBootstrap::new().child_pipeline(|| pipeline![Lines, Mine, Shout]);
}
