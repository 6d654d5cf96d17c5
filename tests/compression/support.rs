use flate2::{Compression, read};
use netwright::compression::Format;
use netwright::prelude::*;
use netwright_tests::read_all;

pub const FORMATS: [Format; 3] = [Format::Gzip, Format::Zlib, Format::Raw];

pub fn deflate(format: Format, bytes: &[u8]) -> Vec<u8> {
    match format {
        Format::Gzip => read_all(read::GzEncoder::new(bytes, Compression::fast())),
        Format::Zlib => read_all(read::ZlibEncoder::new(bytes, Compression::fast())),
        Format::Raw => read_all(read::DeflateEncoder::new(bytes, Compression::fast())),
    }
}

/// Panics unless the stream is whole.
#[track_caller]
pub fn inflate(format: Format, bytes: &[u8]) -> Vec<u8> {
    match format {
        Format::Gzip => read_all(read::GzDecoder::new(bytes)),
        Format::Zlib => read_all(read::ZlibDecoder::new(bytes)),
        Format::Raw => read_all(read::DeflateDecoder::new(bytes)),
    }
}

/// Runs that compress well, between stretches that do not.
pub fn sample(rng: &mut fastrand::Rng, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    for run in bytes.chunks_mut(rng.usize(1..=len / 3 + 1)) {
        if rng.bool() { rng.fill(run) } else { run.fill(rng.u8(..)) }
    }
    bytes
}

pub fn received<A: 'static>(channel: &EmbeddedChannel<ByteBuf, A>) -> Vec<u8> {
    channel.drain_inbound().iter().flat_map(|bytes| bytes.to_vec()).collect()
}

pub struct Echo;

#[handler(writes = ByteBuf)]
impl Echo {
    fn channel_read(&mut self, ctx: &mut Context<Self>, bytes: ByteBuf) {
        ctx.write_and_flush(bytes);
    }
}
