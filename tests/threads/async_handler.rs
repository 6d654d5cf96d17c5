//! The stage made from `async` code.

use crate::support::written;
use netwright::codec::LineCodec;
use netwright::embedded::EmbeddedLoop;
use netwright::prelude::*;
use netwright::service::AsyncHandler;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::pin::Pin;
use std::rc::Rc;
use std::time::Duration;

type Reply = Pin<Box<dyn Future<Output = Result<u32>>>>;
type Numbers = EmbeddedChannel<u32, u32, u32, u32>;

/// Answers a request with itself: an even one at once, and an odd one when the test says so.
#[derive(Clone, Default)]
struct Backend(Rc<RefCell<BTreeMap<u32, Promise<u32>>>>);

impl Backend {
    fn stage(&self) -> AsyncHandler<u32, u32, impl FnMut(u32) -> Reply + use<>, Reply> {
        let backend = self.clone();
        AsyncHandler::new(move |request: u32| -> Reply {
            let (promise, alive) = (Promise::new(), backend.clone());
            let answer = promise.future();
            if request.is_multiple_of(2) {
                promise.try_success(request);
            } else {
                backend.0.borrow_mut().insert(request, promise);
            }
            Box::pin(async move { (answer.await, alive).0 })
        })
    }

    fn running(&self) -> Vec<u32> {
        self.0.borrow().keys().copied().collect()
    }

    fn finish(&self, request: u32) {
        self.0.borrow_mut().remove(&request).unwrap().try_success(request);
    }

    fn fail(&self, request: u32) {
        self.0.borrow_mut().remove(&request).unwrap().try_failure(Error::other("no such row"));
    }
}

fn serving(backend: &Backend) -> Numbers {
    EmbeddedLoop::new().message_channel(pipeline![backend.stage()])
}

#[test]
fn replies_keep_the_order_of_the_requests() {
    let backend = Backend::default();
    let channel = serving(&backend);
    channel.write_inbound_all([0_u32, 1, 2, 3, 4]);
    assert_eq!((written(&channel), backend.running()), (vec![0], vec![1, 3]));
    backend.finish(3);
    assert!(written(&channel).is_empty());
    backend.finish(1);
    assert_eq!(written(&channel), [1, 2, 3, 4]);
}

#[test]
fn unordered_replies_go_when_they_are_ready() {
    let backend = Backend::default();
    let channel: Numbers = EmbeddedLoop::new().message_channel(pipeline![backend.stage().unordered()]);
    channel.write_inbound_all([1_u32, 3, 4]);
    backend.finish(3);
    assert_eq!(written(&channel), [4, 3]);
    backend.finish(1);
    assert_eq!(written(&channel), [1]);
}

#[test]
fn any_order_of_completion_answers_all_within_the_limit() {
    for seed in 0..60 {
        let (mut rng, backend) = (fastrand::Rng::with_seed(seed), Backend::default());
        let (limit, ordered) = (rng.usize(1..100), rng.bool());
        let stage = backend.stage().max_in_flight(limit);
        let stage = if ordered { stage } else { stage.unordered() };
        let channel: Numbers = EmbeddedLoop::new().message_channel(pipeline![stage]);
        let requests: Vec<u32> = (0..300).map(|n| 2 * n + u32::from(rng.u8(..4) > 0)).collect();
        let (mut unsent, mut replies) = (requests.iter().copied(), Vec::new());
        while replies.len() < requests.len() {
            if rng.u8(..8) == 0 || backend.running().is_empty() {
                channel.write_inbound_all(unsent.by_ref().take(rng.usize(1..120)));
            }
            let count = rng.usize(1..60);
            rng.choose_multiple(backend.running(), count)
                .into_iter()
                .for_each(|request| backend.finish(request));
            replies.extend(written(&channel));
            assert!(backend.running().len() <= limit, "seed {seed}");
        }
        if !ordered {
            replies.sort_unstable();
        }
        assert_eq!(replies, requests, "seed {seed}");
    }
}

#[test]
fn replies_that_wait_their_turn_count_toward_the_limit_which_stops_reading() {
    let backend = Backend::default();
    let channel: Numbers = EmbeddedLoop::new().message_channel(pipeline![backend.stage().max_in_flight(3)]);
    channel.write_inbound_all([1_u32, 2, 4, 5, 7]);
    assert_eq!((backend.running(), channel.unread_inbound()), (vec![1], 2));
    backend.finish(1);
    assert_eq!((written(&channel), backend.running()), (vec![1, 2, 4], vec![5, 7]));
}

#[test]
fn a_client_that_half_closes_gets_every_answer() {
    let stage = AsyncHandler::new(async |line: Text| {
        let mut yielded = false;
        std::future::poll_fn(|cx| {
            cx.waker().wake_by_ref();
            if std::mem::replace(&mut yielded, true) { ().into() } else { std::task::Poll::Pending }
        })
        .await;
        Ok(line)
    });
    let server = EmbeddedChannel::new(pipeline![LineCodec::new(80), stage.max_in_flight(1)]);
    server.write_inbound("a\nb\nc");
    server.end_input();
    assert_eq!(server.outbound_bytes(), b"a\nb\nc\n");
    assert!(server.is_closed());
}

