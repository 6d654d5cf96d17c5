//! Reaching a channel from other threads, and from its own loop.

use crate::support::{Probe, Transparent, block, connection, elsewhere, probe};
use netwright::codec::LineCodec;
use netwright::embedded::EmbeddedLoop;
use netwright::prelude::*;
use netwright_tests::{PATIENCE, read_all, read_exactly};
use std::cell::RefCell;
use std::rc::Rc;

fn is_closed(error: &Error) -> bool {
    matches!(error.downcast_ref(), Some(ChannelError::Closed))
}

#[test]
fn a_handle_crosses_threads_though_its_messages_cannot() {
    fn shareable<T: Clone + Send + Sync>(handle: T) -> T {
        handle
    }
    let channel = EmbeddedLoop::new().message_channel::<(), Rc<u8>, _>(pipeline![Transparent]);
    let handle = shareable(channel.channel());
    elsewhere(|| {
        handle.write(1);
        handle.write_with(|| Rc::new(2));
        handle.flush();
    });
    assert_eq!(crate::support::written(&channel), [Rc::new(1), Rc::new(2)]);
}

#[test]
fn each_threads_writes_arrive_in_order() {
    let (_server, channel, peer) = connection();
    std::thread::scope(|scope| {
        for thread in 0..4_u8 {
            let channel = &channel;
            scope.spawn(move || {
                for [high, low] in (0..5000_u16).map(u16::to_be_bytes) {
                    channel.write(vec![thread, high, low]);
                }
            });
        }
    });
    channel.close();
    let mut next = [0; 4];
    for record in read_all(&peer).chunks(3) {
        assert_eq!(u16::from_be_bytes([record[1], record[2]]), next[record[0] as usize]);
        next[record[0] as usize] += 1;
    }
    assert_eq!(next, [5000; 4]);
}

#[test]
fn writes_count_as_pending_before_they_reach_the_loop() {
    let (server, channel, peer) = connection();
    let busy = block(&server.workers().next());
    channel.write(vec![7; 40_000]);
    assert!(channel.is_writable() && channel.pending_bytes() >= 40_000);
    channel.write(vec![7; 40_000]);
    assert!(!channel.is_writable() && channel.pending_bytes() >= 80_000);
    let room = channel.writable();
    assert!(!room.is_done());

    drop(busy);
    assert_eq!(read_exactly(&peer, 80_000), [7; 80_000]);
    room.wait_timeout(PATIENCE).unwrap();
    assert!(channel.is_writable());
}

#[test]
fn nothing_stays_counted_once_all_is_sent() {
    let channel = probe();
    let handle = channel.channel();
    elsewhere(|| (0..100).for_each(|_| handle.write_and_flush(vec![1; 1000])));
    assert_eq!(channel.outbound_bytes().len(), 100_000);
    assert_eq!((handle.pending_bytes(), handle.is_writable()), (0, true));
}

#[test]
fn a_producer_that_waits_for_room_stays_near_the_water_mark() {
    let (_server, channel, peer) = connection();
    let reader = std::thread::spawn(move || read_all(&peer).len());
    for _ in 0..4000 {
        if !channel.is_writable() {
            channel.writable().wait_timeout(PATIENCE).unwrap();
        }
        channel.write(vec![0; 4096]);
        assert!(channel.pending_bytes() < 512 << 10, "{} bytes are pending", channel.pending_bytes());
    }
    channel.close();
    assert_eq!(reader.join().unwrap(), 4000 * 4096);
}

#[test]
fn waiting_for_room_fails_when_none_can_come() {
    let channel = probe();
    let handle = channel.channel();
    channel.set_peer_window(Some(0));
    handle.write(vec![0; 100_000]);
    let room = handle.writable();
    channel.run_pending();
    assert!(!room.is_done());
    handle.abort();
    assert!(is_closed(&channel.event_loop().wait(&room).unwrap_err()));

    let shut = probe();
    shut.channel().shutdown_output();
    let error = shut.event_loop().wait(&shut.channel().writable()).unwrap_err();
    assert!(matches!(error.downcast_ref(), Some(ChannelError::OutputShutdown)), "{error}");
}

