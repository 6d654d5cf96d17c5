//! A chat room on a broadcast channel. Each member drains what is waiting and writes it at once.

use bench_peers::MAX_FRAME;
use futures_util::StreamExt;
use std::sync::Arc;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::sync::broadcast;
use tokio_util::codec::{FramedRead, LinesCodec};

#[derive(Clone)]
pub struct Room(broadcast::Sender<Arc<(tokio::task::Id, String)>>);

impl Default for Room {
    fn default() -> Room {
        Room(broadcast::Sender::new(4096))
    }
}

pub async fn member(mut socket: TcpStream, Room(room): Room) -> Option<()> {
    let (read, mut write) = socket.split();
    let (me, mut heard) = (tokio::task::id(), room.subscribe());
    let speak = async {
        let mut lines = FramedRead::new(read, LinesCodec::new_with_max_length(MAX_FRAME));
        loop {
            room.send(Arc::new((me, lines.next().await?.ok()? + "\n"))).ok()?;
        }
    };
    let listen = async {
        let mut out = Vec::new();
        loop {
            let first = heard.recv().await.ok()?;
            for said in std::iter::once(first).chain(std::iter::from_fn(|| heard.try_recv().ok())) {
                if said.0 != me {
                    out.extend_from_slice(said.1.as_bytes());
                }
            }
            write.write_all(&out).await.ok()?;
            out.clear();
        }
    };
    tokio::select! {
        end = speak => end,
        end = listen => end,
    }
}
