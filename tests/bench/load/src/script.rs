//! What each workload sends, and what it must get back.

use crate::socket::{self, Spin};
use bench_common::{CLIENT_CYCLE, CLIENT_DEPTH, flag, numbered, put_frame};
use fastrand::Rng;
use std::io::{Read, Write};
use std::net::SocketAddr;

/// Connections cycle through this many different batches, so a lost, repeated or crossed reply shows.
const BATCHES: usize = (CLIENT_CYCLE / CLIENT_DEPTH) as usize;

const SMALL_HEAD: &str = "Host: localhost\r\nUser-Agent: load\r\nAccept: text/plain\r\n";
const BROWSER_HEAD: &str = "Host: localhost\r\nConnection: keep-alive\r\nCache-Control: max-age=0\r\n\
    sec-ch-ua: \"Chromium\";v=\"130\", \"Not?A_Brand\";v=\"99\"\r\nsec-ch-ua-mobile: ?0\r\n\
    sec-ch-ua-platform: \"Linux\"\r\nUpgrade-Insecure-Requests: 1\r\n\
    User-Agent: Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/130.0.0.0 Safari/537.36\r\n\
    Accept: text/html,application/xhtml+xml,application/xml;q=0.9,image/avif,image/webp,image/apng,*/*;q=0.8\r\n\
    Sec-Fetch-Site: same-origin\r\nSec-Fetch-Mode: navigate\r\nSec-Fetch-User: ?1\r\nSec-Fetch-Dest: document\r\n\
    Referer: http://localhost/articles/2024/10/index.html\r\nAccept-Encoding: gzip, deflate, br, zstd\r\n\
    Accept-Language: en-GB,en;q=0.9,de;q=0.8\r\n\
    Cookie: session=3f9a1c7be2d04a58b6c1e0f7d92a4b35; theme=dark; visitor=1.2.1234567890.1700000000; consent=all\r\n";
// The key and its answer are the example in RFC 6455.
const UPGRADE: &[u8] =
    b"GET /ws HTTP/1.1\r\nHost: localhost\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\
    Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\nSec-WebSocket-Version: 13\r\n\r\n";
const ACCEPT: &str = "s3pPLMBiTxaQ9kYGzzhZRbK+xOo=";

/// `depth` messages written at once.
#[derive(Default)]
pub struct Batch {
    pub request: Vec<u8>,
    /// The exact bytes expected; for HTTP, the body of each response.
    pub reply: Vec<u8>,
}

pub struct Script {
    batches: Vec<Batch>,
    pub size: usize,
    pub depth: usize,
    pub http: bool,
    /// Header lines, in lower case, that each HTTP response must have.
    pub headers: &'static [&'static str],
    websocket: bool,
}

impl Script {
    /// Never freed, since the kernel reads batches while sends are in flight.
    pub fn new(kind: &str, size: usize, depth: usize) -> &'static Script {
        let depth = if kind == "client" { CLIENT_DEPTH as usize } else { depth };
        let mut rng = Rng::with_seed(1);
        let batches = (0..BATCHES).map(|index| batch(kind, index, size, depth, &mut rng)).collect();
        let headers: &[&str] =
            if kind == "http" { &["date: ", "server: ", "content-type: text/plain"] } else { &[] };
        let (http, websocket) = (matches!(kind, "http" | "file"), kind == "ws");
        Box::leak(Box::new(Script { batches, size, depth, http, headers, websocket }))
    }

    pub fn batch(&self, turn: usize) -> &Batch {
        &self.batches[turn % BATCHES]
    }

    /// What a client under test sends before it has had any reply.
    pub fn first_client_requests(&self) -> &[u8] {
        &self.batch(0).request
    }

    /// A connection that is ready for its first batch.
    pub fn open(&self, server: SocketAddr) -> Spin {
        let mut socket = socket::connect(server);
        if self.websocket {
            socket.write_all(UPGRADE).expect("write");
            let (mut head, mut buffer) = (String::new(), [0; 1024]);
            while !head.ends_with("\r\n\r\n") {
                let count = socket.read(&mut buffer).expect("read");
                assert!(count > 0, "closed during the upgrade: {head}");
                head += &String::from_utf8_lossy(&buffer[..count]);
            }
            assert!(head.starts_with("HTTP/1.1 101 ") && head.contains(ACCEPT), "bad upgrade: {head}");
        }
        socket
    }
}

