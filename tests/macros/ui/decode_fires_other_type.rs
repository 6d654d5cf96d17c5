#[path = "../ui_stages.rs"]
mod stages;

use netwright::prelude::*;
use stages::*;

struct Mine;

#[handler(fires = u32)]
impl Mine {
    fn decode(&mut self, _: &mut Context<Self>, _: &mut ByteBuf) -> Result<Option<String>> { //~ a decoder that fires `u32`
        Ok(None)
    }
}

fn main() {
    let _ = ServerBootstrap::new().child_pipeline(|| pipeline![Mine, Sum]);
}
