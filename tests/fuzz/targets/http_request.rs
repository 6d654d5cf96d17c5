//! Requests, through the server's codec and the aggregator to a handler that answers them.
#![no_main]

use netwright::http::{HttpAggregator, HttpServerCodec, Request, Response, ResponsePart};
use netwright::prelude::*;
use netwright_fuzz::{Settings, check, limit, messages};

libfuzzer_sys::fuzz_target!(|case: &[u8]| check(case, run));

struct Reply;

#[handler(fires = String, writes = ResponsePart)]
impl Reply {
    fn channel_read(&mut self, ctx: &mut Context<Self>, request: Request) {
        let derived = (request.path(), request.query(), request.host(), request.content_length());
        let wishes = (request.keeps_alive(), request.is_upgrade(), request.expects_continue());
        // Said both ways: a response to `HEAD` has no body, and one that closes the channel ends delivery.
        let seen = format!("{request:?} {derived:?} {wishes:?}");
        ctx.fire_channel_read(seen.clone());
        ctx.write_and_flush(Response::ok().with_body(seen));
    }
}

fn run([head, fields, pipelined, body, ..]: Settings, reads: &[&[u8]]) -> (String, String) {
    let codec = HttpServerCodec::new().max_head_size(limit(head)).max_fields(limit(fields));
    let codec = codec.max_pipelined(usize::from(pipelined % 16) + 1);
    let channel =
        EmbeddedChannel::new(pipeline![codec, HttpAggregator::new().max_body_size(limit(body)), Reply]);
    let requests = messages(&channel, reads);
    // A body that came with its head needs no invitation, and the date moves on.
    let sent = String::from_utf8(channel.outbound_bytes()).unwrap().to_ascii_lowercase();
    let sent = sent.replace("http/1.1 100 continue\r\n\r\n", "");
    (requests, sent.split_inclusive('\n').filter(|line| !line.starts_with("date:")).collect())
}
