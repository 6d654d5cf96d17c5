#[path = "../ui_stages.rs"]
mod stages;

use netwright::prelude::*;
use stages::*;

struct Mine;

#[handler]
impl Mine {
    fn decode(&mut self, _: &mut Context<Self>, _: &mut ByteBuf) -> Option<String> { //~ must return `Result<Option<T>>`
        None
    }
}

fn main() {
    let _ = ServerBootstrap::new().child_pipeline(|| pipeline![Mine, Sum]);
}
