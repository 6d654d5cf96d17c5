//! The process's descriptors.

pub fn count() -> usize {
    std::fs::read_dir("/dev/fd").unwrap().count()
}

/// Sets how many the process may have, and returns the limit that it had.
pub fn set_limit(soft: libc::rlim_t) -> libc::rlim_t {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the pointer is to a live `rlimit`.
    assert_eq!(unsafe { libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) }, 0);
    let before = std::mem::replace(&mut limit.rlim_cur, soft);
    // SAFETY: as above.
    let refused = unsafe { libc::setrlimit(libc::RLIMIT_NOFILE, &limit) } != 0;
    assert!(!refused, "{soft} descriptors are needed, and the hard limit is {}", limit.rlim_max);
    before
}
