//! What counters and logs say of a channel.

use crate::support::*;
use netwright::pipeline::FitsSocket;
use netwright::prelude::*;
use netwright_tests::{connect, read_exactly, serve};
use std::io::{self, Write};
use std::sync::LazyLock;
use std::time::Duration;

struct Lines(Log);

impl Write for Lines {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        self.0.push(String::from_utf8_lossy(line).trim_start());
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Every log line of this process, each starting with its spans.
static LOGGED: LazyLock<Log> = LazyLock::new(|| {
    let log = Log::default();
    let lines = log.clone();
    let format = tracing_subscriber::fmt().without_time().with_level(false).with_target(false);
    format.with_max_level(tracing::Level::DEBUG).with_writer(move || Lines(lines.clone())).init();
    // Another test's thread may have met a log statement just before the subscriber was in place.
    tracing::callsite::rebuild_interest_cache();
    log
});

#[test]
fn the_loop_counts_connections_and_bytes() {
    let (link, peer) = Link::with(|config| config.back_pressure = false);
    let counters = || {
        let stats = link.event_loop().stats().wait().unwrap();
        [
            stats.connections,
            stats.connections_total,
            stats.bytes_read,
            stats.bytes_written,
            stats.pending_write_bytes,
        ]
    };
    link.receive(&peer, b"hello");
    let sent = link.flood();
    let [.., written, pending] = counters();
    assert!(written > 0 && (written + pending).abs_diff(FLOOD as u64) < 500, "{written} + {pending}");
    read_exactly(&peer, FLOOD);
    outcome(&sent).unwrap();
    assert_eq!(counters(), [1, 1, 5, FLOOD as u64, 0]);
    link.flood();
    outcome(&link.channel.abort()).unwrap();
    assert!(matches!(counters(), [0, 1, 5, _, 0]));
}

#[test]
fn a_handlers_log_lines_carry_its_channels_id_and_peer() {
    let logged = &*LOGGED;
    let server = serve(|| pipeline![Echo]);
    let client = Bootstrap::new()
        .pipeline(|| pipeline![Probe::new(&Log::default()).on("active", |_| tracing::info!("dialled"))]);
    let channel = outcome(&client.connect(server.local_addr())).unwrap();
    logged.wait_for(&format!("channel{{id={} peer={}}}: dialled", channel.id(), server.local_addr()));

    let (link, peer) = Link::new();
    link.run(|_, _| tracing::info!("served"));
    logged.wait_for(&format!(
        "channel{{id={} peer={}}}: served",
        link.channel.id(),
        peer.local_addr().unwrap()
    ));
}

#[test]
fn an_unhandled_error_is_logged_with_its_stage_and_the_peers_text_escaped() {
    let logged = &*LOGGED;
    let (link, _peer) = Link::new();
    link.run(|_, ctx| ctx.fire_exception_caught(Error::other("bad name\nINFO forged \u{1b}[2J")));
    link.log.wait_for("CLOSE");
    let lines = logged.only(&[&format!("channel{{id={} ", link.channel.id())]);
    assert!(lines[0].contains(r#"stage="Probe" error="bad name\nINFO forged \u{1b}[2J""#), "{lines:?}");
}

/// Whether the stage called `name` is blamed for a stall. The pipeline answers each byte with one.
fn is_blamed<P: FitsSocket<ByteBuf, ByteBuf> + 'static>(name: &str, make: fn() -> P) -> bool {
    let logged = &*LOGGED;
    let group =
        EventLoopGroup::builder().loops(1).stall_warning(Some(Duration::from_millis(10))).build().unwrap();
    let bootstrap = ServerBootstrap::new().group(&group, &group).child_pipeline(make);
    let server = outcome(&bootstrap.bind("127.0.0.1:0")).unwrap();
    let mut peer = connect(server.local_addr());
    let warned = (0..50).any(|_| {
        peer.write_all(b".").unwrap();
        read_exactly(&peer, 1);
        logged.events().iter().any(|line| line.contains(&format!("{name} blocked its event loop")))
    });
    outcome(&server.close()).unwrap();
    warned
}

fn block() {
    std::thread::sleep(Duration::from_millis(100));
}

fn answer(ctx: &mut Context<'_, Probe>) {
    ctx.write_and_flush(".");
}

#[test]
fn the_stall_warning_names_the_stage_that_blocked() {
    assert!(is_blamed("sluggard", || {
        let block_and_answer = |ctx: &mut Context<'_, Probe>| {
            block();
            answer(ctx);
        };
        // The write passes through a codec, whose callback is the first to return.
        let codec = netwright::codec::FixedLengthCodec::new(1).unwrap();
        pipeline![codec, sluggard: Probe::new(&Log::default()).on("read", block_and_answer)]
    }));
}

struct SlowDecoder;

#[handler]
impl SlowDecoder {
    fn decode(&mut self, _: &mut Context<Self>, buf: &mut ByteBuf) -> Result<Option<ByteBuf>> {
        block();
        Ok(Some(buf.split_to(1)))
    }
}

struct SlowEncoder;

#[handler]
impl SlowEncoder {
    fn encode(&mut self, _: &mut Context<Self>, msg: ByteBuf, out: &mut OutBuf) {
        block();
        out.put_buf(msg);
    }
}

struct SlowRelay;

#[handler]
impl SlowRelay {
    fn channel_read(&mut self, ctx: &mut Context<Self>, msg: ByteBuf) {
        block();
        ctx.fire_channel_read(msg);
    }
}

#[test]
fn the_stall_warning_names_a_decoder_an_encoder_or_a_stage_that_passes_its_message_on() {
    fn quick() -> Probe {
        Probe::new(&Log::default()).on("read", answer)
    }
    assert!(is_blamed("SlowDecoder", || pipeline![SlowDecoder, quick()]));
    assert!(is_blamed("SlowEncoder", || pipeline![SlowEncoder, quick()]));
    assert!(is_blamed("SlowRelay", || pipeline![SlowRelay, quick()]));
}
