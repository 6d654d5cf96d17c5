//! Serving HTTP allocates nothing for each request. The allocator is global, so this is a binary of its own.

use netwright::http::{HttpAggregator, HttpServerCodec, Request, Response, ResponsePart};
use netwright::prelude::*;
use netwright_tests::counting::{Counting, allocations};
use netwright_tests::serve;
use std::io::{BufRead, BufReader, Write};

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// Answers with the request's body, and with how often its loop has allocated.
struct Report;

#[handler(writes = ResponsePart)]
impl Report {
    fn channel_read(&mut self, ctx: &mut Context<Self>, request: Request) {
        let response = Response::ok()
            .with_header("Content-Type", request.header("accept").unwrap_or("text/plain"))
            .with_header("Allocations", Text::format(format_args!("{}", allocations())));
        ctx.write_and_flush(response.with_body(request.into_body()));
    }
}

#[test]
fn requests_of_every_kind_are_served_without_allocating() {
    let server = serve(|| pipeline![HttpServerCodec::new(), HttpAggregator::new(), Report]);
    let socket = server.connect();
    let mut counts = BufReader::new(&socket).lines().filter_map(|line| {
        line.unwrap().strip_prefix("Allocations: ").map(|count| count.parse::<u64>().unwrap())
    });
    let requests = [
        "GET /a?b HTTP/1.1\r\nHost: h\r\nAccept: text/html\r\nCookie: c=d\r\n\r\n",
        "HEAD / HTTP/1.0\r\nConnection: keep-alive\r\n\r\n",
        "POST / HTTP/1.1\r\nHost: h\r\nContent-Length: 2\r\n\r\nab",
        "PURGE / HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n1\r\nb\r\n0\r\n\r\n",
    ];
    let mut after_rounds = |rounds: usize| {
        let round = |_| {
            (&socket).write_all(requests.concat().as_bytes()).unwrap();
            counts.nth(requests.len() - 1).unwrap()
        };
        (0..rounds).map(round).max().unwrap()
    };
    let warm = after_rounds(50);
    assert!(warm > 0, "the allocator is not counting");
    assert_eq!(after_rounds(500), warm);
}
