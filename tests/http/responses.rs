//! What a server writes.

use crate::support::*;

const OLD: &str = "GET / HTTP/1.0\r\n\r\n";
const OLD_ALIVE: &str = "GET / HTTP/1.0\r\nConnection: Keep-Alive\r\n\r\n";
const HEAD: &str = "HEAD / HTTP/1.1\r\nHost: h\r\n\r\n";

/// What follows the version in the output, and whether the connection then closes.
fn answer(request: &str, parts: impl IntoIterator<Item: Into<ResponsePart>>) -> (String, bool) {
    let server = server();
    server.send(request);
    parts.into_iter().for_each(|part| server.write_outbound(part));
    server.check().unwrap();
    (server.sent().replace("HTTP/1.1 ", "").replace("\r\n", "|"), server.is_output_shut())
}

fn open(output: &str) -> (String, bool) {
    (output.to_owned(), false)
}

fn closed(output: &str) -> (String, bool) {
    (output.to_owned(), true)
}

fn hi() -> Response {
    Response::ok().with_body("hi")
}

fn stream(head: Response) -> [ResponsePart; 4] {
    let trailers = Headers::new().with("Sum", "1").with("Content-Length", "9");
    [Part::Head(head), Part::Data("".into()), Part::Data("0123456789".into()), Part::End(trailers)]
}

#[test]
fn a_response_gets_one_current_date_unless_it_has_its_own() {
    let server = server();
    server.send(GET.repeat(2));
    server.write_outbound(hi());
    let output = String::from_utf8(server.outbound_bytes()).unwrap();
    let dates: Vec<_> = output.lines().filter_map(|line| line.strip_prefix("Date: ")).collect();
    assert!(
        matches!(dates[..], [date] if date.len() == 29 && date.ends_with(" GMT") && !date.contains("1970"))
    );
    server.write_outbound(hi().with_header("date", "then"));
    assert_eq!(server.outbound_bytes(), b"HTTP/1.1 200 OK\r\ndate: then\r\nContent-Length: 2\r\n\r\nhi");
}

#[test]
fn either_side_can_ask_for_a_close() {
    let asking = format!("GET / HTTP/1.1\r\nHost: h\r\nConnection: TE, Close\r\n\r\n{GET}");
    let expected = closed("200 OK|Connection: close|Content-Length: 2||hi");
    assert_eq!(answer(&asking, [hi()]), expected);
    assert_eq!(answer(&asking, [hi().with_header("Connection", "keep-alive")]), expected);
    assert_eq!(answer(&GET.repeat(2), [hi().with_header("Connection", "close")]), expected);
    let server = server();
    server.send(asking);
    assert_eq!(server.drain_inbound().len(), 1);
}

#[test]
fn http_1_0_stays_open_only_when_asked_and_never_gets_chunks() {
    assert_eq!(answer(OLD, [hi()]), closed("200 OK|Connection: close|Content-Length: 2||hi"));
    assert_eq!(answer(OLD_ALIVE, [hi()]), open("200 OK|Connection: keep-alive|Content-Length: 2||hi"));
    assert_eq!(answer(OLD_ALIVE, stream(Response::ok())), closed("200 OK|Connection: close||0123456789"));
}

#[test]
fn each_answer_follows_the_rules_of_its_own_request() {
    let requests = [HEAD, GET, OLD_ALIVE, HEAD, OLD].concat();
    let expected = "200 OK|Content-Length: 2||200 OK|Content-Length: 2||hi\
        200 OK|Connection: keep-alive|Content-Length: 2||hi200 OK|Content-Length: 2||\
        200 OK|Connection: close|Content-Length: 2||hi";
    assert_eq!(answer(&requests, vec![hi(); 5]), closed(expected));
}

#[test]
fn a_stream_is_chunked_unless_it_has_a_length() {
    assert_eq!(
        answer(GET, stream(hi())),
        open("200 OK|Transfer-Encoding: chunked||2|hi|a|0123456789|0|Sum: 1||")
    );
    let sized = Response::ok().with_header("content-length", "10");
    assert_eq!(answer(GET, stream(sized)), open("200 OK|Content-Length: 10||0123456789"));
    let trailed = hi().with_trailers(Headers::new().with("Sum", "1"));
    assert_eq!(answer(GET, [trailed]), open("200 OK|Transfer-Encoding: chunked||2|hi|0|Sum: 1||"));
}

