//! Water marks, the hard cap, and reading that stops while output waits.

use crate::support::*;
use netwright::prelude::*;
use netwright_tests::{read_exactly, serve};
use std::io::Write;
use std::net::TcpListener;

/// What each entry of the queue is charged, beyond its bytes.
const ENTRY: usize = 96;

#[test]
fn both_water_marks_are_strict_and_each_change_is_one_event() {
    let (link, _peer) = Link::with(|config| (config.low_water_mark, config.high_water_mark) = (500, 1000));
    let writable_after = |change| {
        let writable = link.run(move |_, ctx| (ctx.count_buffered(change), ctx.is_writable()).1);
        link.settle();
        assert_eq!(link.channel.is_writable(), writable);
        (writable, link.log.count("writability"))
    };
    assert_eq!(
        [1000, 1, 1, -502, -1].map(writable_after),
        [(true, 0), (false, 1), (false, 1), (false, 1), (true, 2)]
    );
}

#[test]
fn unflushed_bytes_count_and_an_empty_queue_is_writable_with_marks_of_zero() {
    let (link, _peer) = Link::with(|config| (config.low_water_mark, config.high_water_mark) = (0, 0));
    assert_eq!(
        link.run(|_, ctx| (ctx.write("abc"), ctx.pending_bytes(), ctx.is_writable())),
        ((), 3 + ENTRY, false)
    );
    link.channel.flush();
    outcome(&link.channel.writable()).unwrap();
}

#[test]
fn empty_writes_are_charged_for_their_entries() {
    let (link, _peer) = Link::new();
    let writes =
        link.run(|_, ctx| (1..10_000).find(|_| (ctx.track(|ctx| ctx.write("")), !ctx.is_writable()).1));
    assert_eq!(writes, Some((64 << 10) / ENTRY + 1));
}

#[test]
fn a_handlers_own_flags_make_the_channel_unwritable() {
    let (link, _peer) = Link::new();
    let set = |(flag, writable)| {
        link.run(move |_, ctx| (ctx.set_user_writability(flag, writable), ctx.is_writable()).1)
    };
    assert_eq!([(1, false), (31, false), (1, true), (31, true)].map(set), [false, false, false, true]);
    link.settle();
    assert_eq!(link.log.count("writability"), 2);
}

#[test]
fn a_listener_that_crosses_the_high_mark_inside_a_flush_gets_both_events() {
    let (link, peer) = Link::with(|config| (config.low_water_mark, config.high_water_mark) = (500, 1000));
    let channel = link.channel.clone();
    link.run(|_, ctx| ctx.send("x").add_listener(move |_| channel.write_and_flush(vec![0; 2000])));
    read_exactly(&peer, 2001);
    link.settle();
    assert_eq!((link.log.count("writability"), link.channel.is_writable()), (2, true));
}

#[test]
fn a_channel_drained_under_a_foreign_writer_always_ends_writable() {
    let (link, peer) = Link::with(|config| (config.low_water_mark, config.high_water_mark) = (100, 200));
    std::thread::scope(|scope| {
        scope.spawn(|| read_exactly(&peer, 2000 * 2 * 150));
        for _ in 0..2000 {
            (0..2).for_each(|_| link.channel.write_and_flush(vec![0; 150]));
            outcome(&link.channel.writable()).unwrap();
        }
    });
    link.settle();
    assert_eq!((link.channel.is_writable(), link.channel.pending_bytes()), (true, 0));
    let changes = link.log.count("writability");
    assert!(changes > 0 && changes.is_multiple_of(2), "{changes}");
}

#[test]
fn a_foreign_write_counts_from_its_submission() {
    let (link, _peer) = Link::new();
    while_stopped(&link.event_loop(), || {
        link.channel.write(vec![0; 70_000]);
        assert_eq!((link.channel.pending_bytes(), link.channel.is_writable()), (70_000 + 48, false));
    });
}

#[test]
fn a_write_from_the_writability_event_never_lands_inside_another_message() {
    /// Writes each message in two parts, the first of which crosses the high mark.
    struct Brackets;

    #[handler(writes = ByteBuf)]
    impl Brackets {
        fn write(&mut self, ctx: &mut Context<Self>, body: ByteBuf) {
            ctx.write([b"[", &body[..]].concat());
            ctx.write("]");
        }
    }

    let server = serve(|| {
        let mut nudge = Some("nudge");
        let probe = Probe::new(&Log::default())
            .on("active", |ctx| ctx.write_and_flush(vec![b'.'; 70_000]))
            .on("writability", move |ctx| {
                nudge.take().into_iter().for_each(|word| ctx.write_and_flush(word))
            });
        pipeline![Brackets, probe]
    });
    assert!(read_exactly(server.connect(), 70_009).ends_with(b"..][nudge]"));
}

