//! Other processes on this host.

pub fn is_alive(process: i64) -> bool {
    let pid = i32::try_from(process).ok().filter(|pid| *pid > 0).and_then(rustix::process::Pid::from_raw);
    pid.is_some_and(|pid| rustix::process::test_kill_process(pid) != Err(rustix::io::Errno::SRCH))
}
