//! Requests that a server must not act on.

use crate::support::*;

/// The request gets `code` and a close, after the one before it, and the one behind it is never read.
#[track_caller]
fn refused_by(codec: impl Fn() -> HttpServerCodec, request: &str, code: u16) -> HttpError {
    let errors = READS.map(|size| {
        let server = mirror(codec());
        server.send_by(size, format!("{GET}{request}{GET}"));
        assert_eq!(server.sent(), ok("/") + &refusal(code), "{request:?}");
        assert!(server.is_output_shut(), "{request:?}");
        server.http_error().unwrap()
    });
    assert_eq!(errors[0], errors[1]);
    errors[0]
}

#[track_caller]
fn refused(request: &str, code: u16) -> HttpError {
    refused_by(HttpServerCodec::new, request, code)
}

fn post(fields: &str) -> String {
    format!("POST / HTTP/1.1\r\nHost: h\r\n{fields}\r\n\r\n")
}

#[test]
fn ambiguous_framing_gets_400() {
    let lengths =
        ["", "+1", "-1", "1 1", "1, 2", "0x1", "1.0", "18446744073709551616", "1\r\ncontent-length: 2"];
    let codings = ["", "gzip", "identity", "gzip, chunked", "chunked, chunked", "xchunked", "\"chunked\""];
    let mut requests = vec![
        post("Transfer-Encoding: chunked\r\nContent-Length: 0"),
        post("Content-Length: 0\r\nTransfer-Encoding: chunked"),
        post("Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked"),
        CHUNKED.replace("1.1", "1.0"),
        "CONNECT a:1 HTTP/1.1\r\nHost: a\r\nContent-Length: 1\r\n\r\n".to_owned(),
    ];
    requests.extend(lengths.map(|length| post(&format!("Content-Length: {length}"))));
    requests.extend(codings.map(|coding| post(&format!("Transfer-Encoding: {coding}"))));
    for request in requests {
        assert!(matches!(refused(&request, 400), HttpError::AmbiguousFraming(_)), "{request:?}");
    }
}

#[test]
fn a_malformed_head_gets_400() {
    let fields =
        ["A: b\r\n c", "A: b\r\n\tc", "Content-Length : 1", "A: b\rC: d", "A: \0", ": b", "A", "É: b"];
    let lines = [
        "GET /a b HTTP/1.1",
        "GET / HTTP/2.0",
        "GET  / HTTP/1.1",
        "GET /",
        "\rGET / HTTP/1.1",
        "GET / HTTP/1.1\r\n A: b",
    ];
    for request in fields.map(post).into_iter().chain(lines.map(|line| format!("{line}\r\nHost: h\r\n\r\n")))
    {
        assert!(matches!(refused(&request, 400), HttpError::Malformed(_)), "{request:?}");
    }
}

#[test]
fn a_target_of_the_wrong_form_gets_400() {
    for line in ["GET a", "GET *", "GET http:///a", "GET http://user@a/", "CONNECT /a"] {
        assert_eq!(refused(&format!("{line} HTTP/1.1\r\nHost: h\r\n\r\n"), 400), HttpError::InvalidTarget);
    }
}

#[test]
fn a_missing_repeated_or_invalid_host_gets_400() {
    for fields in ["", "Host: a\r\nHOST: a\r\n", "Host: a b\r\n", "Host: a/b\r\n", "Host: a@b\r\nHost: b\r\n"]
    {
        assert_eq!(refused(&format!("GET / HTTP/1.1\r\n{fields}\r\n"), 400), HttpError::BadHost);
    }
}

#[test]
fn bad_chunk_framing_gets_400() {
    let sizes = [
        "",
        "g",
        "-1",
        "+1",
        "0x1",
        " 1",
        "1 ",
        "1 1",
        "10000000000000001",
        "1;",
        "1;a\rb",
        "1;a=\"b",
        "1;a=b c",
    ];
    let others =
        ["1\nx\r\n0\r\n\r\n", "1;a\nx\r\n", "1\r\nx\n0\r\n\r\n", "1\r\nxy\r\n", "0\r\n\n", "0\r\nA: b\n\r\n"];
    for body in
        sizes.map(|size| format!("{size}\r\nx\r\n0\r\n\r\n")).into_iter().chain(others.map(String::from))
    {
        assert!(matches!(refused(&format!("{CHUNKED}{body}"), 400), HttpError::BadChunk(_)), "{body:?}");
    }
    for trailer in ["A : b", "A", "A: b\r\n c", "A: b\rc"] {
        assert_eq!(
            refused(&format!("{CHUNKED}0\r\n{trailer}\r\n\r\n"), 400),
            HttpError::Malformed("trailer field")
        );
    }
}

#[test]
fn a_head_of_64_kib_is_read_and_a_longer_one_gets_431() {
    let head = |len: usize| post(&format!("A: {}", "a".repeat(len - post("A: ").len())));
    for size in READS {
        let server = mirror(HttpServerCodec::new());
        server.send_by(size, head(65536));
        assert_eq!(server.sent(), ok("/"));
    }
    assert_eq!(refused(&head(65537), 431), HttpError::HeadTooLarge { limit: 65536 });
}

