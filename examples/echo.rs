//! Sends back whatever it receives, over TLS if it is given a certificate.

mod support;

use clap::Parser;
use netwright::prelude::*;
use netwright::tls::Tls;

/// Sends back whatever it receives.
#[derive(Parser)]
struct Args {
    #[command(flatten)]
    server: support::ServerArgs,
    #[command(flatten)]
    tls: support::tls::TlsArgs,
}

struct Echo;

#[handler(writes = ByteBuf)]
impl Echo {
    fn channel_read(&mut self, ctx: &mut Context<Self>, bytes: ByteBuf) {
        ctx.write_and_flush(bytes);
    }
}

fn main() -> Result<()> {
    let args = Args::parse();
    let tls = args.tls.load(&[])?;
    let group = args.server.start()?;
    let server = ServerBootstrap::new()
        .group(&group, &group)
        .child_pipeline(move || {
            pipeline![
                if let Some(tls) = &tls {
                    Tls::server(tls)
                },
                Echo
            ]
        })
        .bind(&args.server.listen)
        .wait()?;
    support::serve_until_signal(server.local_addr(), &group)
}
