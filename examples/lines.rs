//! Sends back each line: UTF-8 of up to 8192 bytes that ends in LF or CRLF, answered with LF.

mod support;

use clap::Parser;
use netwright::codec::LineCodec;
use netwright::prelude::*;

struct Echo;

#[handler(writes = Text)]
impl Echo {
    fn channel_read(&mut self, ctx: &mut Context<Self>, line: Text) {
        ctx.write_and_flush(line);
    }
}

fn main() -> Result<()> {
    let args = support::ServerArgs::parse();
    let group = args.start()?;
    let server = ServerBootstrap::new()
        .group(&group, &group)
        .child_pipeline(|| pipeline![LineCodec::new(8192), Echo])
        .bind(&args.listen)
        .wait()?;
    support::serve_until_signal(server.local_addr(), &group)
}
