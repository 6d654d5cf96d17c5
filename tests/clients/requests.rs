//! Matching responses to requests.

use crate::support::{ask, client_error, line_client, line_server};
use netwright::client::{Call, ClientError, Requests};
use netwright::codec::{FrameError, LineCodec};
use netwright::embedded::EmbeddedLoop;
use netwright::prelude::*;
use netwright_tests::PATIENCE;
use std::time::Duration;

const SECOND: Duration = Duration::from_secs(1);

/// An id, of which 0 stands for none, and a body.
type Message = (u64, u32);
type Client = EmbeddedChannel<Message, Call<Message, Message>, Message, Message>;

fn set_id(request: &mut Message, id: u64) {
    request.0 = id;
}

fn id_of(response: &Message) -> Option<u64> {
    Some(response.0).filter(|&id| id != 0)
}

fn client(stage: Requests<Message, Message>) -> Client {
    EmbeddedLoop::new().message_channel(pipeline![stage])
}

fn call(client: &Client, body: u32) -> ChannelFuture<Message> {
    let response = client.channel().call((0, body));
    client.run_pending();
    response
}

fn sent(client: &Client) -> Vec<Message> {
    std::iter::from_fn(|| client.read_outbound()).collect()
}

#[track_caller]
fn body(response: &ChannelFuture<Message>) -> Result<u32> {
    response.result().expect("the call has not ended").map(|(_, body)| body)
}

fn every_kind() -> [Requests<Message, Message>; 3] {
    [Requests::in_order(), Requests::by_id(set_id, id_of), Requests::by_id_up_to(5, set_id, id_of)]
}

#[test]
fn responses_by_id_may_come_in_any_order_among_other_messages() {
    let client = client(Requests::by_id(set_id, id_of));
    let calls = [10, 20].map(|body| call(&client, body));
    assert_eq!(sent(&client), [(1, 10), (2, 20)]);
    client.write_inbound_all([(2, 21), (0, 99), (77, 0), (1, 11), (1, 12)]);
    assert_eq!(calls.each_ref().map(|call| body(call).unwrap()), [11, 21]);
    assert_eq!(client.drain_inbound(), [(0, 99)]);
}

#[test]
fn unsolicited_messages_take_no_place_in_the_order() {
    let client = client(Requests::in_order().unsolicited(|message| message.1 == 99));
    let response = call(&client, 1);
    client.write_inbound_all([(0, 99), (0, 2)]);
    assert_eq!((body(&response).unwrap(), client.drain_inbound()), (2, vec![(0, 99)]));
}

#[test]
fn a_late_response_is_dropped() {
    for stage in every_kind() {
        let client = client(stage.timeout(10 * SECOND));
        let early = call(&client, 1);
        client.advance(6 * SECOND);
        let later = call(&client, 2);
        client.advance(4 * SECOND);
        assert!(matches!(client_error(body(&early)), ClientError::ResponseTimeout { .. }));
        assert!(!later.is_done());
        client.write_inbound_all(sent(&client));
        assert_eq!(body(&later).unwrap(), 2);
        assert!(client.drain_inbound().is_empty() && client.is_active());
    }
}

#[test]
fn every_call_ends_on_time_and_none_gets_anothers_response() {
    for seed in 0..90 {
        let (mut rng, kind) = (fastrand::Rng::with_seed(seed), seed as usize % 3);
        let limit = rng.usize(3..9);
        let client =
            client(every_kind().into_iter().nth(kind).unwrap().timeout(6 * SECOND).max_in_flight(limit));
        let (mut calls, mut unanswered, mut now) = (Vec::new(), Vec::new(), 0);
        for _ in 0..300 {
            match rng.u8(..7) {
                0..3 => calls.push((now, call(&client, calls.len() as u32))),
                3..6 if !unanswered.is_empty() => {
                    let at = if kind == 0 { 0 } else { rng.usize(..unanswered.len()) };
                    client.write_inbound(unanswered.remove(at));
                }
                _ => {
                    client.advance(SECOND);
                    now += 1;
                }
            }
            unanswered.extend(sent(&client));
            let live = unanswered.iter().filter(|(_, body)| !calls[*body as usize].1.is_done());
            assert!(live.count() <= limit, "seed {seed}");
            for (number, (since, call)) in calls.iter().enumerate() {
                match call.result() {
                    None => assert!(now - since < 6, "seed {seed}"),
                    Some(Ok((_, body))) => assert_eq!(body as usize, number, "seed {seed}"),
                    Some(Err(_)) => assert!(now - since >= 6 || !client.is_active(), "seed {seed}"),
                }
            }
        }
        assert!(calls.iter().any(|(_, call)| call.is_success()), "seed {seed}");
    }
}

#[test]
fn a_short_range_of_ids_skips_those_still_owed() {
    let client = client(Requests::by_id_up_to(3, set_id, id_of).timeout(SECOND));
    call(&client, 0);
    client.advance(SECOND);
    assert_eq!(sent(&client), [(1, 0)]);
    let ids = [(); 4].map(|()| {
        call(&client, 0);
        let request = sent(&client)[0];
        client.write_inbound(request);
        request.0
    });
    assert_eq!(ids, [2, 3, 2, 3]);
}

