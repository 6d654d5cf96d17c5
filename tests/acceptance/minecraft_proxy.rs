//! After Velocity: the last stage changes the codecs before it, between one frame and the next.

use crate::support::*;
use flate2::Compression;
use flate2::read::{ZlibDecoder, ZlibEncoder};
use netwright::codec::VarintLengthCodec;
use netwright::embedded::EmbeddedLoop;
use netwright::handlers::ReadTimeoutHandler;
use netwright::prelude::*;
use netwright::proxy_protocol::ProxyProtocol;
use std::io::Read;
use std::time::Duration;

#[derive(Debug, PartialEq)]
enum Packet {
    Handshake {
        version: u8,
    },
    Login(String),
    Encrypt {
        key: u8,
    },
    Chat(String),
    /// One that the proxy passes on without understanding it.
    Raw(ByteBuf),
}

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Handshake,
    Login,
    Play,
}

/// Id 0 is a different packet in each state, and from version 2 on chat has id 2.
#[derive(Default)]
struct PacketCodec {
    state: State,
    version: u8,
}

impl PacketCodec {
    fn chat_id(&self) -> u8 {
        if self.version < 2 { 0 } else { 2 }
    }
}

#[handler(fires = Packet)]
impl PacketCodec {
    fn channel_read(&mut self, ctx: &mut Context<Self>, frame: ByteBuf) -> Result<()> {
        let mut body = frame.clone();
        ctx.fire_channel_read(match (self.state, body.read_u8()?) {
            (State::Handshake, 0) => Packet::Handshake { version: body.read_u8()? },
            (State::Login, 0) => Packet::Login(body.try_into()?),
            (State::Login, 1) => Packet::Encrypt { key: body.read_u8()? },
            (State::Play, id) if id == self.chat_id() => Packet::Chat(body.try_into()?),
            _ => Packet::Raw(frame),
        });
        Ok(())
    }

    fn encode(&mut self, _: &mut Context<Self>, packet: Packet, out: &mut OutBuf) {
        match packet {
            Packet::Handshake { version } => out.put_slice(&[0, version]),
            Packet::Encrypt { key } => out.put_slice(&[1, key]),
            Packet::Login(name) => out.put_slice(&[&[0], name.as_bytes()].concat()),
            Packet::Chat(text) => out.put_slice(&[&[self.chat_id()], text.as_bytes()].concat()),
            Packet::Raw(frame) => out.put_buf(frame),
        }
    }
}

/// An old client's ping has no framing, so it travels as an event.
struct LegacyPing;
struct LegacyPingDecoder;

#[handler(writes = ByteBuf)]
impl LegacyPingDecoder {
    fn decode(&mut self, ctx: &mut Context<Self>, buf: &mut ByteBuf) -> Result<Option<ByteBuf>> {
        if buf[0] != 0xFE {
            ctx.remove_self();
        } else if buf.len() >= 2 {
            buf.clear();
            ctx.fire_user_event_triggered(LegacyPing);
        }
        Ok(None)
    }
}

/// A stream cipher whose key moves on with every byte, so that a byte ciphered twice or never shows.
struct Cipher {
    inward: u8,
    outward: u8,
}

fn cipher(key: &mut u8, bytes: &[u8]) -> Vec<u8> {
    let step = |byte: &u8| {
        *key = key.wrapping_add(1);
        byte ^ *key
    };
    bytes.iter().map(step).collect()
}

#[handler]
impl Cipher {
    fn channel_read(&mut self, ctx: &mut Context<Self>, bytes: ByteBuf) {
        ctx.fire_channel_read(cipher(&mut self.inward, &bytes).into());
    }

    fn write(&mut self, ctx: &mut Context<Self>, bytes: ByteBuf) {
        ctx.write(cipher(&mut self.outward, &bytes));
    }
}

/// Compresses each frame on its own.
struct Compressor;

fn deflate(frame: &[u8]) -> Vec<u8> {
    let mut packed = Vec::new();
    ZlibEncoder::new(frame, Compression::fast()).read_to_end(&mut packed).unwrap();
    packed
}

#[handler]
impl Compressor {
    fn channel_read(&mut self, ctx: &mut Context<Self>, frame: ByteBuf) -> Result<()> {
        let mut plain = Vec::new();
        ZlibDecoder::new(&frame[..]).take(1 << 20).read_to_end(&mut plain)?;
        ctx.fire_channel_read(plain.into());
        Ok(())
    }

    fn write(&mut self, ctx: &mut Context<Self>, frame: ByteBuf) {
        ctx.write(deflate(&frame));
    }
}

