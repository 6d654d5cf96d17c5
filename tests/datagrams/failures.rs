use crate::support::*;
use netwright::bootstrap::DatagramError;
use netwright::codec::{DatagramCodec, LineCodec};
use netwright::prelude::*;
use netwright_tests::PATIENCE;
use std::io::ErrorKind;
use std::sync::mpsc;

#[test]
fn a_datagram_that_cannot_be_sent_fails_alone() {
    let channel = bind(|| pipeline![DatagramCodec::new()]);
    let peer = client_of(channel.local_addr());
    let (good, other_family) = (peer.local_addr().unwrap(), socket_on("[::1]:0"));
    for (to, len) in [(good, 65_508), (other_family.local_addr().unwrap(), 1)] {
        channel.write((good, "before"));
        let failed = channel.send((to, vec![0; len]));
        channel.write_and_flush((good, "after"));
        let error = failed.wait_timeout(PATIENCE).unwrap_err();
        assert!(
            matches!(error.downcast_ref(), Some(DatagramError::Send { peer, .. }) if *peer == to),
            "{error}"
        );
        assert_eq!([receive(&peer), receive(&peer)], [&b"before"[..], b"after"]);
    }
}

#[test]
fn a_refusal_from_the_peer_s_host_is_an_event_and_the_channel_goes_on() {
    // A socket that is connected elsewhere refuses strangers, as a closed port does.
    let (peer, elsewhere) = (socket_on("127.0.0.1:0"), socket_on("127.0.0.1:0"));
    peer.connect(elsewhere.local_addr().unwrap()).unwrap();
    let (errors, heard) = mpsc::channel();
    let client = DatagramBootstrap::new().pipeline(move || pipeline![Echo, Errors(errors.clone())]);
    let channel = client.connect(peer.local_addr().unwrap()).wait().unwrap();
    channel.write_and_flush("anyone there?");
    assert_eq!(heard.recv_timeout(PATIENCE).unwrap().io_kind(), Some(ErrorKind::ConnectionRefused));

    peer.connect(channel.local_addr().unwrap()).unwrap();
    assert_eq!(ask(&peer, "now I am"), b"now I am");
}

struct Shout;

#[handler(writes = Text)]
impl Shout {
    fn channel_read(&mut self, ctx: &mut Context<Self>, line: Text) {
        ctx.write_and_flush(line.to_uppercase());
    }
}

#[test]
fn a_bad_datagram_costs_the_next_one_nothing() {
    let (errors, heard) = mpsc::channel();
    let server = bind(move || pipeline![LineCodec::new(8), Shout, Errors(errors.clone())]);
    let client = client_of(server.local_addr());
    for bad in [&b"far too long, and with no end"[..], b"\xff\n"] {
        client.send(bad).unwrap();
        assert_eq!(ask(&client, "good\n"), b"GOOD\n");
        assert!(heard.try_iter().count() > 0);
    }
}

struct Gush;

#[handler(writes = ByteBuf)]
impl Gush {
    fn channel_read(&mut self, ctx: &mut Context<Self>, datagram: ByteBuf) {
        (0..datagram[0]).for_each(|_| ctx.write_and_flush(datagram.clone()));
    }
}

#[test]
fn writes_over_the_cap_fail_and_the_channel_goes_on() {
    let (errors, heard) = mpsc::channel();
    let server = DatagramBootstrap::new().config(|config| config.max_pending = 2000);
    let server =
        server.pipeline(move || pipeline![Gush, Errors(errors.clone())]).bind("127.0.0.1:0").wait().unwrap();
    client_of(server.local_addr()).send(&[100]).unwrap();
    let error = heard.recv_timeout(PATIENCE).unwrap();
    assert!(
        matches!(error.downcast_ref(), Some(ChannelError::TooMuchPending { limit: 2000, .. })),
        "{error}"
    );
    server.describe().wait_timeout(PATIENCE).unwrap();
    assert_eq!(ask(&client_of(server.local_addr()), [1]), [1]);
}

/// Linux turns down a run of datagrams on a socket that sends no checksums.
#[cfg(target_os = "linux")]
#[test]
fn datagrams_go_singly_where_a_run_is_turned_down() {
    use std::os::fd::AsRawFd;
    let no_checksums = SocketOption::custom(|socket| {
        let (fd, on) = (socket.as_raw_fd(), 1i32);
        // SAFETY: the option takes an `int`, and `on` outlives the call.
        assert_eq!(
            unsafe { libc::setsockopt(fd, libc::SOL_SOCKET, libc::SO_NO_CHECK, (&raw const on).cast(), 4) },
            0
        );
        Ok(())
    });
    let server = DatagramBootstrap::new().option(no_checksums).pipeline(|| pipeline![Gush]);
    let client = client_of(server.bind("127.0.0.1:0").wait().unwrap().local_addr());
    for _ in 0..2 {
        client.send(&[5; 10]).unwrap();
        (0..5).for_each(|_| assert_eq!(receive(&client), [5; 10]));
    }
}

#[test]
fn a_port_that_is_taken_fails_the_bind() {
    let taken = socket_on("127.0.0.1:0");
    let bound = DatagramBootstrap::new().pipeline(|| pipeline![Echo]).bind(taken.local_addr().unwrap());
    assert_eq!(bound.wait().unwrap_err().io_kind(), Some(ErrorKind::AddrInUse));
}

struct PanicsOnBoom;

#[handler(writes = Text)]
impl PanicsOnBoom {
    fn channel_read(&mut self, ctx: &mut Context<Self>, line: Text) {
        assert_ne!(line, "boom");
        ctx.write_and_flush(line);
    }
}

#[test]
fn a_panic_costs_only_the_rest_of_its_datagram() {
    let channel = bind(|| pipeline![LineCodec::new(80), PanicsOnBoom]);
    let peer = client_of(channel.local_addr());
    for _ in 0..3 {
        assert_eq!(ask(&peer, "before\nboom\ndropped\n"), b"before\n");
        assert_eq!(ask(&peer, "next\n"), b"next\n");
    }
}

/// Any error that can be boxed, a plain string included, is the datagram's alone too.
struct Refuses;

#[handler]
impl Refuses {
    fn channel_read(&mut self, _: &mut Context<Self>, _: ByteBuf) -> Result<(), String> {
        Err("not wanted".to_owned())
    }
}

#[test]
fn a_callback_may_fail_with_a_string() {
    let (errors, heard) = mpsc::channel();
    let channel = bind(move || pipeline![Refuses, Errors(errors.clone())]);
    client_of(channel.local_addr()).send(b"x").unwrap();
    let error = heard.recv_timeout(PATIENCE).unwrap();
    assert_eq!((error.to_string(), error.stage()), ("not wanted".to_owned(), Some("Refuses")));
}
