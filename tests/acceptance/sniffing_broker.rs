//! After RocketMQ's proxy: PROXY, TLS and the protocol are each sniffed on one port.

use crate::support::*;
use netwright::client::{Call, Requests};
use netwright::codec::LengthFieldCodec;
use netwright::handlers::IdleStateHandler;
use netwright::pipeline::{Nothing, UntypedSwitch};
use netwright::prelude::*;
use netwright::proxy_protocol::{Network, ProxyHeader, ProxyProtocol};
use netwright::tls::Tls;
use netwright_tests::serve;
use std::io::Write;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

type Connect = Arc<dyn Fn(Backend) -> ChannelFuture<Channel> + Send + Sync>;

fn broker(connect: Connect) -> impl Pipeline<Nothing> {
    pipeline![ProxyProtocol::optional(Network::LOOPBACK), switch![TlsSniffer(connect)].untyped()]
}

struct TlsSniffer(Connect);

#[handler(writes = ByteBuf)]
impl TlsSniffer {
    fn decode(&mut self, ctx: &mut Context<Self>, buf: &mut ByteBuf) -> Result<Option<Nothing>> {
        let idle = IdleStateHandler::all(Duration::from_secs(120));
        let rest = switch![ProtocolSniffer(self.0.clone())];
        ctx.switch_to(pipeline![
            if buf[0] == 0x16 {
                tls_server()
            },
            idle,
            rest
        ])?;
        Ok(None)
    }
}

struct ProtocolSniffer(Connect);

#[handler(writes = ByteBuf)]
impl ProtocolSniffer {
    fn decode(&mut self, ctx: &mut Context<Self>, buf: &mut ByteBuf) -> Result<Option<Nothing>> {
        match buf.peek_bytes(4) {
            Ok(b"PRI ") => {
                ctx.switch_without_handle(Relay { connect: self.0.clone(), backend: None, pause: None })?
            }
            Ok(_) => ctx.switch_without_handle(pipeline![remoting(), Dispatch])?,
            Err(_) => {}
        }
        Ok(None)
    }
}

#[derive(Debug, Default)]
struct Command {
    id: u64,
    is_response: bool,
    body: String,
    /// Follows the body on the wire.
    file: Option<FileRegion>,
}

fn request(body: &str) -> Command {
    Command { body: body.into(), ..Command::default() }
}

struct CommandCodec;

#[handler(fires = Command)]
impl CommandCodec {
    fn channel_read(&mut self, ctx: &mut Context<Self>, mut frame: ByteBuf) -> Result<()> {
        let (id, is_response) = (frame.read_u64()?, frame.read_u8()? == 1);
        ctx.fire_channel_read(Command { id, is_response, body: frame.try_into()?, file: None });
        Ok(())
    }

    fn encode(&mut self, _: &mut Context<Self>, command: Command, out: &mut OutBuf) -> Result<()> {
        let file_len = command.file.as_ref().map_or(0, FileRegion::len);
        out.put_u32((9 + command.body.len() as u64 + file_len).try_into()?);
        out.put_u64(command.id);
        out.put_u8(command.is_response.into());
        out.put_slice(command.body.as_bytes());
        command.file.into_iter().for_each(|region| out.put_file(region));
        Ok(())
    }
}

type Exchange = Call<Command, Command>;

fn commands() -> impl Pipeline<Command, Fires = Command> {
    pipeline![LengthFieldCodec::u32().decoder(), CommandCodec]
}

fn remoting() -> impl Pipeline<Exchange, Fires = Command> {
    let id_of = |command: &Command| command.is_response.then_some(command.id);
    pipeline![commands(), Requests::by_id(|command: &mut Command, id| command.id = id, id_of)]
}

/// Answers on the bounded pool of workers, which write through the handle.
struct Dispatch;

#[handler(writes = Exchange)]
impl Dispatch {
    fn channel_read(&mut self, ctx: &mut Context<Self>, command: Command) -> Result<()> {
        let channel = ctx.channel::<Exchange>()?;
        let work = move || {
            let mut response = Command { id: command.id, is_response: true, ..Command::default() };
            match &*command.body {
                "pull" => {
                    let mut log = tempfile::tempfile()?;
                    log.write_all(b"stored messages")?;
                    response.file = Some(FileRegion::whole(log)?);
                }
                _ => response.body = describe_peer(channel.peer_addr()),
            }
            channel.notify(response);
            Ok(())
        };
        ctx.offload(work, |_, _, done: Result<()>| done).map(drop)
    }
}

fn describe_peer(peer: Option<SocketAddr>) -> String {
    if peer == CLIENT_ADDR.parse().ok() { "proxied" } else { "direct" }.into()
}

/// Copies bytes to the local gRPC port.
struct Relay {
    connect: Connect,
    backend: Option<LocalChannel>,
    pause: Option<ReadPause>,
}

#[handler(writes = ByteBuf)]
impl Relay {
    fn channel_active(&mut self, ctx: &mut Context<Self>) -> Result<()> {
        self.pause = Some(ctx.pause_reads());
        let connecting = (self.connect)(Backend { front: ctx.channel()? });
        ctx.spawn(connecting, |this, _, backend| {
            backend.map(|backend| (this.backend, this.pause) = (backend.local(), None))
        });
        Ok(())
    }

    fn channel_read(&mut self, ctx: &mut Context<Self>, bytes: ByteBuf) {
        let backend = self.backend.as_ref().expect("reads wait for the backend, which is on this loop");
        backend.write_and_flush(bytes);
        if !backend.is_writable() {
            self.pause = Some(ctx.pause_reads());
            ctx.spawn(backend.channel().writable(), |this, _, room| room.map(|()| this.pause = None));
        }
    }

