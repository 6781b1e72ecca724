//! What the black-box tests share: the binary, the demo cluster, and real Kafka.

#![allow(dead_code, reason = "each test binary uses its own part of this")]

pub mod http;
pub mod klane;
pub mod lab;
pub mod outage;
pub mod proxy;
#[path = "../terminal/pty.rs"]
pub mod pty;
pub mod wire;

use std::time::{Duration, Instant};

/// Far longer than anything should take, even on a busy machine.
pub const PATIENCE: Duration = Duration::from_secs(90);

/// Asks again and again until the answer is `Some`.
#[track_caller]
pub fn eventually<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let give_up = Instant::now() + PATIENCE;
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(Instant::now() < give_up, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}
