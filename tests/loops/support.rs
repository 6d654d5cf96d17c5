use std::process::Command;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Condvar, Mutex, Once};
use std::time::Duration;
use std::{env, io, thread};

use netwright::event_loop::{EventLoop, EventLoopGroup, EventLoopGroupBuilder, LoopError};
use netwright::promise::PromiseError;

/// Only a failing test waits this long.
pub const LONG: Duration = Duration::from_secs(60);
pub const MS: Duration = Duration::from_millis(1);

pub fn one_loop() -> (EventLoopGroup, EventLoop) {
    one_loop_with(|builder| builder)
}

pub fn one_loop_with(
    configure: impl FnOnce(EventLoopGroupBuilder) -> EventLoopGroupBuilder,
) -> (EventLoopGroup, EventLoop) {
    let group = configure(EventLoopGroup::builder().loops(1)).build().unwrap();
    let event_loop = group.next();
    (group, event_loop)
}

pub fn stop(group: &EventLoopGroup) {
    group.shutdown_gracefully_with(Duration::ZERO, LONG).wait_timeout(LONG).unwrap();
}

/// Holds the loop inside a task until the result is dropped.
pub fn block(event_loop: &EventLoop) -> Sender<()> {
    let ((release, released), (started, start)) = (mpsc::channel(), mpsc::channel());
    event_loop.execute(move || _ = (started.send(()), released.recv())).unwrap();
    start.recv_timeout(LONG).unwrap();
    release
}

/// Makes tasks that report in the order they run.
pub struct Notes<T>(pub Sender<T>);

impl<T: Clone + Send + 'static> Notes<T> {
    pub fn new() -> (Self, Receiver<T>) {
        let (sender, receiver) = mpsc::channel();
        (Self(sender), receiver)
    }

    pub fn task(&self, note: T) -> impl Fn() + Send + use<T> {
        let sender = self.0.clone();
        move || _ = sender.send(note.clone())
    }
}

pub fn take<T>(receiver: &Receiver<T>, count: usize) -> Vec<T> {
    (0..count).map(|_| receiver.recv_timeout(LONG).unwrap()).collect()
}

pub fn promise_error<T>(result: netwright::Result<T>) -> PromiseError {
    *result.err().expect("a failure").downcast_ref().expect("a promise error")
}

pub fn loop_error(error: &netwright::Error) -> &LoopError {
    error.downcast_ref().expect("a loop error")
}

static LOG: Mutex<String> = Mutex::new(String::new());
static LOGGED: Condvar = Condvar::new();

/// Everything that the process logs from its first use on.
pub struct Logs;

impl Logs {
    pub fn capture() -> Self {
        static SUBSCRIBER: Once = Once::new();
        SUBSCRIBER
            .call_once(|| tracing_subscriber::fmt().with_thread_names(true).with_writer(|| Logs).init());
        // Another test's thread may have met a log statement just before the subscriber was in place.
        tracing::callsite::rebuild_interest_cache();
        Self
    }

    pub fn wait_for_line_with(&self, parts: &[&str]) {
        let missing =
            |log: &mut String| !log.lines().any(|line| parts.iter().all(|part| line.contains(part)));
        let (log, wait) = LOGGED.wait_timeout_while(LOG.lock().unwrap(), LONG, missing).unwrap();
        assert!(!wait.timed_out(), "no line with {parts:?} in:\n{log}");
    }

    pub fn mention(&self, text: &str) -> bool {
        LOG.lock().unwrap().contains(text)
    }
}

impl io::Write for Logs {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        LOG.lock().unwrap().push_str(&String::from_utf8_lossy(bytes));
        LOGGED.notify_all();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Runs the calling test's `body` in a process of its own that may open 64 descriptors.
pub fn in_small_process(body: fn()) {
    const MARK: &str = "NETWRIGHT_TEST_CHILD";
    if env::var_os(MARK).is_some() {
        return body();
    }
    let mut child = Command::new("sh");
    child.args(["-c", r#"ulimit -n 64 && exec "$0" --exact "$1""#]).env(MARK, "1");
    let output =
        child.arg(env::current_exe().unwrap()).arg(thread::current().name().unwrap()).output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains("1 passed"), "{report}");
}
