//! Read rounds, manual reads, pauses and the end of input.

use crate::support::*;
use netwright::channel::ReadSizes;
use netwright::prelude::*;
use netwright_tests::{TestServer, read_all, read_exactly};
use std::io::Write;
use std::net::Shutdown;

const TINY_READS: ReadSizes = ReadSizes { minimum: 16, initial: 16, maximum: 16 };

fn reads_in_each_round(log: &Log) -> Vec<usize> {
    let events = log.only(&["read", "complete"]);
    events.split(|event| event == "complete").map(<[_]>::len).filter(|&reads| reads > 0).collect()
}

#[test]
fn the_read_size_grows_after_a_full_round() {
    let (link, peer) = Link::new();
    link.receive(&peer, &pattern(3000));
    assert_eq!(link.log.read_sizes(), [1024, 1024, 952]);
    link.receive(&peer, &pattern(20_000));
    assert_eq!(link.log.read_sizes()[3..], [16_384, 3616]);
}

#[test]
fn a_round_stops_at_the_read_cap_and_goes_on_with_no_new_event() {
    for (cap, rounds) in [(None, &[16, 16, 8][..]), (Some(25), &[25, 15])] {
        let (link, mut peer) = Link::with(|config| {
            config.read_sizes = TINY_READS;
            config.max_reads = cap.unwrap_or(config.max_reads);
        });
        peer.write_all(&pattern(40 * 16 - 1)).unwrap();
        link.log.wait_for_input(40 * 16 - 1);
        assert_eq!(reads_in_each_round(&link.log), rounds);
        assert_eq!(link.log.input(), pattern(40 * 16 - 1));
    }
}

#[test]
fn a_channel_at_its_read_cap_lets_the_others_have_their_turn() {
    let (link, mut flooder) = Link::with(|config| config.read_sizes = TINY_READS);
    let mut other = link.server.connect();
    link.log.wait_for_count("active", 2);
    while_stopped(&link.event_loop(), || {
        flooder.write_all(&[0; 16_000]).unwrap();
        other.write_all(&[1]).unwrap();
    });
    link.log.wait_for_input(16_001);
    assert!(link.log.input().iter().position(|&byte| byte == 1) <= Some(16 * 16));
}

#[test]
fn data_and_fin_in_one_event_both_arrive() {
    let (link, mut peer) = Link::new();
    while_stopped(&link.event_loop(), || {
        peer.write_all(b"last words").unwrap();
        peer.shutdown(Shutdown::Write).unwrap();
    });
    link.log.wait_for("inactive");
    assert_eq!(link.log.input(), b"last words");
}

#[test]
fn a_manual_read_is_a_flag_that_buys_one_buffer() {
    let (link, peer) = Link::with(|config| (config.auto_read, config.read_sizes) = (false, TINY_READS));
    link.receive(&peer, &pattern(64));
    assert_eq!(link.log.input(), b"");
    link.run(|_, ctx| (0..3).for_each(|_| ctx.read()));
    link.settle();
    assert_eq!(link.log.input(), pattern(16));
}

#[test]
fn a_manual_read_survives_finding_nothing() {
    let (link, peer) = Link::with(|config| (config.auto_read, config.read_sizes) = (false, TINY_READS));
    link.channel.read();
    link.receive(&peer, &[1; 16]);
    link.channel.read();
    link.settle();
    assert_eq!(link.log.only(&["read", "complete"]), ["read", "complete", "complete"]);
    link.receive(&peer, b"late");
    assert_eq!(link.log.read_sizes(), [16, 4]);
}

#[test]
fn a_read_before_active_is_ignored() {
    let log = Log::default();
    let probe_log = log.clone();
    let server = TestServer::bind(
        ServerBootstrap::new()
            .child_config(|config| config.auto_read = false)
            .child_pipeline(move || pipeline![Probe::new(&probe_log).on("registered", |ctx| ctx.read())]),
    );
    let mut peer = server.connect();
    peer.write_all(b"unasked").unwrap();
    log.wait_for("active");
    settle(&server.workers().next());
    assert_eq!(log.input(), b"");
}

#[test]
fn a_read_asked_for_inside_the_read_callback_is_not_forgotten() {
    let (link, mut peer) = Link::with(|config| (config.auto_read, config.read_sizes) = (false, TINY_READS));
    link.on("read", |ctx| ctx.read());
    peer.write_all(&pattern(1000)).unwrap();
    link.channel.read();
    link.log.wait_for_input(1000);
    assert_eq!(link.log.input(), pattern(1000));
}

#[test]
fn a_fin_with_auto_read_off_pushes_nothing() {
    let (link, mut peer) = Link::with(|config| config.auto_read = false);
    peer.write_all(b"queued").unwrap();
    peer.shutdown(Shutdown::Write).unwrap();
    link.settle();
    assert_eq!(link.log.events(), ["added", "registered", "active"]);
}

#[test]
fn reads_after_a_fin_with_auto_read_off_give_every_byte_and_then_eof() {
    let (link, mut peer) = Link::with(|config| (config.auto_read, config.read_sizes) = (false, TINY_READS));
    peer.write_all(&pattern(40)).unwrap();
    peer.shutdown(Shutdown::Write).unwrap();
    for delivered in [16, 32, 40] {
        link.channel.read();
        link.settle();
        assert_eq!((link.log.input(), link.channel.is_active()), (pattern(delivered), true));
    }
    link.channel.read();
    link.log.wait_for("inactive");
}

