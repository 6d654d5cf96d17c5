//! A [`tower_service::Service`] as the end of an HTTP pipeline.

mod body;
mod signal;

pub use body::RequestBody;
pub use http_body;
pub use tower_service::Service;

use super::{Headers, HttpError, Method, Part, Refuse, RequestPart, Response, ResponsePart, StatusCode};
use crate::prelude::*;
use body::Feeder;
use http_body::{Body, Frame};
use signal::Signal;
use std::error::Error as StdError;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{self, Poll, Waker, ready};
use std::{fmt, mem};
use tokio::runtime::Handle;

type BoxError = Box<dyn StdError + Send + Sync>;

/// How many frames of a body are polled before other channels have their turn.
const FRAMES_IN_A_TURN: usize = 64;

/// Answers requests with a service, such as an axum router. It goes right after
/// [`HttpServerCodec`](super::HttpServerCodec), with no aggregator.
///
/// The service is polled on the channel's loop, one request at a time and only once `poll_ready` allows.
/// Bodies stream both ways, each at the pace of its reader. When the channel closes, the service's future
/// and body are dropped. If either fails, the error is raised and the channel closes, after a 500 if the
/// response has not begun.
pub struct TowerService<S: Service<http::Request<RequestBody>>, B> {
    service: S,
    runtime: Option<Handle>,
    /// The request that the service is to get next.
    next: Option<Box<http::Request<RequestBody>>>,
    feeder: Option<Feeder>,
    answer: Answer<S::Future, B>,
    signal: Arc<Signal>,
    /// The task that waits for the signal.
    waiter: Option<TaskHandle>,
}

enum Answer<F, B> {
    Done,
    Awaited {
        future: Pin<Box<F>>,
        head_only: bool,
    },
    /// The head goes with the first frame if that is ready, since a whole response is cheaper to write.
    Streaming {
        body: Pin<Box<B>>,
        head: Option<Box<Response>>,
    },
    Failed,
}

