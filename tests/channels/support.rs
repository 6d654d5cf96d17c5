//! A channel that records all that happens to it, with a plain socket as its peer.

use netwright::channel::ChannelConfig;
use netwright::prelude::*;
use netwright_tests::{PATIENCE, TestServer};
use std::io::Write;
use std::net::TcpStream;
use std::sync::{Arc, Condvar, Mutex, mpsc};

pub use crate::peer::*;

/// The result of a future that should finish at once.
#[track_caller]
pub fn outcome<T: Clone + Send + 'static>(future: &ChannelFuture<T>) -> Result<T> {
    let result = future.wait_timeout(PATIENCE);
    assert!(future.is_done(), "the future is still pending");
    result
}

#[track_caller]
pub fn failure<T: Clone + Send + 'static>(future: &ChannelFuture<T>) -> String {
    outcome(future).err().expect("the future succeeded").to_string()
}

/// Lets the loop poll, and so see all that loopback sockets were sent before this call.
pub fn settle(event_loop: &EventLoop) {
    for _ in 0..4 {
        let (done, wait) = mpsc::channel();
        event_loop.execute_after_turn(move || done.send(()).unwrap()).unwrap();
        wait.recv_timeout(PATIENCE).unwrap();
    }
}

/// Keeps the loop busy during `meanwhile`, so that all it does reaches the loop as one batch.
pub fn while_stopped<T>(event_loop: &EventLoop, meanwhile: impl FnOnce() -> T) -> T {
    let ((stopped, wait), (go, resume)) = (mpsc::channel(), mpsc::channel::<()>());
    event_loop.execute(move || _ = (stopped.send(()), resume.recv())).unwrap();
    wait.recv_timeout(PATIENCE).unwrap();
    let result = meanwhile();
    drop(go);
    result
}

pub struct Echo;

#[handler(writes = ByteBuf)]
impl Echo {
    fn channel_read(&mut self, ctx: &mut Context<Self>, bytes: ByteBuf) {
        ctx.write_and_flush(bytes);
    }
}

#[derive(Default)]
struct Entries {
    events: Vec<String>,
    reads: Vec<Vec<u8>>,
}

/// What handlers have seen. Outbound operations are in capitals.
#[derive(Clone, Default)]
pub struct Log(Arc<(Mutex<Entries>, Condvar)>);

impl Log {
    pub fn push(&self, event: impl Into<String>) {
        self.0.0.lock().unwrap().events.push(event.into());
        self.0.1.notify_all();
    }

    /// In one step, so that whoever waits for either the bytes or the event sees both.
    fn push_read(&self, bytes: &[u8]) {
        let mut entries = self.0.0.lock().unwrap();
        entries.reads.push(bytes.to_vec());
        entries.events.push("read".into());
        self.0.1.notify_all();
    }

    /// Records how `future` ends, as `"{name} ok"` or `"{name} failed"`.
    pub fn watch<T: Clone + Send + 'static>(&self, name: &'static str, future: &ChannelFuture<T>) {
        let log = self.clone();
        future.add_listener(move |result| {
            log.push(format!("{name} {}", if result.is_ok() { "ok" } else { "failed" }));
        });
    }

    pub fn events(&self) -> Vec<String> {
        self.0.0.lock().unwrap().events.clone()
    }

    /// The events that start with any of these.
    pub fn only(&self, starts: &[&str]) -> Vec<String> {
        self.events()
            .into_iter()
            .filter(|event| starts.iter().any(|start| event.starts_with(start)))
            .collect()
    }

    pub fn count(&self, event: &str) -> usize {
        self.events().iter().filter(|seen| *seen == event).count()
    }

    pub fn clear(&self) {
        self.0.0.lock().unwrap().events.clear();
    }

    pub fn read_sizes(&self) -> Vec<usize> {
        self.0.0.lock().unwrap().reads.iter().map(Vec::len).collect()
    }

    pub fn input(&self) -> Vec<u8> {
        self.0.0.lock().unwrap().reads.concat()
    }

    #[track_caller]
    fn wait(&self, what: &str, done: impl Fn(&Entries) -> bool) {
        let entries = self.0.0.lock().unwrap();
        let (entries, waited) = self.0.1.wait_timeout_while(entries, PATIENCE, |seen| !done(seen)).unwrap();
        let last = entries.events[entries.events.len().saturating_sub(30)..].to_vec();
        drop(entries);
        assert!(!waited.timed_out(), "no {what:?} after {last:?}");
    }

    /// Waits for an event that starts with this.
    #[track_caller]
    pub fn wait_for(&self, start: &str) {
        self.wait_for_count(start, 1);
    }

    #[track_caller]
    pub fn wait_for_count(&self, start: &str, count: usize) {
        self.wait(start, |seen| seen.events.iter().filter(|event| event.starts_with(start)).count() >= count);
    }

    #[track_caller]
    pub fn wait_for_input(&self, len: usize) {
        self.wait("input", |seen| seen.reads.iter().map(Vec::len).sum::<usize>() >= len);
    }
}

