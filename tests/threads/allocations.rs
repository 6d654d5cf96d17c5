//! What the hot paths allocate.

use crate::support::Announce;
use netwright::channel::ChannelGroup;
use netwright::prelude::*;
use netwright::service::AsyncHandler;
use netwright_tests::counting::{self, Counting};
use netwright_tests::{PATIENCE, TestServer, read_exactly, serve};
use std::io::Write;
use std::sync::mpsc;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// What the server's loop allocates while `code` runs.
fn allocations(server: &TestServer, code: impl FnOnce()) -> u64 {
    let count = || server.workers().next().submit(counting::allocations).wait().unwrap();
    let before = count();
    code();
    count() - before
}

struct EachByte;

#[handler]
impl EachByte {
    fn decode(&mut self, _: &mut Context<Self>, buf: &mut ByteBuf) -> Result<Option<u8>> {
        Ok(buf.has_remaining().then(|| buf.get_u8()))
    }

    fn encode(&mut self, _: &mut Context<Self>, byte: u8, out: &mut OutBuf) {
        out.put_u8(byte);
    }
}

#[test]
fn requests_that_are_ready_at_once_allocate_nothing() {
    let server = serve(|| pipeline![EachByte, AsyncHandler::new(async |byte: u8| Ok(byte + 1))]);
    let mut client = server.connect();
    let count = allocations(&server, || {
        client.write_all(&[1; 10_000]).unwrap();
        assert_eq!(read_exactly(&client, 10_000), [2; 10_000]);
    });
    assert!(count < 200, "{count} allocations for 10,000 requests");
}

#[test]
fn a_broadcast_allocates_nothing_for_each_member() {
    let ((announce, accepted), group) = (mpsc::channel(), ChannelGroup::<u8>::new());
    let server = serve(move || pipeline![EachByte, Announce(announce.clone())]);
    let members = [(); 100].map(|()| server.connect());
    members.iter().for_each(|_| assert!(group.add(&accepted.recv_timeout(PATIENCE).unwrap())));
    let broadcast = || {
        group.write_and_flush(7);
        members.iter().for_each(|member| assert_eq!(read_exactly(member, 1), [7]));
    };
    (0..3).for_each(|_| broadcast());
    let count = allocations(&server, broadcast);
    assert!(count < 20, "{count} allocations for 100 members");
}
