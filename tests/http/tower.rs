//! A tower service as the last stage.

use crate::support::*;
use axum::body::Body;
use axum::routing::{get, post};
use futures_util::{FutureExt, StreamExt, future, stream};
use netwright::http::tower::http_body::Body as _;
use netwright::http::tower::{RequestBody, Service, TowerService};
use netwright_tests::{read_all, serve};
use std::cell::Cell;
use std::io::{self, Write};
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc;
use std::task::{self, Poll, Waker};
use tokio::sync::oneshot;

type Reply = io::Result<types::Response<Body>>;
type Call = (types::Request<RequestBody>, oneshot::Sender<Reply>);

/// Hands each call to the test, and is ready while `blocked` is `None`.
struct Manual {
    calls: mpsc::Sender<Call>,
    blocked: Rc<Cell<Option<Waker>>>,
}

impl Service<types::Request<RequestBody>> for Manual {
    type Response = types::Response<Body>;
    type Error = io::Error;
    type Future = future::BoxFuture<'static, Reply>;

    fn poll_ready(&mut self, cx: &mut task::Context<'_>) -> Poll<io::Result<()>> {
        let Some(_) = self.blocked.take() else { return Poll::Ready(Ok(())) };
        self.blocked.set(Some(cx.waker().clone()));
        Poll::Pending
    }

    fn call(&mut self, request: types::Request<RequestBody>) -> Self::Future {
        let (reply, replied) = oneshot::channel();
        self.calls.send((request, reply)).unwrap();
        replied.map(Result::unwrap).boxed()
    }
}

struct Rig {
    server: EmbeddedChannel<RequestPart, ResponsePart>,
    calls: mpsc::Receiver<Call>,
    blocked: Rc<Cell<Option<Waker>>>,
}

impl Rig {
    fn new(input: &str) -> Self {
        let ((sender, calls), blocked) = (mpsc::channel(), Rc::<Cell<_>>::default());
        let service = TowerService::new(Manual { calls: sender, blocked: blocked.clone() });
        let server = EmbeddedChannel::new(pipeline![HttpServerCodec::new(), service]);
        server.send(input);
        Self { server, calls, blocked }
    }

    fn call(&self) -> Option<Call> {
        self.server.run_pending();
        self.calls.try_recv().ok()
    }

    fn reply(&self, to: oneshot::Sender<Reply>, body: impl Into<Body>) {
        to.send(Ok(types::Response::new(body.into()))).unwrap();
        self.server.run_pending();
    }

    /// The next frame's length, or its error, if there is one.
    fn poll(&self, body: &mut RequestBody) -> Option<Result<usize, HttpError>> {
        let frame = future::poll_fn(|cx| Pin::new(&mut *body).poll_frame(cx)).now_or_never();
        self.server.run_pending();
        Some(frame??.map(|frame| frame.into_data().unwrap().len()))
    }
}

#[test]
fn pipelined_requests_are_called_and_answered_in_turn() {
    let rig = Rig::new(&["/a", "/b", "/c"].map(|path| GET.replacen('/', path, 1)).concat());
    for path in ["/a", "/b", "/c"] {
        let (request, reply) = rig.call().unwrap();
        assert!(request.uri() == path && rig.call().is_none());
        rig.reply(reply, path);
        assert_eq!(rig.server.sent(), ok(path));
    }
}

#[test]
fn a_service_is_not_called_until_it_is_ready() {
    let rig = Rig::new("");
    rig.blocked.set(Some(Waker::noop().clone()));
    rig.server.send(GET);
    assert!(rig.call().is_none());
    rig.blocked.take().unwrap().wake();
    assert!(rig.call().is_some());
}

#[test]
fn a_request_body_is_read_only_as_fast_as_it_is_polled() {
    let rig = Rig::new("PUT / HTTP/1.1\r\nHost: h\r\nContent-Length: 1000000\r\n\r\n");
    rig.server.send_by(10_000, vec![0; 1_000_000]);
    assert!(rig.server.unread_inbound() > 90);
    let (mut request, _reply) = rig.call().unwrap();
    assert_eq!(request.body().size_hint().exact(), Some(1_000_000));
    let total: usize = std::iter::from_fn(|| rig.poll(request.body_mut())).map(Result::unwrap).sum();
    assert!(total == 1_000_000 && request.body().is_end_stream());
}

