//! Sends each UDP datagram back to where it came from.

mod support;

use clap::Parser;
use netwright::prelude::*;

/// The same handler would serve TCP.
struct Echo;

#[handler(writes = ByteBuf)]
impl Echo {
    fn channel_read(&mut self, ctx: &mut Context<Self>, datagram: ByteBuf) {
        ctx.write_and_flush(datagram);
    }
}

/// Sends each UDP datagram back to where it came from.
#[derive(Parser)]
struct Args {
    #[command(flatten)]
    server: support::ServerArgs,
}

fn main() -> Result<()> {
    let Args { server } = Args::parse();
    let group = server.start()?;
    let loops = group.loops().len();
    // A socket lives on one loop. With one for each loop on the same port, the kernel shares out the senders.
    let sockets = DatagramBootstrap::new()
        .group(&group)
        .option(SocketOption::ReusePort(loops > 1))
        .pipeline(|| pipeline![Echo]);
    let addr = sockets.bind(&server.listen).wait()?.local_addr().ok_or(ChannelError::Closed)?;
    for _ in 1..loops {
        sockets.bind(addr).wait()?;
    }
    support::serve_until_signal(addr, &group)
}
