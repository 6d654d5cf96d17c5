use std::io::Write;
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::sync::mpsc::{self, Receiver, Sender};

use super::*;
use crate::Error;
use crate::event_loop::EventLoopGroup;
use crate::event_loop::reactor::faults;
use crate::executor::{Key, Readiness, Resident, ShutdownPhase, Submit};

const LONG: Duration = Duration::from_secs(60);

#[derive(Debug, PartialEq)]
enum Seen {
    Ready(Readiness),
    Told(ShutdownPhase),
    Failed,
}

struct Socket {
    key: Key,
    stream: UnixStream,
    leaves_at: ShutdownPhase,
    movable: bool,
    seen: Sender<Seen>,
}

impl Socket {
    fn leave(&self) {
        reactor::deregister(self.stream.as_raw_fd());
        Executor::current().unwrap().remove(self.key);
    }
}

impl Resident for Socket {
    fn ready(&self, readiness: Readiness) {
        _ = self.seen.send(Seen::Ready(readiness));
        if readiness.contains(Readiness::HANGUP) {
            self.leave();
        }
    }

    fn shut_down(&self, phase: ShutdownPhase) {
        _ = self.seen.send(Seen::Told(phase));
        if phase == self.leaves_at {
            self.leave();
        }
    }

    fn fd(&self) -> Option<RawFd> {
        Some(if self.movable { self.stream.as_raw_fd() } else { RawFd::MAX })
    }

    fn fail(&self, _: Error) {
        _ = self.seen.send(Seen::Failed);
        self.leave();
    }
}

/// Puts one end of a socket pair on the group's loop, and gives the other.
fn socket(group: &EventLoopGroup, leaves_at: ShutdownPhase, movable: bool) -> (UnixStream, Receiver<Seen>) {
    let ((stream, peer), (seen, calls)) = (UnixStream::pair().unwrap(), mpsc::channel());
    let register = move |executor: &Rc<Executor>| {
        let socket = executor.insert(|key| Rc::new(Socket { key, stream, leaves_at, movable, seen }));
        reactor::register(socket.stream.as_raw_fd(), socket.key).unwrap();
    };
    group.next().remote().submit(Submit::Normal, register).unwrap();
    assert_eq!(calls.recv_timeout(LONG), Ok(Seen::Ready(Readiness::WRITABLE)));
    (peer, calls)
}

/// How often the selector has been replaced once the loop has been through the injected polls.
fn rebuilds_after(group: &EventLoopGroup, inject: impl FnOnce() + Send + 'static) -> u64 {
    let (event_loop, (done, exhausted)) = (group.next(), mpsc::channel());
    let inject = move || {
        inject();
        faults::when_exhausted(done);
    };
    event_loop.execute(inject).unwrap();
    exhausted.recv_timeout(LONG).unwrap();
    event_loop.stats().wait().unwrap().selector_rebuilds
}

#[test]
fn the_task_budget_follows_the_io_ratio() {
    let budgets = [1, 20, 50, 80, 100].map(|ratio| task_budget(Duration::from_millis(8), ratio));
    let expected = [Some(792), Some(32), Some(8), Some(2), None].map(|ms| ms.map(Duration::from_millis));
    assert_eq!(budgets, expected);
}

#[test]
fn the_selector_is_replaced_at_512_empty_wake_ups_in_a_row() {
    let group = EventLoopGroup::new(1).unwrap();
    assert_eq!(rebuilds_after(&group, || faults::wake_empty(511)), 0);
    assert_eq!(rebuilds_after(&group, || faults::wake_empty(511)), 0, "work resets the count");
    assert_eq!(rebuilds_after(&group, || faults::wake_empty(512)), 1);
}

#[test]
fn a_threshold_below_three_never_replaces_the_selector() {
    let rebuilds = [2, 3].map(|threshold| {
        let group = EventLoopGroup::builder().loops(1).rebuild_threshold(threshold).build().unwrap();
        rebuilds_after(&group, || faults::wake_empty(9))
    });
    assert_eq!(rebuilds, [0, 3]);
}

#[test]
fn the_end_of_a_long_wait_is_no_empty_wake_up() {
    let group = EventLoopGroup::builder().loops(1).rebuild_threshold(3).build().unwrap();
    let (event_loop, (done, ran)) = (group.next(), mpsc::channel());
    let timer = event_loop.clone();
    let two_empty_then_a_long_wait = move || {
        faults::wake_empty(2);
        timer.schedule(Duration::from_millis(300), move || done.send(()).unwrap()).unwrap();
    };
    event_loop.execute(two_empty_then_a_long_wait).unwrap();
    ran.recv_timeout(LONG).unwrap();
    assert_eq!(event_loop.stats().wait().unwrap().selector_rebuilds, 0);
}

