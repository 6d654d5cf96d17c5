//! What a server reads.

use crate::support::*;

#[test]
fn a_request_shows_its_method_target_fields_and_body() {
    for size in READS {
        let server = whole_server();
        let fields = "hOsT: h:80\r\nX-A:\t1 \r\nx-a: 2,, 3\r\nEmpty:\r\nContent-Length: 5\r\n";
        server.send_by(size, format!("\r\nPURGE /é%20?q=1?2 HTTP/1.1\r\n{fields}\r\nhello"));
        let request = server.read_inbound().unwrap();
        assert_eq!((request.method().as_str(), request.version()), ("PURGE", Version::HTTP_11));
        assert_eq!((request.path(), request.query(), request.host()), ("/é%20", Some("q=1?2"), Some("h:80")));
        assert_eq!(
            [request.header("X-a"), request.header("empty"), request.header("x")],
            [Some("1"), Some(""), None]
        );
        assert!(request.headers().list("x-a").eq([b"1", b"2", b"3"]));
        assert_eq!((request.headers().iter().count(), request.content_length()), (5, Some(5)));
        assert_eq!(request.into_body(), "hello");
    }
}

#[test]
fn a_dropped_request_keeps_no_buffer_and_leaves_nothing_for_the_next() {
    let server = whole_server();
    let live = netwright::buffer::pool_stats().live_buffers;
    server.send(format!("{CHUNKED}1\r\nx\r\n0\r\nSum: 7\r\n\r\n"));
    drop(server.read_inbound().unwrap());
    assert_eq!(netwright::buffer::pool_stats().live_buffers, live);
    server.send(GET);
    let next = server.read_inbound().unwrap();
    assert!(next.method() == Method::GET && next.body().is_empty() && next.trailers().is_none());
}

#[test]
fn every_form_of_target_has_a_path_and_a_host() {
    for (line, path, host) in [
        ("GET http://a:1/b?c", "/b", "a:1"),
        ("GET http://a?c/d", "/", "a"),
        ("GET /to/http://a/b", "/to/http://a/b", "h"),
        ("OPTIONS *", "*", "h"),
        ("CONNECT [::1]:443", "[::1]:443", "h"),
    ] {
        let server = whole_server();
        server.send(format!("{line} HTTP/1.1\r\nHost: h\r\n\r\n"));
        let request = server.read_inbound().unwrap();
        assert_eq!((request.path(), request.host()), (path, Some(host)));
    }
}

#[test]
fn pipelined_requests_of_every_framing_are_answered_in_order() {
    let sized = "POST /s HTTP/1.1\r\nHost: h\r\nContent-Length: 2\r\nContent-Length: 02\r\n\r\nab\r\n";
    let input = format!(
        "{GET}{sized}{CHUNKED}1;a=\"b;\\\"\" ; c\r\nx\r\n00A\r\n0123456789\r\n0\r\n\r\nGET /lf HTTP/1.1\nHost: h\n\n"
    );
    for size in READS {
        let server = mirror(HttpServerCodec::new());
        server.send_by(size, &input);
        assert_eq!(server.sent(), ["/", "/sab", "/x0123456789", "/lf"].map(ok).concat());
        assert!(server.is_active() && !server.is_output_shut());
    }
}

#[test]
fn a_body_is_fired_as_it_arrives() {
    let server = server();
    server.send("POST / HTTP/1.1\r\nHost: h\r\nContent-Length: 4\r\n\r\nab");
    assert_eq!(kinds(server.drain_inbound()), ["head", "ab"]);
    server.send("cd");
    assert_eq!(kinds(server.drain_inbound()), ["cd", "end"]);
    server.send(format!("{CHUNKED}ffffffffffffffff\r\nabc"));
    assert_eq!(kinds(server.drain_inbound()), ["head", "abc"]);
}

#[test]
fn trailers_are_kept_apart_from_the_head() {
    for size in READS {
        let server = whole_server();
        server.send_by(size, format!("{CHUNKED}1\r\nx\r\n0\r\nSum: 7\r\nHost: other\r\n\r\n"));
        let request = server.read_inbound().unwrap();
        assert_eq!(request.trailers().unwrap().get("sum"), Some(&b"7"[..]));
        assert_eq!((request.header("sum"), request.host()), (None, Some("h")));
    }
}

#[test]
fn reading_waits_while_the_most_pipelined_requests_are_unanswered() {
    let server = server();
    server.send(GET.repeat(66));
    assert_eq!(server.drain_inbound().len(), 64);
    server.send(GET);
    assert_eq!(server.unread_inbound(), 1);
    server.write_outbound(Response::ok());
    assert_eq!(server.drain_inbound().len(), 1);
    (0..10).for_each(|_| server.write_outbound(Response::ok()));
    assert_eq!(server.drain_inbound().len(), 2);
}

#[test]
fn continue_is_sent_for_a_body_that_has_not_come() {
    for size in READS {
        let server = mirror(HttpServerCodec::new());
        server.send_by(size, EXPECTING);
        assert_eq!(server.sent(), CONTINUE);
        server.send_by(size, "ab");
        assert_eq!(server.sent(), ok("/ab"));
    }
    let server = mirror(HttpServerCodec::new());
    server.send(format!("{EXPECTING}ab{}", EXPECTING.replace("1.1", "1.0")));
    assert_eq!(server.sent(), ok("/ab"));
}

#[test]
fn continue_waits_for_the_answers_to_earlier_requests() {
    let server = whole_server();
    server.send(format!("{GET}{EXPECTING}"));
    assert_eq!(server.sent(), "");
    server.write_outbound(Response::ok());
    assert_eq!(server.sent(), ok("") + CONTINUE);
}

/// Pauses at each head, as a handler does while it checks credentials.
struct Gate(Option<ReadPause>);

#[handler]
impl Gate {
    fn channel_read(&mut self, ctx: &mut Context<Self>, part: RequestPart) {
        if let Part::Head(_) = part {
            self.0 = Some(ctx.pause_reads());
        }
    }
}

fn gated() -> EmbeddedChannel<RequestPart, ResponsePart> {
    let server = EmbeddedChannel::new(pipeline![HttpServerCodec::new(), Gate(None)]);
    server.send(EXPECTING);
    assert_eq!(server.sent(), "");
    server
}

#[test]
fn a_pause_holds_back_continue_and_is_not_the_peers_stall() {
    let server = gated();
    (0..40).for_each(|_| server.advance(secs(10)));
    server.with_handler(|gate: &mut Gate, _| gate.0 = None);
    assert_eq!(server.sent(), CONTINUE);
    assert!(!server.is_output_shut());
}

#[test]
fn a_refusal_of_an_expected_body_has_no_continue_and_closes() {
    let server = gated();
    server.write_outbound(Response::new(StatusCode::UNAUTHORIZED));
    assert_eq!(server.sent(), refusal(401));
    assert!(server.is_output_shut());
}

#[test]
fn an_early_success_invites_the_expected_body_once() {
    let server = gated();
    server.write_outbound(Response::ok());
    server.with_handler(|gate: &mut Gate, _| gate.0 = None);
    assert_eq!(server.sent(), CONTINUE.to_owned() + &ok(""));
}
