//! Closures stored without an allocation, and the guard that they run under.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

use smallbox::SmallBox;

use super::{Executor, LoopError, stall};

pub(super) type SendTask = SmallBox<dyn Run + Send, [usize; 6]>;
pub(super) type TimerTask = SmallBox<dyn Run, [usize; 3]>;

/// `FnOnce` for a closure that is called where it lies.
pub(crate) trait Run: Any {
    fn run(&mut self, executor: &Rc<Executor>);
}

impl<F: FnOnce(&Rc<Executor>) + 'static> Run for Option<F> {
    #[inline]
    fn run(&mut self, executor: &Rc<Executor>) {
        if let Some(task) = self.take() {
            task(executor);
        }
    }
}

/// Runs user code for a loop. A panic or a stall in it is logged against `what`.
#[inline]
pub(crate) fn guard(what: &'static str, code: impl FnOnce()) {
    if let Err(error) = catch(code) {
        log_panic(what, &error);
    }
    stall::check(|| what);
}

/// Turns a panic into an error.
#[inline]
pub(crate) fn catch<T>(code: impl FnOnce() -> T) -> Result<T, LoopError> {
    catch_unwind(AssertUnwindSafe(code)).map_err(panicked)
}

#[cold]
fn panicked(payload: Box<dyn Any + Send>) -> LoopError {
    let text = payload.downcast_ref::<&str>().copied();
    let text = text.or_else(|| payload.downcast_ref::<String>().map(String::as_str));
    LoopError::Panicked(text.unwrap_or("no message").to_owned())
}

#[cold]
fn log_panic(what: &'static str, error: &LoopError) {
    tracing::error!(error = ?error.to_string(), "{what} panicked");
}
