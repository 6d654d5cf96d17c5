//! The client's codec.

use crate::support::*;

type Client = EmbeddedChannel<Response, RequestPart>;

fn request(method: Method) -> Request {
    Request::new(method, "/").with_header("Host", "h")
}

fn asking(methods: &[Method]) -> Client {
    let client = EmbeddedChannel::new(pipeline![HttpClientCodec::new(), HttpAggregator::new()]);
    methods.iter().for_each(|method| client.write_outbound(request(method.clone())));
    client.sent();
    client
}

fn read(client: &Client) -> Vec<String> {
    let summary = |response: Response| format!("{} {}", response.status().as_u16(), undated(response.body()));
    client.drain_inbound().into_iter().map(summary).collect()
}

#[test]
fn requests_are_framed_by_their_bodies() {
    let client = EmbeddedChannel::new(pipeline![HttpClientCodec::new(), Sender]);
    let post = |length: usize| format!("POST / HTTP/1.1\r\nHost: h\r\nContent-Length: {length}\r\n\r\n");
    client.write_outbound(request(Method::GET));
    client.write_outbound(request(Method::POST));
    client.write_outbound(request(Method::POST).with_body("a").with_file(file_of("bc")));
    client.write_outbound(Request::get("/").with_version(Version::HTTP_10));
    assert_eq!(client.sent(), [GET, &post(0), &post(3), "abc", "GET / HTTP/1.0\r\n\r\n"].concat());
    client.write_outbound(Part::Head(request(Method::POST)));
    client.write_outbound(Part::Data("a".into()));
    client.with_handler(|_: &mut Sender, ctx| ctx.write_file(file_of("bc")));
    client.write_outbound(Part::End(Headers::new().with("Sum", "1")));
    assert_eq!(client.sent(), format!("{CHUNKED}1\r\na\r\n2\r\nbc\r\n0\r\nSum: 1\r\n\r\n"));
}

struct Sender;

#[handler(writes = RequestPart)]
impl Sender {}

#[test]
fn a_request_that_cannot_be_written_costs_only_itself() {
    let to = |target| Request::get(target).with_header("Host", "h");
    let mut cases = vec![
        (Request::get("/"), HttpError::BadHost),
        (to("/").with_header("A", "b\nC: d"), HttpError::InvalidField),
        (to("/").with_header("Content-Length", "1"), HttpError::LengthMismatch { declared: 1, actual: 0 }),
    ];
    cases.extend(["/a b", "/a\r\nB: c", "", "a"].map(|target| (to(target), HttpError::InvalidTarget)));
    let client = EmbeddedChannel::new(pipeline![HttpClientCodec::new(), Sender]);
    for (request, expected) in cases {
        let sent = client.with_handler(|_: &mut Sender, ctx| ctx.send(request));
        assert_eq!(sent.result().unwrap().unwrap_err().downcast_ref(), Some(&expected));
    }
    client.write_outbound(request(Method::GET));
    assert_eq!(client.sent(), GET);
}

#[test]
fn responses_of_every_framing_are_matched_to_their_requests() {
    let input = "HTTP/1.1 200 OK\r\nContent-Length: 9999999\r\n\r\n\
        HTTP/1.1 304\r\nContent-Length: 5\r\n\r\nHTTP/1.1 204 \r\n\r\n\
        HTTP/1.0 404 Gone away\r\nConnection: keep-alive\r\nContent-Length: 2\r\n\r\nno\
        HTTP/1.1 200 OK\r\nTransfer-Encoding: Chunked\r\n\r\n3\r\nyes\r\n0\r\nA: b\r\n\r\n";
    for size in READS {
        let client = asking(&[Method::HEAD, Method::GET, Method::GET, Method::GET, Method::GET]);
        client.send_by(size, input);
        assert_eq!(read(&client), ["200 ", "304 ", "204 ", "404 no", "200 yes"]);
        assert!(client.is_active() && client.http_error().is_none());
    }
}

