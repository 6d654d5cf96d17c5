//! Sends back each frame: a 4-byte big-endian length, then the payload, 1 MiB at most in all.

mod support;

use clap::Parser;
use netwright::codec::LengthFieldCodec;
use netwright::prelude::*;

struct Echo;

#[handler(writes = ByteBuf)]
impl Echo {
    fn channel_read(&mut self, ctx: &mut Context<Self>, payload: ByteBuf) {
        ctx.write_and_flush(payload);
    }
}

fn main() -> Result<()> {
    let args = support::ServerArgs::parse();
    let group = args.start()?;
    let server = ServerBootstrap::new()
        .group(&group, &group)
        .child_pipeline(|| pipeline![LengthFieldCodec::u32().max_frame_size(1 << 20), Echo])
        .bind(&args.listen)
        .wait()?;
    support::serve_until_signal(server.local_addr(), &group)
}
