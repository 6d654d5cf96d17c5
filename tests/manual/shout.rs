use netwright::codec::LineCodec;
use netwright::prelude::*;

struct Shout;

#[handler(writes = Text)]
impl Shout {
    fn channel_read(&mut self, ctx: &mut Context<Self>, line: Text) {
        ctx.write_and_flush(line.to_uppercase());
    }
}

fn main() -> Result<()> {
    tracing_subscriber::fmt().init();
    let server = ServerBootstrap::new()
        .child_pipeline(|| pipeline![LineCodec::new(8192), Shout])
        .bind("127.0.0.1:9000")
        .wait()?;
    println!("listening on {}", server.local_addr());
    server.closed().wait()
}
