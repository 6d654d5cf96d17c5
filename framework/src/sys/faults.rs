//! Forces the outcome of socket calls on one thread.

use super::Call;
use socket2::Socket;
use std::cell::RefCell;
use std::io;

/// Decides a call: an error to fail it with, or the most bytes that it may move.
type Plan = Box<dyn FnMut(Call, &Socket) -> io::Result<usize>>;

thread_local! {
    static PLAN: RefCell<Option<Plan>> = const { RefCell::new(None) };
}

/// Applies to the calling thread, so call it on the loop.
pub(crate) fn install(plan: impl FnMut(Call, &Socket) -> io::Result<usize> + 'static) {
    PLAN.set(Some(Box::new(plan)));
}

pub(super) fn intercept(call: Call, socket: &Socket) -> io::Result<usize> {
    PLAN.with_borrow_mut(|plan| plan.as_mut().map_or(Ok(usize::MAX), |plan| plan(call, socket)))
}
