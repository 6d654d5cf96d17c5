//! Timeouts, the peer's EOF and shutdown.

use crate::support::*;

const CLOSING_OK: &str = "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 0\r\n\r\n";

fn wait<F: 'static>(server: &EmbeddedChannel<F, ResponsePart>, seconds: u64) {
    (0..seconds).for_each(|_| server.advance(secs(1)));
}

#[track_caller]
fn closes_after<F: 'static>(server: &EmbeddedChannel<F, ResponsePart>, seconds: u64) {
    wait(server, seconds - 1);
    assert!(!server.is_output_shut() && !server.is_closed(), "closed early");
    wait(server, 1);
    assert!(server.is_output_shut() || server.is_closed(), "still open");
}

#[test]
fn a_connection_closes_quietly_75_seconds_after_its_last_answer() {
    let server = mirror(HttpServerCodec::new());
    wait(&server, 70);
    server.send(GET);
    wait(&server, 40);
    server.send_by(1, "\r\n");
    closes_after(&server, 35);
    assert_eq!((server.sent(), server.http_error()), (ok("/"), None));
}

#[test]
fn a_head_gets_30_seconds_from_its_first_byte_however_it_trickles() {
    let server = server();
    wait(&server, 31);
    server.send("GET / HTTP/1.1\r\n");
    for _ in 0..5 {
        wait(&server, 5);
        server.send("A: b\r\n");
    }
    closes_after(&server, 5);
    assert_eq!((server.sent(), server.http_error()), (refusal(408), Some(HttpError::HeadTimeout)));
}

#[test]
fn a_body_may_be_slow_but_not_stall() {
    let server = whole_server();
    server.send(CHUNKED);
    for _ in 0..3 {
        wait(&server, 70);
        server.send("1\r\nx\r\n");
    }
    closes_after(&server, 75);
    assert_eq!((server.sent(), server.http_error()), (refusal(408), Some(HttpError::Stalled)));
}

#[test]
fn time_spent_waiting_for_the_handler_is_not_counted() {
    let server = server();
    server.send(format!("{GET}GET / HT"));
    wait(&server, 200);
    server.write_outbound(Part::Head(Response::ok()));
    wait(&server, 200);
    server.write_outbound(Part::end());
    closes_after(&server, 30);
}

#[test]
fn a_response_may_be_taken_slowly_but_not_never() {
    let server = server();
    server.send(GET);
    server.set_peer_window(Some(0));
    server.write_outbound(Part::Head(Response::ok()));
    (0..8).for_each(|_| server.write_outbound(Part::Data(vec![b'x'; 4096].into())));
    server.write_outbound(Part::end());
    for _ in 0..4 {
        wait(&server, 70);
        server.set_peer_window(Some(1));
    }
    closes_after(&server, 75);
    assert_eq!(server.http_error(), Some(HttpError::Stalled));
}

#[test]
fn timeouts_can_be_set_and_turned_off() {
    closes_after(&mirror(HttpServerCodec::new().idle_timeout(secs(2))), 2);
    let server = mirror(HttpServerCodec::new().idle_timeout(Duration::ZERO).head_timeout(secs(3)));
    wait(&server, 200);
    server.send("G");
    closes_after(&server, 3);
}

#[test]
fn a_peer_that_half_closes_still_gets_every_answer() {
    let server = EmbeddedChannel::new(pipeline![HttpServerCodec::new().max_pipelined(1)]);
    server.send(GET.repeat(3));
    server.end_input();
    for _ in 0..3 {
        assert!(server.drain_inbound().len() == 1 && !server.is_closed());
        server.write_outbound(Response::ok());
    }
    assert_eq!(server.sent().matches("200 OK").count(), 3);
    assert!(server.is_closed());
}

#[test]
fn shutdown_closes_an_idle_connection_at_once() {
    let server = mirror(HttpServerCodec::new());
    server.send(GET);
    server.event_loop().begin_shutdown();
    assert!(server.is_output_shut());
}

#[test]
fn shutdown_lets_a_request_finish_wherever_it_has_got_to() {
    let request = "POST / HTTP/1.1\r\nHost: h\r\nContent-Length: 2\r\n\r\nab";
    for cut in 1..=request.len() {
        let server = whole_server();
        server.send(&request[..cut]);
        server.event_loop().begin_shutdown();
        server.send(format!("{}{GET}", &request[cut..]));
        assert!(server.drain_inbound().len() == 1 && !server.is_output_shut(), "cut at {cut}");
        server.write_outbound(Response::ok());
        assert_eq!(server.sent(), CLOSING_OK);
        assert!(server.is_output_shut());
    }
}

#[test]
fn shutdown_lets_a_streamed_response_end() {
    let server = server();
    server.send(GET);
    server.write_outbound(Part::Head(Response::ok()));
    server.event_loop().begin_shutdown();
    assert!(!server.is_output_shut());
    server.write_outbound(Part::end());
    assert!(server.sent().ends_with("0\r\n\r\n") && server.is_output_shut());
}

#[test]
fn an_idle_connection_holds_no_buffer() {
    let server = mirror(HttpServerCodec::new());
    let live = netwright::buffer::pool_stats().live_buffers;
    server.send_by(7, format!("{GET}{CHUNKED}1\r\nx\r\n0\r\n\r\n"));
    assert_eq!(server.sent(), ok("/") + &ok("/x"));
    assert_eq!(netwright::buffer::pool_stats().live_buffers, live);
}
