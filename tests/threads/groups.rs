//! Channel groups.

use crate::support::{Probe, Transparent, elsewhere, written};
use netwright::channel::{AnyChannelGroup, ChannelGroup};
use netwright::codec::LineCodec;
use netwright::embedded::EmbeddedLoop;
use netwright::prelude::*;
use netwright_tests::{PATIENCE, connect, read_all};
use std::collections::HashSet;
use std::rc::Rc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::time::Duration;

fn group_of<const N: usize>(loops: [&EmbeddedLoop; N]) -> (ChannelGroup, [EmbeddedChannel; N]) {
    let (group, members) = (ChannelGroup::new(), loops.map(|on| on.channel(pipeline![Probe::default()])));
    members.iter().for_each(|member| assert!(group.add(&member.channel())));
    (group, members)
}

fn heard<const N: usize>(members: &[EmbeddedChannel; N]) -> [String; N] {
    members.each_ref().map(|member| String::from_utf8(member.outbound_bytes()).unwrap())
}

#[test]
fn membership_follows_adds_removes_and_closes() {
    let (loops, mut rng) = ([(); 3].map(|()| EmbeddedLoop::new()), fastrand::Rng::with_seed(4));
    let mut channels: Vec<_> = (0..30).map(|n| loops[n % 3].channel(pipeline![Transparent])).collect();
    let (group, mut model) = (ChannelGroup::new(), HashSet::new());
    for _ in 0..1000 {
        let at = rng.usize(..channels.len());
        let handle = channels[at].channel();
        match rng.u8(..5) {
            0 | 1 => assert_eq!(group.add(&handle), model.insert(handle.id())),
            2 | 3 => assert_eq!(group.remove(handle.id()), model.remove(&handle.id())),
            _ => {
                channels[at].event_loop().wait(&handle.abort()).unwrap();
                model.remove(&handle.id());
                channels[at] = loops[rng.usize(..3)].channel(pipeline![Transparent]);
            }
        }
        assert_eq!(group.iter().map(|member| member.id()).collect::<HashSet<_>>(), model);
        assert_eq!(
            (group.len(), group.get(handle.id()).is_some()),
            (model.len(), model.contains(&handle.id()))
        );
    }
}

#[test]
fn a_channel_that_has_closed_does_not_stay() {
    let (channel, group) = (EmbeddedChannel::new(pipeline![Transparent]), AnyChannelGroup::new());
    channel.event_loop().wait(&channel.channel().abort()).unwrap();
    group.add(&channel.channel());
    assert!(group.is_empty());
}

#[test]
fn a_broadcast_reaches_the_chosen_members_on_every_loop() {
    let (one, two) = (EmbeddedLoop::new(), EmbeddedLoop::new());
    let (group, members) = group_of([&one, &one, &two]);
    members[2].channel().set_attr("admin");
    group.write("a");
    group.except(members[0].channel().id()).write("b");
    group.matching(|member| member.attr::<&str>().is_some()).write("c");
    assert_eq!(heard(&members), ["", "", ""]);
    group.flush();
    assert_eq!(heard(&members), ["a", "ab", "abc"]);
    group.write_all_and_flush(["x", "y"]);
    assert_eq!(heard(&members), ["xy"; 3]);
}

#[test]
fn a_broadcast_goes_to_those_who_were_members_when_it_was_made() {
    let on = EmbeddedLoop::new();
    let (group, members) = group_of([&on, &on]);
    let [leaver, joiner] = members.each_ref().map(|member| member.channel());
    group.remove(joiner.id());
    group.write_and_flush("before");
    group.remove(leaver.id());
    group.add(&joiner);
    group.write_and_flush("after");
    assert_eq!(heard(&members), ["before", "after"]);
}

#[test]
fn broadcasts_keep_their_place_among_a_senders_other_writes() {
    let (one, two) = (EmbeddedLoop::new(), EmbeddedLoop::new());
    let (group, members) = group_of([&one, &one, &two]);
    let handles = members.each_ref().map(|member| member.channel());
    let speak = move || {
        group.write("1");
        handles.iter().for_each(|handle| handle.write("2"));
        group.write_and_flush("3");
    };
    elsewhere(speak.clone());
    assert_eq!(heard(&members), ["123"; 3]);
    members[0].with_handler(move |_: &mut Probe, _| speak());
    assert_eq!(heard(&members), ["123"; 3]);
}

#[test]
fn the_message_is_converted_once_for_each_loop_and_shared() {
    #[derive(Clone)]
    struct Counted(Arc<AtomicUsize>);

    impl From<Counted> for Rc<usize> {
        fn from(Counted(conversions): Counted) -> Self {
            Rc::new(conversions.fetch_add(1, Relaxed))
        }
    }

    let (loops, group) = ([EmbeddedLoop::new(), EmbeddedLoop::new()], ChannelGroup::new());
    let members = [0, 0, 1, 1].map(|n| loops[n].message_channel::<(), Rc<usize>, _>(pipeline![Transparent]));
    members.iter().for_each(|member| assert!(group.add(&member.channel())));
    let conversions = Arc::default();
    group.write_and_flush(Counted(Arc::clone(&conversions)));
    let [a, b, c, d] = members.each_ref().map(|member| written(member).remove(0));
    assert!(Rc::ptr_eq(&a, &b) && Rc::ptr_eq(&c, &d));
    assert_eq!(conversions.load(Relaxed), 2);
}