type Hook = Box<dyn FnMut(&mut Context<'_, Probe>)>;

/// Logs every callback, and runs a test's hooks in them.
pub struct Probe {
    log: Log,
    hooks: Vec<(&'static str, Hook)>,
    pub pauses: Vec<ReadPause>,
    pub keep_open: Option<KeepOpen>,
}

impl Probe {
    pub fn new(log: &Log) -> Self {
        Self { log: log.clone(), hooks: Vec::new(), pauses: Vec::new(), keep_open: None }
    }

    pub fn on(mut self, event: &'static str, hook: impl FnMut(&mut Context<'_, Self>) + 'static) -> Self {
        self.hooks.push((event, Box::new(hook)));
        self
    }

    fn saw(&mut self, ctx: &mut Context<'_, Self>, event: &str) {
        self.log.push(event);
        self.run_hooks(ctx, event);
    }

    fn run_hooks(&mut self, ctx: &mut Context<'_, Self>, event: &str) {
        self.hooks.iter_mut().filter(|(wanted, _)| *wanted == event).for_each(|(_, hook)| hook(ctx));
    }
}

#[handler(writes = ByteBuf)]
impl Probe {
    fn handler_added(&mut self, ctx: &mut Context<Self>) {
        self.saw(ctx, "added");
    }

    fn channel_registered(&mut self, ctx: &mut Context<Self>) {
        self.saw(ctx, "registered");
    }

    fn channel_active(&mut self, ctx: &mut Context<Self>) {
        self.saw(ctx, "active");
    }

    fn channel_read(&mut self, ctx: &mut Context<Self>, bytes: ByteBuf) {
        self.log.push_read(&bytes);
        self.run_hooks(ctx, "read");
    }

    fn channel_read_complete(&mut self, ctx: &mut Context<Self>) {
        self.saw(ctx, "complete");
    }

    fn channel_writability_changed(&mut self, ctx: &mut Context<Self>) {
        self.saw(ctx, "writability");
    }

    fn user_event_triggered(&mut self, ctx: &mut Context<Self>, event: UserEvent) {
        self.saw(ctx, &format!("{event:?}"));
    }

    fn exception_caught(&mut self, ctx: &mut Context<Self>, error: Error) {
        self.saw(ctx, &format!("error: {error}"));
        ctx.fire_exception_caught(error);
    }

    fn channel_inactive(&mut self, ctx: &mut Context<Self>) {
        self.saw(ctx, "inactive");
    }

    fn channel_unregistered(&mut self, ctx: &mut Context<Self>) {
        self.saw(ctx, "unregistered");
    }

    fn handler_removed(&mut self, ctx: &mut Context<Self>) {
        self.saw(ctx, "removed");
    }

    fn connect(&mut self, ctx: &mut Context<Self>, _: Address) {
        self.saw(ctx, "CONNECT");
    }

    fn read(&mut self, ctx: &mut Context<Self>) {
        self.saw(ctx, "READ");
    }

    fn shutdown_output(&mut self, ctx: &mut Context<Self>) {
        self.saw(ctx, "SHUTDOWN_OUTPUT");
    }

    fn deregister(&mut self, ctx: &mut Context<Self>) {
        self.saw(ctx, "DEREGISTER");
    }

    fn close(&mut self, ctx: &mut Context<Self>) {
        self.saw(ctx, "CLOSE");
    }
}

/// An accepted channel with a [`Probe`], and the socket at its other end.
pub struct Link {
    pub channel: Channel<ByteBuf>,
    pub log: Log,
    pub server: TestServer,
}

impl Link {
    pub fn new() -> (Self, TcpStream) {
        Self::with(|_| {})
    }

    pub fn with(change: impl FnOnce(&mut ChannelConfig)) -> (Self, TcpStream) {
        Self::of(ServerBootstrap::new().child_config(change))
    }

    pub fn of(bootstrap: ServerBootstrap) -> (Self, TcpStream) {
        let (log, (found, channels)) = (Log::default(), mpsc::channel());
        let probe_log = log.clone();
        let server = TestServer::bind(bootstrap.child_pipeline(move || {
            let found = found.clone();
            pipeline![Probe::new(&probe_log).on("active", move |ctx| _ = found.send(ctx.channel()))]
        }));
        let peer = server.connect();
        // Left to itself, the kernel grows a fast reader's buffer until it holds a whole flood.
        socket2::SockRef::from(&peer).set_recv_buffer_size(256 << 10).unwrap();
        let link = Self { channel: channels.recv_timeout(PATIENCE).unwrap().unwrap(), log, server };
        link.settle();
        (link, peer)
    }

    pub fn event_loop(&self) -> EventLoop {
        self.server.workers().next()
    }

    pub fn settle(&self) {
        settle(&self.event_loop());
    }

    /// Runs `call` as a callback of the probe.
    #[track_caller]
    pub fn run<T: Clone + Send + 'static>(
        &self,
        call: impl FnOnce(&mut Probe, &mut Context<'_, Probe>) -> T + Send + 'static,
    ) -> T {
        outcome(&self.channel.query(call)).unwrap()
    }

    pub fn on(&self, event: &'static str, hook: impl FnMut(&mut Context<'_, Probe>) + Send + 'static) {
        self.run(move |probe, _| probe.hooks.push((event, Box::new(hook))));
    }

    pub fn pause(&self) {
        self.run(|probe, ctx| probe.pauses.push(ctx.pause_reads()));
    }

    pub fn resume(&self) {
        self.run(|probe, _| drop(probe.pauses.pop()));
    }

    /// Has the peer send `bytes`, and lets the loop react.
    pub fn receive(&self, mut peer: &TcpStream, bytes: &[u8]) {
        peer.write_all(bytes).unwrap();
        self.settle();
    }

    /// Sends a [`FLOOD`], which stalls until the peer reads.
    pub fn flood(&self) -> ChannelFuture {
        let sent = self.run(|_, ctx| ctx.send(pattern(FLOOD)));
        self.settle();
        assert!(!sent.is_done());
        sent
    }
}
