//! Handlers that await tokio, and tokio programs that use channels.

use futures_util::{FutureExt, SinkExt, StreamExt};
use netwright::codec::{FrameError, LineCodec};
use netwright::embedded::EmbeddedLoop;
use netwright::interop::{ChannelStream, StreamBridge, on_tokio};
use netwright::prelude::*;
use netwright::service::AsyncHandler;
use netwright_tests::{PATIENCE, TestServer, read_all, serve};
use std::io::Write;
use std::net::Shutdown;
use std::time::Duration;
use tokio::runtime::Runtime;

fn runtime() -> Runtime {
    tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap()
}

fn line_echo() -> TestServer {
    serve(|| pipeline![LineCodec::new(8192), AsyncHandler::new(async |line: Text| Ok(line))])
}

#[test]
fn a_handler_awaits_work_that_needs_tokio() {
    let runtime = runtime();
    let tokio = runtime.handle().clone();
    let server = serve(move || {
        let tokio = tokio.clone();
        let nap = move |line: Text| {
            let millis = line.parse().unwrap();
            let nap =
                on_tokio(&tokio, async move { tokio::time::sleep(Duration::from_millis(millis)).await });
            async move { nap.await.map(|()| line) }
        };
        pipeline![LineCodec::new(80), AsyncHandler::new(nap)]
    });
    let mut client = server.connect();
    client.write_all(b"30\n1\n10\n").unwrap();
    client.shutdown(Shutdown::Write).unwrap();
    assert_eq!(read_all(client), b"30\n1\n10\n");
}

#[test]
fn closing_the_channel_aborts_the_work_on_tokio() {
    let (runtime, (alive, ended)) = (runtime(), std::sync::mpsc::channel::<()>());
    let (tokio, mut alive) = (runtime.handle().clone(), Some(alive));
    let channel = EmbeddedChannel::new(pipeline![AsyncHandler::new(move |_: ByteBuf| {
        let alive = alive.take();
        let work = on_tokio(&tokio, async move { (std::future::pending::<()>().await, alive) });
        work.map(|done| done.map(|_| ByteBuf::from("never")))
    })]);
    channel.write_inbound("go");
    assert_eq!(ended.try_recv(), Err(std::sync::mpsc::TryRecvError::Empty));
    channel.event_loop().wait(&channel.channel().abort()).unwrap();
    assert_eq!(ended.recv_timeout(PATIENCE), Err(std::sync::mpsc::RecvTimeoutError::Disconnected));
}

#[test]
fn a_panic_on_tokio_comes_back_as_an_error() {
    let runtime = runtime();
    let error = runtime.block_on(on_tokio(runtime.handle(), async { panic!("no database") })).unwrap_err();
    assert_eq!(error.downcast_ref(), Some(&PipelineError::Panicked("no database".into())));
}

#[test]
fn a_tokio_program_streams_both_ways_at_once() {
    let server = line_echo();
    let client = Bootstrap::new().pipeline(|| pipeline![LineCodec::new(8192), StreamBridge::text()]);
    let lines = || (0..20_000).map(|n| format!("{n:0100}"));
    let exchange = async {
        let channel = client.connect(server.local_addr()).await?;
        let (sink, stream) = ChannelStream::<String>::new(channel)?.split();
        let writer = tokio::spawn(futures_util::stream::iter(lines().map(Ok)).forward(sink));
        let echoed: Vec<_> = stream.map(Result::unwrap).collect().await;
        writer.await?.map(|()| echoed)
    };
    let echoed = runtime().block_on(async { tokio::time::timeout(PATIENCE, exchange).await });
    assert!(echoed.unwrap().unwrap().into_iter().eq(lines()));
}

#[test]
fn the_channel_stops_reading_while_the_stream_is_not_polled() {
    let channel = EmbeddedChannel::new(pipeline![StreamBridge::bytes()]);
    let mut stream = ChannelStream::<Bytes>::new(channel.channel()).unwrap();
    channel.write_inbound_all((0..100).map(|n| vec![n; 50_000]));
    channel.end_input();
    channel.advance(Duration::from_secs(3600));
    assert!(channel.unread_inbound() > 90);
    for n in 0..100 {
        channel.run_pending();
        assert_eq!(stream.next().now_or_never().unwrap().unwrap().unwrap(), vec![n; 50_000]);
    }
    channel.run_pending();
    assert!(stream.next().now_or_never().unwrap().is_none());
}

#[test]
fn the_sink_waits_while_the_peer_does_not_read() {
    let channel = EmbeddedChannel::new(pipeline![StreamBridge::bytes()]);
    let mut sink = ChannelStream::<Bytes, Vec<u8>>::new(channel.channel()).unwrap();
    channel.set_peer_window(Some(0));
    let taken = (0..100).take_while(|_| sink.feed(vec![0; 10_000]).now_or_never().is_some()).count();
    assert!(taken < 10, "the sink took {taken} messages");
    assert!(sink.flush().now_or_never().is_none());
    channel.run_pending();
    assert!(sink.flush().now_or_never().is_none());
    channel.set_peer_window(None);
    sink.flush().now_or_never().unwrap().unwrap();
    assert_eq!(channel.outbound_bytes().len(), taken * 10_000);
}

#[test]
fn errors_come_in_their_place_in_the_stream() {
    let channel = EmbeddedChannel::new(pipeline![LineCodec::new(4), StreamBridge::text()]);
    let stream = ChannelStream::<String>::new(channel.channel()).unwrap();
    channel.write_inbound("a\nfar too long\nb\n");
    channel.fail_input(std::io::ErrorKind::ConnectionReset);
    let items: Vec<_> = stream.collect().now_or_never().unwrap();
    let [Ok(a), Err(too_long), Ok(b), Err(reset)] = &items[..] else { panic!("{items:?}") };
    assert_eq!([a, b], ["a", "b"]);
    assert!(too_long.is::<FrameError>());
    assert_eq!(reset.io_kind(), Some(std::io::ErrorKind::ConnectionReset));
}

#[test]
fn dropping_the_stream_sends_what_it_took_and_closes() {
    let channel = EmbeddedLoop::new().message_channel::<u8, u8, _>(pipeline![StreamBridge::new()]);
    let mut stream = ChannelStream::<u8>::new(channel.channel()).unwrap();
    channel.write_inbound_all(std::iter::repeat_n(0, 5000));
    stream.feed(7).now_or_never().unwrap().unwrap();
    drop(stream);
    assert_eq!(channel.read_outbound(), Some(7));
    channel.end_input();
    assert!(channel.is_closed());
}

#[test]
fn a_sink_on_a_closed_channel_fails() {
    let channel = EmbeddedChannel::new(pipeline![StreamBridge::bytes()]);
    let mut stream = ChannelStream::<Bytes>::new(channel.channel()).unwrap();
    channel.end_input();
    assert!(stream.send(Bytes::new()).now_or_never().is_none_or(|sent| sent.is_err()));
    channel.run_pending();
    let error = stream.flush().now_or_never().unwrap().unwrap_err();
    assert!(matches!(error.downcast_ref(), Some(ChannelError::Closed)));
}

#[test]
fn a_channel_gives_one_stream_of_its_bridges_type() {
    let channel = EmbeddedChannel::new(pipeline![StreamBridge::bytes()]);
    let error = ChannelStream::<String>::new(channel.channel()).unwrap_err();
    assert!(error.to_string().contains("StreamBridge"), "{error}");
    let _first = ChannelStream::<Bytes>::new(channel.channel()).unwrap();
    assert!(ChannelStream::<Bytes>::new(channel.channel()).is_err());
}
