//! After Zuul: ALPN picks the protocol, one long tail serves connections and streams alike, and
//! requests borrow pooled origin connections.

use crate::support::*;
use crate::toy_http2::{Frame, FramesToHttp, Multiplexer, StreamFrame, frames};
use netwright::client::Pool;
use netwright::embedded::EmbeddedLoop;
use netwright::handlers::{IdleStateHandler, LoggingHandler, ReadTimeoutHandler, TimeoutError};
use netwright::http::{
    HttpAggregator, HttpClientCodec, HttpServerCodec, Part, Request, RequestPart, Response, ResponsePart,
};
use netwright::multiplex::Children;
use netwright::prelude::*;
use netwright::proxy_protocol::ProxyProtocol;
use netwright::tls::{Tls, TlsHandshake};
use netwright_tests::serve;
use std::marker::PhantomData;
use std::ops::Deref;
use std::pin::Pin;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

const READ_TIMEOUT: Duration = Duration::from_secs(10);
const IDLE_TIMEOUT: Duration = Duration::from_secs(60);

type Lease = Box<dyn Deref<Target = Channel<RequestPart>> + Send>;
type Acquire = dyn Fn() -> Pin<Box<dyn Future<Output = Result<Lease>>>> + Send + Sync;

#[derive(Clone)]
struct Gateway {
    acquire: Arc<Acquire>,
    /// Channels that the tail's observers saw turn active, and messages that they saw.
    opened: Arc<AtomicUsize>,
    messages: Arc<AtomicUsize>,
}

/// Watches a channel's life. `N` only makes each one a type of its own.
struct Lifecycle<const N: u8>(Arc<AtomicUsize>);

#[handler]
impl<const N: u8> Lifecycle<N> {
    fn channel_active(&mut self, _: &mut Context<Self>) {
        self.0.fetch_add(1, Relaxed);
    }
}

/// Watches messages of any types.
struct Metrics<const N: u8, In, Out>(Arc<AtomicUsize>, PhantomData<(In, Out)>);

#[handler]
impl<const N: u8, In: 'static, Out: 'static> Metrics<N, In, Out> {
    fn channel_read(&mut self, ctx: &mut Context<Self>, msg: In) {
        self.0.fetch_add(1, Relaxed);
        ctx.fire_channel_read(msg);
    }

    fn write(&mut self, ctx: &mut Context<Self>, msg: Out) {
        ctx.write(msg);
    }
}

fn metrics<const N: u8, In, Out>(count: &Arc<AtomicUsize>) -> Metrics<N, In, Out> {
    Metrics(count.clone(), PhantomData)
}

impl Gateway {
    fn new(acquire: Arc<Acquire>) -> Self {
        Self { acquire, opened: Arc::default(), messages: Arc::default() }
    }

    fn front(&self, proxied: bool) -> impl Pipeline<ByteBuf> + use<> {
        let uncounted = Arc::default();
        pipeline![
            IdleStateHandler::all(Duration::from_secs(3600)),
            state: Lifecycle::<20>(Arc::default()),
            address: Lifecycle::<21>(Arc::default()),
            if proxied { ProxyProtocol::required() },
            limit: Lifecycle::<22>(Arc::default()),
            metrics::<20, _, _>(&uncounted),
            tls_server(),
            TlsInfo,
            LoggingHandler::without_contents(),
            switch![Alpn(self.clone())],
        ]
    }

    /// Nineteen stages, written once.
    fn tail(
        &self,
    ) -> impl Stage<Reads = RequestPart, Writes = ResponsePart, Fires = (), Accepts = ResponsePart> + use<>
    {
        let (opened, messages) = (&self.opened, &self.messages);
        pipeline![
            Lifecycle::<0>(opened.clone()),
            metrics::<0, _, _>(messages),
            Lifecycle::<1>(opened.clone()),
            metrics::<1, _, _>(messages),
            Lifecycle::<2>(opened.clone()),
            metrics::<2, _, _>(messages),
            Lifecycle::<3>(opened.clone()),
            metrics::<3, _, _>(messages),
            LoggingHandler::without_contents(),
            RequestReceiver(None),
            Lifecycle::<4>(opened.clone()),
            metrics::<4, _, _>(messages),
            Lifecycle::<5>(opened.clone()),
            metrics::<5, _, _>(messages),
            Lifecycle::<6>(opened.clone()),
            metrics::<6, _, _>(messages),
            Lifecycle::<7>(opened.clone()),
            metrics::<7, _, _>(messages),
            Endpoint(self.acquire.clone()),
        ]
    }
}

