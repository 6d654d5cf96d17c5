//! The least work that answers each workload: parse in the read buffer, append replies to one write buffer.

use bench_common::{CLIENT_CYCLE, CLIENT_DEPTH, numbered, put_frame};
use memchr::memmem::Finder;
use std::time::SystemTime;

const UPGRADED: &[u8] = b"HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\
    Sec-WebSocket-Accept: s3pPLMBiTxaQ9kYGzzhZRbK+xOo=\r\n\r\n";

pub enum Proto {
    Frames,
    Lines,
    /// Answers a count with that many frames, with no second thread.
    Foreign,
    /// Answers each reply with the next request.
    Client,
    WebSocket,
    /// Not an HTTP parser: checks the request line, finds the blank line, appends a canned reply.
    Http {
        end: Box<Finder<'static>>,
        reply: String,
        second: i64,
    },
}

impl Proto {
    pub fn new(mode: &str) -> Proto {
        match mode {
            "frames" | "async" => Proto::Frames,
            "lines" => Proto::Lines,
            "foreign" => Proto::Foreign,
            "client" => Proto::Client,
            "ws" => Proto::WebSocket,
            "http" => {
                Proto::Http { end: Box::new(Finder::new(b"\r\n\r\n")), reply: String::new(), second: 0 }
            }
            _ => panic!("unknown mode {mode}"),
        }
    }

    /// Answers every whole message in `carry + data` and leaves the rest in `carry`.
    pub fn feed(&mut self, carry: &mut Vec<u8>, data: &[u8], out: &mut Vec<u8>) {
        if carry.is_empty() {
            let used = self.answer(data, out);
            carry.extend_from_slice(&data[used..]);
        } else {
            carry.extend_from_slice(data);
            let used = self.answer(carry, out);
            carry.drain(..used);
        }
    }

    fn answer(&mut self, data: &[u8], out: &mut Vec<u8>) -> usize {
        let number = |payload: &[u8]| u32::from_be_bytes(*payload.first_chunk().expect("a number"));
        let mut at = 0;
        match self {
            Proto::Frames => at = frames(data, |payload| put_frame(out, payload)),
            Proto::Foreign => {
                at = frames(data, |count| (0..number(count)).for_each(|n| put_frame(out, &numbered(n))))
            }
            Proto::Client => {
                at = frames(data, |reply| {
                    put_frame(out, &numbered((number(reply) + CLIENT_DEPTH) % CLIENT_CYCLE))
                });
            }
            Proto::Lines => {
                for end in memchr::memchr_iter(b'\n', data) {
                    out.extend_from_slice(std::str::from_utf8(&data[at..end]).expect("UTF-8").as_bytes());
                    out.push(b'\n');
                    at = end + 1;
                }
            }
            Proto::WebSocket if data.starts_with(b"GET ") => {
                out.extend_from_slice(UPGRADED);
                at = data.len();
            }
            Proto::WebSocket => {
                while let Some(used) = websocket_frame(&data[at..], out) {
                    at += used;
                }
            }
            Proto::Http { end, reply, second } => {
                // SAFETY: time(2) accepts a null pointer.
                let now = unsafe { libc::time(std::ptr::null_mut()) };
                if std::mem::replace(second, now) != now {
                    *reply = format!(
                        "HTTP/1.1 200 OK\r\nServer: bench\r\nDate: {}\r\n\
                         Content-Type: text/plain\r\nContent-Length: 13\r\n\r\nHello, World!",
                        httpdate::fmt_http_date(SystemTime::now())
                    );
                }
                while let Some(len) = end.find(&data[at..]) {
                    assert!(data[at..].starts_with(b"GET /plaintext "));
                    out.extend_from_slice(reply.as_bytes());
                    at += len + 4;
                }
            }
        }
        at
    }
}

/// Gives `each` the payload of every whole frame, and returns the bytes used.
fn frames(data: &[u8], mut each: impl FnMut(&[u8])) -> usize {
    let mut at = 0;
    while let Some((head, rest)) = data[at..].split_first_chunk() {
        let Some(payload) = rest.get(..u32::from_be_bytes(*head) as usize) else { break };
        each(payload);
        at += 4 + payload.len();
    }
    at
}

/// Unmasks the first frame into `out` if it is whole, and returns its length.
fn websocket_frame(data: &[u8], out: &mut Vec<u8>) -> Option<usize> {
    let (&[first, second], rest) = data.split_first_chunk()?;
    let (len, extra) = match second & 0x7f {
        126 => (u16::from_be_bytes(*rest.first_chunk()?) as usize, 2),
        127 => (u64::from_be_bytes(*rest.first_chunk()?) as usize, 8),
        len => (len as usize, 0),
    };
    let (mask, payload) = rest[extra..].split_first_chunk::<4>()?;
    let payload = payload.get(..len)?;
    out.extend_from_slice(&[first, second & 0x7f]);
    if extra > 0 {
        out.extend_from_slice(&rest[..extra]);
    }
    let (words, tail) = payload.as_chunks::<4>();
    out.extend(
        words.iter().flat_map(|word| (u32::from_ne_bytes(*word) ^ u32::from_ne_bytes(*mask)).to_ne_bytes()),
    );
    out.extend(tail.iter().zip(mask).map(|(byte, mask)| byte ^ mask));
    Some(6 + extra + len)
}
