//! Settings of the whole process, made before anything else runs.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// An index keeps each of its segments open, and the usual limit of 1,024 is soon met with a few dozen indexes.
const OPEN_FILES: u64 = 16_384;

pub fn prepare() {
    // Libraries create the log and the index's database, and all that klane stores is private to the user.
    rustix::process::umask(rustix::fs::Mode::from_raw_mode(0o077));
    let limit = getrlimit(Resource::Nofile);
    let allowed = limit.maximum.map_or(OPEN_FILES, |most| most.min(OPEN_FILES));
    let _ = setrlimit(Resource::Nofile, Rlimit { current: limit.current.map(|it| it.max(allowed)), ..limit });
}

/// For a front end that runs lanes. glibc keeps up to eight heaps a core, and each would grow to hold the largest table
/// that any of its threads ever built. A scan is a little faster with them, so commands leave this alone.
pub fn share_heaps() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[allow(unsafe_code, reason = "no crate wraps mallopt")]
    // SAFETY: it takes two numbers, and locks what it changes.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
}

/// For a command that may read gigabytes. glibc would give each fetch's buffer back to the kernel, and fault it in again.
pub fn keep_buffers() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[allow(unsafe_code, reason = "no crate wraps mallopt")]
    // SAFETY: each takes two numbers, and locks what it changes.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 16 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 24 << 20);
    }
}

/// With the usual 64 kB, an export and its reader would spend much of their time waking each other.
pub fn widen_pipe() {
    #[cfg(target_os = "linux")]
    #[allow(unsafe_code, reason = "the call is the same for any descriptor")]
    // SAFETY: it takes numbers alone, and fails with no effect if stdout is not a pipe.
    unsafe {
        libc::fcntl(libc::STDOUT_FILENO, libc::F_SETPIPE_SZ, 1 << 20);
    }
}