#[test]
fn calls_past_the_limit_wait_and_then_fail() {
    let client = client(Requests::in_order().max_in_flight(1).max_waiting(1));
    let [first, second, third] = [1, 2, 3].map(|body| call(&client, body));
    client.channel().notify((0, 9));
    assert!(matches!(client_error(body(&third)), ClientError::TooManyRequests { in_flight: 1, waiting: 1 }));
    assert_eq!(sent(&client), [(0, 1), (0, 9)]);
    client.write_inbound((0, 11));
    assert_eq!(sent(&client), [(0, 2)]);
    client.write_inbound((0, 22));
    assert_eq!([body(&first).unwrap(), body(&second).unwrap()], [11, 22]);
}

#[test]
fn a_peer_that_owes_every_place_is_given_up() {
    let client = client(Requests::in_order().max_in_flight(1).timeout(2 * SECOND));
    call(&client, 1);
    client.advance(SECOND);
    let waiting = call(&client, 2);
    client.advance(SECOND);
    assert!(matches!(client_error(body(&waiting)), ClientError::Unresponsive { unanswered: 1 }));
    assert!(!client.is_active());
}

#[test]
fn a_call_without_a_limit_never_times_out() {
    let client = client(Requests::in_order().timeout(Duration::MAX));
    let response = call(&client, 1);
    client.advance(1_000_000 * SECOND);
    assert!(!response.is_done());
}

#[test]
fn every_call_fails_when_the_channel_ends() {
    let ends: [fn(&Client); 3] = [Client::end_input, |c| drop(c.close()), |c| drop(c.channel().abort())];
    for end in ends {
        for stage in every_kind() {
            let client = client(stage.max_in_flight(1));
            let (in_flight, waiting) = (call(&client, 1), call(&client, 2));
            end(&client);
            for response in [in_flight, waiting, call(&client, 3)] {
                assert!(matches!(body(&response).unwrap_err().downcast_ref(), Some(ChannelError::Closed)));
            }
        }
    }
}

#[test]
fn calls_fail_with_the_error_that_broke_the_connection() {
    for stage in every_kind() {
        let client = client(stage);
        let response = call(&client, 1);
        client.fail_input(std::io::ErrorKind::ConnectionReset);
        assert_eq!(body(&response).unwrap_err().io_kind(), Some(std::io::ErrorKind::ConnectionReset));
    }
}

#[test]
fn a_graceful_shutdown_waits_for_the_responses() {
    let client = client(Requests::in_order());
    let response = call(&client, 1);
    client.event_loop().begin_shutdown();
    client.write_inbound((0, 2));
    assert_eq!(body(&response).unwrap(), 2);
    assert!(!client.is_active());
}

#[test]
fn a_response_that_nobody_asked_for_closes_an_ordered_channel() {
    let client = client(Requests::in_order());
    client.write_inbound((0, 1));
    assert!(matches!(client_error(client.check()), ClientError::UnexpectedResponse));
    assert!(!client.is_active());
}

#[test]
fn a_lost_message_never_shifts_the_order_even_if_its_error_is_taken() {
    struct IgnoreErrors;

    #[handler]
    impl IgnoreErrors {
        fn exception_caught(&mut self, _: &mut Context<Self>, _: Error) {}
    }

    for (first, replies) in [("two\nlines", "b\n"), ("a", "far too long for this codec\nb\n")] {
        let client = EmbeddedChannel::new(pipeline![LineCodec::new(10), Requests::in_order(), IgnoreErrors]);
        let calls = [first, "b"].map(|line| client.channel().call_as::<String>(line));
        client.write_inbound(replies);
        assert!(calls.iter().all(|call| call.result().unwrap().unwrap_err().is::<FrameError>()), "{calls:?}");
        assert!(!client.is_active());
    }
}

#[test]
fn threads_share_one_connection() {
    let server = line_server();
    let channel = line_client().connect(server.local_addr()).wait().unwrap();
    std::thread::scope(|scope| {
        for thread in 0..4 {
            let channel = &channel;
            let lines = (0..2000).map(move |n| format!("{thread}-{n}"));
            scope.spawn(move || {
                let calls: Vec<_> = lines.clone().map(|line| channel.call_as::<String>(line)).collect();
                assert!(calls.iter().map(|call| call.wait_timeout(PATIENCE).unwrap()).eq(lines));
            });
        }
    });
    assert!(ask(&channel, "quit").unwrap_err().is::<ChannelError>());
}

#[test]
fn code_on_the_loop_gets_responses_that_cannot_leave_it() {
    let (server, group) = (line_server(), EventLoopGroup::new(1).unwrap());
    let channel = line_client().group(&group).connect(server.local_addr()).wait().unwrap();
    let both = group.next().spawn_with(|| async move {
        let (local, chained) = (channel.local().unwrap(), Promise::new());
        let (again, second) = (local.clone(), chained.future());
        let first: Text = local.call("a").await?;
        local.call_then(first, move |line| {
            again.call_then(format!("{}b", line.unwrap()), move |line| {
                _ = chained.try_complete(line.map(String::from))
            });
        });
        second.await
    });
    assert_eq!(both.wait_timeout(PATIENCE).unwrap().unwrap(), "ab");
}

#[test]
fn a_timeout_of_zero_is_no_limit() {
    let client = client(Requests::in_order().timeout(Duration::ZERO));
    let response = call(&client, 1);
    client.advance(3600 * SECOND);
    client.write_inbound((0, 2));
    assert_eq!(body(&response).unwrap(), 2);
}