/// Holds chat while the client is being reconfigured.
#[derive(Default)]
struct PlayQueue(Vec<(Packet, WritePromise)>);

#[handler]
impl PlayQueue {
    fn write(&mut self, ctx: &mut Context<Self>, packet: Packet) {
        match packet {
            Packet::Chat(_) => self.0.push((packet, ctx.promise())),
            other => ctx.write(other),
        }
    }

    fn handler_removed(&mut self, ctx: &mut Context<Self>) {
        self.0.drain(..).for_each(|(packet, promise)| ctx.fulfil(promise, |ctx| ctx.write(packet)));
        ctx.flush();
    }
}

/// The last stage, of a player's connection and of a backend's alike.
#[derive(Default)]
struct Connection {
    other: Option<LocalChannel<Packet>>,
    /// Held on the other side while this one is unwritable.
    other_paused: Option<ReadPause>,
    own_pause: Option<ReadPause>,
}

fn codec<'a>(ctx: &'a mut Context<Connection>) -> &'a mut PacketCodec {
    ctx.get().unwrap()
}

#[handler(writes = Packet)]
impl Connection {
    fn channel_read(&mut self, ctx: &mut Context<Self>, packet: Packet) -> Result<()> {
        match (packet, &self.other) {
            (Packet::Handshake { version }, _) => *codec(ctx) = PacketCodec { state: State::Login, version },
            (Packet::Encrypt { key }, _) => ctx.fill(Cipher { inward: key, outward: key })?,
            (Packet::Login(name), _) => {
                codec(ctx).state = State::Play;
                ctx.write_and_flush(Packet::Login(name));
            }
            (Packet::Chat(command), _) if command.starts_with('/') => {
                ctx.write(Packet::Chat("before".into()));
                match &*command {
                    "/compress" => ctx.fill(Compressor)?,
                    "/plain" => _ = ctx.clear::<Compressor>(),
                    _ => self.own_pause = Some(ctx.pause_reads()),
                }
                ctx.write_and_flush(Packet::Chat("after".into()));
            }
            (packet, Some(other)) => other.write_and_flush(packet),
            (packet, None) => ctx.fire_channel_read(packet),
        }
        Ok(())
    }

    fn channel_writability_changed(&mut self, ctx: &mut Context<Self>) {
        self.other_paused = self.other.as_ref().filter(|_| !ctx.is_writable()).map(LocalChannel::pause_reads);
    }

    fn user_event_triggered(&mut self, ctx: &mut Context<Self>, event: UserEvent) {
        if event.is::<LegacyPing>() {
            ctx.later(|_: &mut LegacyPingDecoder, ctx| ctx.write(b"\xFFold"));
            ctx.close();
        }
    }
}

type Side = EmbeddedChannel<Packet>;

fn open(on: &EmbeddedLoop, proxied: bool, codec: PacketCodec) -> Side {
    on.channel(pipeline![
        if proxied {
            ProxyProtocol::required()
        },
        LegacyPingDecoder,
        Slot::<Cipher>::empty(),
        VarintLengthCodec::new(1 << 21),
        ReadTimeoutHandler::new(Duration::from_secs(30)),
        Slot::<Compressor>::empty(),
        codec,
        Slot::<PlayQueue>::empty(),
        Connection::default(),
    ])
}

fn playing(on: &EmbeddedLoop) -> Side {
    open(on, false, PacketCodec { state: State::Play, version: 1 })
}

fn pair(player: &Side, backend: &Side) {
    for (side, other) in [(player, backend.channel()), (backend, player.channel())] {
        side.with_handler(move |this: &mut Connection, ctx| {
            let old = std::mem::replace(&mut this.other, other.local());
            this.channel_writability_changed(ctx);
            old.map(|old| old.close());
        });
    }
}

fn frames(payloads: &[&[u8]]) -> Vec<u8> {
    payloads.iter().flat_map(|payload| [&[u8::try_from(payload.len()).unwrap()], *payload].concat()).collect()
}

fn chat(text: &str) -> Packet {
    Packet::Chat(text.into())
}

#[test]
fn each_frame_is_decoded_in_the_state_that_the_one_before_it_set() {
    for cut in CUTS {
        let player = open(&behind_balancer(), true, PacketCodec::default());
        player.feed(cut, &[PROXY_HEADER, &frames(&[b"\0\x02", b"\0steve", b"\x02hi", b"\0?"])].concat());
        assert_eq!(player.drain_inbound(), [chat("hi"), Packet::Raw(b"\0?".into())]);
        assert_eq!(player.sent(), frames(&[b"\0steve"]));
        assert_eq!(player.channel().peer_addr(), CLIENT_ADDR.parse().ok());
    }
}

