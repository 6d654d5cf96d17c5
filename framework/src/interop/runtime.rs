//! Awaiting work that needs a tokio runtime.

use crate::Result;
use crate::pipeline::PipelineError;
use tokio::runtime::Handle;
use tokio::task::JoinHandle;

/// Starts `work` on a tokio runtime, and gives a future for its output that an event loop can await.
///
/// This is how a handler uses a library that needs tokio's sockets or timers. Dropping the future, as
/// a closing channel does, aborts the work. It fails if the work panics or the runtime shuts down.
pub fn on_tokio<F>(runtime: &Handle, work: F) -> impl Future<Output = Result<F::Output>> + Send + use<F>
where
    F: Future<Output: Send + 'static> + Send + 'static,
{
    struct AbortOnDrop<T>(JoinHandle<T>);

    impl<T> Drop for AbortOnDrop<T> {
        fn drop(&mut self) {
            self.0.abort();
        }
    }

    let mut task = AbortOnDrop(runtime.spawn(work));
    async move {
        (&mut task.0).await.map_err(|error| match error.try_into_panic() {
            Ok(panic) => PipelineError::from_panic(&*panic).into(),
            Err(cancelled) => cancelled.into(),
        })
    }
}
