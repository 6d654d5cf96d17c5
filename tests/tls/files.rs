//! File regions, which have to be read to be encrypted.

use crate::support::*;
use netwright::prelude::*;
use netwright_tests::{read_all, serve};
use std::io::Write;

pub fn region(contents: &[u8]) -> FileRegion {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(contents).unwrap();
    FileRegion::whole(file).unwrap()
}

#[test]
fn a_file_is_read_as_the_peer_takes_it_and_everything_else_waits_its_turn() {
    let (contents, behind) = (noise(1, 1_000_000), noise(2, 200_000));
    let pair = Pair::connected(client(), server());
    let handle = pair.server.channel();
    pair.server.set_peer_window(Some(0));
    handle.write("head");
    let file = handle.send_file(region(&contents));
    pair.server.run_pending();
    assert!((1..64 << 10).contains(&handle.pending_bytes()), "{}", handle.pending_bytes());

    let rest =
        [handle.send(behind.clone()), handle.send_file(region(b"")), handle.send_file(region(b"tail"))];
    let closed = pair.server.close();
    pair.server.set_peer_window(Some(5));
    assert!(!file.is_done() && !closed.is_done() && rest.iter().all(|sent| !sent.is_done()));
    pair.server.set_peer_window(None);
    assert!(file.is_success() && closed.is_success() && rest.iter().all(ChannelFuture::is_success));
    pair.exchange();
    assert!(received(&pair.client) == [&b"head"[..], &contents, &behind, b"tail"].concat());
    assert_eq!(pair.server.files_sent(), 0);
    assert!(!pair.client.is_active());
    pair.assert_clean();
}

#[test]
fn a_file_waits_for_the_handshake_and_for_a_flush() {
    let pair = Pair::new(client(), pipeline![server(), Echo]);
    pair.server.with_handler(|_: &mut Echo, ctx| ctx.write_file(region(b"file")));
    pair.exchange();
    assert_eq!(received(&pair.client), b"");
    pair.server.channel().flush();
    pair.exchange();
    assert_eq!(received(&pair.client), b"file");
}

#[test]
fn a_short_file_fails_its_write_and_the_stream_does_not_end_cleanly() {
    let pair = Pair::connected(client(), server());
    let handle = pair.server.channel();
    let head = handle.send("head");
    let failed =
        [handle.send_file(FileRegion::new(tempfile::tempfile().unwrap(), 0, 10)), handle.send("tail")];
    pair.exchange();
    assert!(head.is_success());
    assert_says(failed[0].result().unwrap().unwrap_err(), "the file ends before");
    assert!(failed[1].result().unwrap().is_err() && !pair.server.is_active());
    pair.client.end_input();
    assert_eq!(received(&pair.client), b"head");
    assert_says(failure(&pair.client), "cut short");
}

#[test]
fn an_abort_fails_a_file_that_is_under_way() {
    let pair = Pair::connected(client(), server());
    pair.server.set_peer_window(Some(1));
    let sent = pair.server.channel().send_file(region(&noise(1, 500_000)));
    pair.server.run_pending();
    pair.server.channel().abort();
    assert!(pair.server.event_loop().wait(&sent).is_err());
}

struct SendAndClose(FileRegion);

#[handler(writes = ByteBuf)]
impl SendAndClose {
    fn channel_active(&mut self, ctx: &mut Context<Self>) {
        ctx.write_file(self.0.clone());
        ctx.close();
    }
}

#[test]
fn megabytes_of_a_file_cross_a_socket_before_the_close() {
    let contents = noise(3, 20_000_000);
    let file = region(&contents);
    let server = serve(move || pipeline![server(), SendAndClose(file.clone())]);
    assert!(read_all(blocking_client(server.local_addr())) == contents);
}
