//! Checks the replies to one batch as they arrive, split anywhere.

use crate::script::Script;
use std::io::Read;

pub struct Check {
    script: &'static Script,
    expected: &'static [u8],
    /// What is still to come of the reply, or of an HTTP body.
    rest: &'static [u8],
    /// HTTP heads still to come, and the start of the next.
    heads: usize,
    partial: Vec<u8>,
}

impl Check {
    pub fn new(script: &'static Script, turn: usize) -> Check {
        let expected = &script.batch(turn).reply[..];
        let (rest, heads) = if script.http { (&[][..], script.depth) } else { (expected, 0) };
        Check { script, expected, rest, heads, partial: Vec::new() }
    }

    /// Panics on a wrong reply, and says whether the batch is complete.
    /// `known` is the last good HTTP head: an equal one is not parsed again.
    pub fn feed(&mut self, mut data: &[u8], known: &mut Vec<u8>) -> bool {
        while !data.is_empty() {
            if self.rest.is_empty() {
                assert!(self.heads > 0, "more replies than requests");
                let Some(used) = self.head(data, known) else { return false };
                (data, self.rest, self.heads) = (&data[used..], self.expected, self.heads - 1);
            }
            let count = data.len().min(self.rest.len());
            assert!(data[..count] == self.rest[..count], "wrong reply");
            (data, self.rest) = (&data[count..], &self.rest[count..]);
        }
        self.rest.is_empty() && self.heads == 0
    }

    /// Reads and checks the whole batch.
    pub fn finish(mut self, source: &mut impl Read) {
        let (mut buffer, mut known) = ([0; 4096], Vec::new());
        loop {
            let count = source.read(&mut buffer).expect("read");
            assert!(count > 0, "closed before the whole reply");
            if self.feed(&buffer[..count], &mut known) {
                return;
            }
        }
    }

    /// How much of `data` completes a head, if it does.
    fn head(&mut self, data: &[u8], known: &mut Vec<u8>) -> Option<usize> {
        if self.partial.is_empty() && !known.is_empty() && data.starts_with(known) {
            return Some(known.len());
        }
        let before = self.partial.len();
        self.partial.extend_from_slice(&data[..data.len().min(4096)]);
        let Some(end) = memchr::memmem::find(&self.partial, b"\r\n\r\n") else {
            assert!(self.partial.len() < 4096, "no end to the response head");
            return None;
        };
        self.partial.truncate(end + 4);
        let head = String::from_utf8_lossy(&self.partial).to_lowercase();
        assert!(head.starts_with("http/1.1 200 "), "bad status: {head}");
        let length = format!("content-length: {}\r", self.expected.len());
        for header in self.script.headers.iter().chain([&&*length]) {
            assert!(head.contains(&format!("\n{header}")), "no {header:?} in {head}");
        }
        *known = std::mem::take(&mut self.partial);
        Some(known.len() - before)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RESPONSE: &str = "HTTP/1.1 200 OK\r\nDate: x\r\nServer: y\r\nContent-Type: text/plain\r\nContent-Length: 13\r\n\r\nHello, World!";

    fn two_responses() -> Check {
        Check::new(Script::new("http", 0, 2), 0)
    }

    #[test]
    fn a_batch_is_complete_only_at_its_last_byte_wherever_it_is_split() {
        let replies = RESPONSE.repeat(2).into_bytes();
        for split in 0..replies.len() {
            let (mut check, mut known) = (two_responses(), Vec::new());
            assert!(!check.feed(&replies[..split], &mut known));
            assert!(check.feed(&replies[split..], &mut known));
        }
    }

    #[test]
    #[should_panic(expected = "wrong reply")]
    fn a_wrong_body_is_caught() {
        two_responses().feed(RESPONSE.replace("World", "world").as_bytes(), &mut Vec::new());
    }

    #[test]
    #[should_panic(expected = "more replies than requests")]
    fn a_repeated_reply_is_caught() {
        two_responses().feed(RESPONSE.repeat(3).as_bytes(), &mut Vec::new());
    }

    #[test]
    #[should_panic(expected = "wrong reply")]
    fn the_reply_to_another_batch_is_caught() {
        let script = Script::new("frames", 32, 4);
        Check::new(script, 0).feed(&script.batch(1).reply, &mut Vec::new());
    }
}