#[derive(Clone)]
struct Negotiated(String);

struct TlsInfo;

#[handler]
impl TlsInfo {
    fn user_event_triggered(&mut self, ctx: &mut Context<Self>, event: UserEvent) {
        if let Some(alpn) = event.downcast_ref().and_then(TlsHandshake::alpn) {
            ctx.set_attr(Negotiated(String::from_utf8_lossy(alpn).into()));
        }
        ctx.fire_user_event_triggered(event);
    }
}

struct Alpn(Gateway);

#[handler(fires = ByteBuf, writes = ByteBuf)]
impl Alpn {
    fn user_event_triggered(&mut self, ctx: &mut Context<Self>, event: UserEvent) -> Result<()> {
        let gateway = self.0.clone();
        match event.downcast_ref().map(TlsHandshake::alpn) {
            Some(Some(b"h2")) => {
                let stream = move || pipeline![FramesToHttp, gateway.tail()].boxed();
                ctx.switch_without_handle(pipeline![
                    frames(),
                    Multiplexer::new(Children::new().inherit::<Negotiated>(), stream)
                ])
            }
            Some(_) => ctx.switch_without_handle(pipeline![HttpServerCodec::new(), gateway.tail()]),
            None => Ok(()),
        }
    }
}

/// The gateway's own form of a request.
struct Inbound {
    path: String,
    protocol: String,
}

struct RequestReceiver(Option<String>);

#[handler(fires = Inbound)]
impl RequestReceiver {
    fn channel_read(&mut self, ctx: &mut Context<Self>, part: RequestPart) {
        if let Part::Head(request) | Part::Full(request) = &part {
            self.0 = Some(request.path().into());
        }
        if let Some(path) = self.0.take_if(|_| matches!(part, Part::Full(_) | Part::End(_))) {
            ctx.fire_channel_read(Inbound { path, protocol: ctx.attr::<Negotiated>().unwrap().0 });
        }
    }
}

struct Endpoint(Arc<Acquire>);

#[handler(fires = (), writes = ResponsePart)]
impl Endpoint {
    fn channel_read(&mut self, ctx: &mut Context<Self>, Inbound { path, protocol }: Inbound) {
        ctx.spawn(self.0(), move |_, ctx, lease| {
            let (lease, client) = (lease?, ctx.any_channel());
            lease.clone().later(move |pooled: &mut PoolStage, ctx| {
                pooled.lend(ctx, lease, client);
                ctx.write_and_flush(
                    Request::get(path).with_header("Host", "origin").with_header("Via", protocol),
                );
            });
            Ok::<_, Error>(())
        });
    }
}

fn origin_stages(tls: Option<Tls>) -> impl Pipeline<RequestPart, Fires = ResponsePart> {
    pipeline![
        tls,
        HttpClientCodec::new(),
        metrics::<30, _, _>(&Arc::default()),
        Lifecycle::<30>(Arc::default()),
        Slot::<ReadTimeoutHandler<ResponsePart>>::empty(),
        Slot::<IdleStateHandler<ResponsePart>>::empty(),
        Slot::<Receiver>::empty(),
        PoolStage(None),
    ]
}

/// Passes one response to its client, and reads no faster than that client does.
struct Receiver {
    client: AnyChannel,
    pause: Option<ReadPause>,
}

