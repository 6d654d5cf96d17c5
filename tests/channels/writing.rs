//! Queueing, flushing, promises and files.

use crate::support::*;
use netwright::prelude::*;
use netwright_tests::{read_all, read_exactly, serve};
use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;
use std::sync::{Arc, Mutex};

#[track_caller]
fn assert_nothing_sent(link: &Link, mut peer: &TcpStream) {
    link.settle();
    peer.set_nonblocking(true).unwrap();
    assert_eq!(peer.read(&mut [0]).map_err(|error| error.kind()), Err(ErrorKind::WouldBlock));
    peer.set_nonblocking(false).unwrap();
}

fn file_of(bytes: &[u8]) -> Arc<std::fs::File> {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(bytes).unwrap();
    Arc::new(file)
}

#[test]
fn a_write_waits_for_its_flush_whatever_events_come() {
    let (link, peer) = Link::new();
    link.run(|_, ctx| ctx.write("queued"));
    link.receive(&peer, b"an event with the writable bit");
    assert_nothing_sent(&link, &peer);
    link.channel.flush();
    assert_eq!(read_exactly(&peer, 6), b"queued");
    assert_eq!(link.log.count("writability"), 0);
}

#[test]
fn a_resumed_flush_sends_only_what_was_flushed() {
    let (link, peer) = Link::new();
    let sent = link.flood();
    link.run(|_, ctx| ctx.write("unflushed"));
    assert!(read_exactly(&peer, FLOOD) == pattern(FLOOD));
    outcome(&sent).unwrap();
    assert_nothing_sent(&link, &peer);
}

#[test]
fn promises_succeed_in_write_order_and_an_empty_write_waits_its_turn() {
    let (link, peer) = Link::new();
    link.log.watch("sent flood", &link.flood());
    link.log.watch("sent empty", &link.channel.send(""));
    link.log.watch("sent last", &link.channel.send("!"));
    link.settle();
    assert_eq!(link.log.only(&["sent"]), [""; 0]);
    read_exactly(&peer, FLOOD + 1);
    link.log.wait_for("sent last");
    assert_eq!(link.log.only(&["sent"]), ["sent flood ok", "sent empty ok", "sent last ok"]);
}

#[test]
fn progress_listeners_hear_of_partial_writes() {
    let (link, peer) = Link::new();
    let sent = link.run(|_, ctx| ctx.track(|ctx| ctx.write(pattern(FLOOD))));
    let reports = Arc::new(Mutex::new(Vec::new()));
    let heard = reports.clone();
    sent.on_progress(move |done, total| heard.lock().unwrap().push((done, total)));
    // The first write is sure to be partial only while the peer is not reading.
    link.channel.flush();
    link.settle();
    read_exactly(&peer, FLOOD);
    outcome(&sent).unwrap();
    let reports = reports.lock().unwrap();
    assert!(reports.len() > 1 && reports.is_sorted_by(|a, b| a.0 < b.0), "{reports:?}");
    assert_eq!(reports.last(), Some(&(FLOOD as u64, FLOOD as u64)));
}

#[test]
fn a_write_can_be_cancelled_until_its_flush() {
    let (link, peer) = Link::new();
    let [first, second, third] =
        link.run(|_, ctx| ["one ", "two ", "three"].map(|word| ctx.track(|ctx| ctx.write(word))));
    assert!(second.cancel());
    link.channel.flush();
    assert_eq!(read_exactly(&peer, 9), b"one three");
    assert!(outcome(&first).is_ok() && outcome(&third).is_ok());
    assert_eq!(link.run(|_, ctx| ctx.pending_bytes()), 0);
    assert!(!link.flood().cancel());
}

#[test]
fn a_flush_of_thousands_of_buffers_arrives_whole() {
    const PIECE: usize = 8 << 10;
    let (link, peer) = Link::new();
    let sent = link.run(|_, ctx| {
        let mut all = ByteBuf::from(pattern(3000 * PIECE));
        // In reverse, so that neighbours in the queue cannot be joined.
        let pieces: Vec<_> = (0..3000).map(|_| all.split_to(PIECE)).collect();
        pieces.into_iter().rev().for_each(|piece| ctx.write(piece));
        assert!(ctx.pending_bytes() > 3000 * PIECE + 2000 * 96, "the pieces are separate entries");
        ctx.send("")
    });
    let received = read_exactly(&peer, 3000 * PIECE);
    assert!(received.chunks(PIECE).rev().eq(pattern(3000 * PIECE).chunks(PIECE)));
    outcome(&sent).unwrap();
}

#[test]
fn a_flush_that_runs_out_of_spins_goes_on_unprompted() {
    let (link, peer) = Link::with(|config| config.write_spin_count = 2);
    let (file, log) = (file_of(b"x"), link.log.clone());
    // Each region takes a call of its own, and the socket never fills.
    link.run(move |_, ctx| {
        for _ in 0..100 {
            log.watch("sent", &ctx.track(|ctx| ctx.write_file(FileRegion::new(file.clone(), 0, 1))));
        }
        ctx.flush();
        EventLoop::current().unwrap().execute_after_turn(move || log.push("turn over")).unwrap();
    });
    link.log.wait_for_count("sent ok", 100);
    assert_eq!(link.log.only(&["sent", "turn"]).iter().position(|event| event == "turn over"), Some(2));
    assert_eq!(read_exactly(&peer, 100), [b'x'; 100]);
}