#[test]
fn an_accepted_channel_stops_reading_while_it_is_unwritable() {
    for back_pressure in [None, Some(false)] {
        let (link, peer) =
            Link::with(|config| config.back_pressure = back_pressure.unwrap_or(config.back_pressure));
        link.flood();
        link.receive(&peer, b"more");
        assert_eq!(link.log.input().is_empty(), back_pressure.is_none());
        read_exactly(&peer, FLOOD);
        link.log.wait_for_input(4);
    }
}

#[test]
fn a_client_goes_on_reading_while_it_is_unwritable() {
    let (listener, log) = (TcpListener::bind("127.0.0.1:0").unwrap(), Log::default());
    let probe_log = log.clone();
    let client = Bootstrap::new().pipeline(move || pipeline![Probe::new(&probe_log)]);
    let channel = outcome(&client.connect(listener.local_addr().unwrap())).unwrap();
    channel.write_and_flush(pattern(FLOOD));
    log.wait_for("writability");
    let mut peer = listener.accept().unwrap().0;
    peer.write_all(b"heard").unwrap();
    log.wait_for_input(5);
    assert!(!channel.is_writable());
}

#[test]
fn a_peer_that_does_not_read_cannot_make_replies_pile_up() {
    let server = serve(|| pipeline![Echo]);
    let (event_loop, mut peer) = (server.workers().next(), server.connect());
    let (chunk, mut refusals) = (pattern(1 << 20), 0);
    peer.set_nonblocking(true).unwrap();
    for _ in 0..1000 {
        refusals = if peer.write(&chunk).is_ok() { 0 } else { refusals + 1 };
        settle(&event_loop);
        if refusals == 3 {
            break;
        }
    }
    let stats = event_loop.stats().wait().unwrap();
    assert_eq!((refusals, stats.connections), (3, 1));
    assert!(stats.pending_write_bytes < 256 << 10, "{stats:?}");
}

#[test]
fn a_write_past_the_hard_cap_fails_naming_the_setting_and_closes() {
    for on_loop in [true, false] {
        let (link, _peer) = Link::with(|config| config.max_pending = 1 << 20);
        let first = link.flood();
        let refused = if on_loop { link.run(|_, ctx| ctx.send("x")) } else { link.channel.send("x") };
        assert!(failure(&refused).contains("limit of 1048576 (`ChannelConfig::max_pending`)"));
        link.log.wait_for("inactive");
        assert!(outcome(&first).is_err());
    }
}

#[test]
fn a_producer_waiting_for_room_hears_at_once_that_there_will_be_none() {
    let (link, _peer) = Link::new();
    link.flood();
    let room = link.channel.writable();
    link.channel.shutdown_output();
    assert_eq!(failure(&room), "the channel's output is shut down");
}

/// Answers each byte with a kilobyte, and flushes only when it reads a full stop.
struct FlushesLate;

#[handler(writes = ByteBuf)]
impl FlushesLate {
    fn decode(&mut self, ctx: &mut Context<Self>, buf: &mut ByteBuf) -> Result<Option<()>> {
        let byte = buf.read_u8()?;
        ctx.write(vec![byte; 1024]);
        if byte == b'.' {
            ctx.flush();
        }
        Ok(None)
    }
}

#[test]
fn output_that_waits_for_more_input_to_be_flushed_does_not_stop_that_input() {
    let server = serve(|| pipeline![FlushesLate]);
    let mut client = server.connect();
    client.write_all(&[b'a'; 300]).unwrap();
    client.write_all(b".").unwrap();
    assert_eq!(read_exactly(&client, 301 * 1024).last(), Some(&b'.'));
}

#[test]
fn input_stops_again_as_soon_as_that_output_is_flushed() {
    let channel = EmbeddedChannel::new(pipeline![FlushesLate]);
    channel.set_peer_window(Some(0));
    channel.write_inbound([&[b'a'; 300][..], b".", &[b'b'; 300]].concat());
    assert_eq!(channel.channel().pending_bytes() / (1024 + ENTRY), 302);
}
