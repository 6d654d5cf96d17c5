//! Fields, and conversions to and from the `http` crate's types.

use crate::support::*;

#[test]
fn fields_are_added_replaced_and_removed_in_any_letter_case() {
    let original = Headers::from_static("A: 1\r\nAb: 2\r\na: 3\r\n");
    let mut headers = original.clone();
    headers.append(header::ETAG, "x".repeat(300)).unwrap();
    headers.insert("a", "4").unwrap();
    assert!(headers.remove("ETAG") && !headers.remove("etag"));
    assert_eq!(format!("{headers:?}"), r#"{"Ab": "2", "a": "4"}"#);
    assert!(original.get_all("A").eq([b"1", b"3"]));
}

#[test]
fn a_clone_does_not_see_what_is_added_later() {
    let base = Headers::new().with("A", "1");
    let (left, right) = (base.clone().with("B", "2"), base.clone().with("C", "3"));
    assert_eq!(
        format!("{base:?} {left:?} {right:?}"),
        r#"{"A": "1"} {"A": "1", "B": "2"} {"A": "1", "C": "3"}"#
    );
}

#[test]
fn exactly_the_bytes_that_the_http_crate_allows_can_be_in_a_field() {
    for byte in 0..=255 {
        let text = [b'a', byte, b'a'];
        assert_eq!(Headers::new().append("a", text).is_ok(), types::HeaderValue::from_bytes(&text).is_ok());
        let token = byte != b'"' && types::HeaderName::from_bytes(&text).is_ok();
        assert_eq!(Headers::new().append(text, "a").is_ok(), token, "{byte}");
    }
    let mut headers = Headers::new().with("A", "1");
    assert_eq!(headers.insert("A", "\n"), Err(HttpError::InvalidField));
    assert_eq!(headers.get("A"), Some(&b"1"[..]));
}

#[test]
fn static_fields_must_be_valid_lines() {
    for lines in ["A: b", "A: b\n", "A: b\r\n\r\n", "A : b\r\n", "A\r\n", "A: b\nC: d\r\n", ": b\r\n"] {
        assert!(std::panic::catch_unwind(|| drop(Headers::from_static(lines))).is_err(), "{lines:?}");
    }
}

#[test]
fn a_request_converts_both_ways() {
    let given = types::Request::put("https://me:secret@a:8/b?c").header("x", "1").header("x", "2").body("hi");
    let request = Request::from(given.unwrap());
    assert_eq!((request.target(), request.header("host")), ("/b?c", Some("a:8")));
    let back = types::Request::<Bytes>::try_from(request).unwrap();
    assert_eq!((back.method(), back.uri().query(), &back.body()[..]), (&Method::PUT, Some("c"), &b"hi"[..]));
    assert!(back.headers().get_all("x").iter().eq(["1", "2"]));
    for (request, target) in
        [(types::Request::connect("a:443"), "a:443"), (types::Request::get("http://a?b"), "/?b")]
    {
        assert_eq!(Request::from(request.body("").unwrap()).target(), target);
    }
}

#[test]
fn a_response_converts_both_ways() {
    let response =
        Response::from(types::Response::builder().status(418).header("a", "b").body(vec![1]).unwrap());
    let back = types::Response::<Bytes>::try_from(response).unwrap();
    assert_eq!(
        (back.status().as_u16(), back.headers()["a"].as_bytes(), &back.body()[..]),
        (418, &b"b"[..], &[1][..])
    );
}

#[test]
fn another_thread_answers_with_the_http_crates_response() {
    let server = server();
    server.send(GET);
    let channel = server.channel();
    std::thread::spawn(move || channel.write_and_flush(types::Response::new("far"))).join().unwrap();
    server.run_pending();
    assert_eq!(server.sent(), ok("far"));
}
