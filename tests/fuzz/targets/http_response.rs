//! Responses to four pipelined requests, through the client's codec and the aggregator.
#![no_main]

use netwright::http::{HttpAggregator, HttpClientCodec, Method, Request};
use netwright::prelude::*;
use netwright_fuzz::{Settings, check, limit, messages};

libfuzzer_sys::fuzz_target!(|case: &[u8]| check(case, run));

fn run([head, fields, body, kinds @ ..]: Settings, reads: &[&[u8]]) -> String {
    let codec = HttpClientCodec::new().max_head_size(limit(head)).max_fields(limit(fields));
    let channel = EmbeddedChannel::new(pipeline![codec, HttpAggregator::new().max_body_size(limit(body))]);
    for kind in &kinds[..4] {
        let request = match kind {
            b'H' => Request::new(Method::HEAD, "/"),
            b'C' => Request::new(Method::CONNECT, "h:1"),
            b'U' => Request::get("/").with_header("Connection", "upgrade").with_header("Upgrade", "x"),
            _ => Request::get("/"),
        };
        channel.write_outbound(request.with_header("Host", "h"));
    }
    messages(&channel, reads)
}