    fn channel_inactive(&mut self, _: &mut Context<Self>) {
        self.backend.take().map(|backend| backend.close());
    }
}

/// Sends a PROXY header, starts TLS behind it, and reads only when the last bytes have gone.
#[derive(Clone)]
struct Backend {
    front: Channel,
}

#[handler(writes = ByteBuf)]
impl Backend {
    fn channel_active(&mut self, ctx: &mut Context<Self>) -> Result<()> {
        let (source, destination) = self.front.peer_addr().zip(self.front.local_addr()).unwrap();
        ctx.write(ProxyHeader::new(source, destination).to_v2());
        ctx.fill(tls_client("h2"))?;
        ctx.read();
        Ok(())
    }

    fn channel_read(&mut self, ctx: &mut Context<Self>, bytes: ByteBuf) {
        ctx.spawn(self.front.local().unwrap().send(bytes), |_, ctx, sent| sent.map(|()| ctx.read()));
    }
}

fn connect_to(grpc: SocketAddr) -> Connect {
    Arc::new(move |backend| {
        let bootstrap = Bootstrap::new().on_current_loop().config(|config| config.auto_read = false);
        bootstrap.pipeline(move || pipeline![Slot::<Tls>::empty(), backend.clone()]).connect(grpc)
    })
}

/// Says whom it takes the client for, and then echoes.
struct Grpc;

#[handler(writes = ByteBuf)]
impl Grpc {
    fn channel_active(&mut self, ctx: &mut Context<Self>) {
        ctx.write_and_flush(describe_peer(ctx.peer_addr()));
    }
}

fn grpc() -> UntypedSwitch {
    switch![ProxyProtocol::required(), tls_server(), Grpc, Echo].untyped()
}

#[test]
fn all_eight_combinations_share_one_port() {
    let backend = serve(grpc);
    for cut in CUTS {
        let connect = connect_to(backend.local_addr());
        let server = serve(move || pipeline![Cutter(cut), broker(connect.clone())]);
        for (proxied, tls) in [(false, false), (false, true), (true, false), (true, true)] {
            let (prefix, peer) = if proxied { (PROXY_HEADER, "proxied") } else { (&b""[..], "direct") };

            let client = EmbeddedChannel::new(pipeline![
                if tls {
                    tls_client("h2")
                },
                commands()
            ]);
            let mut client = Remote::new(server.connect(), prefix, client);
            for (ask, answer) in [("who", peer), ("pull", "stored messages")] {
                client.channel.write_outbound(request(ask));
                assert_eq!(client.next().body, answer);
            }

            let client = EmbeddedChannel::new(pipeline![if tls {
                tls_client("h2")
            }]);
            let mut client = Remote::new(server.connect(), prefix, client);
            client.channel.write_outbound("PRI * HTTP/2.0");
            let (expected, mut answer) = (format!("{peer}PRI * HTTP/2.0"), ByteBuf::new());
            while answer.len() < expected.len() {
                answer.append(client.next());
            }
            assert_eq!(answer, &*expected);
        }
    }
}

fn no_backend() -> Connect {
    Arc::new(|_| unreachable!("only the relay connects"))
}

#[test]
fn a_file_region_reaches_the_socket_in_the_clear_and_becomes_bytes_under_tls() {
    for (cut, tls) in CUTS.into_iter().flat_map(|cut| [(cut, false), (cut, true)]) {
        let server = behind_balancer().channel(broker(no_backend()));
        let client = EmbeddedChannel::new(pipeline![
            if tls {
                tls_client("h2")
            },
            remoting()
        ]);
        let pulled = client.event_loop().run(|| client.channel().call_as::<Body>(request("pull")));
        server.event_loop().run_until(|| {
            exchange(cut, &client, &server);
            pulled.is_done()
        });
        assert_eq!(pulled.result().unwrap().unwrap().0, "stored messages");
        assert_eq!(server.files_sent(), usize::from(!tls));
    }
}

#[derive(Clone)]
struct Body(String);

impl From<Command> for Body {
    fn from(command: Command) -> Self {
        Self(command.body)
    }
}

#[test]
fn the_servers_own_requests_are_matched_by_id() {
    for cut in CUTS {
        let (server, client) =
            (behind_balancer().channel(broker(no_backend())), EmbeddedChannel::new(commands()));
        client.write_outbound(Command { id: 99, is_response: true, ..Command::default() });
        exchange(cut, &client, &server);
        let handle = server.channel().typed::<Exchange>().unwrap();
        let calls = ["a", "b"].map(|body| handle.call_as::<Body>(request(body)));
        exchange(cut, &client, &server);
        for asked in client.drain_inbound().into_iter().rev() {
            client.write_outbound(Command { is_response: true, body: asked.body.to_uppercase(), ..asked });
        }
        exchange(cut, &client, &server);
        assert_eq!(calls.map(|call| call.result().unwrap().unwrap().0), ["A", "B"]);
    }
}

#[test]
fn bytes_that_arrive_during_the_backend_connect_are_kept_and_no_more_are_read() {
    for cut in CUTS {
        let (on, connected) = (behind_balancer(), Promise::new());
        let connecting = connected.future();
        let front = on.channel(broker(Arc::new(move |_| connecting.clone())));
        front.feed(cut, b"PRI first");
        let unread = front.unread_inbound();
        (0..100).for_each(|_| front.write_inbound(vec![b'x'; 1000]));
        assert_eq!(front.unread_inbound(), unread + 100);

        let backend = on.channel(Echo);
        on.run(|| connected.try_success(backend.channel()));
        assert_eq!(backend.sent(), [&b"PRI first"[..], &[b'x'; 100_000]].concat());
    }
}
