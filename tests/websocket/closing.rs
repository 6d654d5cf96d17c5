use crate::support::*;
use crate::writing::refusal;
use netwright::prelude::*;
use netwright::websocket::{CloseCode, CloseFrame, Message, WebSocketCodec, WebSocketConfig, WebSocketError};
use netwright_tests::{read_all, read_exactly, serve};
use std::io::Write;
use std::time::Duration;

#[test]
fn a_server_answers_a_close_after_earlier_replies_and_reads_nothing_more() {
    let echo = || EmbeddedChannel::new(pipeline![WebSocketCodec::server(&WebSocketConfig::new()), Echo]);
    let input =
        [masked(FIN | TEXT, "last"), masked(CLOSE, status(4000, "bye")), masked(PING, ""), vec![0xff; 20]];
    let expected = Outcome {
        sent: vec![frame(FIN | TEXT, "last"), frame(CLOSE, status(4000, ""))],
        close: Some(CloseFrame::new(CloseCode(4000), "bye")),
        ..Outcome::default()
    };
    assert_eq!(fed(echo, &input), expected);
}

#[test]
fn an_empty_close_is_answered_with_an_empty_one() {
    let read = served(&[masked(TEXT, "unfinished"), masked(CLOSE, "")]);
    assert_eq!((read.sent, read.close), (vec![frame(CLOSE, "")], Some(CloseCode::NO_STATUS.into())));
    assert_eq!(read.fault, None);
}

#[test]
fn a_close_frame_is_validated() {
    for code in [1000, 1003, 1007, 1014, 3000, 4999] {
        assert_eq!(served(&[masked(CLOSE, status(code, ""))]).close, Some(CloseCode(code).into()));
    }
    for code in [0, 999, 1004, 1005, 1006, 1015, 2999, 5000] {
        served(&[masked(CLOSE, status(code, ""))])
            .assert_failed(WebSocketError::InvalidCloseCode(code), 1002);
    }
    served(&[masked(CLOSE, [3])]).assert_failed(WebSocketError::ShortClosePayload, 1002);
    served(&[masked(CLOSE, [3, 232, 0xff])]).assert_failed(WebSocketError::InvalidUtf8, 1007);
}

#[test]
fn closing_the_channel_sends_a_close_frame_and_waits_for_the_answer() {
    let channel = server(&WebSocketConfig::new());
    let closed = channel.close();
    let waiting = outcome(&channel, [&masked(FIN | TEXT, "late")[..], &masked(PING, "")]);
    assert_eq!(
        waiting,
        Outcome { sent: vec![frame(CLOSE, status(1000, ""))], open: true, ..Outcome::default() }
    );
    let answered = outcome(&channel, [&masked(CLOSE, status(1000, ""))[..]]);
    assert_eq!(answered, Outcome { close: Some(CloseCode::NORMAL.into()), ..Outcome::default() });
    closed.wait().unwrap();
}

#[test]
fn a_peer_that_never_answers_is_given_five_seconds() {
    let channel = server(&WebSocketConfig::new());
    channel.close();
    channel.advance(Duration::from_millis(4999));
    assert!(channel.is_active());
    channel.advance(Duration::from_millis(1));
    assert!(channel.is_closed());
    assert_eq!(sent(&channel).len(), 1);
}

#[test]
fn the_peers_eof_ends_the_wait() {
    let channel = server(&WebSocketConfig::new());
    channel.close();
    channel.end_input();
    assert!(channel.is_closed());
}

#[test]
fn after_a_written_close_messages_are_read_and_none_is_sent() {
    let channel = server(&WebSocketConfig::new());
    channel.write_outbound(CloseFrame::new(CloseCode(4001), "é".repeat(100)));
    assert_eq!(refusal(&channel, text("more")), WebSocketError::Closing);
    assert_eq!(refusal(&channel, CloseCode::NORMAL.into()), WebSocketError::Closing);
    let read = outcome(&channel, [&masked(FIN | TEXT, "late")[..], &masked(CLOSE, "")]);
    assert_eq!(read.sent, [frame(CLOSE, status(4001, &"é".repeat(61)))]);
    assert_eq!((read.messages, read.open), (vec![text("late")], false));
}

#[test]
fn a_reserved_status_cannot_be_written() {
    let channel = server(&WebSocketConfig::new());
    assert_eq!(refusal(&channel, CloseCode(1006).into()), WebSocketError::InvalidCloseCode(1006));
    channel.write_outbound("still open");
    assert_eq!(sent(&channel), [frame(FIN | TEXT, "still open")]);
}

#[test]
fn a_client_leaves_ending_the_connection_to_the_server_for_a_while() {
    let config = WebSocketConfig::new().close_timeout(Duration::from_secs(1));
    for end in [Endpoint::end_input, |channel: &Endpoint| channel.advance(Duration::from_secs(1))] {
        let channel = client(&config);
        let read = outcome(&channel, [&plain(CLOSE, status(1001, ""))[..], &plain(FIN | TEXT, "late")]);
        assert_eq!(
            (read.sent, read.messages, read.open),
            (vec![frame(CLOSE, status(1001, ""))], vec![], true)
        );
        end(&channel);
        assert!(channel.is_closed());
        channel.check().unwrap();
    }
}

#[test]
fn a_graceful_shutdown_says_going_away() {
    let server = serve(|| pipeline![WebSocketCodec::server(&WebSocketConfig::new()), Echo]);
    let mut socket = server.connect();
    socket.write_all(&masked(FIN | TEXT, "a")).unwrap();
    assert_eq!(read_exactly(&socket, 3), plain(FIN | TEXT, "a"));
    let stopped = server.shutdown_gracefully_with(Duration::ZERO, netwright_tests::PATIENCE);
    assert_eq!(read_exactly(&socket, 4), plain(CLOSE, status(1001, "")));
    socket.write_all(&masked(CLOSE, status(1001, ""))).unwrap();
    assert_eq!(read_all(socket), b"");
    stopped.wait().unwrap();
}

#[test]
fn input_that_ends_inside_a_message_is_the_peers_fault() {
    let channel = server(&WebSocketConfig::new());
    channel.write_inbound(masked(TEXT, "first"));
    channel.end_input();
    assert_eq!(fault(&channel), Some(WebSocketError::Truncated));
    assert_eq!(sent(&channel), [frame(CLOSE, status(1002, ""))]);
}

/// Replies, and then goes wrong in the way that it was made with.
struct Faulty(fn() -> Result<()>);

#[handler(writes = Message)]
impl Faulty {
    fn channel_read(&mut self, ctx: &mut Context<Self>, message: Message) -> Result<()> {
        ctx.write(message);
        self.0()
    }
}

fn sent_after(fault: fn() -> Result<()>) -> Vec<Frame> {
    let channel =
        EmbeddedChannel::new(pipeline![WebSocketCodec::server(&WebSocketConfig::new()), Faulty(fault)]);
    channel.write_inbound(masked(FIN | TEXT, "last"));
    assert!(channel.take_error().unwrap().to_string().contains("a secret"));
    assert!(channel.is_closed());
    sent(&channel)
}

#[test]
fn a_panic_says_internal_error_and_nothing_of_its_cause() {
    assert_eq!(
        sent_after(|| panic!("a secret")),
        [frame(FIN | TEXT, "last"), frame(CLOSE, status(1011, ""))]
    );
}

#[test]
fn an_unhandled_error_says_internal_error_and_nothing_of_its_cause() {
    let sent = sent_after(|| Err(Error::other("a secret")));
    assert_eq!(sent, [frame(FIN | TEXT, "last"), frame(CLOSE, status(1011, ""))]);
}
