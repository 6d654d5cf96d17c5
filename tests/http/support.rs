//! Channels whose far end is the test, and what they read and wrote as text.

pub use netwright::http::*;
pub use netwright::prelude::*;
pub use std::time::Duration;

pub const GET: &str = "GET / HTTP/1.1\r\nHost: h\r\n\r\n";
pub const CHUNKED: &str = "POST / HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: chunked\r\n\r\n";
pub const EXPECTING: &str = "PUT / HTTP/1.1\r\nHost: h\r\nExpect: 100-Continue\r\nContent-Length: 2\r\n\r\n";
pub const CONTINUE: &str = "HTTP/1.1 100 Continue\r\n\r\n";

/// A server whose handler is the test.
pub fn server() -> EmbeddedChannel<RequestPart, ResponsePart> {
    EmbeddedChannel::new(pipeline![HttpServerCodec::new()])
}

/// The same, with whole requests.
pub fn whole_server() -> EmbeddedChannel<Request, ResponsePart> {
    EmbeddedChannel::new(pipeline![HttpServerCodec::new(), HttpAggregator::new()])
}

/// Answers each request with its target and its body.
pub struct Mirror;

#[handler(writes = ResponsePart)]
impl Mirror {
    fn channel_read(&mut self, ctx: &mut Context<Self>, request: Request) {
        ctx.write_and_flush(Response::ok().with_body([request.target().as_bytes(), request.body()].concat()));
    }
}

pub fn mirror(codec: HttpServerCodec) -> EmbeddedChannel<Request, ResponsePart> {
    EmbeddedChannel::new(pipeline![codec, HttpAggregator::new(), Mirror])
}

pub fn ok(body: &str) -> String {
    format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{body}", body.len())
}

pub fn refusal(code: u16) -> String {
    let status = StatusCode::from_u16(code).unwrap();
    format!("HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: 0\r\n\r\n")
}

pub fn undated(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes)
        .split_inclusive("\r\n")
        .filter(|line| !line.starts_with("Date: "))
        .collect()
}

pub fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

/// The read sizes at which input is tried: all at once, and a byte at a time.
pub const READS: [usize; 2] = [usize::MAX, 1];

pub trait Peer {
    fn send_by(&self, size: usize, input: impl AsRef<[u8]>);
    /// The output since the last call, without its `Date` lines.
    fn sent(&self) -> String;
    fn http_error(&self) -> Option<HttpError>;

    fn send(&self, input: impl AsRef<[u8]>) {
        self.send_by(usize::MAX, input);
    }
}

impl<F: 'static, A: 'static> Peer for EmbeddedChannel<F, A> {
    fn send_by(&self, size: usize, input: impl AsRef<[u8]>) {
        input.as_ref().chunks(size).for_each(|read| self.write_inbound(ByteBuf::copy_from_slice(read)));
    }

    fn sent(&self) -> String {
        undated(&self.outbound_bytes())
    }

    fn http_error(&self) -> Option<HttpError> {
        self.take_error().map(|error| *error.downcast_ref().unwrap_or_else(|| panic!("{error:?}")))
    }
}

pub fn kinds<M>(parts: Vec<Part<M>>) -> Vec<String> {
    let kind = |part| match part {
        Part::Full(_) => "full".to_owned(),
        Part::Head(_) => "head".to_owned(),
        Part::Data(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
        Part::End(_) => "end".to_owned(),
    };
    parts.into_iter().map(kind).collect()
}

pub fn file_of(contents: &str) -> FileRegion {
    let mut file = tempfile::tempfile().unwrap();
    std::io::Write::write_all(&mut file, contents.as_bytes()).unwrap();
    FileRegion::whole(file).unwrap()
}