#[test]
fn a_legacy_ping_and_its_answer_bypass_the_framing() {
    for cut in CUTS {
        let player = open(&EmbeddedLoop::new(), false, PacketCodec::default());
        player.feed(cut, b"\xFE\x01");
        assert_eq!(player.sent(), b"\xFFold");
        assert!(player.is_closed());
    }
}

#[test]
fn the_cipher_starts_with_the_next_byte_in_both_directions() {
    for cut in CUTS {
        let player = open(&EmbeddedLoop::new(), false, PacketCodec::default());
        player.feed(cut, &frames(&[b"\0\x01", b"\x01\x40"]));
        player.feed(cut, &cipher(&mut 0x40, &frames(&[b"\0alex", b"\0hi"])));
        assert_eq!(player.drain_inbound(), [chat("hi")]);
        assert_eq!(cipher(&mut 0x40, &player.sent()), frames(&[b"\0alex"]));
    }
}

#[test]
fn compression_starts_and_stops_between_two_packets() {
    for cut in CUTS {
        let player = playing(&EmbeddedLoop::new());
        player.feed(cut, &frames(&[b"\0/compress", &deflate(b"\0small"), &deflate(b"\0/plain"), b"\0large"]));
        assert_eq!(player.drain_inbound(), [chat("small"), chat("large")]);
        assert_eq!(
            player.sent(),
            frames(&[b"\0before", &deflate(b"\0after"), &deflate(b"\0before"), b"\0after"])
        );
    }
}

#[test]
fn a_pause_delivers_no_further_frame() {
    for cut in CUTS {
        let player = playing(&EmbeddedLoop::new());
        player.feed(cut, &frames(&[b"\0a", b"\0/pause", b"\0b", b"\0c"]));
        assert_eq!(player.drain_inbound(), [chat("a")]);
        player.with_handler(|this: &mut Connection, _| this.own_pause = None);
        assert_eq!(player.drain_inbound(), [chat("b"), chat("c")]);
    }
}

#[test]
fn the_queue_releases_play_packets_in_order_and_in_the_new_version() {
    for cut in CUTS {
        let on = EmbeddedLoop::new();
        let (player, backend) = (playing(&on), playing(&on));
        pair(&player, &backend);
        player.with_handler(|_: &mut Connection, ctx| ctx.fill(PlayQueue::default())).unwrap();
        backend.feed(cut, &frames(&[b"\0one", b"\x09config", b"\0two"]));
        assert_eq!(player.sent(), frames(&[b"\x09config"]));
        backend.with_handler(|this: &mut Connection, _| {
            let player = this.other.as_ref().unwrap().channel();
            player.later(|codec: &mut PacketCodec, _| codec.version = 2);
            player.later(|_: &mut Connection, ctx| _ = ctx.clear::<PlayQueue>());
        });
        assert_eq!(player.sent(), frames(&[b"\x02one", b"\x02two"]));
    }
}

#[test]
fn each_sides_writability_drives_the_others_reading() {
    let flood = frames(&[&[9; 100][..]; 40]);
    for cut in CUTS {
        let on = EmbeddedLoop::new().config(|config| config.back_pressure = false);
        let (player, backend) = (playing(&on), playing(&on));
        pair(&player, &backend);
        for (fast, slow) in [(&player, &backend), (&backend, &player)] {
            slow.set_peer_window(Some(0));
            (0..20).for_each(|_| fast.feed(cut, &flood));
            // The high water mark, and the read that crossed it.
            assert!(slow.channel().pending_bytes() < 74_000 && fast.unread_inbound() > 0);
            slow.set_peer_window(None);
            assert_eq!(slow.sent(), flood.repeat(20));
        }
    }
}

#[test]
fn a_server_switch_replaces_the_backend() {
    for cut in CUTS {
        let on = EmbeddedLoop::new();
        let [player, lobby, game] = [(); 3].map(|()| playing(&on));
        pair(&player, &lobby);
        player.feed(cut, &frames(&[b"\0one"]));
        pair(&player, &game);
        player.feed(cut, &frames(&[b"\0two"]));
        assert_eq!([lobby.sent(), game.sent()], [frames(&[b"\0one"]), frames(&[b"\0two"])]);
        assert!(lobby.is_closed() && game.is_active());
    }
}
