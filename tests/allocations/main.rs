//! A warm server takes nothing from the heap for a message.

use netwright::codec::{LengthFieldCodec, LineCodec};
use netwright::pipeline::FitsSocket;
use netwright::prelude::*;
use netwright_tests::counting::{self, Counting};
use netwright_tests::{PATIENCE, connect, read_exactly};
use std::io::Write;
use std::time::Duration;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

struct EchoBytes;

#[handler(writes = ByteBuf)]
impl EchoBytes {
    fn channel_read(&mut self, ctx: &mut Context<Self>, bytes: ByteBuf) {
        ctx.write_and_flush(bytes);
    }
}

struct EchoText;

#[handler(writes = Text)]
impl EchoText {
    fn channel_read(&mut self, ctx: &mut Context<Self>, line: Text) {
        ctx.write_and_flush(line);
    }
}

/// Keeps two writes from sharing a read now and then, which would warm a new size class late.
fn wait_until_read(event_loop: &EventLoop) {
    for _ in 0..2 {
        let turn = Promise::new();
        let over = turn.future();
        event_loop.execute_after_turn(move || _ = turn.try_success(())).unwrap();
        over.wait_timeout(PATIENCE).unwrap();
    }
}

/// The allocations of a loop that echoes 50 batches on each of four connections, once it is warm.
/// Each batch comes in two pieces, cut inside a message.
fn allocations<P: FitsSocket<ByteBuf, ByteBuf> + 'static>(make: fn() -> P, batch: &[u8]) -> u64 {
    // A trim gives back queues that would then be allocated again.
    let group = EventLoopGroup::builder().loops(1).idle_trim(Duration::from_secs(3600)).build().unwrap();
    let server = ServerBootstrap::new().group(&group, &group).child_pipeline(make).bind("127.0.0.1:0");
    let addr = server.wait().unwrap().local_addr();
    let peers = [(); 4].map(|()| connect(addr));
    let count_after_batches = || {
        for mut peer in peers.iter().cycle().take(200) {
            let (first, second) = batch.split_at(batch.len() / 2 + 1);
            peer.write_all(first).unwrap();
            wait_until_read(&group.next());
            peer.write_all(second).unwrap();
            assert!(read_exactly(peer, batch.len()) == batch);
        }
        group.next().submit(counting::allocations).wait().unwrap()
    };
    let [_, warm, end] = [(); 3].map(|()| count_after_batches());
    group.shutdown_gracefully_with(Duration::ZERO, Duration::ZERO).wait_timeout(PATIENCE).unwrap();
    end - warm
}

/// The size of a message, and how many come in a batch.
const SHAPES: [(usize, usize); 4] = [(32, 1), (32, 256), (1000, 16), (8000, 4)];

#[test]
fn echo_allocates_nothing() {
    let counts = SHAPES.map(|(size, depth)| allocations(|| pipeline![EchoBytes], &vec![7; size * depth]));
    assert_eq!(counts, [0; SHAPES.len()]);
}

#[test]
fn frames_allocate_nothing() {
    let counts = SHAPES.map(|(size, depth)| {
        let frame = [&(size as u32).to_be_bytes()[..], &vec![7; size]].concat();
        allocations(
            || pipeline![LengthFieldCodec::u32().max_frame_size(1 << 20), EchoBytes],
            &frame.repeat(depth),
        )
    });
    assert_eq!(counts, [0; SHAPES.len()]);
}

#[test]
fn lines_allocate_nothing() {
    let counts = SHAPES.map(|(size, depth)| {
        let line = "é".repeat(size / 2) + "\n";
        allocations(|| pipeline![LineCodec::new(8192), EchoText], line.repeat(depth).as_bytes())
    });
    assert_eq!(counts, [0; SHAPES.len()]);
}

#[test]
fn a_handler_that_allocates_is_counted() {
    struct Copying;

    #[handler(writes = Text)]
    impl Copying {
        fn channel_read(&mut self, ctx: &mut Context<Self>, line: Text) {
            ctx.write_and_flush(line.to_lowercase());
        }
    }

    assert!(allocations(|| pipeline![LineCodec::new(8192), Copying], b"line\n") >= 200);
}