#[test]
fn the_hard_cap_covers_writes_that_the_loop_has_not_seen() {
    let channel =
        EmbeddedLoop::new().config(|config| config.max_pending = 100_000).channel(pipeline![Transparent]);
    let handle = channel.channel();
    let sends = elsewhere(|| [(); 4].map(|()| handle.send(vec![0; 60_000])));
    let error = sends[2].result().unwrap().unwrap_err();
    assert!(matches!(error.downcast_ref(), Some(ChannelError::TooMuchPending { limit: 100_000, .. })));
    assert!(sends[3].result().unwrap().is_err());
    assert!(channel.take_error().unwrap().to_string().contains("max_pending"));
    assert!(channel.is_closed());
}

#[test]
fn send_succeeds_when_the_peer_has_taken_the_message() {
    let channel = probe();
    channel.set_peer_window(Some(0));
    let sent = channel.channel().send("a");
    channel.run_pending();
    assert!(!sent.is_done());
    channel.set_peer_window(None);
    assert!(sent.is_success());
}

#[test]
fn a_cancelled_send_writes_nothing() {
    let channel = probe();
    assert!(channel.channel().send("a").cancel());
    channel.channel().send("b");
    assert_eq!(channel.outbound_bytes(), b"b");
}

#[test]
fn operations_on_a_closed_channel_end() {
    let channel = probe();
    let handle = channel.channel();
    channel.event_loop().wait(&handle.abort()).unwrap();
    let wait = |future| channel.event_loop().wait(&future);
    assert!(is_closed(&wait(handle.send("late")).unwrap_err()));
    assert!(is_closed(&wait(handle.later::<Probe>(|_, _| {})).unwrap_err()));
    wait(handle.close()).unwrap();
    assert!(channel.event_loop().run(|| handle.local()).is_none());
}

#[test]
fn the_local_handle_exists_only_on_the_channels_loop() {
    let (server, channel, peer) = connection();
    assert!(channel.local().is_none());
    let (stranger, other) = (channel.clone(), EventLoopGroup::new(1).unwrap());
    assert!(other.next().submit(move || stranger.local().is_none()).wait().unwrap());

    let write = move || {
        let local = channel.local().unwrap();
        local.write("no ");
        let pending = local.pending_bytes();
        local.write_and_flush("queue");
        pending
    };
    assert!(server.workers().next().submit(write).wait().unwrap() >= 3);
    assert_eq!(read_exactly(&peer, 8), b"no queue");
}

#[test]
fn only_a_large_first_flush_is_sent_before_the_phase_ends() {
    const LARGE: usize = 16 << 10;
    for (size, expected) in [(100, [false, false]), (LARGE, [true, false])] {
        let (server, channel, peer) = connection();
        channel.send("!").wait().unwrap();
        assert_eq!(read_exactly(&peer, 1), b"!");
        let write = move || {
            let local = channel.local().unwrap();
            [1, 2].map(|byte| {
                local.write_and_flush(vec![byte; size]);
                local.pending_bytes() < size
            })
        };
        assert_eq!(server.workers().next().submit(write).wait().unwrap(), expected);
        assert_eq!(read_exactly(&peer, 2 * size), [vec![1; size], vec![2; size]].concat());
    }
}

#[test]
fn a_write_through_the_own_handle_follows_the_callback() {
    let channel = probe();
    channel.with_handler(|_: &mut Probe, ctx| {
        ctx.local_channel::<ByteBuf>().unwrap().write("b");
        ctx.channel::<ByteBuf>().unwrap().write_and_flush("c");
        ctx.write("a");
    });
    assert_eq!(channel.outbound_bytes(), b"abc");
}