fn batch(kind: &str, index: usize, size: usize, depth: usize, rng: &mut Rng) -> Batch {
    let Batch { mut request, mut reply } = Batch::default();
    match kind {
        "http" => (request, reply) = (get("/plaintext").repeat(depth), b"Hello, World!".to_vec()),
        "file" => {
            let path: String = flag("--file").expect("--file");
            let name = path.rsplit('/').next().unwrap_or_default();
            (request, reply) =
                (get(&format!("/files/{name}")).repeat(depth), std::fs::read(&path).expect("--file"));
        }
        "ws" => {
            for payload in texts(size, depth, "ascii", 0, rng) {
                put_websocket_text(&mut request, &payload, Some(rng.u32(..).to_be_bytes()));
                put_websocket_text(&mut reply, &payload, None);
            }
        }
        "foreign" => {
            put_frame(&mut request, &(depth as u32).to_be_bytes());
            (0..depth as u32).for_each(|number| put_frame(&mut reply, &numbered(number)));
        }
        // The roles are swapped: answering one batch of the client's requests draws the next.
        "client" => {
            for number in (index as u32 * CLIENT_DEPTH..).take(depth) {
                put_frame(&mut request, &numbered(number));
                put_frame(&mut reply, &numbered((number + CLIENT_DEPTH) % CLIENT_CYCLE));
            }
        }
        _ => {
            request = echoed(kind, size, depth, rng);
            reply = request.clone();
        }
    }
    Batch { request, reply }
}

fn echoed(kind: &str, size: usize, depth: usize, rng: &mut Rng) -> Vec<u8> {
    if matches!(kind, "lines" | "chat") {
        let mut lines = texts(size - 1, depth, "mixed", (size / 5).min(8), rng);
        lines.iter_mut().for_each(|line| line.push(b'\n'));
        return lines.concat();
    }
    let mut bytes = vec![0; size * depth];
    rng.fill(&mut bytes);
    match kind {
        "frames" => bytes.chunks(size).fold(Vec::new(), |mut out, payload| {
            put_frame(&mut out, payload);
            out
        }),
        "echo" | "proxy" | "udp" | "tls" | "handshake" | "churn" => bytes,
        _ => panic!("unknown workload {kind}"),
    }
}

/// `count` texts of `size` bytes, give or take `spread`. In `mixed` text one in eight has a letter that is not ASCII;
/// `wide` text is all characters of two to four bytes.
fn texts(size: usize, count: usize, default: &str, spread: usize, rng: &mut Rng) -> Vec<Vec<u8>> {
    let style: String = flag("--text").unwrap_or_else(|| default.into());
    let text = |_| {
        let (len, mut text) = (rng.usize(size - spread..=size + spread), Vec::new());
        if style == "mixed" && len >= 2 && rng.u8(..8) == 0 {
            text.extend("é".bytes());
        }
        while style == "wide" && text.len() + 4 <= len {
            text.extend(["é", "ж", "語", "한", "🦀"][rng.usize(..5)].bytes());
        }
        text.resize_with(len, || rng.u8(b'a'..=b'z'));
        text
    };
    (0..count).map(text).collect()
}

fn get(path: &str) -> Vec<u8> {
    let head = if flag::<String>("--head").as_deref() == Some("browser") { BROWSER_HEAD } else { SMALL_HEAD };
    format!("GET {path} HTTP/1.1\r\n{head}\r\n").into_bytes()
}

fn put_websocket_text(out: &mut Vec<u8>, payload: &[u8], mask: Option<[u8; 4]>) {
    let masked = if mask.is_some() { 0x80 } else { 0 };
    let length = (payload.len() as u64).to_be_bytes();
    let (code, extra) = match payload.len() {
        0..126 => (length[7], 0),
        126..65536 => (126, 2),
        _ => (127, 8),
    };
    out.extend([0x81, masked | code]);
    out.extend(&length[8 - extra..]);
    out.extend(mask.iter().flatten());
    let mask = mask.unwrap_or_default();
    out.extend(payload.iter().enumerate().map(|(at, byte)| byte ^ mask[at % 4]));
}
