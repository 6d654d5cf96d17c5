use crate::secs;
use netwright::codec::LineCodec;
use netwright::handlers::{ReadTimeoutHandler, TimeoutError, WriteTimeoutHandler};
use netwright::prelude::*;
use std::time::Duration;

/// The channel lasts exactly `seconds` more, and ends with `error`.
#[track_caller]
fn assert_times_out<F: 'static>(channel: &EmbeddedChannel<F>, seconds: u64, error: TimeoutError) {
    channel.advance(secs(seconds - 1));
    channel.check().unwrap();
    channel.advance(secs(1));
    assert_eq!(channel.take_error().unwrap().downcast_ref(), Some(&error));
    assert!(channel.is_closed());
    channel.advance(secs(100));
    assert!(channel.take_error().is_none_or(|later| !later.is::<TimeoutError>()));
}

#[test]
fn a_read_timeout_runs_from_the_last_read() {
    let channel = EmbeddedChannel::new(pipeline![Slot::new(ReadTimeoutHandler::new(secs(10)))]);
    channel.advance(secs(9));
    channel.write_inbound("x");
    assert_times_out(&channel, 10, TimeoutError::Read(secs(10)));
}

#[test]
fn a_read_timeout_can_be_turned_off_and_on() {
    let channel = EmbeddedChannel::new(pipeline![ReadTimeoutHandler::new(secs(10))]);
    let set = |to| channel.with_handler(move |this: &mut ReadTimeoutHandler, ctx| this.set_timeout(ctx, to));
    set(Duration::ZERO);
    channel.advance(secs(100));
    set(secs(3));
    assert_times_out(&channel, 3, TimeoutError::Read(secs(3)));
}

#[test]
fn a_timeout_closes_the_channel_even_if_its_error_is_handled() {
    struct Ignore;

    #[handler]
    impl Ignore {
        fn exception_caught(&mut self, _: &mut Context<Self>, _: Error) {}
    }

    let channel = EmbeddedChannel::new(pipeline![ReadTimeoutHandler::new(secs(1)), Ignore]);
    channel.advance(secs(1));
    assert!(channel.is_closed());
}

#[test]
fn each_write_has_its_own_period() {
    let channel =
        EmbeddedChannel::new(pipeline![Slot::new(WriteTimeoutHandler::new(secs(10))), LineCodec::new(9)]);
    channel.write_outbound("sent at once");
    channel.advance(secs(100));
    channel.set_peer_window(Some(0));
    channel.write_outbound("slow");
    channel.advance(secs(4));
    channel.write_outbound("stuck");
    channel.advance(secs(4));
    channel.set_peer_window(Some(1));
    channel.write_outbound("later");
    assert_times_out(&channel, 6, TimeoutError::Write(secs(10)));
}

#[test]
fn a_write_timeout_can_be_changed_while_a_write_waits() {
    let channel = EmbeddedChannel::new(pipeline![WriteTimeoutHandler::new(secs(10))]);
    channel.set_peer_window(Some(0));
    channel.write_outbound("stuck");
    channel.advance(secs(9));
    channel.with_handler(|this: &mut WriteTimeoutHandler, ctx| this.set_timeout(ctx, secs(20)));
    assert_times_out(&channel, 20, TimeoutError::Write(secs(20)));
}

#[test]
fn a_write_timeout_ends_a_connection_whose_peer_stops_reading() {
    struct Flood(std::sync::mpsc::Sender<Error>);

    #[handler(writes = ByteBuf)]
    impl Flood {
        fn channel_active(&mut self, ctx: &mut Context<Self>) {
            ctx.write_and_flush(vec![0; 48 << 20]);
        }

        fn exception_caught(&mut self, _: &mut Context<Self>, error: Error) {
            let _ = self.0.send(error);
        }
    }

    let (timeout, (report, errors)) = (Duration::from_millis(20), std::sync::mpsc::channel());
    let server =
        netwright_tests::serve(move || pipeline![WriteTimeoutHandler::new(timeout), Flood(report.clone())]);
    let _client = server.connect();
    let error = errors.recv_timeout(netwright_tests::PATIENCE).unwrap();
    assert_eq!(error.downcast_ref(), Some(&TimeoutError::Write(timeout)));
}
