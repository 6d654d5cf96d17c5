//! Channels under test, and frames made and read without the codec.

use netwright::http::{HttpAggregator, HttpServerCodec, Request, ResponsePart};
use netwright::pipeline::Nothing;
use netwright::prelude::*;
use netwright::websocket::{CloseFrame, Message, WebSocketCodec, WebSocketConfig, WebSocketError};

pub const FIN: u8 = 0x80;
pub const RSV1: u8 = 0x40;
pub const MORE: u8 = 0;
pub const TEXT: u8 = 1;
pub const BINARY: u8 = 2;
pub const CLOSE: u8 = 0x88;
pub const PING: u8 = 0x89;
pub const PONG: u8 = 0x8a;

pub type Endpoint = EmbeddedChannel<Message>;
/// A frame's first byte and its payload, unmasked.
pub type Frame = (u8, Vec<u8>);

pub fn server(config: &WebSocketConfig) -> Endpoint {
    EmbeddedChannel::new(pipeline![WebSocketCodec::server(config)])
}

pub fn client(config: &WebSocketConfig) -> Endpoint {
    let on = netwright::embedded::EmbeddedLoop::new();
    on.config(|config| config.back_pressure = false).channel(pipeline![WebSocketCodec::client(config)])
}

pub fn header(first: u8, len: u64, mask_bit: u8) -> Vec<u8> {
    match len {
        ..126 => vec![first, mask_bit | len as u8],
        126..65536 => [&[first, mask_bit | 126][..], &(len as u16).to_be_bytes()].concat(),
        _ => [&[first, mask_bit | 127][..], &len.to_be_bytes()].concat(),
    }
}

/// A frame as a client sends it.
pub fn masked(first: u8, payload: impl AsRef<[u8]>) -> Vec<u8> {
    let (payload, key) = (payload.as_ref(), [0x37, 0xfa, 0x21, 0x3d]);
    let mut frame = header(first, payload.len() as u64, 0x80);
    frame.extend(key);
    frame.extend(payload.iter().zip(key.iter().cycle()).map(|(byte, key)| byte ^ key));
    frame
}

/// A frame as a server sends it.
pub fn plain(first: u8, payload: impl AsRef<[u8]>) -> Vec<u8> {
    [&header(first, payload.as_ref().len() as u64, 0), payload.as_ref()].concat()
}

pub fn frame(first: u8, payload: impl AsRef<[u8]>) -> Frame {
    (first, payload.as_ref().to_vec())
}

pub fn status(code: u16, reason: &str) -> Vec<u8> {
    [&code.to_be_bytes(), reason.as_bytes()].concat()
}

pub fn frames(mut wire: &[u8]) -> Vec<Frame> {
    let mut frames = Vec::new();
    while !wire.is_empty() {
        let (first, second) = (wire.get_u8(), wire.get_u8());
        let len = match second & 0x7f {
            126 => wire.get_u16().into(),
            127 => wire.get_u64() as usize,
            short => short.into(),
        };
        let key = if second & 0x80 != 0 { wire.get_u32().to_be_bytes() } else { [0; 4] };
        frames.push((
            first,
            wire[..len].iter().zip(key.iter().cycle()).map(|(byte, key)| byte ^ key).collect(),
        ));
        wire.advance(len);
    }
    frames
}

pub fn sent<F: 'static, A: 'static>(channel: &EmbeddedChannel<F, A>) -> Vec<Frame> {
    frames(&channel.outbound_bytes())
}

pub fn text(text: &str) -> Message {
    text.to_owned().into()
}

pub fn fault<F: 'static, A: 'static>(channel: &EmbeddedChannel<F, A>) -> Option<WebSocketError> {
    channel.take_error().map(|error| error.downcast_ref().cloned().unwrap_or_else(|| panic!("{error:?}")))
}

