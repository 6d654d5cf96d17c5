//! loom fails these on a data race on an arena's state, and on an arena that is never freed.

use bytes::Bytes;
use loom::thread;

use crate::buffer::{ByteBuf, pool_stats};

const CONTENT: [u8; 2000] = [7; 2000];

/// Runs the body on a thread of its own, so that its arena retires inside the model.
fn model(body: fn()) {
    loom::model(move || thread::spawn(body).join().unwrap());
}

fn drop_elsewhere(bytes: Bytes) -> thread::JoinHandle<()> {
    thread::spawn(move || assert_eq!(bytes, CONTENT[..]))
}

#[test]
fn loom_block_returns_once_whichever_thread_lets_go_last() {
    model(|| {
        let buffer = ByteBuf::copy_from_slice(&CONTENT);
        let other = drop_elsewhere(buffer.clone().into());
        drop(buffer);
        drop(ByteBuf::copy_from_slice(&[9; 2000]));
        other.join().unwrap();
        assert_eq!(pool_stats().live_buffers, 0);
    });
}

#[test]
fn loom_two_exports_of_one_block_return_it_once() {
    model(|| {
        let buffer = ByteBuf::copy_from_slice(&CONTENT);
        let (first, second) = (Bytes::from(buffer.clone()), Bytes::from(buffer));
        let other = drop_elsewhere(first);
        drop(second);
        other.join().unwrap();
        let stats = pool_stats();
        assert_eq!((stats.live_buffers, stats.cached_buffers), (0, 1));
    });
}

#[test]
fn loom_exported_bytes_are_never_changed_in_place() {
    model(|| {
        let mut buffer = ByteBuf::copy_from_slice(&CONTENT);
        let other = drop_elsewhere(buffer.clone().into());
        buffer.make_mut().fill(1);
        other.join().unwrap();
    });
}

#[test]
fn loom_frees_race_with_the_owner_retiring() {
    model(|| {
        let export = || Bytes::from(ByteBuf::copy_from_slice(&CONTENT));
        let (first, second) = (export(), export());
        let other = drop_elsewhere(first);
        super::configure(super::PoolConfig::default());
        drop(second);
        other.join().unwrap();
    });
}
