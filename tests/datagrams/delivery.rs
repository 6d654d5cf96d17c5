use crate::support::*;
use netwright::codec::{DatagramCodec, LineCodec};
use netwright::prelude::*;
use netwright_tests::PATIENCE;
use std::time::Duration;

#[test]
fn datagrams_of_every_size_come_back_whole() {
    for (addr, largest) in [("127.0.0.1:0", 65_507), ("[::1]:0", 65_527)] {
        let server = DatagramBootstrap::new().pipeline(|| pipeline![Echo]).bind(addr).wait().unwrap();
        let client = client_of(server.local_addr());
        for len in [0, 1, 1452, 1453, 9000, largest, 0] {
            let datagram: Vec<u8> = (0..len).map(|i| (i % 251) as u8).collect();
            assert!(ask(&client, &datagram) == datagram, "{len} bytes on {addr}");
        }
    }
}

#[test]
fn a_burst_from_several_senders_keeps_its_bounds_order_and_addresses() {
    let server = bind(|| pipeline![Echo]);
    let clients = [(); 3].map(|()| client_of(server.local_addr()));
    for seed in 0..30 {
        let (mut rng, mut sent) = (fastrand::Rng::with_seed(seed), Vec::new());
        while sent.len() < 130 {
            let (client, len) = (&clients[rng.usize(..3)], rng.choice([0, 1, 2, 40, 41]).unwrap());
            sent.extend((0..rng.usize(1..12)).map(|_| (client, vec![rng.u8(..); len])));
        }
        while_not_reading(&server, || {
            sent.iter().for_each(|(client, bytes)| _ = client.send(bytes).unwrap())
        });
        for (client, bytes) in sent {
            assert_eq!(receive(client), bytes, "seed {seed}");
        }
    }
}

/// Answers a count and a size with that many datagrams of that size, numbered.
struct Flood;

#[handler(writes = ByteBuf)]
impl Flood {
    fn channel_read(&mut self, ctx: &mut Context<Self>, mut order: ByteBuf) -> Result<()> {
        let (count, size) = (order.read_u8()?, order.read_u16()?);
        (0..count).for_each(|i| ctx.write(vec![i; size.into()]));
        ctx.flush();
        Ok(())
    }
}

#[test]
fn a_long_run_of_equal_datagrams_arrives_as_it_was_written() {
    let server = bind(|| pipeline![Flood]);
    let plain = client_of(server.local_addr());
    let (heard, hear) = std::sync::mpsc::channel();
    let ours = DatagramBootstrap::new().pipeline(move || pipeline![Relay(heard.clone())]);
    let ours = ours.connect(server.local_addr().unwrap()).wait().unwrap();
    for (count, size) in [(150u8, 3u16), (60, 1452), (5, 2000)] {
        let order = [&[count][..], &size.to_be_bytes()].concat();
        plain.send(&order).unwrap();
        ours.write_and_flush(order);
        for i in 0..count {
            assert_eq!(receive(&plain), vec![i; size.into()]);
            assert_eq!(hear.recv_timeout(PATIENCE).unwrap(), vec![i; size.into()]);
        }
    }
}

struct Relay(std::sync::mpsc::Sender<Vec<u8>>);

#[handler(writes = ByteBuf)]
impl Relay {
    fn channel_read(&mut self, _: &mut Context<Self>, datagram: ByteBuf) {
        self.0.send(datagram.to_vec()).unwrap();
    }
}

/// Answers each line, and then rests.
struct SlowShout;

#[handler(writes = Text)]
impl SlowShout {
    fn channel_read(&mut self, ctx: &mut Context<Self>, line: Text) {
        ctx.write_and_flush(line.to_uppercase());
        let pause = ctx.pause_reads();
        ctx.schedule(Duration::from_millis(1), |_, _| drop(pause));
    }
}

#[test]
fn a_stream_codec_never_mixes_senders_even_across_a_pause() {
    let server = bind(|| pipeline![LineCodec::new(64), SlowShout]);
    let [first, second] = [(); 2].map(|()| client_of(server.local_addr()));
    while_not_reading(&server, || {
        first.send(b"one\ntwo\nthree").unwrap();
        second.send(b"four\n").unwrap();
    });
    assert_eq!([receive(&first), receive(&first)], [b"ONE\n", b"TWO\n"]);
    assert_eq!(ask(&second, "five\n"), b"FOUR\n");
    assert_eq!(receive(&second), b"FIVE\n");
}

#[test]
fn a_read_made_by_hand_gets_one_datagram() {
    let (heard, hear) = std::sync::mpsc::channel();
    let server = DatagramBootstrap::new().config(|config| config.auto_read = false);
    let server = server.pipeline(move || pipeline![Relay(heard.clone())]).bind("127.0.0.1:0").wait().unwrap();
    let client = client_of(server.local_addr());
    (0..3).for_each(|i| _ = client.send(&[i]).unwrap());
    for i in 0..3 {
        server.read();
        assert_eq!(hear.recv_timeout(PATIENCE).unwrap(), [i]);
        server.describe().wait_timeout(PATIENCE).unwrap();
        assert!(hear.try_recv().is_err());
    }
}

/// Keeps every datagram, and answers with how much memory the loop's buffers hold.
struct Hoard(Vec<ByteBuf>);

#[handler(writes = ByteBuf)]
impl Hoard {
    fn channel_read(&mut self, ctx: &mut Context<Self>, datagram: ByteBuf) {
        self.0.push(datagram);
        ctx.write_and_flush(netwright::buffer::pool_stats().used_bytes.to_be_bytes());
    }
}

#[test]
fn a_small_datagram_that_is_kept_holds_little_memory() {
    let server = bind(|| pipeline![Hoard(Vec::new())]);
    let client = client_of(server.local_addr());
    let held = (0..200).fold(Vec::new(), |_, _| ask(&client, [0; 32]));
    assert!((200 * 32..200 * 128).contains(&usize::from_be_bytes(held.try_into().unwrap())));
}

#[test]
fn close_sends_what_is_queued_and_frees_the_port() {
    let server = bind(|| pipeline![DatagramCodec::new()]);
    let (addr, client) = (server.local_addr().unwrap(), client_of(server.local_addr()));
    server.write((client.local_addr().unwrap(), "last words"));
    server.close().wait_timeout(PATIENCE).unwrap();
    assert_eq!(receive(&client), b"last words");
    std::net::UdpSocket::bind(addr).unwrap();
}