impl<S, B> TowerService<S, B>
where
    S: Service<http::Request<RequestBody>, Response = http::Response<B>, Error: Into<BoxError>> + 'static,
    B: Body<Error: Into<BoxError>> + 'static,
{
    /// A stage for one connection.
    pub fn new(service: S) -> Self {
        let (answer, signal) = (Answer::Done, Arc::default());
        Self { service, runtime: None, next: None, feeder: None, answer, signal, waiter: None }
    }

    /// Enters a tokio runtime while polling, for a service that uses tokio's timers, sockets or `spawn`.
    /// The runtime needs a thread of its own to drive those.
    #[must_use]
    pub fn on_tokio(mut self, runtime: Handle) -> Self {
        self.runtime = Some(runtime);
        self
    }

    fn take_in(&mut self, part: RequestPart) -> Result<(), HttpError> {
        match part {
            Part::Full(request) => {
                self.next = Some(Box::new(http::Request::try_from(request)?.map(RequestBody::whole)));
            }
            Part::Head(request) => {
                let (length, unasked) = (request.content_length(), request.expects_continue());
                self.next = Some(Box::new(http::Request::try_from(request)?.map(|first| {
                    let (body, feeder) = RequestBody::streamed(first, length, unasked);
                    self.feeder = Some(feeder);
                    body
                })));
            }
            Part::Data(bytes) => {
                if let Some(feeder) = &self.feeder {
                    feeder.push(Frame::data(bytes.into()));
                }
            }
            Part::End(trailers) => {
                let Some(feeder) = self.feeder.take() else { return Ok(()) };
                if !trailers.is_empty() {
                    feeder.push(Frame::trailers((&trailers).try_into()?));
                }
                feeder.finish();
            }
        }
        Ok(())
    }

    /// Does all that can be done, then arranges to be called when there is more.
    fn drive(&mut self, ctx: &mut Context<Self>) -> Result<()> {
        let waker = Waker::from(self.signal.clone());
        let runtime = self.runtime.clone();
        let _entered = runtime.as_ref().map(Handle::enter);
        let outcome = self.poll_answers(ctx, &mut task::Context::from_waker(&waker));
        if let Poll::Ready(Err(_)) = outcome {
            self.fail(ctx);
        }
        ctx.flush();

        let answered = !matches!(self.answer, Answer::Awaited { .. });
        let wants_input = self.next.is_none()
            && self.feeder.as_ref().is_none_or(|feeder| feeder.has_room(answered, &waker));
        if wants_input {
            ctx.resume_input()
        } else {
            ctx.suspend_input()
        }
        if wants_input && outcome.is_ready() {
            self.waiter.take().map(|waiter| waiter.cancel());
        } else if self.waiter.is_none() {
            self.waiter = Some(ctx.spawn(self.signal.clone().raised(), |this, ctx, ()| {
                this.waiter = None;
                this.drive(ctx)
            }));
        }
        if let Poll::Ready(Err(error)) = outcome { Err(Error::other(error)) } else { Ok(()) }
    }

    fn poll_answers(
        &mut self,
        ctx: &mut Context<Self>,
        cx: &mut task::Context<'_>,
    ) -> Poll<Result<(), BoxError>> {
        for _ in 0..FRAMES_IN_A_TURN {
            match &mut self.answer {
                Answer::Done if self.next.is_some() => {
                    ready!(self.service.poll_ready(cx)).map_err(Into::into)?;
                    if let Some(request) = self.next.take() {
                        let head_only = request.method() == Method::HEAD;
                        self.answer =
                            Answer::Awaited { future: Box::pin(self.service.call(*request)), head_only };
                    }
                }
                Answer::Done | Answer::Failed => return Poll::Ready(Ok(())),
                Answer::Awaited { future, head_only } => {
                    let response = ready!(future.as_mut().poll(cx)).map_err(Into::into)?;
                    self.answer = Self::begin(ctx, response, *head_only)?;
                }
                Answer::Streaming { body, head } => {
                    let polled = if ctx.is_writable() { body.as_mut().poll_frame(cx) } else { Poll::Pending };
                    let (part, last) = match polled {
                        Poll::Pending => {
                            head.take().into_iter().for_each(|head| ctx.write(Part::Head(*head)));
                            return Poll::Pending;
                        }
                        Poll::Ready(None) => (Part::end(), true),
                        Poll::Ready(Some(frame)) => part_of(frame.map_err(Into::into)?, body.is_end_stream()),
                    };
                    write_frame(ctx, head.take(), part, last);
                    if last {
                        self.answer = Answer::Done;
                    }
                }
            }
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    }

    fn begin(
        ctx: &mut Context<Self>,
        response: http::Response<B>,
        head_only: bool,
    ) -> Result<Answer<S::Future, B>, HttpError> {
        let (parts, body) = response.into_parts();
        if parts.status.is_informational() {
            return Err(HttpError::OutOfTurn(
                "a service answered with 1xx, but cannot take over the connection",
            ));
        }
        let mut head = Response::new(parts.status).with_headers((&parts.headers).into());
        let bodiless = matches!(parts.status, StatusCode::NO_CONTENT | StatusCode::NOT_MODIFIED);
        let framed =
            ["content-length", "transfer-encoding"].iter().any(|name| parts.headers.contains_key(*name));
        if let Some(length @ 1..) = body.size_hint().exact().filter(|_| !framed && !bodiless) {
            head = head.with_header("Content-Length", itoa::Buffer::new().format(length));
        }
        if head_only || bodiless || body.is_end_stream() {
            ctx.write(head);
            return Ok(Answer::Done);
        }
        Ok(Answer::Streaming { body: Box::pin(body), head: Some(Box::new(head)) })
    }

    fn fail(&mut self, ctx: &mut Context<Self>) {
        (self.next, self.feeder) = (None, None);
        if !matches!(mem::replace(&mut self.answer, Answer::Failed), Answer::Streaming { head: None, .. }) {
            ctx.write(Response::new(StatusCode::INTERNAL_SERVER_ERROR).with_header("Connection", "close"));
        }
        ctx.close();
    }
}

/// A frame as a part, and whether it is the body's last.
fn part_of(frame: Frame<impl Buf>, ended: bool) -> (ResponsePart, bool) {
    match frame.into_data() {
        Ok(mut data) => (Part::Data(data.copy_to_bytes(data.remaining()).into()), ended),
        Err(other) => (Part::End(other.trailers_ref().map(Headers::from).unwrap_or_default()), true),
    }
}

fn write_frame<H>(ctx: &mut Context<H>, head: Option<Box<Response>>, part: ResponsePart, last: bool)
where
    H: Handler<Writes = ResponsePart>,
{
    match (head, part) {
        (Some(head), Part::Data(bytes)) if last => ctx.write(head.with_body(bytes)),
        (head, part) => {
            let needs_end = last && !matches!(part, Part::End(_));
            let parts = [head.map(|head| Part::Head(*head)), Some(part), needs_end.then(Part::end)];
            parts.into_iter().flatten().for_each(|part| ctx.write(part));
        }
    }
}

#[handler(writes = ResponsePart)]
impl<S, B> TowerService<S, B>
where
    S: Service<http::Request<RequestBody>, Response = http::Response<B>, Error: Into<BoxError>> + 'static,
    B: Body<Error: Into<BoxError>> + 'static,
{
    fn channel_read(&mut self, ctx: &mut Context<Self>, part: RequestPart) -> Result<()> {
        if let Err(error) = self.take_in(part) {
            ctx.user_outbound_event(Refuse(error));
        }
        self.drive(ctx)
    }

    fn channel_writability_changed(&mut self, ctx: &mut Context<Self>) -> Result<()> {
        if ctx.is_writable() { self.drive(ctx) } else { Ok(()) }
    }
}

impl<S: Service<http::Request<RequestBody>>, B> fmt::Debug for TowerService<S, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TowerService").finish_non_exhaustive()
    }
}
