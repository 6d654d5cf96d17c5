//! The `Date` line, formatted once a second on each thread.

use crate::buffer::OutBuf;
use std::cell::{Cell, RefCell};
use std::io::Write;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

const LEN: usize = "Date: Thu, 01 Jan 1970 00:00:00 GMT\r\n".len();

thread_local! {
    static LINE: RefCell<[u8; LEN]> = const { RefCell::new([0; LEN]) };
    static STALE_AT: Cell<Option<Instant>> = const { Cell::new(None) };
}

/// `now` is the loop's time, which spares a look at the system's.
#[inline(always)]
pub fn put(out: &mut OutBuf, now: Instant) {
    if STALE_AT.get().is_none_or(|stale_at| now >= stale_at) {
        refresh(now);
    }
    LINE.with_borrow(|line| out.put_slice(line));
}

#[cold]
fn refresh(now: Instant) {
    let since_epoch = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    let mut line = [0; LEN];
    write!(&mut line[..], "Date: {}\r\n", httpdate::HttpDate::from(UNIX_EPOCH + since_epoch))
        .expect("an HTTP date has a fixed length");
    LINE.set(line);
    let into_second = Duration::from_nanos(since_epoch.subsec_nanos().into());
    STALE_AT.set(Some(now + (Duration::from_secs(1) - into_second)));
}