#[test]
fn a_flush_from_a_write_listener_is_sent_too() {
    let (link, peer) = Link::new();
    let channel = link.channel.clone();
    link.run(|_, ctx| ctx.send("first ").add_listener(move |_| channel.write_and_flush("second")));
    assert_eq!(read_exactly(&peer, 12), b"first second");
}

#[test]
fn files_go_in_order_with_bytes_resume_and_are_let_go() {
    let (link, peer) = Link::new();
    let file = file_of(&pattern(FLOOD));
    link.channel.write("head");
    link.channel.send_file(FileRegion::new(file.clone(), 10, FLOOD as u64 - 10));
    link.channel.send_file(FileRegion::new(file.clone(), 0, 0));
    let sent = link.channel.send("tail");
    link.settle();
    assert!(link.run(|_, ctx| ctx.is_writable()), "a file region counts for no memory");
    assert!(read_exactly(&peer, FLOOD - 2) == [b"head", &pattern(FLOOD)[10..], b"tail"].concat());
    outcome(&sent).unwrap();
    assert_eq!(Arc::strong_count(&file), 1);
}

#[test]
fn a_file_written_through_a_handle_keeps_its_place_and_waits_for_a_flush() {
    let (link, peer) = Link::new();
    let (region, channel) = (FileRegion::whole(file_of(b"file")).unwrap(), link.channel.clone());
    channel.write("<");
    channel.write_file(region.clone());
    channel.write(">");
    link.event_loop().submit(move || {
        let local = channel.local().unwrap();
        local.write("[");
        local.write_file(region);
        local.write("]");
    });
    assert_nothing_sent(&link, &peer);
    link.channel.flush();
    assert_eq!(read_exactly(&peer, 12), b"<file>[file]");
}

#[test]
fn a_file_that_shrinks_under_its_region_fails_the_write() {
    let (link, peer) = Link::new();
    let file = file_of(&pattern(1000));
    let region = FileRegion::whole(file.clone()).unwrap();
    file.set_len(400).unwrap();
    assert!(failure(&link.channel.send_file(region)).contains("the file ends before its region does"));
    assert_eq!(read_all(peer), pattern(400));
}

#[test]
fn writes_from_many_threads_keep_each_threads_order() {
    let (link, peer) = Link::new();
    std::thread::scope(|scope| {
        for thread in 0..4 {
            let channel = &link.channel;
            scope.spawn(move || (0..=255).for_each(|count| channel.write(vec![thread, count])));
        }
    });
    link.channel.close();
    let received = read_all(peer);
    for thread in 0..4 {
        assert!(received.chunks(2).filter(|pair| pair[0] == thread).map(|pair| pair[1]).eq(0..=255));
    }
}

#[test]
fn a_write_error_fails_flushed_writes_with_it_and_unflushed_ones_as_closed() {
    let (link, peer) = Link::with(|config| config.auto_read = false);
    let (flushed, unflushed) = (link.flood(), link.run(|_, ctx| ctx.track(|ctx| ctx.write("later"))));
    reset(peer);
    assert!(failure(&flushed).starts_with("cannot write"));
    assert_eq!(failure(&unflushed), "the channel is closed");
    link.log.wait_for("inactive");
}

#[test]
fn with_auto_close_off_a_write_error_fails_only_flushed_writes() {
    let (link, peer) = Link::with(|config| (config.auto_read, config.auto_close) = (false, false));
    let (flushed, unflushed) = (link.flood(), link.run(|_, ctx| ctx.track(|ctx| ctx.write("later"))));
    reset(peer);
    assert!(failure(&flushed).starts_with("cannot write"));
    link.settle();
    assert!(link.channel.is_active() && !unflushed.is_done());
}

#[test]
fn a_failed_write_that_nobody_waits_on_is_an_error_event() {
    let (link, peer) = Link::with(|config| config.auto_read = false);
    reset(peer);
    link.channel.write_and_flush("lost");
    link.log.wait_for("error: cannot write");
}

#[test]
fn close_on_failure_closes_only_on_failure() {
    let (link, peer) = Link::with(|config| (config.auto_read, config.auto_close) = (false, false));
    link.channel.send("fine").close_on_failure(&link.channel);
    read_exactly(&peer, 4);
    link.settle();
    assert!(link.channel.is_open());
    reset(peer);
    link.channel.send("lost").close_on_failure(&link.channel);
    link.log.wait_for("inactive");
}

#[test]
fn a_write_on_a_closed_channel_fails_at_once() {
    let (link, _peer) = Link::new();
    outcome(&link.channel.abort()).unwrap();
    assert_eq!(link.channel.send("late").result().unwrap().unwrap_err().to_string(), "the channel is closed");
    assert!(!link.channel.is_writable());
}

#[test]
fn a_flush_before_connect_fails_its_writes_and_leaves_the_channel_open() {
    let (server, log) = (serve(|| pipeline![Echo]), Log::default());
    let probe_log = log.clone();
    let client = Bootstrap::new().pipeline(move || {
        let log = probe_log.clone();
        pipeline![Probe::new(&probe_log).on("registered", move |ctx| {
            let log = log.clone();
            ctx.send("early").add_listener(move |sent| log.push(sent.as_ref().unwrap_err().to_string()));
            ctx.write("kept");
        })]
    });
    outcome(&client.connect(server.local_addr())).unwrap().flush();
    log.wait_for_input(4);
    assert_eq!((log.count("the channel is not connected yet"), log.input()), (1, b"kept".to_vec()));
}
