//! A TCP proxy. Each client gets a backend connection on its own loop, so bytes cross with no queue
//! and no copy. A slow reader pauses the other side, and each direction closes on its own.

mod support;

use clap::Parser;
use netwright::prelude::*;

#[derive(Parser)]
struct Args {
    /// The backend, as `host:port`.
    #[arg(long, value_name = "ADDR")]
    to: String,
    #[command(flatten)]
    server: support::ServerArgs,
}

/// Passes what its channel reads to the other one. Both ends of a proxied connection have one.
#[derive(Default)]
struct Relay {
    other: Option<LocalChannel<ByteBuf>>,
    /// Keeps the other channel from reading while this one cannot take more.
    pause: Option<ReadPause>,
}

#[handler(writes = ByteBuf)]
impl Relay {
    fn channel_read(&mut self, _: &mut Context<Self>, bytes: ByteBuf) {
        if let Some(other) = &self.other {
            other.write_and_flush(bytes);
        }
    }

    fn channel_writability_changed(&mut self, ctx: &mut Context<Self>) {
        self.pause = self.other.as_ref().filter(|_| !ctx.is_writable()).map(LocalChannel::pause_reads);
    }

    fn user_event_triggered(&mut self, _: &mut Context<Self>, event: UserEvent) {
        if let (true, Some(other)) = (event.is::<InputShutdown>(), &self.other) {
            other.shutdown_output();
        }
    }

    fn channel_inactive(&mut self, _: &mut Context<Self>) {
        if let Some(other) = &self.other {
            other.close();
        }
    }
}

/// Connects a client's backend, and starts reading the client once there is one.
struct Dial(String);

#[handler]
impl Dial {
    fn channel_active(&mut self, ctx: &mut Context<Self>) -> Result<()> {
        let client = ctx.channel::<ByteBuf>()?;
        let connecting = Bootstrap::new()
            .on_current_loop()
            .config(|config| (config.allow_half_closure, config.auto_read) = (true, false))
            .pipeline(move || pipeline![Relay { other: client.local(), pause: None }])
            .connect(&self.0);
        // An error here is logged, and closes the client.
        ctx.spawn(connecting.clone(), |_, ctx, backend| -> Result<()> {
            let backend = backend?;
            backend.set_auto_read(true);
            ctx.set_auto_read(true);
            if let Some(relay) = ctx.get::<Relay>() {
                relay.other = backend.local();
            }
            Ok(())
        });
        // A client that goes first must not leave its backend behind.
        ctx.any_channel().closed().add_listener(move |_| {
            if let (false, Some(Ok(backend))) = (connecting.cancel(), connecting.result()) {
                backend.close();
            }
        });
        Ok(())
    }
}

fn main() -> Result<()> {
    let Args { to, server: args } = Args::parse();
    let group = args.start()?;
    let server = ServerBootstrap::new()
        .group(&group, &group)
        .child_config(|config| {
            config.allow_half_closure = true;
            config.auto_read = false;
            // A client that is slow to read must stop the backend, and not its own sending.
            config.back_pressure = false;
        })
        .child_pipeline(move || pipeline![Relay::default(), Dial(to.clone())])
        .bind(&args.listen)
        .wait()?;
    support::serve_until_signal(server.local_addr(), &group)
}