#[test]
fn interim_responses_are_events() {
    for size in READS {
        let client = asking(&[Method::PUT]);
        client.send_by(size, CONTINUE.to_owned() + &ok("x"));
        let Interim(interim) = client.take_user_event().unwrap().downcast().unwrap();
        assert_eq!((interim.status(), read(&client)), (StatusCode::CONTINUE, vec!["200 x".to_owned()]));
    }
}

#[test]
fn a_body_with_no_framing_ends_at_a_clean_close_only() {
    let start = |size| {
        let client = asking(&[Method::GET]);
        client.send_by(size, "HTTP/1.1 200 OK\r\n\r\nall of it");
        assert!(read(&client).is_empty());
        client
    };
    for size in READS {
        let client = start(size);
        client.end_input();
        assert_eq!((read(&client), client.http_error()), (vec!["200 all of it".to_owned()], None));
        let client = start(size);
        client.fail_input(std::io::ErrorKind::ConnectionReset);
        assert!(read(&client).is_empty() && client.take_error().is_some());
    }
}

#[test]
fn a_response_cut_anywhere_is_an_error() {
    for response in [&ok("hello"), "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\nx\r\n0\r\n\r\n"]
    {
        for cut in 0..response.len() {
            let client = asking(&[Method::GET]);
            client.send(&response[..cut]);
            client.end_input();
            let expected =
                if cut == 0 { HttpError::Unanswered { requests: 1 } } else { HttpError::Truncated };
            assert_eq!((read(&client).len(), client.http_error()), (0, Some(expected)), "cut at {cut}");
        }
    }
}

#[test]
fn a_closing_response_is_delivered_and_the_requests_behind_it_are_reported() {
    for (size, behind) in [(usize::MAX, 0), (1, 0), (usize::MAX, 2), (1, 2)] {
        let client = asking(&vec![Method::GET; 1 + behind]);
        client.send_by(
            size,
            "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 1\r\n\r\nx".to_owned() + &ok("y"),
        );
        assert_eq!(read(&client), ["200 x"]);
        assert_eq!(client.http_error(), (behind > 0).then_some(HttpError::Unanswered { requests: behind }));
        assert!(client.is_output_shut() || client.is_closed());
    }
}

#[test]
fn a_response_that_cannot_be_trusted_is_an_error_and_a_close() {
    for (response, cause) in [
        ("HTTP/1.1 200 OK\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n", "ambiguous"),
        ("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\nx", "bare LF"),
        ("HTTP/1.1 200 OK\r\nContent-Length: 1048577\r\n\r\n", "max_body_size"),
        ("HTTP/1.1 101 Switching Protocols\r\n\r\n", "no upgrade"),
        ("HTTP/1.1 099 Low\r\n\r\n", "status"),
        ("SSH-2.0-OpenSSH\r\n", "version"),
    ] {
        for size in READS {
            let client = asking(&[Method::GET]);
            client.send_by(size, response);
            assert!(client.http_error().unwrap().to_string().contains(cause), "{response:?}");
            assert!(read(&client).is_empty() && client.is_output_shut());
        }
    }
    let client = asking(&[]);
    client.send(ok("unasked"));
    assert_eq!(client.http_error(), Some(HttpError::OutOfTurn("a response with no request")));
}

#[test]
fn shutdown_waits_for_the_responses_owed() {
    let client = asking(&[Method::GET]);
    client.event_loop().begin_shutdown();
    assert!(!client.is_output_shut());
    client.send(ok("x"));
    assert!(read(&client) == ["200 x"] && client.is_output_shut());
}

#[test]
fn a_last_response_that_is_too_large_is_the_only_error_wherever_it_is_cut() {
    let response = b"HTTP/1.0 200 OK\r\nContent-Length: 2\r\n\r\nhi";
    for size in 1..=response.len() {
        let client: Client =
            EmbeddedChannel::new(pipeline![HttpClientCodec::new(), HttpAggregator::new().max_body_size(1)]);
        (0..2).for_each(|_| client.write_outbound(request(Method::GET)));
        response.chunks(size).for_each(|read| client.send(read));
        assert_eq!(client.http_error(), Some(HttpError::BodyTooLarge { limit: 1 }), "reads of {size}");
        assert_eq!(client.http_error(), None, "reads of {size}");
    }
}
