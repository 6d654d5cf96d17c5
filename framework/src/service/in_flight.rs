//! The requests that a stage has taken and not yet answered.

use super::wake::{SlotWaker, Woken};
use crate::Result;
use crate::pipeline::PipelineError;
use std::collections::VecDeque;
use std::net::SocketAddr;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

/// Slots kept for the next burst once every request is answered.
const SPARE_SLOTS: usize = 32;

/// What an async handler's future may give: `Result<R>` or `Result<Option<R>>`.
pub trait Answer<R> {
    fn into_response(self) -> Result<Option<R>>;
}

impl<R> Answer<R> for Result<R> {
    #[inline(always)]
    fn into_response(self) -> Result<Option<R>> {
        self.map(Some)
    }
}

impl<R> Answer<R> for Result<Option<R>> {
    #[inline(always)]
    fn into_response(self) -> Result<Option<R>> {
        self
    }
}

/// How a request ended, and who made it.
pub(super) struct Finished<R> {
    pub peer: Option<SocketAddr>,
    pub response: Result<Option<R>>,
}

pub(super) struct InFlight<Fut, R> {
    slots: Vec<Slot<Fut>>,
    free: Vec<usize>,
    woken: Arc<Woken>,
    /// In the order of writing. When that is the order of the requests, `None` keeps a running one's place.
    replies: VecDeque<Option<Finished<R>>>,
    /// How many have left the front of `replies`.
    taken: usize,
    len: usize,
}

/// Room for one future at a time, so that requests cost no allocation.
struct Slot<Fut> {
    future: Pin<Box<Option<Fut>>>,
    state: Arc<SlotWaker>,
    waker: Waker,
    place: Option<usize>,
    peer: Option<SocketAddr>,
}

impl<Fut: Future> Slot<Fut> {
    /// Polls, after `prepare`. The slot is empty again once this gives a response.
    #[inline(always)]
    fn poll<R>(&mut self, prepare: impl FnOnce(Pin<&mut Option<Fut>>)) -> Poll<Result<Option<R>>>
    where
        Fut::Output: Answer<R>,
    {
        let polled = catch_unwind(AssertUnwindSafe(|| {
            prepare(self.future.as_mut());
            let Some(future) = self.future.as_mut().as_pin_mut() else { return Poll::Pending };
            future.poll(&mut Context::from_waker(&self.waker)).map(Answer::into_response)
        }));
        let poll = polled.unwrap_or_else(|panic| Poll::Ready(Err(PipelineError::from_panic(&*panic).into())));
        if poll.is_ready() {
            self.future.set(None);
        }
        poll
    }
}

impl<Fut, R> Default for InFlight<Fut, R> {
    fn default() -> Self {
        let (slots, free, woken, replies) = Default::default();
        Self { slots, free, woken, replies, taken: 0, len: 0 }
    }
}

impl<Fut: Future<Output: Answer<R>>, R> InFlight<Fut, R> {
    /// How many are running, or wait for their turn to be written.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Makes a future and polls it once. If it is pending, [`keep`](Self::keep) has to follow.
    #[inline(always)]
    pub fn start(&mut self, make: impl FnOnce() -> Fut) -> Poll<Result<Option<R>>> {
        let index = self.free.last().copied().unwrap_or_else(|| self.add_slot());
        self.slots[index].poll(|mut future| future.set(Some(make())))
    }

    #[cold]
    fn add_slot(&mut self) -> usize {
        let index = self.slots.len();
        let state = SlotWaker::new(index, self.woken.clone());
        let waker = state.clone().into();
        // Most connections only ever need one.
        self.slots.reserve_exact(usize::from(index == 0));
        self.slots.push(Slot { future: Box::pin(None), state, waker, place: None, peer: None });
        self.free.push(index);
        index
    }

    /// Keeps the request just started.
    pub fn keep(&mut self, first_poll: Poll<Result<Option<R>>>, peer: Option<SocketAddr>, ordered: bool) {
        self.len += 1;
        if let Poll::Ready(response) = first_poll {
            return self.replies.push_back(Some(Finished { peer, response }));
        }
        let slot = &mut self.slots[self.free.pop().expect("`start` left its slot on the list")];
        (slot.peer, slot.place) = (peer, ordered.then(|| self.taken.wrapping_add(self.replies.len())));
        if ordered {
            self.replies.push_back(None);
        }
    }

    /// Waits until there may be something to poll or to write.
    pub fn progress(&self) -> impl Future<Output = ()> + 'static + use<Fut, R> {
        let woken = (!matches!(self.replies.front(), Some(Some(_)))).then(|| self.woken.clone());
        async move {
            if let Some(woken) = woken {
                woken.any().await;
            }
        }
    }

    pub fn poll_woken(&mut self) {
        for index in self.woken.take() {
            // A waker can outlive its future, and its slot.
            let Some(slot) = self.slots.get_mut(index) else { continue };
            slot.state.rearm();
            let Poll::Ready(response) = slot.poll(|_| {}) else { continue };
            let finished = Some(Finished { peer: slot.peer, response });
            match slot.place {
                Some(place) => self.replies[place.wrapping_sub(self.taken)] = finished,
                None => self.replies.push_back(finished),
            }
            self.free.push(index);
        }
    }

    /// The next one whose turn has come.
    pub fn pop(&mut self) -> Option<Finished<R>> {
        let finished = self.replies.front_mut()?.take()?;
        self.replies.pop_front();
        self.taken = self.taken.wrapping_add(1);
        self.len -= 1;
        if self.len == 0 && self.slots.len().max(self.replies.capacity()) > SPARE_SLOTS {
            self.slots.truncate(SPARE_SLOTS);
            self.slots.shrink_to_fit();
            self.free = (0..self.slots.len()).collect();
            self.replies.shrink_to(SPARE_SLOTS);
        }
        Some(finished)
    }
}