/// Everything that an input leads to.
#[derive(Debug, Default, PartialEq)]
pub struct Outcome {
    pub messages: Vec<Message>,
    pub sent: Vec<Frame>,
    pub close: Option<CloseFrame>,
    pub fault: Option<WebSocketError>,
    pub open: bool,
}

pub fn outcome<'a, F: 'static, A: 'static>(
    channel: &EmbeddedChannel<F, A>,
    reads: impl IntoIterator<Item = &'a [u8]>,
) -> Outcome {
    reads.into_iter().for_each(|read| channel.write_inbound(ByteBuf::copy_from_slice(read)));
    Outcome {
        messages: std::iter::from_fn(|| channel.read_inbound_as()).collect(),
        sent: sent(channel),
        close: channel.take_user_event().map(|event| event.downcast().unwrap()),
        fault: fault(channel),
        open: channel.is_active(),
    }
}

/// What a new channel makes of `frames`, which has to be the same whole and one byte per read.
#[track_caller]
pub fn fed<F: 'static, A: 'static>(make: impl Fn() -> EmbeddedChannel<F, A>, frames: &[Vec<u8>]) -> Outcome {
    let wire = frames.concat();
    let whole = outcome(&make(), [&wire[..]]);
    assert_eq!(outcome(&make(), wire.chunks(1)), whole, "one byte per read");
    whole
}

#[track_caller]
pub fn served(frames: &[Vec<u8>]) -> Outcome {
    fed(|| server(&WebSocketConfig::new()), frames)
}

impl Outcome {
    /// The connection was failed with this error and status, and nothing followed the close frame.
    #[track_caller]
    pub fn assert_failed(&self, error: WebSocketError, code: u16) {
        assert_eq!(self.sent.last(), Some(&frame(CLOSE, status(code, &error.to_string()))));
        assert_eq!((self.fault.as_ref(), self.open), (Some(&error), false));
    }
}

pub struct Echo;

#[handler(writes = Message)]
impl Echo {
    fn channel_read(&mut self, ctx: &mut Context<Self>, message: Message) {
        ctx.write_and_flush(message);
    }
}

/// Upgrades every request, to the pipeline that its function builds.
pub struct Upgrade<P>(pub WebSocketConfig, pub fn(WebSocketCodec) -> P);

#[handler(writes = ResponsePart)]
impl<P: netwright::pipeline::FitsSocket<ByteBuf, ByteBuf> + 'static> Upgrade<P> {
    fn channel_read(&mut self, ctx: &mut Context<Self>, request: Request) -> Result<()> {
        self.0.upgrade(ctx, &request, self.1)
    }
}

pub type HttpServer = EmbeddedChannel<Nothing, ResponsePart>;

/// A server whose messages reach the test once it has upgraded.
pub fn http_server(config: &WebSocketConfig) -> HttpServer {
    let upgrade = Upgrade(config.clone(), |codec| pipeline![codec]);
    EmbeddedChannel::new(switch![HttpServerCodec::new(), HttpAggregator::new(), upgrade])
}

/// The standard's example, with more fields.
pub fn request(more: &str) -> String {
    format!(
        "GET /chat HTTP/1.1\r\nHost: example.com\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\
        Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\nSec-WebSocket-Version: 13\r\n{more}\r\n"
    )
}

/// A server that has been sent `request`, and its response.
pub fn asked(config: &WebSocketConfig, request: String) -> (HttpServer, String) {
    let channel = http_server(config);
    channel.write_inbound(request);
    let response = String::from_utf8(channel.outbound_bytes()).unwrap();
    (channel, response)
}

pub fn field<'a>(head: &'a str, name: &str) -> Option<&'a str> {
    head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
}

/// Writes to the pipeline that the channel has switched to.
pub fn write<F: 'static, A: 'static>(channel: &EmbeddedChannel<F, A>, message: impl Into<Message>) {
    let local = channel.with_handler(|_: &mut WebSocketCodec, ctx| ctx.local_channel::<Message>().unwrap());
    channel.event_loop().run(|| local.write_and_flush(message.into()));
}