#[test]
fn a_handle_of_the_wrong_type_is_refused() {
    let channel = EmbeddedChannel::new(pipeline![LineCodec::new(80)]);
    let any = AnyChannel::from(channel.channel());
    let error = any.typed::<ByteBuf>().unwrap_err();
    assert!(matches!(error.downcast_ref(), Some(PipelineError::WrongMessageType { .. })));
    any.typed::<Text>().unwrap().write_and_flush("right");
    assert_eq!(channel.outbound_bytes(), b"right\n");
}

#[test]
fn a_panic_while_making_a_message_closes_only_that_channel() {
    let on = EmbeddedLoop::new();
    let (broken, other) = (on.channel(pipeline![Transparent]), on.channel(pipeline![Transparent]));
    broken.channel().write_with(|| panic!("no message"));
    other.channel().write_and_flush("fine");
    assert!(broken.take_error().unwrap().to_string().contains("no message"));
    assert!(!broken.is_active());
    assert_eq!(other.outbound_bytes(), b"fine");
}

#[test]
fn a_query_reaches_the_handler_and_attributes_are_shared() {
    let channel = probe();
    let handle = channel.channel();
    let answer = elsewhere(|| {
        handle.set_attr(5_u32);
        handle.later::<Probe>(|probe, ctx| probe.seen.extend(ctx.attr::<u32>()));
        handle.query::<Probe, _>(|probe, _| probe.seen.clone())
    });
    assert_eq!(channel.event_loop().wait(&answer).unwrap(), [5]);
    assert_eq!((handle.remove_attr(), handle.attr::<u32>()), (Some(5_u32), None));
}

#[test]
fn runs_of_writes_keep_their_place_among_a_threads_other_writes() {
    struct Record(Rc<RefCell<Vec<u32>>>, u32);

    #[handler]
    impl Record {
        fn write(&mut self, ctx: &mut Context<Self>, number: u32) {
            assert_eq!(number % 2, self.1, "it reached the wrong channel");
            self.0.borrow_mut().push(number / 2);
            ctx.write(number);
        }
    }

    let (on, log, mut rng) = (EmbeddedLoop::new(), Rc::default(), fastrand::Rng::with_seed(6));
    let channels =
        [0, 1].map(|side| on.message_channel::<(), u32, _>(pipeline![Record(Rc::clone(&log), side)]));
    let (handles, mut side) = (channels.each_ref().map(|channel| channel.channel()), 0);
    for step in 0..20_000 {
        let (handle, number) = (&handles[side as usize], 2 * step + side);
        match rng.u8(..40) {
            0 | 1 => handle.write_with(move || number),
            2 => drop(handle.send(number)),
            3..8 => handle.write_and_flush(number),
            _ => handle.write(number),
        }
        side ^= u32::from(rng.u8(..30) == 0);
    }
    handles.iter().for_each(|handle| handle.flush());
    on.run(|| {});
    assert!(log.borrow().iter().copied().eq(0..20_000));
    assert_eq!(handles.map(|handle| handle.pending_bytes()), [0, 0]);
}

#[test]
fn a_large_message_of_an_unknown_type_counts_for_its_size() {
    let channel = EmbeddedLoop::new().message_channel::<(), [u8; 4096], _>(pipeline![Transparent]);
    channel.channel().write([0; 4096]);
    assert!(channel.channel().pending_bytes() >= 4096);
}

#[test]
fn outrunning_a_datagram_channel_costs_only_the_excess() {
    let on = EmbeddedLoop::new().datagrams().config(|config| config.max_pending = 100_000);
    let channel = on.channel(pipeline![Transparent]);
    let sends = [(); 3].map(|()| channel.channel().send(vec![0; 60_000]));
    assert!(sends[2].result().unwrap().unwrap_err().to_string().contains("max_pending"));
    assert_eq!(channel.outbound_bytes().len(), 120_000);
    assert!(channel.is_active() && channel.channel().is_writable());
    assert_eq!(channel.channel().pending_bytes(), 0);
}