#[test]
fn eof_and_shutdown_wait_for_running_requests() {
    let ends: [fn(&Numbers); 2] = [Numbers::end_input, |channel| channel.event_loop().begin_shutdown()];
    for end in ends {
        let backend = Backend::default();
        let channel = serving(&backend);
        channel.write_inbound_all([1_u32, 3]);
        end(&channel);
        backend.finish(1);
        channel.advance(Duration::from_secs(10));
        assert!(channel.is_active());
        backend.finish(3);
        assert_eq!(written(&channel), [1, 3]);
        assert!(!channel.is_active());
    }
}

#[test]
fn closing_drops_the_futures() {
    let backend = Backend::default();
    let channel = serving(&backend);
    channel.write_inbound_all([1_u32, 3]);
    assert_eq!(Rc::strong_count(&backend.0), 4);
    channel.event_loop().wait(&channel.channel().abort()).unwrap();
    assert_eq!(Rc::strong_count(&backend.0), 1);
}

#[test]
fn an_error_follows_the_earlier_replies_and_no_later_one_takes_its_place() {
    let backend = Backend::default();
    let channel = serving(&backend);
    channel.write_inbound_all([1_u32, 3, 4]);
    backend.fail(3);
    assert!(channel.take_error().is_none());
    backend.finish(1);
    assert_eq!(written(&channel), [1]);
    assert_eq!(channel.take_error().unwrap().to_string(), "no such row");
    assert!(!channel.is_active() && channel.take_error().is_none());
}

#[test]
fn a_later_stage_can_answer_in_an_errors_place() {
    struct Apologise;

    #[handler(writes = u32)]
    impl Apologise {
        fn exception_caught(&mut self, ctx: &mut Context<Self>, _: Error) {
            ctx.write_and_flush(500_u32);
        }
    }

    let backend = Backend::default();
    let channel: Numbers = EmbeddedLoop::new().message_channel(pipeline![backend.stage(), Apologise]);
    channel.write_inbound_all([1_u32, 3, 4]);
    backend.fail(3);
    backend.finish(1);
    assert_eq!(written(&channel), [1, 500, 4]);
}

#[test]
fn a_panic_becomes_an_error_in_its_turn() {
    let first = Promise::<u32>::new();
    let slow = first.future();
    let stage = AsyncHandler::new(move |request: u32| {
        let slow = slow.clone();
        async move { if request == 0 { slow.await } else { panic!("bad request") } }
    });
    let channel: Numbers = EmbeddedLoop::new().message_channel(pipeline![stage]);
    channel.write_inbound_all([0_u32, 1]);
    first.try_success(7);
    assert_eq!(written(&channel), [7]);
    let error = channel.take_error().unwrap();
    assert_eq!(error.downcast_ref(), Some(&PipelineError::Panicked("bad request".into())));
    assert_eq!(error.stage(), Some("AsyncHandler"));
}

#[test]
fn a_request_may_have_no_response() {
    let stage = AsyncHandler::optional(async |line: Text| Ok((!line.starts_with('#')).then_some(line)));
    let channel = EmbeddedChannel::new(pipeline![LineCodec::new(80), stage]);
    channel.write_inbound("a\n# comment\nb\n");
    assert_eq!(channel.outbound_bytes(), b"a\nb\n");
}

#[test]
fn a_batch_of_replies_is_flushed_once() {
    struct CountFlushes(Rc<Cell<u32>>);

    #[handler]
    impl CountFlushes {
        fn flush(&mut self, _: &mut Context<Self>) {
            self.0.update(|count| count + 1);
        }
    }

    let (backend, flushes) = (Backend::default(), Rc::new(Cell::new(0)));
    let channel: Numbers =
        EmbeddedLoop::new().message_channel(pipeline![CountFlushes(flushes.clone()), backend.stage()]);
    channel.write_inbound_all([0_u32, 2, 4, 5, 7, 9]);
    assert_eq!((written(&channel), flushes.get()), (vec![0, 2, 4], 1));
    [5, 7, 9].into_iter().for_each(|request| backend.finish(request));
    assert_eq!((written(&channel), flushes.get()), (vec![5, 7, 9], 2));
}

#[test]
fn a_datagrams_reply_goes_to_its_own_sender() {
    let backend = Backend::default();
    let channel: Numbers = EmbeddedLoop::new().datagrams().message_channel(pipeline![backend.stage()]);
    let [ann, bob] = [1, 2].map(|port| SocketAddr::from(([127, 0, 0, 1], port)));
    channel.write_datagram(ann, 1_u32);
    channel.write_datagram(bob, 3_u32);
    backend.finish(3);
    backend.finish(1);
    assert_eq!([channel.read_datagram(), channel.read_datagram()], [Some((ann, 1)), Some((bob, 3))]);
}
