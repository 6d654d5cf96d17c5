//! A request's body on its way to a service.

use super::signal::lock;
use crate::http::HttpError;
use bytes::Bytes;
use http_body::{Body, Frame, SizeHint};
use std::collections::VecDeque;
use std::fmt;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

/// How much may wait for the service before reading stops.
const WINDOW: usize = 64 << 10;
/// What a frame counts for beside its bytes, so that tiny ones are bounded too.
const FRAME_COST: usize = 64;

/// The body of a request. It is read from the socket only as fast as it is polled, from any thread.
///
/// It fails with [`HttpError::Truncated`] if the connection ends first.
pub struct RequestBody {
    /// What came with the head.
    first: Bytes,
    rest: Option<Arc<Mutex<Pipe>>>,
    /// The bytes still to be given, if the request said.
    left: Option<u64>,
}

#[derive(Default)]
struct Pipe {
    frames: VecDeque<Frame<Bytes>>,
    cost: usize,
    /// The peer waits for `100 Continue`, and the service has yet to ask for the body.
    unasked: bool,
    abandoned: bool,
    end: Option<Result<(), HttpError>>,
    reader: Option<Waker>,
    feeder: Option<Waker>,
}

fn cost(frame: &Frame<Bytes>) -> usize {
    FRAME_COST + frame.data_ref().map_or(0, Bytes::len)
}

/// Changes the pipe, then wakes whoever `change` names, outside the lock.
fn update(pipe: &Mutex<Pipe>, change: impl FnOnce(&mut Pipe) -> Option<Waker>) {
    let waker = change(&mut lock(pipe));
    waker.into_iter().for_each(Waker::wake);
}

impl RequestBody {
    pub(super) fn whole(bytes: Bytes) -> Self {
        Self { left: Some(bytes.len() as u64), first: bytes, rest: None }
    }

    pub(super) fn streamed(first: Bytes, length: Option<u64>, unasked: bool) -> (Self, Feeder) {
        let pipe = Arc::new(Mutex::new(Pipe { unasked, ..Pipe::default() }));
        (Self { first, rest: Some(pipe.clone()), left: length }, Feeder(pipe))
    }

    fn poll_rest(&self, cx: &Context<'_>) -> Poll<Option<Result<Frame<Bytes>, HttpError>>> {
        let Some(pipe) = &self.rest else { return Poll::Ready(None) };
        let mut next = Poll::Pending;
        update(pipe, |pipe| {
            pipe.unasked = false;
            if let Some(frame) = pipe.frames.pop_front() {
                pipe.cost -= cost(&frame);
                next = Poll::Ready(Some(Ok(frame)));
            } else if let Some(end) = pipe.end {
                next = Poll::Ready(end.err().map(Err));
            } else {
                pipe.reader = Some(cx.waker().clone());
            }
            pipe.feeder.take_if(|_| pipe.cost < WINDOW / 2)
        });
        next
    }
}

impl Body for RequestBody {
    type Data = Bytes;
    type Error = HttpError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, HttpError>>> {
        let next = match std::mem::take(&mut self.first) {
            first if first.is_empty() => self.poll_rest(cx),
            first => Poll::Ready(Some(Ok(Frame::data(first)))),
        };
        next.map_ok(|frame| {
            let len = frame.data_ref().map_or(0, Bytes::len);
            self.left = self.left.map(|left| left.saturating_sub(len as u64));
            frame
        })
    }

    fn is_end_stream(&self) -> bool {
        self.left == Some(0)
    }

    fn size_hint(&self) -> SizeHint {
        self.left.map_or_else(SizeHint::new, SizeHint::with_exact)
    }
}

impl Drop for RequestBody {
    fn drop(&mut self) {
        if let Some(pipe) = &self.rest {
            update(pipe, |pipe| {
                pipe.abandoned = true;
                pipe.feeder.take()
            });
        }
    }
}

impl fmt::Debug for RequestBody {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RequestBody").field("left", &self.left).finish_non_exhaustive()
    }
}

/// The stage's end of a streamed body.
pub(super) struct Feeder(Arc<Mutex<Pipe>>);

impl Feeder {
    pub fn push(&self, frame: Frame<Bytes>) {
        update(&self.0, |pipe| {
            if !pipe.abandoned {
                pipe.cost += cost(&frame);
                pipe.frames.push_back(frame);
            }
            pipe.reader.take()
        });
    }

    pub fn finish(self) {
        lock(&self.0).end = Some(Ok(()));
    }

    /// Whether more should be read. If not, `waker` is woken when that may have changed.
    ///
    /// A body that was dropped unasked is not invited before the response has decided its fate.
    pub fn has_room(&self, answered: bool, waker: &Waker) -> bool {
        let mut pipe = lock(&self.0);
        let room = (answered || !pipe.unasked) && (pipe.abandoned || pipe.cost < WINDOW);
        pipe.feeder = (!room).then(|| waker.clone());
        room
    }
}

impl Drop for Feeder {
    fn drop(&mut self) {
        update(&self.0, |pipe| {
            pipe.end.get_or_insert(Err(HttpError::Truncated));
            pipe.reader.take()
        });
    }
}
