//! Writes to connections from another thread.

use bench_common::numbered;
use netwright::codec::LengthFieldCodec;
use netwright::prelude::*;
use std::sync::mpsc::{Sender, channel};

type Payload = [u8; 32];

/// Frames a payload that is held by value, as the peer's encoder does.
struct Payloads;

#[handler]
impl Payloads {
    fn encode(&mut self, _: &mut Context<Self>, payload: Payload, out: &mut OutBuf) {
        out.put_u32(32);
        out.put_slice(&payload);
    }
}

/// Hands each order to the thread that writes.
struct Orders(Sender<(u32, Channel<Payload>)>);

#[handler(writes = Payload)]
impl Orders {
    fn channel_read(&mut self, ctx: &mut Context<Self>, mut order: ByteBuf) -> Result<()> {
        self.0.send((order.read_u32()?, ctx.channel()?)).map_err(|_| Error::other("the producer has ended"))
    }
}

fn main() -> Result<()> {
    let (producer, orders) = channel::<(u32, Channel<Payload>)>();
    std::thread::spawn(move || {
        for (count, connection) in orders {
            (0..count).for_each(|number| connection.write(numbered(number)));
            connection.flush();
        }
    });
    bench_ours::serve(move || {
        pipeline![LengthFieldCodec::u32().decoder(), Payloads, Orders(producer.clone())]
    })
}
