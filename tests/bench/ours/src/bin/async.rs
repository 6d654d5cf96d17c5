//! Answers each frame with itself, from an async handler.

use netwright::codec::LengthFieldCodec;
use netwright::prelude::*;
use netwright::service::AsyncHandler;

fn main() -> Result<()> {
    bench_ours::serve(|| {
        pipeline![LengthFieldCodec::u32(), AsyncHandler::new(async |frame: ByteBuf| Ok(frame))]
    })
}
