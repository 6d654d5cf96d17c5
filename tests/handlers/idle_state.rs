use crate::secs;
use netwright::codec::LineCodec;
use netwright::handlers::IdleState::{self, All, Reader, Writer};
use netwright::handlers::{IdleStateEvent, IdleStateHandler};
use netwright::prelude::*;
use std::time::Duration;

/// The events of the next `seconds`.
fn events<F: 'static, A: 'static>(channel: &EmbeddedChannel<F, A>, seconds: u64) -> Vec<(IdleState, bool)> {
    channel.advance(secs(seconds));
    std::iter::from_fn(|| channel.take_user_event()?.downcast().ok())
        .map(|IdleStateEvent { state, first }| (state, first))
        .collect()
}

#[test]
fn idleness_repeats_every_period_marks_the_first_and_closes_nothing() {
    let channel = EmbeddedChannel::new(pipeline![IdleStateHandler::reader(secs(10))]);
    assert_eq!(events(&channel, 9), []);
    assert_eq!(events(&channel, 21), [(Reader, true), (Reader, false), (Reader, false)]);
    channel.write_inbound("x");
    assert_eq!(events(&channel, 20), [(Reader, true), (Reader, false)]);
    assert!(channel.is_active());
    assert_eq!(channel.drain_inbound(), ["x"]);
}

#[test]
fn each_state_is_timed_from_its_own_kind_of_traffic() {
    let channel = EmbeddedChannel::new(pipeline![IdleStateHandler::new(secs(10), secs(10), secs(11))]);
    channel.advance(secs(2));
    channel.write_outbound("x");
    channel.advance(secs(3));
    channel.write_inbound("x");
    assert_eq!(events(&channel, 6), []);
    assert_eq!(events(&channel, 1), [(Writer, true)]);
    assert_eq!(events(&channel, 3), [(Reader, true)]);
    assert_eq!(events(&channel, 1), [(All, true)]);
    channel.write_outbound("x");
    assert_eq!(events(&channel, 11), [(Reader, false), (Writer, true), (All, true)]);
}

#[test]
fn a_slow_but_steady_download_is_not_idle_and_a_stalled_one_is() {
    let channel = EmbeddedChannel::new(pipeline![IdleStateHandler::writer(secs(10))]);
    channel.set_peer_window(Some(0));
    (0..9).for_each(|_| channel.write_outbound("part"));
    for _ in 0..5 {
        assert_eq!(events(&channel, 9), []);
        channel.set_peer_window(Some(1));
    }
    channel.advance(secs(5));
    channel.write_outbound("only queued");
    assert_eq!(events(&channel, 5), [(Writer, true)]);
}

#[test]
fn after_a_decoder_only_whole_messages_count() {
    let channel = EmbeddedChannel::new(pipeline![LineCodec::new(80), IdleStateHandler::reader(secs(10))]);
    channel.advance(secs(5));
    channel.write_inbound("half a li");
    assert_eq!(events(&channel, 5), [(Reader, true)]);
}

#[test]
fn paused_reading_is_idle() {
    let channel = EmbeddedChannel::new(pipeline![IdleStateHandler::reader(secs(10))]);
    let _pause = channel.with_handler(|_: &mut IdleStateHandler, ctx| ctx.pause_reads());
    channel.advance(secs(5));
    channel.write_inbound("x");
    assert_eq!(events(&channel, 5), [(Reader, true)]);
}

#[test]
fn periods_can_be_changed_while_running() {
    let channel = EmbeddedChannel::new(pipeline![IdleStateHandler::reader(secs(10))]);
    channel.advance(secs(9));
    channel.channel().later::<IdleStateHandler>(|idle, ctx| {
        idle.set_period(ctx, Reader, Duration::ZERO);
        idle.set_period(ctx, Writer, Duration::MAX);
        idle.set_period(ctx, All, secs(3));
    });
    assert_eq!(events(&channel, 2), []);
    assert_eq!(events(&channel, 4), [(All, true), (All, false)]);
}

#[test]
fn the_shortest_period_is_a_millisecond() {
    let channel = EmbeddedChannel::new(pipeline![IdleStateHandler::all(Duration::from_nanos(1))]);
    assert_eq!(events(&channel, 1).len(), 1000);
}

#[test]
fn timing_starts_when_a_slot_is_filled_and_stops_on_removal_or_close() {
    struct Owner;

    #[handler]
    impl Owner {}

    let channel = EmbeddedChannel::new(pipeline![Slot::<IdleStateHandler>::empty(), Owner]);
    let fill =
        || channel.with_handler(|_: &mut Owner, ctx| ctx.fill(<IdleStateHandler>::all(secs(10))).unwrap());
    channel.advance(secs(5));
    fill();
    assert_eq!(events(&channel, 9), []);
    assert_eq!(events(&channel, 1), [(All, true)]);
    assert!(channel.with_handler(|_: &mut Owner, ctx| ctx.clear::<IdleStateHandler>()));
    assert_eq!(events(&channel, 30), []);
    fill();
    channel.close();
    assert_eq!(events(&channel, 30), []);
}
