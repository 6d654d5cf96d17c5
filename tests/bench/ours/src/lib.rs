//! What Netwright's programs share.

use netwright::pipeline::FitsSocket;
use netwright::prelude::*;

/// The loops that `--workers` asks for.
pub fn loops() -> Result<EventLoopGroup> {
    EventLoopGroup::new(bench_common::flag("--workers").unwrap_or(1))
}

/// Serves a pipeline on `--listen` until the process is killed.
pub fn serve<P: FitsSocket<ByteBuf, ByteBuf>>(make: impl Fn() -> P + Send + Sync + 'static) -> Result<()> {
    let group = loops()?;
    let bootstrap = ServerBootstrap::new().group(&group, &group).child_pipeline(make);
    let server = bootstrap.bind(bench_common::address("--listen")).wait()?;
    println!("listening on {}", server.local_addr());
    server.closed().wait()
}

/// Counts messages of any type, and passes them on. `N` gives each stage a type and code of its own.
pub struct Count<T, const N: usize>(pub u64, std::marker::PhantomData<T>);

impl<T, const N: usize> Default for Count<T, N> {
    fn default() -> Self {
        Self(0, std::marker::PhantomData)
    }
}

#[handler]
impl<T: 'static, const N: usize> Count<T, N> {
    fn channel_read(&mut self, ctx: &mut Context<Self>, msg: T) {
        self.0 += N as u64 + 1;
        ctx.fire_channel_read(msg);
    }
}

/// Writes each frame back.
pub struct Echo;

#[handler(writes = ByteBuf)]
impl Echo {
    fn channel_read(&mut self, ctx: &mut Context<Self>, frame: ByteBuf) {
        ctx.write_and_flush(frame);
    }
}