#[test]
fn a_member_that_panics_or_is_closing_costs_the_others_nothing() {
    struct Faulty;

    #[handler]
    impl Faulty {
        fn write(&mut self, _: &mut Context<Self>, _: ByteBuf) {
            panic!("a faulty encoder");
        }
    }

    let on = EmbeddedLoop::new();
    let (group, faulty) = (ChannelGroup::new(), on.channel(pipeline![Faulty]));
    let (closing, healthy) = (on.channel(pipeline![Transparent]), on.channel(pipeline![Transparent]));
    for member in [&faulty, &closing, &healthy] {
        group.add(&member.channel());
    }
    on.wait(&closing.channel().shutdown_output()).unwrap();
    group.write_and_flush("news");
    assert_eq!(healthy.outbound_bytes(), b"news");
    assert!(faulty.take_error().unwrap().to_string().contains("a faulty encoder"));
    closing.check().unwrap();
}

#[test]
fn a_group_is_unwritable_until_its_slow_members_recover_or_go() {
    let on = EmbeddedLoop::new();
    let (group, members) = group_of([&on, &on, &on]);
    members.iter().for_each(|member| member.set_peer_window(Some(0)));
    on.run(|| group.write_and_flush(Bytes::from(vec![0; 100_000])));
    let room = group.writable();
    members[0].set_peer_window(None);
    on.wait(&members[1].channel().abort()).unwrap();
    assert!(!group.is_writable() && !room.is_done());
    group.remove(members[2].channel().id());
    assert!(group.is_writable() && room.is_success());
}

#[test]
fn a_group_is_unwritable_while_a_loop_is_behind() {
    let on = EmbeddedLoop::new().config(|config| config.high_water_mark = 1 << 20);
    let (group, members) = group_of([&on]);
    let block = Bytes::from(vec![0; 200_000]);
    group.write_and_flush(block.clone());
    assert!(group.is_writable());
    group.write_and_flush(block);
    let room = group.writable();
    assert!(!room.is_done());
    assert_eq!(members[0].outbound_bytes().len(), 400_000);
    assert!(room.is_success());
}

#[test]
fn the_hard_cap_covers_broadcasts_that_a_loop_has_not_seen() {
    let on = EmbeddedLoop::new().config(|config| config.max_pending = 100_000);
    let (group, [member]) = group_of([&on]);
    let block = Bytes::from(vec![0; 60_000]);
    (0..100).for_each(|_| group.write_and_flush(block.clone()));
    assert!(matches!(member.take_error().unwrap().downcast_ref(), Some(ChannelError::TooMuchPending { .. })));
    assert!(member.is_closed() && group.is_empty() && group.is_writable());
}

#[test]
fn send_waits_for_every_member_and_reports_a_failure() {
    let on = EmbeddedLoop::new();
    let (group, members) = group_of([&on, &on]);
    members.iter().for_each(|member| member.set_peer_window(Some(0)));
    let sent = group.send("x");
    on.wait(&members[0].channel().abort()).unwrap();
    assert!(!sent.is_done());
    members[1].set_peer_window(None);
    assert!(matches!(sent.result().unwrap().unwrap_err().downcast_ref(), Some(ChannelError::Closed)));
    assert!(ChannelGroup::<ByteBuf>::new().send("nobody").is_success());
}

#[test]
fn an_untyped_group_closes_channels_of_any_pipeline() {
    let (on, group) = (EmbeddedLoop::new(), AnyChannelGroup::new());
    let (bytes, lines) = (on.channel(pipeline![Transparent]), on.channel(pipeline![LineCodec::new(80)]));
    group.add(&bytes.channel());
    group.add(&lines.channel());
    let closed = group.closed();
    assert!(!closed.is_done());
    on.wait(&group.abort()).unwrap();
    assert!(closed.is_success() && bytes.is_closed() && lines.is_closed() && group.is_empty());
}

#[test]
fn closing_a_group_on_real_loops_loses_no_broadcast() {
    let (loops, group) = (EventLoopGroup::new(3).unwrap(), ChannelGroup::<Text>::new());
    let (announce, accepted) = mpsc::channel();
    let server = ServerBootstrap::new()
        .group(&loops, &loops)
        .child_pipeline(move || pipeline![LineCodec::new(80), crate::support::Announce(announce.clone())])
        .bind("127.0.0.1:0")
        .wait()
        .unwrap();
    let peers = [(); 7].map(|()| connect(server.local_addr()));
    (0..7).for_each(|_| assert!(group.add(&accepted.recv_timeout(PATIENCE).unwrap())));
    (0..500).for_each(|n| group.write(n.to_string()));
    let closed = group.close();
    let expected: String = (0..500).map(|n| format!("{n}\n")).collect();
    peers.into_iter().for_each(|peer| assert_eq!(read_all(peer), expected.as_bytes()));
    closed.wait_timeout(PATIENCE).unwrap();
    loops.shutdown_gracefully_with(Duration::ZERO, Duration::ZERO).wait().unwrap();
    assert!(group.is_empty());
}
