//! A client that keeps numbered requests in flight to `--to`.

use bench_common::{CLIENT_CONNECTIONS, CLIENT_CYCLE, CLIENT_DEPTH, address, numbered};
use netwright::codec::LengthFieldCodec;
use netwright::prelude::*;

struct Requests {
    expected: u32,
}

#[handler(writes = ByteBuf)]
impl Requests {
    fn channel_active(&mut self, ctx: &mut Context<Self>) {
        (0..CLIENT_DEPTH).for_each(|number| ctx.write(numbered(number)));
        ctx.flush();
    }

    fn channel_read(&mut self, ctx: &mut Context<Self>, reply: ByteBuf) {
        assert!(reply[..] == numbered(self.expected), "wrong reply");
        ctx.write_and_flush(numbered((self.expected + CLIENT_DEPTH) % CLIENT_CYCLE));
        self.expected = (self.expected + 1) % CLIENT_CYCLE;
    }
}

fn main() -> Result<()> {
    let client = Bootstrap::new()
        .group(&bench_ours::loops()?)
        .pipeline(|| pipeline![LengthFieldCodec::u32(), Requests { expected: 0 }]);
    let connect = |_| client.connect(address("--to")).wait();
    let channels = (0..CLIENT_CONNECTIONS).map(connect).collect::<Result<Vec<_>>>()?;
    channels.iter().try_for_each(|channel| channel.closed().wait())
}