#[test]
fn turning_auto_read_off_ends_the_round_and_turning_it_on_reads_at_once() {
    let (link, peer) = Link::with(|config| config.read_sizes = TINY_READS);
    let mut first = true;
    link.on("read", move |ctx| ctx.set_auto_read(!std::mem::take(&mut first)));
    link.log.clear();
    link.receive(&peer, &pattern(100));
    assert_eq!(link.log.events(), ["read", "complete"]);
    link.channel.set_auto_read(true);
    link.log.wait_for_input(100);
    assert_eq!(link.log.events()[2], "READ");
}

#[test]
fn turning_auto_read_off_cancels_the_pending_read() {
    let (link, peer) = Link::new();
    link.run(|_, ctx| ctx.set_auto_read(false));
    link.receive(&peer, b"unasked");
    assert_eq!(link.log.input(), b"");
}

#[test]
fn input_and_eof_wait_for_the_last_pause_to_end() {
    let (link, mut peer) = Link::new();
    link.pause();
    link.pause();
    peer.write_all(b"held").unwrap();
    peer.shutdown(Shutdown::Write).unwrap();
    link.resume();
    link.settle();
    assert_eq!((link.log.input(), link.channel.is_active()), (vec![], true));
    link.resume();
    link.log.wait_for("inactive");
    assert_eq!(link.log.input(), b"held");
}

#[test]
fn a_half_closed_channel_raises_one_event_and_stays_writable() {
    let (link, peer) = Link::with(|config| config.allow_half_closure = true);
    peer.shutdown(Shutdown::Write).unwrap();
    link.log.wait_for("InputShutdown");
    // Each of these brings a new readiness event, with the hang-up bit set.
    for _ in 0..3 {
        let sent = link.channel.send(pattern(FLOOD));
        assert!(read_exactly(&peer, FLOOD) == pattern(FLOOD));
        outcome(&sent).unwrap();
    }
    assert_eq!(link.log.count("InputShutdown"), 1);
    assert!(link.channel.is_active());
}

#[test]
fn a_read_of_zero_is_eof_and_is_never_tried_again() {
    let (link, peer) = Link::with(|config| config.allow_half_closure = true);
    peer.shutdown(Shutdown::Write).unwrap();
    link.log.wait_for("InputShutdown");
    link.channel.read();
    link.settle();
    assert_eq!(link.log.only(&["read", "complete"]), ["complete"]);
}

#[test]
fn a_channel_closes_itself_once_both_directions_are_shut() {
    let (link, peer) = Link::with(|config| config.allow_half_closure = true);
    outcome(&link.channel.shutdown_output()).unwrap();
    assert_eq!(read_all(&peer), b"");
    link.receive(&peer, b"still heard");
    peer.shutdown(Shutdown::Write).unwrap();
    link.log.wait_for("inactive");
    assert_eq!((link.log.input(), link.log.count("InputShutdown")), (b"still heard".to_vec(), 1));
}

#[test]
fn a_reset_gives_the_data_then_the_error_and_closes_despite_half_closure() {
    let (link, mut peer) = Link::with(|config| config.allow_half_closure = true);
    while_stopped(&link.event_loop(), || {
        peer.write_all(b"data").unwrap();
        reset(peer);
    });
    link.log.wait_for("inactive");
    let events = link.log.only(&["read", "error", "InputShutdown", "inactive"]);
    assert_eq!(events.len(), 3, "{events:?}");
    assert!(
        events[0] == "read" && events[1].starts_with("error: cannot read: Connection reset"),
        "{events:?}"
    );
}

#[test]
fn a_reset_that_a_write_met_first_is_not_taken_for_a_clean_eof() {
    let (link, peer) = Link::with(|config| (config.allow_half_closure, config.auto_close) = (true, false));
    link.pause();
    reset(peer);
    assert!(failure(&link.channel.send("too late")).contains("Connection reset"));
    link.resume();
    link.log.wait_for("inactive");
    assert_eq!(link.log.count("InputShutdown"), 0);
}

#[test]
fn input_that_has_arrived_is_delivered_though_the_reply_to_its_start_fails() {
    let (link, mut peer) = Link::with(|config| (config.read_sizes, config.max_reads) = (TINY_READS, 1));
    link.on("read", |ctx| ctx.write_and_flush("reply"));
    while_stopped(&link.event_loop(), || {
        peer.write_all(&pattern(200)).unwrap();
        reset(peer);
    });
    link.log.wait_for("inactive");
    assert_eq!(link.log.input(), pattern(200));
    let errors = link.log.only(&["error"]);
    assert!(errors.len() == 1 && errors[0].starts_with("error: cannot write"), "{errors:?}");
}

#[test]
fn a_decoder_may_leave_only_so_much_undecoded() {
    struct Hoarder;

    #[handler]
    impl Hoarder {
        fn decode(&mut self, _: &mut Context<Self>, _: &mut ByteBuf) -> Result<Option<ByteBuf>> {
            Ok(None)
        }
    }

    let log = Log::default();
    let probe_log = log.clone();
    let server = TestServer::bind(
        ServerBootstrap::new()
            .child_config(|config| config.max_undecoded = 100)
            .child_pipeline(move || pipeline![Hoarder, Probe::new(&probe_log)]),
    );
    let mut peer = server.connect();
    peer.write_all(&[0; 101]).unwrap();
    assert_eq!(read_all(peer), b"");
    assert!(log.only(&["error"])[0].contains("max_undecoded"), "{:?}", log.events());
}
