//! The server that `compile_long` adds stages to.

use bench_ours::Echo;
use netwright::codec::LengthFieldCodec;
use netwright::prelude::*;

fn main() -> Result<()> {
    bench_ours::serve(|| pipeline![LengthFieldCodec::u32(), Echo])
}
