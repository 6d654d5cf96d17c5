//! Sends back whatever it receives.

mod support;

use clap::Parser;
use netwright::prelude::*;

struct Echo;

#[handler(writes = ByteBuf)]
impl Echo {
    fn channel_read(&mut self, ctx: &mut Context<Self>, bytes: ByteBuf) {
        ctx.write_and_flush(bytes);
    }
}

fn main() -> Result<()> {
    let args = support::ServerArgs::parse();
    let group = args.start()?;
    let server = ServerBootstrap::new()
        .group(&group, &group)
        .child_pipeline(|| pipeline![Echo])
        .bind(&args.listen)
        .wait()?;
    support::serve_until_signal(server.local_addr(), &group)
}
