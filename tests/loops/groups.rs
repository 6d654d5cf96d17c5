use std::fs::File;
use std::sync::{Barrier, mpsc};
use std::time::{Duration, Instant};
use std::{iter, thread};

use netwright::event_loop::{EventLoop, EventLoopGroup, LoopError, LoopState};

use crate::support::*;

#[test]
fn size_zero_means_two_loops_for_each_core() {
    assert_eq!(
        EventLoopGroup::new(0).unwrap().loops().len(),
        2 * thread::available_parallelism().unwrap().get()
    );
}

#[test]
fn loops_are_chosen_round_robin_whatever_the_size() {
    for size in [1, 3, 4, 6] {
        let group = EventLoopGroup::new(size).unwrap();
        let handles = [group.clone(), group.clone()];
        for turn in 0..3 * size {
            assert_eq!(handles[turn % 2].next(), group.loops()[turn % size]);
        }
    }
}

#[test]
fn threads_are_named_for_pool_group_and_loop() {
    let group = EventLoopGroup::builder().loops(2).name("pool").build().unwrap();
    let name = group.loops()[1].submit(|| thread::current().name().unwrap().to_owned()).wait().unwrap();
    let parts: Vec<_> = name.split('-').collect();
    assert!(matches!(parts[..], ["pool", number, "2"] if number.parse::<u32>().is_ok()), "{name}");
}

#[test]
fn a_loop_starts_one_thread_and_only_when_given_work() {
    let (group, barrier) = (EventLoopGroup::new(2).unwrap(), Barrier::new(4));
    let submit = || {
        barrier.wait();
        group.loops()[0].submit(|| thread::current().id()).wait().unwrap()
    };
    let threads =
        thread::scope(|scope| [(); 4].map(|()| scope.spawn(submit)).map(|racer| racer.join().unwrap()));
    assert_eq!(threads, [threads[0]; 4]);
    group.stats().wait().unwrap();
    let states: Vec<_> = group.loops().iter().map(EventLoop::state).collect();
    assert_eq!(states, [LoopState::Started, LoopState::NotStarted]);
}

#[test]
fn a_group_is_only_as_far_on_as_its_slowest_loop() {
    let group = EventLoopGroup::new(2).unwrap();
    stop(&group.next().into());
    assert!(!group.is_shutting_down() && !group.terminated().is_done());
    let held = block(&group.next());
    let terminated = group.shutdown_gracefully_with(Duration::ZERO, LONG);
    assert!(group.is_shutting_down() && !group.is_shut_down() && !terminated.cancel());
    drop(held);
    terminated.wait_timeout(LONG).unwrap();
    assert!(group.is_shut_down() && group.is_terminated());
}

#[test]
fn settings_out_of_range_are_named() {
    let builder = EventLoopGroup::builder;
    for (builder, setting) in [
        (builder().io_ratio(0), "io_ratio"),
        (builder().io_ratio(101), "io_ratio"),
        (builder().name("a\0b"), "name"),
        (builder().blocking_threads(0), "blocking_threads"),
        (builder().stall_warning(Some(Duration::ZERO)), "stall_warning"),
        (builder().idle_trim(Duration::ZERO), "idle_trim"),
    ] {
        let error = builder.build().unwrap_err();
        assert!(matches!(loop_error(&error), LoopError::InvalidSetting { name, .. } if *name == setting));
    }
}

#[test]
fn a_dropped_group_finishes_its_timers_and_offloaded_work_and_then_ends() {
    let ((group, event_loop), (notes, ran)) = (one_loop(), Notes::new());
    let ((release, released), answer) = (mpsc::channel::<()>(), notes.task("answer"));
    event_loop.offload(move || _ = released.recv()).add_listener(move |_| {
        assert!(EventLoop::current().is_some());
        answer();
    });
    event_loop.schedule(5 * MS, notes.task("timer")).unwrap();
    drop(group);
    assert_eq!(take(&ran, 1), ["timer"]);
    drop(release);
    event_loop.terminated().wait_timeout(LONG).unwrap();
    assert_eq!(take(&ran, 1), ["answer"]);
}

#[test]
fn a_group_of_one_loop_keeps_that_loop() {
    let (group, event_loop) = one_loop();
    let single = EventLoopGroup::from(event_loop.clone());
    drop(group);
    assert_eq!(single.next().submit(EventLoop::current).wait().unwrap(), Some(event_loop.clone()));
    drop(single);
    event_loop.terminated().wait_timeout(LONG).unwrap();
}

fn all_free_descriptors() -> Vec<File> {
    iter::from_fn(|| File::open("/dev/null").ok()).collect()
}

#[test]
fn a_group_that_cannot_open_every_selector_fails_and_keeps_none() {
    in_small_process(|| {
        let free = all_free_descriptors().len();
        assert!(matches!(loop_error(&EventLoopGroup::new(100).unwrap_err()), LoopError::Selector(_)));
        assert_eq!(all_free_descriptors().len(), free);
    });
}

#[test]
fn a_loop_keeps_its_selector_when_it_can_open_no_other() {
    in_small_process(|| {
        let (_group, event_loop) = one_loop();
        let _taken = all_free_descriptors();
        assert!(matches!(
            loop_error(&event_loop.rebuild_selector().wait().unwrap_err()),
            LoopError::Selector(_)
        ));
        assert_eq!(event_loop.stats().wait().unwrap().selector_rebuilds, 0);
    });
}

#[test]
#[cfg(target_os = "linux")]
fn a_dropped_group_leaves_no_thread_and_no_descriptor() {
    in_small_process(|| {
        let threads = || std::fs::read_dir("/proc/self/task").unwrap().count();
        let (threads_before, free, start) = (threads(), all_free_descriptors().len(), Instant::now());
        let group = EventLoopGroup::builder().loops(3).blocking_keep_alive(10 * LONG).build().unwrap();
        group.next().submit(|| {}).wait().unwrap();
        group.next().offload(|| {}).wait().unwrap();
        let terminated = group.terminated();
        drop(group);
        terminated.wait_timeout(LONG).unwrap();
        assert_eq!(all_free_descriptors().len(), free);
        while threads() > threads_before {
            assert!(start.elapsed() < LONG, "a thread is left");
            thread::yield_now();
        }
    });
}