#[test]
fn fields_are_read_up_to_the_limit_and_one_more_gets_431() {
    let head = |fields: usize| post(&vec!["a:"; fields - 1].join("\r\n"));
    let codecs: [(fn() -> _, _); 2] =
        [(HttpServerCodec::new, 128), (|| HttpServerCodec::new().max_fields(300), 300)];
    for (codec, limit) in codecs {
        let server = mirror(codec());
        server.send(head(limit));
        assert_eq!(server.sent(), ok("/"));
        assert_eq!(refused_by(codec, &head(limit + 1), 431), HttpError::TooManyFields { limit });
    }
}

#[test]
fn trailers_and_chunk_extensions_have_the_limits_of_a_head() {
    let small = || HttpServerCodec::new().max_head_size(200).max_fields(3);
    let long = "a".repeat(200);
    for body in
        [format!("1;{long}"), format!("0\r\nA: {long}"), format!("1;{}\r\nx\r\n", &long[..100]).repeat(3)]
    {
        assert_eq!(
            refused_by(small, &format!("{CHUNKED}{body}"), 431),
            HttpError::HeadTooLarge { limit: 200 }
        );
    }
    let many = format!("{CHUNKED}0\r\n{}\r\n", "a: b\r\n".repeat(4));
    assert_eq!(refused_by(small, &many, 431), HttpError::TooManyFields { limit: 3 });
}

#[test]
fn a_declared_body_over_1_mib_gets_413_at_once_and_no_continue() {
    let error = refused(&post("Expect: 100-continue\r\nContent-Length: 1048577"), 413);
    assert_eq!(error, HttpError::BodyTooLarge { limit: 1 << 20 });
}

#[test]
fn the_body_limit_is_exact_for_every_framing() {
    for (size, body) in READS.into_iter().flat_map(|size| [(size, "abcd"), (size, "abcde")]) {
        let len = body.len();
        for request in
            [post(&format!("Content-Length: {len}")) + body, format!("{CHUNKED}{len}\r\n{body}\r\n0\r\n\r\n")]
        {
            let aggregator = HttpAggregator::new().max_body_size(4);
            let server = EmbeddedChannel::new(pipeline![HttpServerCodec::new(), aggregator, Mirror]);
            server.send_by(size, request + GET);
            assert_eq!(server.sent(), if len == 4 { ok("/abcd") + &ok("/") } else { refusal(413) });
        }
    }
}

#[test]
fn an_unknown_expectation_gets_417() {
    assert_eq!(refused(&post("Expect: 200-ok"), 417), HttpError::UnknownExpectation);
}

#[test]
fn a_refusal_waits_for_slow_answers_to_earlier_requests() {
    for (bad, code) in [
        ("?\r\n\r\n".to_owned(), 400),
        (format!("{CHUNKED}z\r\n"), 400),
        (post("Content-Length: 9999999"), 413),
    ] {
        let server = whole_server();
        server.send(format!("{GET}{GET}{bad}{GET}"));
        assert_eq!(server.drain_inbound().len(), 2);
        server.write_outbound(Response::ok());
        server.write_outbound(Part::Head(Response::ok().with_header("Content-Length", "1")));
        server.write_outbound(Part::Data("x".into()));
        assert_eq!((server.sent(), server.http_error()), (ok("") + &ok("x"), None));
        server.write_outbound(Part::end());
        assert_eq!(server.sent(), refusal(code));
        assert!(server.is_output_shut() && server.http_error().is_some());
    }
}

#[test]
fn a_waiting_refusal_survives_the_peers_eof() {
    for bad in ["?\r\n\r\n", "GET / HT", CHUNKED] {
        let server = whole_server();
        server.send(format!("{GET}{bad}"));
        server.end_input();
        server.write_outbound(Response::ok());
        assert_eq!(server.sent(), ok("") + &refusal(400));
        assert!(server.is_closed() && server.http_error().is_some());
    }
}

#[test]
fn a_bad_body_cuts_short_the_response_that_has_begun() {
    let server = server();
    server.send(CHUNKED);
    server.write_outbound(Part::Head(Response::ok()));
    server.send("z\r\n");
    assert_eq!(server.sent(), "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n");
    assert!(server.is_output_shut() && matches!(server.http_error(), Some(HttpError::BadChunk(_))));
}

#[test]
fn a_request_cut_short_by_eof_is_never_delivered() {
    for input in ["GET / HT".to_owned(), post("Content-Length: 2") + "a", format!("{CHUNKED}0\r\n")] {
        let server = mirror(HttpServerCodec::new());
        server.send(input);
        server.end_input();
        assert_eq!((server.sent(), server.http_error()), (refusal(400), Some(HttpError::Truncated)));
        assert!(server.is_closed());
    }
}

#[test]
fn garbage_is_refused_before_its_head_ends() {
    let server = server();
    server.send_by(1, "GET / \x16\x03\x01 and so on");
    assert_eq!(server.sent(), refusal(400));
}