#[test]
fn interrupted_polls_neither_pause_the_loop_nor_count_as_empty() {
    let group = EventLoopGroup::new(1).unwrap();
    assert_eq!(rebuilds_after(&group, || faults::fail(2000, ErrorKind::Interrupted)), 0);
}

#[test]
fn a_failed_poll_still_runs_tasks_and_then_pauses() {
    let (group, (sender, times)) = (EventLoopGroup::new(1).unwrap(), mpsc::channel());
    let event_loop = group.next();
    let (again, ran) = (event_loop.clone(), move || sender.send(Instant::now()).unwrap());
    let break_poll = move || {
        faults::fail(1, ErrorKind::Other);
        again.execute(ran.clone()).unwrap();
        again.schedule(Duration::from_millis(300), ran).unwrap();
    };
    event_loop.execute_after_turn(break_poll).unwrap();
    let [before, after] = [(); 2].map(|()| times.recv_timeout(LONG).unwrap());
    assert!(after - before >= PAUSE_AFTER_FAILURE);
}

#[test]
fn a_new_selector_keeps_the_channels_that_move_and_fails_the_rest() {
    let group = EventLoopGroup::new(1).unwrap();
    let (mut peer, moved) = socket(&group, ShutdownPhase::Drain, true);
    let (_peer, stuck) = socket(&group, ShutdownPhase::Drain, false);
    group.next().rebuild_selector().wait().unwrap();
    assert_eq!(stuck.recv_timeout(LONG), Ok(Seen::Failed));

    let both = Ok(Seen::Ready(Readiness::READABLE | Readiness::WRITABLE));
    assert_eq!(moved.recv_timeout(LONG), both);
    assert_eq!(moved.recv_timeout(LONG), Ok(Seen::Ready(Readiness::WRITABLE)));
    peer.write_all(b"x").unwrap();
    assert_eq!(moved.recv_timeout(LONG), both);
}

#[test]
fn a_stream_of_tasks_does_not_starve_io() {
    fn again(executor: &Rc<Executor>) {
        if executor.resident_count() > 0 {
            executor.remote().submit(Submit::Normal, again).unwrap();
        }
    }
    let group = EventLoopGroup::new(1).unwrap();
    let (peer, calls) = socket(&group, ShutdownPhase::Drain, true);
    group.next().remote().submit(Submit::Normal, again).unwrap();
    group.next().submit(|| {}).wait().unwrap();
    drop(peer);
    assert_eq!(calls.recv_timeout(LONG), Ok(Seen::Ready(Readiness::all())));
}

#[test]
fn io_and_timers_go_on_while_channels_drain() {
    let group = EventLoopGroup::new(1).unwrap();
    let (peer, calls) = socket(&group, ShutdownPhase::Abort, true);
    let terminated = group.shutdown_gracefully_with(Duration::ZERO, Duration::MAX);
    assert_eq!(calls.recv_timeout(LONG), Ok(Seen::Told(ShutdownPhase::StopAccepting)));
    assert_eq!(calls.recv_timeout(LONG), Ok(Seen::Told(ShutdownPhase::Drain)));
    group.next().schedule(Duration::from_millis(5), || drop(peer)).unwrap().future().wait().unwrap();
    terminated.wait_timeout(LONG).unwrap();
    assert_eq!(calls.iter().collect::<Vec<_>>(), [Seen::Ready(Readiness::all())]);
}

#[test]
fn a_channel_that_will_not_drain_is_aborted_at_the_timeout() {
    let group = EventLoopGroup::new(1).unwrap();
    let (_peer, calls) = socket(&group, ShutdownPhase::Abort, true);
    group.shutdown_gracefully_with(Duration::ZERO, Duration::from_millis(20)).wait_timeout(LONG).unwrap();
    let phases = [ShutdownPhase::StopAccepting, ShutdownPhase::Drain, ShutdownPhase::Abort];
    assert_eq!(calls.iter().collect::<Vec<_>>(), phases.map(Seen::Told));
}

#[test]
fn a_dropped_group_serves_its_channels_until_they_close() {
    let group = EventLoopGroup::new(1).unwrap();
    let ((peer, calls), event_loop) = (socket(&group, ShutdownPhase::Drain, true), group.next());
    drop(group);
    (0..3).for_each(|_| event_loop.submit(|| {}).wait().unwrap());
    drop(peer);
    event_loop.terminated().wait_timeout(LONG).unwrap();
    assert_eq!(calls.iter().collect::<Vec<_>>(), [Seen::Ready(Readiness::all())]);
}
