//! After Traccar: many protocols, chosen at run time, inside one frame, over streams and datagrams.

use crate::support::*;
use netwright::bootstrap::DatagramBootstrap;
use netwright::buffer::BufferError;
use netwright::codec::{LengthFieldCodec, LineCodec};
use netwright::embedded::EmbeddedLoop;
use netwright::handlers::{IdleStateHandler, LoggingHandler};
use netwright::prelude::*;
use netwright_tests::{PATIENCE, read_exactly, serve};
use std::collections::HashMap;
use std::io::Write;
use std::net::{SocketAddr, UdpSocket};
use std::sync::{Arc, Mutex};
use std::time::Duration;

#[derive(Clone, Debug, PartialEq)]
struct Position {
    device: String,
    place: u16,
    /// It is the last of its packet, so saving it lets the reply go.
    last: bool,
}

struct Command(&'static str);

/// Tells the gate that a packet has been dealt with.
struct Processed;

type Protocol = fn(&Platform) -> BoxedStage<ByteBuf, Position, Command, ByteBuf>;

const TEXT: Protocol = |platform| {
    pipeline![LineCodec::new(200), TextDecoder { platform: platform.clone(), sequence: 0 }, TextEncoder]
        .boxed()
};
const BINARY: Protocol =
    |platform| pipeline![LengthFieldCodec::u8(), BinaryDecoder(platform.clone()), BinaryEncoder].boxed();

#[derive(Clone, Default)]
struct Platform {
    /// One handle type, whatever the protocol.
    sessions: Arc<Mutex<HashMap<String, Channel<Command>>>>,
    queued: Arc<Mutex<Vec<Command>>>,
    /// A test holds this lock to make the database slow.
    saved: Arc<Mutex<Vec<(String, u16)>>>,
    forwarded: Arc<Mutex<Vec<u8>>>,
}

impl Platform {
    fn pipeline(&self, protocol: Protocol, tls: bool) -> impl Pipeline<Command, Fires = Position> + use<> {
        pipeline![
            if tls {
                tls_server()
            },
            Some(IdleStateHandler::reader(Duration::from_secs(600))),
            Some(Forwarder(self.clone())),
            LoggingHandler::new(),
            Some(AckGate::default()),
            protocol(self),
            Processing(self.clone()),
        ]
    }

    /// Called from inside a decoder, which is still running when the commands are written.
    fn identify<H: Handler>(&self, ctx: &mut Context<H>, device: &str) -> Result<()> {
        let channel = ctx.channel::<Command>()?;
        self.queued.lock().unwrap().drain(..).for_each(|command| channel.write_and_flush(command));
        self.sessions.lock().unwrap().insert(device.into(), channel);
        Ok(())
    }
}

/// `device,place,place,..`, answered with a count of the packets so far.
struct TextDecoder {
    platform: Platform,
    sequence: u32,
}

#[handler(fires = Position, writes = Text)]
impl TextDecoder {
    fn channel_read(&mut self, ctx: &mut Context<Self>, line: Text) -> Result<()> {
        let mut fields = line.split(',').peekable();
        let device = fields.next().unwrap_or_default();
        self.sequence += 1;
        self.platform.identify(ctx, device)?;
        ctx.user_outbound_event(Received);
        ctx.write_and_flush(format!("ack {}", self.sequence));
        if fields.peek().is_none() {
            ctx.user_outbound_event(Processed);
        }
        while let Some(place) = fields.next() {
            ctx.fire_channel_read(Position {
                device: device.into(),
                place: place.parse()?,
                last: fields.peek().is_none(),
            });
        }
        Ok(())
    }
}

struct TextEncoder;

#[handler(writes = Text)]
impl TextEncoder {
    fn write(&mut self, ctx: &mut Context<Self>, command: Command) {
        let sequence = ctx.get::<TextDecoder>().unwrap().sequence;
        ctx.write(format!("{} {sequence}", command.0));
    }
}

/// A device's letter and one place, answered with `k`.
struct BinaryDecoder(Platform);

#[handler(fires = Position, writes = ByteBuf)]
impl BinaryDecoder {
    fn channel_read(&mut self, ctx: &mut Context<Self>, mut packet: ByteBuf) -> Result<()> {
        let (device, place) = (char::from(packet.read_u8()?).to_string(), packet.read_u16()?);
        self.0.identify(ctx, &device)?;
        ctx.user_outbound_event(Received);
        ctx.write_and_flush("k");
        ctx.fire_channel_read(Position { device, place, last: true });
        Ok(())
    }
}

struct BinaryEncoder;

#[handler]
impl BinaryEncoder {
    fn encode(&mut self, _: &mut Context<Self>, command: Command, out: &mut OutBuf) {
        out.put_slice(command.0.as_bytes());
    }
}

struct Forwarder(Platform);

#[handler]
impl Forwarder {
    fn channel_read(&mut self, ctx: &mut Context<Self>, bytes: ByteBuf) {
        self.0.forwarded.lock().unwrap().extend_from_slice(&bytes);
        ctx.fire_channel_read(bytes);
    }
}

/// Tells the gate to hold replies.
struct Received;

#[derive(Default)]
struct AckGate(Option<Vec<ByteBuf>>);

#[handler]
impl AckGate {
    fn write(&mut self, ctx: &mut Context<Self>, reply: ByteBuf) {
        match &mut self.0 {
            Some(held) => held.push(reply),
            None => ctx.write(reply),
        }
    }

    fn user_outbound_event(&mut self, ctx: &mut Context<Self>, event: UserEvent) {
        if event.is::<Received>() {
            self.0.get_or_insert_default();
        } else if event.is::<Processed>() {
            self.0.take().into_iter().flatten().for_each(|reply| ctx.write_and_flush(reply));
        }
    }
}

/// Saves one position at a time, off the loop.
struct Processing(Platform);

#[handler]
impl Processing {
    fn channel_read(&mut self, ctx: &mut Context<Self>, position: Position) -> Result<()> {
        let (saved, row) = (self.0.saved.clone(), (position.device.clone(), position.place));
        ctx.suspend_input();
        let save = move || saved.lock().unwrap().push(row);
        ctx.offload(save, |_, ctx, ()| {
            if position.last {
                ctx.user_outbound_event(Processed);
            }
            ctx.fire_channel_read(position);
            ctx.resume_input();
        })?;
        Ok(())
    }
}

type Listener = EmbeddedChannel<Position, Command>;

/// Waits for `count` positions to be saved, and gives their places.
fn places(channel: &Listener, count: usize) -> Vec<u16> {
    let mut places = Vec::new();
    channel.event_loop().run_until(|| {
        channel.check().unwrap();
        places.extend(channel.drain_inbound().iter().map(|position| position.place));
        places.len() >= count
    });
    places
}

fn sender(port: u16) -> SocketAddr {
    ([192, 0, 2, 1], port).into()
}

#[test]
fn protocols_from_a_list_share_one_pipeline_type_and_one_registry() {
    let listeners: [(Protocol, &[u8], &[u8]); 2] =
        [(TEXT, b"t,1\n", b"ack 1\nreboot 1\n"), (BINARY, b"\x03b\0\x01", b"\x01k\x06reboot")];
    for cut in CUTS {
        let platform = Platform::default();
        let channels = listeners.map(|(protocol, packet, _)| {
            let channel = EmbeddedChannel::new(platform.pipeline(protocol, false));
            channel.feed(cut, packet);
            assert_eq!(places(&channel, 1), [1]);
            channel
        });
        platform
            .sessions
            .lock()
            .unwrap()
            .values()
            .for_each(|session| session.write_and_flush(Command("reboot")));
        assert_eq!(channels.map(|channel| channel.sent()), listeners.map(|(_, _, replies)| replies));
        assert_eq!(*platform.forwarded.lock().unwrap(), b"t,1\n\x03b\0\x01");
    }
}

#[test]
fn the_reply_waits_for_the_save_and_a_devices_positions_keep_their_order() {
    for cut in CUTS {
        let platform = Platform::default();
        let channel = EmbeddedChannel::new(platform.pipeline(TEXT, false));
        let database = platform.saved.lock().unwrap();
        channel.feed(cut, b"d\nd,1,2,3\nd,4\nd,5,6\n");
        channel.end_input();
        assert_eq!(channel.sent_text(), "ack 1\n");
        drop(database);
        assert_eq!(places(&channel, 6), [1, 2, 3, 4, 5, 6]);
        assert!(platform.saved.lock().unwrap().iter().map(|row| row.1).eq(1..=6));
        assert_eq!(channel.sent_text(), "ack 2\nack 3\nack 4\n");
        assert!(channel.is_closed());
    }
}

#[test]
fn a_command_queued_for_a_device_is_encoded_with_the_running_decoders_state() {
    for cut in CUTS {
        let platform = Platform::default();
        platform.queued.lock().unwrap().push(Command("locate"));
        let server = EmbeddedChannel::new(platform.pipeline(TEXT, true));
        let device = EmbeddedChannel::new(pipeline![tls_client("http/1.1"), LineCodec::new(200)]);
        device.write_outbound("d");
        exchange(cut, &device, &server);
        assert_eq!(device.drain_inbound(), ["ack 1", "locate 1"]);
    }
}

#[test]
fn the_same_decoders_serve_datagrams_and_each_reply_goes_to_its_sender() {
    let platform = Platform::default();
    let channel = EmbeddedLoop::new().datagrams().channel(platform.pipeline(TEXT, false));
    let database = platform.saved.lock().unwrap();
    channel.write_datagram(sender(1), "a,1\na,2");
    channel.write_datagram(sender(2), "b,3,4\n");
    assert!(channel.read_datagram().is_none());
    drop(database);
    assert_eq!(places(&channel, 4), [1, 2, 3, 4]);
    let replies: Vec<_> = std::iter::from_fn(|| channel.read_datagram()).collect();
    assert_eq!(
        replies,
        [(1, "ack 1\n"), (1, "ack 2\n"), (2, "ack 3\n")].map(|(port, ack)| (sender(port), ack.into()))
    );
}

#[test]
fn a_truncated_packet_is_an_error_that_closes_a_stream_but_not_a_datagram_socket() {
    let platform = Platform::default();
    for cut in CUTS {
        let stream = EmbeddedChannel::new(platform.pipeline(BINARY, false));
        stream.feed(cut, b"\x02b\0");
        assert!(stream.take_error().unwrap().is::<BufferError>() && stream.is_closed());
    }
    let datagrams = EmbeddedLoop::new().datagrams().channel(platform.pipeline(BINARY, false));
    datagrams.write_datagram(sender(1), b"\x02b\0");
    assert!(datagrams.take_error().unwrap().is::<BufferError>());
    // Half a frame, which must not be joined to the next sender's bytes.
    datagrams.write_datagram(sender(1), b"\x03b\0");
    datagrams.write_datagram(sender(2), b"\x03b\0\x09");
    assert_eq!(places(&datagrams, 1), [9]);
}

#[test]
fn one_pipeline_listens_on_real_tcp_and_udp_sockets() {
    let platform = Platform::default();
    let shared = platform.clone();
    let make = move || shared.pipeline(TEXT, false);
    let (group, tcp) = (EventLoopGroup::new(1).unwrap(), serve(make.clone()));
    let udp = DatagramBootstrap::new().group(&group).pipeline(make).bind("127.0.0.1:0").wait().unwrap();

    let mut stream = tcp.connect();
    stream.write_all(b"t,1\n").unwrap();
    assert_eq!(read_exactly(&stream, 6), b"ack 1\n");

    let (socket, mut reply) = (UdpSocket::bind("127.0.0.1:0").unwrap(), [0; 16]);
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    socket.send_to(b"u,2", udp.local_addr().unwrap()).unwrap();
    let len = socket.recv(&mut reply).unwrap();
    assert_eq!(&reply[..len], b"ack 1\n");

    assert_eq!(*platform.saved.lock().unwrap(), [("t".into(), 1), ("u".into(), 2)]);
    assert_eq!(platform.sessions.lock().unwrap()["u"], udp);
    group.shutdown_gracefully_with(Duration::ZERO, Duration::ZERO).wait().unwrap();
}
