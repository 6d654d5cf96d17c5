use netwright::prelude::*;

#[handler] //~ goes on the `impl` block
struct Mine;

fn main() {
    let _ = Mine;
}
