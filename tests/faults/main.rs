//! The real binary with a connection or a disk that fails. It may give less, but never call that complete.

mod connection;
mod disk;
#[path = "../support/mod.rs"]
mod support;

use support::klane::{Klane, Run};

/// Runs a line of words. One that hangs fails the test.
fn run(klane: &Klane, line: &str) -> Run {
    klane.spawn(&Vec::from_iter(line.split(' '))).finish()
}
