use netwright::prelude::*;

fn main() {
    let _ = ServerBootstrap::new().child_pipeline(|| pipeline![]); //~ at least one stage
}