#[handler]
impl Receiver {
    fn channel_read(&mut self, ctx: &mut Context<Self>, part: ResponsePart) {
        let last = matches!(part, Part::Full(_) | Part::End(_));
        self.client.typed::<ResponsePart>().unwrap().local().unwrap().write_and_flush(part);
        if last {
            ctx.fire_channel_read(Part::end());
        } else if !self.client.is_writable() {
            self.pause = Some(ctx.pause_reads());
            ctx.spawn(self.client.writable(), |this, _, room| room.map(|()| this.pause = None));
        }
    }
}

struct PoolStage(Option<Lease>);

impl PoolStage {
    fn lend(&mut self, ctx: &mut Context<Self>, lease: Lease, client: AnyChannel) {
        self.0 = Some(lease);
        ctx.clear::<IdleStateHandler<ResponsePart>>();
        ctx.fill(ReadTimeoutHandler::<ResponsePart>::new(READ_TIMEOUT)).unwrap();
        ctx.fill(Receiver { client, pause: None }).unwrap();
    }
}

#[handler(writes = RequestPart)]
impl PoolStage {
    fn channel_read(&mut self, ctx: &mut Context<Self>, _: ResponsePart) -> Result<()> {
        ctx.clear::<Receiver>();
        ctx.clear::<ReadTimeoutHandler<ResponsePart>>();
        self.0 = None;
        ctx.fill(IdleStateHandler::<ResponsePart>::reader(IDLE_TIMEOUT))
    }

    fn user_event_triggered(&mut self, ctx: &mut Context<Self>, event: UserEvent) {
        if event.is::<netwright::handlers::IdleStateEvent>() {
            ctx.close();
        }
    }
}

/// Answers with the request's path and `Via`, and notes which connection served it.
struct Origin(Arc<Mutex<Vec<ChannelId>>>);

#[handler(writes = ResponsePart)]
impl Origin {
    fn channel_read(&mut self, ctx: &mut Context<Self>, request: Request) {
        self.0.lock().unwrap().push(ctx.id());
        ctx.write_and_flush(Response::ok().with_body(format!(
            "{} {}",
            request.path(),
            request.header("via").unwrap()
        )));
    }
}

fn http1_client() -> EmbeddedChannel<Response, RequestPart> {
    EmbeddedChannel::new(pipeline![
        tls_client("http/1.1"),
        HttpClientCodec::new(),
        HttpAggregator::new().max_body_size(4 << 20)
    ])
}

fn http2_client() -> EmbeddedChannel<StreamFrame> {
    EmbeddedChannel::new(pipeline![tls_client("h2"), frames()])
}

fn get(path: &str) -> Request {
    Request::get(path).with_header("Host", "gateway")
}

fn get_on_stream(client: &EmbeddedChannel<StreamFrame>, stream: u8, path: &str) {
    client.write_outbound((stream, Frame::Headers(path.into())));
    client.write_outbound((stream, Frame::End));
}

#[test]
fn one_tail_and_one_pooled_connection_serve_both_protocols() {
    for cut in CUTS {
        let served_on = Arc::<Mutex<Vec<_>>>::default();
        let log = served_on.clone();
        let origin = serve(move || {
            pipeline![tls_server(), HttpServerCodec::new(), HttpAggregator::new(), Origin(log.clone())]
        });
        let bootstrap = Bootstrap::new()
            .pipeline(move || pipeline![Cutter(cut), origin_stages(Some(tls_client("http/1.1")))]);
        let pool = Pool::builder(bootstrap, origin.local_addr()).max_connections(1).build();
        let gateway = Gateway::new(Arc::new(move || {
            let acquiring = pool.acquire();
            Box::pin(async { Ok(Box::new(acquiring.await?) as Lease) })
        }));
        let shared = gateway.clone();
        let server = serve(move || pipeline![Cutter(cut), shared.front(true)]);

        let mut first = Remote::new(server.connect(), PROXY_HEADER, http1_client());
        first.channel.write_outbound(get("/a"));
        assert_eq!(first.next().body(), "/a http/1.1");

        let mut second = Remote::new(server.connect(), PROXY_HEADER, http2_client());
        get_on_stream(&second.channel, 1, "/b");
        get_on_stream(&second.channel, 3, "/c");
        let (mut bodies, mut ended) = ([ByteBuf::new(), ByteBuf::new()], 0);
        while ended < 2 {
            match second.next() {
                (_, Frame::Headers(status)) => assert_eq!(status, "200"),
                (stream, Frame::Data(bytes)) => bodies[usize::from(stream / 2)].append(bytes),
                (_, Frame::End) => ended += 1,
            }
        }
        assert_eq!(bodies, ["/b h2", "/c h2"]);

        let served_on = served_on.lock().unwrap();
        assert_eq!(*served_on, [served_on[0]; 3]);
        // Eight observers of each kind, on a connection and two streams; a stream's request is two parts.
        assert_eq!(
            (gateway.opened.load(Relaxed), gateway.messages.load(Relaxed)),
            (3 * 8, 4 * (1 + 2 + 2) + 4 * 3)
        );
    }
}

