use crate::support::*;
use netwright::bootstrap::DatagramError;
use netwright::codec::{Datagram, DatagramCodec, LineCodec};
use netwright::prelude::*;
use netwright_tests::PATIENCE;
use std::time::Duration;

#[test]
fn a_handle_sends_to_any_address() {
    let channel = bind(|| pipeline![LineCodec::new(64), DatagramCodec::new()]);
    for (peer, text) in ["one", "two"].map(|text| (client_of(channel.local_addr()), text)) {
        channel.send((peer.local_addr().unwrap(), text)).wait_timeout(PATIENCE).unwrap();
        assert_eq!(receive(&peer), format!("{text}\n").as_bytes());
    }
}

struct NamesSender;

#[handler(writes = Datagram)]
impl NamesSender {
    fn channel_read(&mut self, ctx: &mut Context<Self>, Datagram { peer, .. }: Datagram) {
        ctx.write_and_flush(Datagram { peer, payload: peer.to_string().into() });
    }
}

#[test]
fn a_datagram_carries_its_sender() {
    let server = bind(|| pipeline![DatagramCodec::new(), NamesSender]);
    let client = client_of(server.local_addr());
    assert_eq!(ask(&client, ""), client.local_addr().unwrap().to_string().as_bytes());
}

#[test]
fn a_write_from_outside_does_not_go_to_whoever_spoke_last() {
    for auto_read in [true, false] {
        let server = DatagramBootstrap::new().config(|config| config.auto_read = auto_read);
        let server = server.pipeline(|| pipeline![Echo]).bind("127.0.0.1:0").wait().unwrap();
        let client = client_of(server.local_addr());
        for _ in 0..2 {
            server.read();
            assert_eq!(ask(&client, "hello"), b"hello");
            let error = server.send("secret").wait_timeout(PATIENCE).unwrap_err();
            assert!(matches!(error.downcast_ref(), Some(DatagramError::NoDestination)), "{error}");
        }
    }
}

struct AnswersLater;

#[handler(writes = ByteBuf)]
impl AnswersLater {
    fn channel_read(&mut self, ctx: &mut Context<Self>, datagram: ByteBuf) {
        ctx.schedule(Duration::from_millis(1), |_, ctx| ctx.write_and_flush(datagram));
    }
}

#[test]
fn a_deferred_reply_goes_to_the_one_who_asked() {
    let server = bind(|| pipeline![AnswersLater]);
    let clients = [1, 2, 3].map(|i| (client_of(server.local_addr()), [i]));
    while_not_reading(&server, || clients.iter().for_each(|(client, own)| _ = client.send(own).unwrap()));
    clients.iter().for_each(|(client, own)| assert_eq!(receive(client), own));
}

#[test]
fn a_connected_channel_hears_only_its_peer() {
    let peer = socket_on("127.0.0.1:0");
    let client = DatagramBootstrap::new().local_addr(([127, 0, 0, 1], 0).into()).pipeline(|| pipeline![Echo]);
    let channel = client.connect(peer.local_addr().unwrap()).wait().unwrap();
    assert_eq!(channel.peer_addr(), peer.local_addr().ok());
    client_of(channel.local_addr()).send(b"stranger").unwrap();
    peer.connect(channel.local_addr().unwrap()).unwrap();
    assert_eq!(ask(&peer, "friend"), b"friend");
    channel.write_and_flush("unasked");
    assert_eq!(receive(&peer), b"unasked");
}

/// The clients are connected, so they hear only the address that they called.
#[cfg(target_os = "linux")]
#[test]
fn a_wildcard_socket_answers_from_the_address_that_was_called() {
    for (wildcard, last) in [("0.0.0.0:0", "127.0.0.1"), ("[::]:0", "::1")] {
        let loopback_only = SocketOption::custom(|socket| socket.bind_device(Some(b"lo")));
        let server = DatagramBootstrap::new().option(loopback_only).pipeline(|| pipeline![AnswersLater]);
        let server = server.bind(wildcard).wait().unwrap();
        let port = server.local_addr().unwrap().port();
        let hosts = ["127.0.0.2", "127.0.0.3", last];
        let clients = hosts.map(|host| client_of(std::net::SocketAddr::new(host.parse().unwrap(), port)));
        while_not_reading(&server, || clients.iter().for_each(|client| _ = client.send(b"x").unwrap()));
        clients.iter().for_each(|client| assert_eq!(receive(client), b"x"));
    }
}

#[test]
fn a_socket_can_be_opened_on_the_loop_that_asks_for_it() {
    let open = || DatagramBootstrap::new().on_current_loop().pipeline(|| pipeline![Echo]).bind("127.0.0.1:0");
    assert!(matches!(open().wait().unwrap_err().downcast_ref(), Some(ChannelError::InvalidSetting(_))));

    let group = EventLoopGroup::new(1).unwrap();
    let channel = group.next().submit(open).wait().unwrap().wait().unwrap();
    assert_eq!(ask(&client_of(channel.local_addr()), "here"), b"here");
    assert!(group.next().submit(move || channel.local().is_some()).wait().unwrap());
}