#[test]
fn a_dropped_body_is_skipped_and_the_connection_goes_on() {
    let rig = Rig::new("PUT / HTTP/1.1\r\nHost: h\r\nContent-Length: 200000\r\n\r\n");
    rig.server.send_by(10_000, "x".repeat(200_000) + GET);
    let (request, reply) = rig.call().unwrap();
    rig.reply(reply, "");
    drop(request);
    assert_eq!(rig.call().unwrap().0.method(), Method::GET);
}

#[test]
fn continue_is_sent_only_if_the_service_asks_for_the_body() {
    let rig = Rig::new(EXPECTING);
    let (mut request, _reply) = rig.call().unwrap();
    assert_eq!(rig.server.sent(), "");
    assert_eq!((rig.poll(request.body_mut()), rig.server.sent()), (None, CONTINUE.to_owned()));

    let rig = Rig::new(EXPECTING);
    let (_, reply) = rig.call().unwrap();
    rig.server.run_pending();
    reply.send(Ok(types::Response::builder().status(403).body(Body::empty()).unwrap())).unwrap();
    rig.server.run_pending();
    assert_eq!(rig.server.sent(), refusal(403));
}

#[test]
fn a_response_body_is_polled_only_as_fast_as_the_peer_reads() {
    for (request, most) in [(GET.to_owned(), 10), (GET.replace("GET", "HEAD"), 0)] {
        let (rig, polled) = (Rig::new(&request), Arc::new(AtomicUsize::new(0)));
        let count = polled.clone();
        let pieces = stream::iter(0..200).map(move |_| {
            count.fetch_add(1, Relaxed);
            io::Result::Ok(vec![b'x'; 0x4000])
        });
        rig.server.set_peer_window(Some(0));
        rig.reply(rig.call().unwrap().1, Body::from_stream(pieces));
        assert!(polled.load(Relaxed) <= most);
        rig.server.set_peer_window(None);
        assert_eq!(rig.server.sent().matches("4000\r\n").count(), if most > 0 { 200 } else { 0 });
    }
}

#[test]
fn a_close_drops_the_future_and_fails_the_request_body() {
    let rig = Rig::new(CHUNKED);
    let (mut request, reply) = rig.call().unwrap();
    rig.server.fail_input(io::ErrorKind::ConnectionReset);
    assert!(reply.is_closed());
    assert_eq!(rig.poll(request.body_mut()), Some(Err(HttpError::Truncated)));
}

#[test]
fn a_failed_call_is_500_and_a_failed_body_is_cut_short() {
    let pieces = stream::iter([Ok("a"), Err(io::Error::other("broke"))]);
    let cut_short = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n".to_owned();
    for (reply, output) in [
        (Err(io::Error::other("broke")), refusal(500)),
        (Ok(types::Response::new(Body::from_stream(pieces))), cut_short),
    ] {
        let rig = Rig::new(&GET.repeat(2));
        rig.call().unwrap().1.send(reply).unwrap();
        assert!(rig.call().is_none() && rig.server.is_output_shut());
        assert_eq!(
            (rig.server.sent(), rig.server.take_error().unwrap().to_string()),
            (output, "broke".to_owned())
        );
    }
}

#[test]
fn a_router_streams_bodies_and_trailers_and_uses_tokio() {
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_time().build().unwrap();
    let timed = || async {
        tokio::time::sleep(Duration::from_millis(1)).await;
        tokio::spawn(async { "late" }).await.unwrap()
    };
    let router = axum::Router::new().route("/", get(timed).merge(post(|body: Body| async { body })));
    let handle = runtime.handle().clone();
    let server = serve(move || {
        pipeline![HttpServerCodec::new(), TowerService::new(router.clone()).on_tokio(handle.clone())]
    });
    let mut socket = server.connect();
    let body = "2\r\nhi\r\n0\r\nsum: 1\r\n\r\n";
    write!(socket, "{}", format_args!("{GET}{CHUNKED}{body}")).unwrap();
    socket.shutdown(std::net::Shutdown::Write).unwrap();
    let output = undated(&read_all(socket));
    assert!(output.contains("\r\n\r\nlateHTTP/1.1 200 OK\r\n") && output.ends_with(body), "{output}");
}
