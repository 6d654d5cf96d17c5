//! Which of a stage's futures have been woken. They share one task, which polls only those.

use crate::executor::sync::unpoisoned;
use std::future::poll_fn;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::AcqRel;
use std::sync::{Arc, Mutex};
use std::task::{Poll, Wake, Waker};

#[derive(Default)]
pub(super) struct Woken(Mutex<List>);

#[derive(Default)]
struct List {
    slots: Vec<usize>,
    watcher: Option<Waker>,
}

impl Woken {
    /// Waits until some slot has been woken.
    pub async fn any(self: Arc<Self>) {
        poll_fn(|cx| {
            let mut list = unpoisoned(self.0.lock());
            if !list.slots.is_empty() {
                return Poll::Ready(());
            }
            list.watcher = Some(cx.waker().clone());
            Poll::Pending
        })
        .await;
    }

    pub fn take(&self) -> Vec<usize> {
        std::mem::take(&mut unpoisoned(self.0.lock()).slots)
    }
}

/// The waker of one slot.
pub(super) struct SlotWaker {
    slot: usize,
    listed: AtomicBool,
    woken: Arc<Woken>,
}

impl SlotWaker {
    pub fn new(slot: usize, woken: Arc<Woken>) -> Arc<Self> {
        Arc::new(Self { slot, listed: false.into(), woken })
    }

    /// Called before a poll, so that a wake during it counts.
    pub fn rearm(&self) {
        self.listed.swap(false, AcqRel);
    }
}

impl Wake for SlotWaker {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        if !self.listed.swap(true, AcqRel) {
            let mut list = unpoisoned(self.woken.0.lock());
            list.slots.push(self.slot);
            let watcher = list.watcher.take();
            drop(list);
            watcher.into_iter().for_each(Waker::wake);
        }
    }
}
