//! Settings of the whole process, made before anything else runs.

use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::config::is_secret;
use crate::connect::holds_a_secret;

/// An index keeps each of its segments open, and the usual limit of 1,024 is soon met with a few dozen indexes.
const OPEN_FILES: u64 = 16_384;

pub fn prepare() {
    // Libraries create the log and the index's database, and all that klane stores is private to the user.
    rustix::process::umask(rustix::fs::Mode::from_raw_mode(0o077));
    let limit = getrlimit(Resource::Nofile);
    let allowed = limit.maximum.map_or(OPEN_FILES, |most| most.min(OPEN_FILES));
    let _ = setrlimit(Resource::Nofile, Rlimit { current: limit.current.map(|current| current.max(allowed)), ..limit });
}

/// Every user can list a process's arguments. Call it once they are parsed, since it overwrites them. Only Linux allows it.
pub fn hide_secret_arguments() -> Option<()> {
    /// `arg_start` in proc_pid_stat(5), counted from the field after the program's name.
    const START_FIELD: usize = 45;
    let arguments: Vec<_> = std::env::args_os().collect();
    let is_about_a_connector = arguments.iter().any(|argument| argument.as_bytes().starts_with(b"connector"));
    let secret_of =
        |argument: &str| is_about_a_connector.then(|| secret_setting_in(argument)).flatten().or(secret_in(argument));
    let secrets: Vec<_> = arguments.iter().map(|argument| secret_of(argument.to_str()?)).collect();
    secrets.iter().flatten().next()?;
    let status = std::fs::read_to_string("/proc/self/stat").ok()?;
    let mut at: u64 = status.rsplit_once(')')?.1.split_whitespace().nth(START_FIELD)?.parse().ok()?;
    let memory = std::fs::OpenOptions::new().read(true).write(true).open("/proc/self/mem").ok()?;
    for (argument, secret) in arguments.iter().zip(secrets) {
        let mut found = vec![0; argument.len()];
        memory.read_exact_at(&mut found, at).ok().filter(|()| found == argument.as_bytes())?;
        if let Some(secret) = secret {
            memory.write_all_at(&vec![b'*'; secret.len()], at + secret.start as u64).ok()?;
        }
        at += argument.len() as u64 + 1;
    }
    Some(())
}

/// The value of a connector's setting, if there is a secret in it.
fn secret_setting_in(argument: &str) -> Option<Range<usize>> {
    let (key, value) = argument.split_once('=')?;
    holds_a_secret(key, value).then(|| key.len() + 1..argument.len())
}

/// The value of a secret property, or the login in a URL.
fn secret_in(argument: &str) -> Option<Range<usize>> {
    let assignment = argument.strip_prefix("-X=").unwrap_or(argument);
    match assignment.split_once('=') {
        Some((key, value)) if is_secret(&key.trim().to_ascii_lowercase()) => {
            Some(argument.len() - value.len()..argument.len())
        }
        _ => Some(argument.find("://")? + 3..argument.rfind('@')?).filter(|login| !login.is_empty()),
    }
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
