use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use super::{ByteBuf, OutBuf};

/// A range of a file to send, which a plain socket does without copying it through the process.
///
/// It never moves the file's cursor, so many regions can share one open file.
#[derive(Clone, Debug)]
pub struct FileRegion {
    file: Arc<File>,
    offset: u64,
    count: u64,
}

impl FileRegion {
    /// The `count` bytes from `offset`. If the file turns out to be shorter, sending it fails.
    pub fn new(file: impl Into<Arc<File>>, offset: u64, count: u64) -> Self {
        Self { file: file.into(), offset, count }
    }

    /// All that the file holds now.
    ///
    /// # Errors
    /// If its length cannot be read, or it is not a regular file and so has none.
    pub fn whole(file: impl Into<Arc<File>>) -> io::Result<Self> {
        let file = file.into();
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Err(io::Error::new(io::ErrorKind::InvalidInput, "a file region needs a regular file"));
        }
        Ok(Self::new(file, 0, metadata.len()))
    }

    /// The bytes left.
    pub fn len(&self) -> u64 {
        self.count
    }

    /// Whether no bytes are left.
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// The open file.
    pub fn file(&self) -> &File {
        &self.file
    }

    /// Where in the file the bytes left start.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// Skips `count` bytes.
    ///
    /// # Panics
    /// If fewer are left.
    #[track_caller]
    pub fn advance(&mut self, count: u64) {
        assert!(count <= self.count, "cannot skip {count} bytes of a file region of {}", self.count);
        self.offset = self.offset.saturating_add(count);
        self.count -= count;
    }

    /// Cuts off the first `count` bytes as a region of their own.
    ///
    /// # Panics
    /// If fewer are left.
    #[track_caller]
    pub fn split_to(&mut self, count: u64) -> Self {
        let front = Self { count, ..self.clone() };
        self.advance(count);
        front
    }

    /// Reads the next `max` bytes, or all that are left if that is fewer, and skips them.
    ///
    /// # Errors
    /// If the read fails, or the file ends before the region does. The region is then unchanged.
    pub fn read_chunk(&mut self, max: usize) -> io::Result<ByteBuf> {
        let len = self.count.min(max as u64) as usize;
        let mut chunk = OutBuf::with_capacity(len);
        self.file.read_exact_at(chunk.put_zeroed(len), self.offset).map_err(|error| {
            if error.kind() != io::ErrorKind::UnexpectedEof {
                return error;
            }
            let end = self.offset.saturating_add(self.count);
            io::Error::new(error.kind(), format!("the file ends before its region does, at byte {end}"))
        })?;
        self.advance(len as u64);
        Ok(chunk.freeze())
    }
}