/// A gateway with one origin connection, all on a manual clock.
fn in_memory() -> (EmbeddedLoop, Gateway, EmbeddedChannel<ResponsePart, RequestPart>) {
    let on = EmbeddedLoop::new();
    let origin = on.channel(origin_stages(None));
    let channel = origin.channel();
    let acquire = move || Box::pin(std::future::ready(Ok(Box::new(Box::new(channel.clone())) as Lease))) as _;
    (on, Gateway::new(Arc::new(acquire)), origin)
}

#[test]
fn a_reused_origin_connection_has_no_stale_timer_or_receiver() {
    let almost = |timeout| timeout - Duration::from_secs(1);
    for cut in CUTS {
        let (on, gateway, origin) = in_memory();
        let clients = ["one", "two"].map(|body| {
            let (client, front) = (http1_client(), on.channel(gateway.front(false)));
            client.write_outbound(get("/"));
            exchange(cut, &client, &front);
            assert!(origin.sent_text().starts_with("GET / "));
            on.advance(almost(READ_TIMEOUT));
            origin.feed(cut, format!("HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\n{body}").as_bytes());
            on.advance(almost(IDLE_TIMEOUT));
            (client, front, body)
        });
        for (client, front, body) in &clients {
            exchange(cut, client, front);
            assert_eq!(
                client.drain_inbound().into_iter().map(Response::into_body).collect::<Vec<_>>(),
                [*body]
            );
        }
        assert!(origin.is_active());
        on.advance(Duration::from_secs(1));
        assert!(origin.is_closed() && origin.take_error().is_none());
    }
}

#[test]
fn a_borrowed_origin_connection_times_out() {
    let (on, gateway, origin) = in_memory();
    let (client, front) = (http1_client(), on.channel(gateway.front(false)));
    client.write_outbound(get("/"));
    exchange(WHOLE, &client, &front);
    on.advance(READ_TIMEOUT);
    assert!(origin.take_error().unwrap().is::<TimeoutError>());
}

#[test]
fn a_slow_client_stops_the_origin_from_being_read() {
    const READS: usize = 128;
    const READ: usize = 16 << 10;
    for cut in CUTS {
        let (http1, http2) = (http1_client(), http2_client());
        http1.write_outbound(get("/"));
        get_on_stream(&http2, 1, "/");
        for client in [&http1 as &dyn End, &http2] {
            let (on, gateway, origin) = in_memory();
            let front = on.channel(gateway.front(false));
            exchange(cut, client, &front);
            front.set_peer_window(Some(0));
            origin
                .feed(cut, format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", READS * READ).as_bytes());
            (0..READS).for_each(|_| origin.write_inbound(vec![b'x'; READ]));
            let held = (READS - origin.unread_inbound()) * READ;
            assert!(held <= 256 << 10, "{held} bytes are held for a client that does not read");
            front.set_peer_window(None);
            exchange(WHOLE, client, &front);
        }
        let data = |(_, frame)| if let Frame::Data(bytes) = frame { bytes.len() } else { 0 };
        assert_eq!(http1.read_inbound().unwrap().body().len(), READS * READ);
        assert_eq!(http2.drain_inbound().into_iter().map(data).sum::<usize>(), READS * READ);
    }
}
