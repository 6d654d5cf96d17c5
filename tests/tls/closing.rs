//! `close_notify`, and its absence.

use crate::support::*;
use netwright::embedded::EmbeddedLoop;
use netwright::prelude::*;
use netwright_tests::{read_all, serve};
use std::io::Write;
use std::time::Duration;

/// Answers after a second.
struct Later;

#[handler(writes = ByteBuf)]
impl Later {
    fn channel_read(&mut self, ctx: &mut Context<Self>, bytes: ByteBuf) {
        let open = ctx.keep_open();
        ctx.schedule(Duration::from_secs(1), move |_, ctx| {
            ctx.write_and_flush(bytes);
            drop(open);
        });
    }
}

#[test]
fn close_sends_unflushed_writes_and_then_close_notify() {
    let pair = Pair::connected(client(), server());
    pair.server.channel().write("last words");
    let closed = pair.server.close();
    pair.exchange();
    assert_eq!(received(&pair.client), b"last words");
    assert!(!pair.client.is_active() && closed.is_success());
    pair.assert_clean();
}

#[test]
fn a_half_close_gets_its_late_answer_and_a_close_notify() {
    let pair = Pair::connected(client(), pipeline![server(), Later]);
    pair.client.write_outbound("question");
    let shut = pair.client.channel().shutdown_output();
    pair.exchange();
    assert!(shut.is_success() && pair.client.is_output_shut());
    let refused = pair.client.event_loop().wait(&pair.client.channel().send("more")).unwrap_err();
    assert!(matches!(refused.downcast_ref(), Some(ChannelError::OutputShutdown)), "{refused}");
    pair.server.end_input();
    pair.server.advance(Duration::from_secs(1));
    pair.exchange();
    pair.client.end_input();
    assert_eq!(received(&pair.client), b"question");
    assert!(pair.client.is_closed() && pair.server.is_closed());
    pair.assert_clean();
}

#[test]
fn close_notify_is_input_shutdown_where_half_closure_is_allowed() {
    let server = EmbeddedLoop::new().config(|config| config.allow_half_closure = true).channel(server());
    let pair = Pair { client: EmbeddedChannel::new(client()), server };
    pair.client.channel().shutdown_output();
    pair.exchange();
    handshake(&pair.server);
    assert!(pair.server.take_user_event().unwrap().is::<InputShutdown>());
    pair.server.write_inbound("ignored");
    pair.server.write_outbound("still here");
    pair.exchange();
    assert_eq!(received(&pair.client), b"still here");
    pair.assert_clean();
}

#[test]
fn close_in_the_handshake_waits_only_if_something_was_written() {
    let idle = EmbeddedChannel::new(client());
    assert!(idle.close().is_success());

    let pair = Pair::new(client(), server());
    pair.client.channel().write("fire and forget");
    let closed = pair.client.close();
    assert!(!closed.is_done());
    pair.exchange();
    assert_eq!(received(&pair.server), b"fire and forget");
    assert!(closed.is_success() && !pair.server.is_active());
    pair.assert_clean();
}

#[test]
fn a_graceful_shutdown_sends_close_notify() {
    let pair = Pair::connected(client(), server());
    pair.server.event_loop().begin_shutdown();
    pair.exchange();
    assert!(!pair.client.is_active());
    pair.assert_clean();
}

#[test]
fn truncation_is_an_error_that_loses_no_reply() {
    let (prompt, late) = (pipeline![server(), Echo], pipeline![server(), Later]);
    for pair in [Pair::connected(client(), prompt), Pair::connected(client(), late)] {
        pair.client.write_outbound("question");
        pair.server.write_inbound(pair.client.outbound_bytes());
        pair.server.end_input();
        pair.server.advance(Duration::from_secs(1));
        assert_says(failure(&pair.server), "without close_notify");
        pair.exchange();
        assert_eq!(received(&pair.client), b"question");
        pair.client.check().unwrap();
    }
}

#[test]
fn close_notify_may_be_optional_but_half_a_record_is_still_an_error() {
    let pair = Pair::connected(client(), server().require_close_notify(false));
    pair.server.end_input();
    assert!(pair.server.is_closed());
    pair.assert_clean();

    let pair = Pair::connected(client(), server().require_close_notify(false));
    pair.client.write_outbound("cut");
    pair.server.write_inbound(pair.client.outbound_bytes()[..10].to_vec());
    pair.server.end_input();
    assert_says(failure(&pair.server), "cut short");
}

#[test]
fn rustls_sees_a_clean_end_over_a_socket() {
    let server = serve(|| pipeline![server(), Echo]);
    let mut client = blocking_client(server.local_addr());
    client.write_all(b"hello").unwrap();
    client.conn.send_close_notify();
    client.flush().unwrap();
    assert_eq!(read_all(client), b"hello");
}
