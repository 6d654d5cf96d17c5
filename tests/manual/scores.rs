use netwright::handlers::ReadTimeoutHandler;
use netwright::prelude::*;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

struct Award {
    player: Text,
    points: u16,
}

struct Total(u64);

struct ScoreCodec;

#[handler]
impl ScoreCodec {
    fn decode(&mut self, _: &mut Context<Self>, buf: &mut ByteBuf) -> Result<Option<Award>> {
        let Ok(name_len) = buf.peek_u8().map(usize::from) else { return Ok(None) };
        if name_len == 0 {
            return Err(Error::other("a player needs a name"));
        }
        if buf.len() < 1 + name_len + 2 {
            return Ok(None);
        }
        buf.advance(1);
        Ok(Some(Award { player: buf.split_text(name_len)?, points: buf.read_u16()? }))
    }

    fn encode(&mut self, _: &mut Context<Self>, total: Total, out: &mut OutBuf) {
        out.put_u64(total.0);
    }
}

#[derive(Clone, Default)]
struct Scoreboard(Arc<Mutex<HashMap<String, u64>>>);

#[handler(writes = Total)]
impl Scoreboard {
    fn channel_read(&mut self, ctx: &mut Context<Self>, award: Award) {
        let total = self.add(&award.player, award.points);
        ctx.write_and_flush(Total(total));
    }
}

impl Scoreboard {
    fn add(&self, player: &str, points: u16) -> u64 {
        let mut totals = self.0.lock().unwrap();
        let total = totals.entry(player.to_owned()).or_default();
        *total += u64::from(points);
        *total
    }
}

fn scores(board: Scoreboard) -> impl Pipeline<Total> {
    pipeline![ScoreCodec, ReadTimeoutHandler::new(Duration::from_secs(60)), board]
}

fn serve(addr: &str) -> Result<Server> {
    let board = Scoreboard::default();
    ServerBootstrap::new().child_pipeline(move || scores(board.clone())).bind(addr).wait()
}

fn main() -> Result<()> {
    tracing_subscriber::fmt().init();
    serve("127.0.0.1:9000")?.closed().wait()
}

#[test]
fn a_request_may_arrive_a_byte_at_a_time() {
    let channel = EmbeddedChannel::new(scores(Scoreboard::default()));
    for byte in b"\x03ann\x00\x05" {
        channel.write_inbound(vec![*byte]);
    }
    assert_eq!(channel.outbound_bytes(), 5u64.to_be_bytes());
}

#[test]
fn a_bad_request_closes_the_connection_after_earlier_replies() {
    let channel = EmbeddedChannel::new(scores(Scoreboard::default()));
    channel.write_inbound(b"\x03ann\x00\x05\x00");
    assert_eq!(channel.outbound_bytes(), 5u64.to_be_bytes());
    assert_eq!(channel.take_error().unwrap().to_string(), "a player needs a name");
    assert!(!channel.is_active());
}

#[test]
fn a_silent_client_is_dropped_after_a_minute() {
    let channel = EmbeddedChannel::new(scores(Scoreboard::default()));
    channel.advance(Duration::from_secs(59));
    assert!(channel.is_active());
    channel.advance(Duration::from_secs(1));
    assert!(!channel.is_active());
}

#[test]
fn connections_share_one_scoreboard() -> Result<()> {
    use std::io::{Read, Write};

    let server = serve("127.0.0.1:0")?;
    for expected in [5, 10] {
        let (mut client, mut reply) = (std::net::TcpStream::connect(server.local_addr())?, [0; 8]);
        client.write_all(b"\x03ann\x00\x05")?;
        client.read_exact(&mut reply)?;
        assert_eq!(u64::from_be_bytes(reply), expected);
    }
    server.shutdown_gracefully_with(Duration::ZERO, Duration::from_secs(5)).wait()
}