#[test]
fn head_and_bodiless_statuses_send_no_body() {
    assert_eq!(answer(HEAD, stream(hi())), open("200 OK||"));
    assert_eq!(answer(HEAD, [Response::ok()]), open("200 OK||"));
    assert_eq!(
        answer(HEAD, [Response::ok().with_header("Content-Length", "7")]),
        open("200 OK|Content-Length: 7||")
    );
    assert_eq!(answer(GET, [Response::new(StatusCode::NO_CONTENT).with_body("x")]), open("204 No Content||"));
    assert_eq!(answer(GET, stream(Response::new(StatusCode::NOT_MODIFIED))), open("304 Not Modified||"));
}

#[test]
fn interim_responses_precede_the_answer_but_not_for_http_1_0() {
    let parts = || [Response::new(StatusCode::PROCESSING).with_header("A", "b"), hi()];
    assert_eq!(answer(GET, parts()), open("102 Processing|A: b||200 OK|Content-Length: 2||hi"));
    assert_eq!(answer(OLD, parts()), closed("200 OK|Connection: close|Content-Length: 2||hi"));
}

struct Sender;

#[handler(writes = ResponsePart)]
impl Sender {}

#[test]
fn files_are_framed_and_sent_as_files() {
    let server = EmbeddedChannel::new(pipeline![HttpServerCodec::new(), Sender]);
    server.send([GET, GET, HEAD].concat());
    server.write_outbound(Response::ok().with_file(file_of("whole")));
    for _ in 0..2 {
        server.write_outbound(Part::Head(Response::ok()));
        server.with_handler(|_: &mut Sender, ctx| ctx.write_file(file_of("piece")));
        server.write_outbound(Part::end());
    }
    let chunked = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n5\r\npiece\r\n0\r\n\r\n";
    assert_eq!(server.sent(), ok("whole") + chunked + "HTTP/1.1 200 OK\r\n\r\n");
    assert_eq!(server.files_sent(), 2);
}

#[test]
fn fields_that_were_read_are_written_back_with_crlf() {
    let server = whole_server();
    server.send("GET / HTTP/1.1\nHost:h\nA:  b \n\n");
    let fields = server.read_inbound().unwrap().headers().clone();
    server.write_outbound(Response::ok().with_headers(fields));
    assert_eq!(server.sent(), "HTTP/1.1 200 OK\r\nHost: h\r\nA: b\r\nContent-Length: 0\r\n\r\n");
}

#[test]
fn a_response_that_cannot_be_written_becomes_500_and_a_close() {
    let mismatch = |declared| HttpError::LengthMismatch { declared, actual: 2 };
    for (response, error) in [
        (hi().with_header("A", "b\r\nSet-Cookie: c").with_header("D", "e"), HttpError::InvalidField),
        (hi().with_header("A\n", "b"), HttpError::InvalidField),
        (hi().with_trailers(Headers::new().with("A", "\n")), HttpError::InvalidField),
        (hi().with_header("Content-Length", "1"), mismatch(1)),
        (hi().with_header("Content-Length", "3"), mismatch(3)),
        (
            Response::new(StatusCode::SWITCHING_PROTOCOLS),
            HttpError::OutOfTurn("101 to a request that offered no upgrade"),
        ),
    ] {
        let server = server();
        server.send(GET.repeat(3));
        server.write_outbound(hi());
        server.write_outbound(response);
        assert_eq!((server.sent(), server.http_error()), (ok("hi") + &refusal(500), Some(error)));
        assert!(server.is_output_shut());
    }
}

#[test]
fn a_stream_that_contradicts_its_length_closes_without_the_excess() {
    for (last, actual) in [(Part::Data("!!".into()), 4), (Part::end(), 2)] {
        let server = server();
        server.send(GET);
        server.write_outbound(Part::Head(hi().with_header("Content-Length", "3")));
        server.write_outbound(last);
        assert_eq!(server.sent(), "HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nhi");
        assert_eq!(server.http_error(), Some(HttpError::LengthMismatch { declared: 3, actual }));
        assert!(server.is_output_shut());
    }
}

#[test]
fn parts_out_of_turn_are_errors() {
    let head = || Part::Head(Response::ok());
    for (requests, parts) in [(0, vec![hi().into()]), (1, vec![Part::end()]), (2, vec![head(), hi().into()])]
    {
        let server = server();
        server.send(GET.repeat(requests));
        parts.into_iter().for_each(|part| server.write_outbound(part));
        assert!(matches!(server.http_error(), Some(HttpError::OutOfTurn(_))));
        assert!(!server.sent().contains("hi"));
    }
}
