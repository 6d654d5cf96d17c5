//! What a schedule writes, and the check that it all arrived once and in order.
//!
//! A record is a byte naming its source, then a payload. Each source's records keep their order, so the
//! journal knows what must follow that byte.

use crate::prelude::*;
use fastrand::Rng;
use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::sync::{Arc, LazyLock, Mutex};

/// The length of the payload that every schedule starts with.
pub const GREETING: usize = 100;

pub static PATTERN: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut bytes = vec![0; 64 << 10];
    Rng::with_seed(1).fill(&mut bytes);
    bytes
});

/// A file that holds [`PATTERN`] and has no name.
pub fn pattern_file(tag: u64) -> Arc<File> {
    let path = std::env::temp_dir().join(format!("netwright-{}-{tag}", std::process::id()));
    let mut file = File::create_new(&path).unwrap();
    std::fs::remove_file(path).and_then(|()| file.write_all(&PATTERN)).unwrap();
    Arc::new(file)
}

#[derive(Clone, Copy)]
pub enum Source {
    Context,
    Handle,
    Thread,
}

#[derive(Default)]
struct Stream {
    /// The payloads that are to be sent.
    payloads: Vec<Range<usize>>,
    promises: usize,
    /// Which promise completed and whether it succeeded, in the order that they did.
    outcomes: Vec<(usize, bool)>,
}

#[derive(Clone, Default)]
pub struct Journal(Arc<Mutex<[Stream; 3]>>);

pub fn random_payload(rng: &mut Rng) -> Range<usize> {
    let (start, most) = (rng.usize(..32 << 10), 1 << rng.u32(..15));
    start..start + rng.usize(..most)
}

pub fn record(source: Source, payload: Range<usize>) -> Vec<u8> {
    [&[source as u8], &PATTERN[payload]].concat()
}

impl Journal {
    /// Notes a payload that is about to be written.
    pub fn expect(&self, source: Source, payload: Range<usize>) -> Range<usize> {
        self.0.lock().unwrap()[source as usize].payloads.push(payload.clone());
        payload
    }

    pub fn watch(&self, source: Source, written: ChannelFuture) {
        let (journal, mut streams) = (self.clone(), self.0.lock().unwrap());
        let number = streams[source as usize].promises;
        streams[source as usize].promises += 1;
        drop(streams);
        written.add_listener(move |result| {
            journal.0.lock().unwrap()[source as usize].outcomes.push((number, result.is_ok()));
        });
    }

    pub fn write_through(&self, channel: &Channel<ByteBuf>, source: Source, rng: &mut Rng) {
        let bytes = record(source, self.expect(source, random_payload(rng)));
        match rng.u8(..3) {
            0 => channel.write(bytes),
            1 => channel.write_and_flush(bytes),
            _ => self.watch(source, channel.send(bytes)),
        }
    }

    /// Unless it is to be `whole`, the output may stop anywhere.
    pub fn check(&self, mut output: &[u8], whole: bool) {
        let streams = self.0.lock().unwrap();
        let mut due = streams.each_ref().map(|stream| stream.payloads.iter());
        while let Some((&source, rest)) = output.split_first() {
            let payload = due.get_mut(usize::from(source)).and_then(Iterator::next);
            let payload = &PATTERN[payload.expect("a record that nobody wrote").clone()];
            let arrived;
            (arrived, output) = rest.split_at(payload.len().min(rest.len()));
            assert!(arrived == payload || !whole && payload.starts_with(arrived), "a record is damaged");
        }
        for (stream, missing) in streams.iter().zip(due) {
            assert!(missing.len() == 0 || !whole, "{} records never arrived", missing.len());
            let mut outcomes = stream.outcomes.clone();
            let successes = || stream.outcomes.iter().filter(|(_, succeeded)| *succeeded);
            assert!(successes().is_sorted(), "writes succeeded out of order: {outcomes:?}");
            outcomes.sort_unstable();
            assert!(
                outcomes.iter().map(|outcome| outcome.0).eq(0..stream.promises),
                "not once each: {outcomes:?}"
            );
            assert!(
                outcomes.is_sorted_by_key(|outcome| !outcome.1),
                "a success after a failure: {outcomes:?}"
            );
            assert!(successes().count() == stream.promises || !whole, "a write failed: {outcomes:?}");
        }
    }
}
