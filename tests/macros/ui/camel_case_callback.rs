#[path = "../ui_stages.rs"]
mod stages;

use netwright::prelude::*;
use stages::*;

struct Mine;

#[handler]
impl Mine {
    #[allow(non_snake_case)]
    fn exceptionCaught(&mut self, _: &mut Context<Self>, _: Error) {} //~ did you mean `exception_caught`?
}

fn main() {
    let _ = ServerBootstrap::new().child_pipeline(|| pipeline![Lines, Mine, Shout]);
}
