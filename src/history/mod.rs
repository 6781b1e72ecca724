//! What does klane keep between runs? The cluster's past, and the user's own: prompts, columns, searches and places.
//!
//! The past is made of plain types (`series`, `change`, `standstills`) that know nothing of files. The `recorder`
//! derives them from snapshots, and only `store` knows how they lie on disk.

mod change;
pub mod columns;
mod facts;
mod known;
pub mod places;
mod prompts;
mod recorder;
mod sample;
pub mod saved;
mod series;
mod standstills;
mod store;
#[cfg(test)]
mod tests;

pub use change::{Action, Change, ChangeKind, Detail, Feed};
pub use facts::looks_like_a_login;
pub use known::Viewer;
pub use prompts::{History, Kind, Store};
pub use recorder::{Now, Recorder};
use series::Period;
pub use series::{Curve, Figure, Measure, Series, Span};
pub use standstills::Standstills;
#[cfg(test)]
pub use store::{CHAIN, Migration};
pub use store::{Checksums, Listed, Store as Archive, by_urgency};

fn is_alive(process: i64) -> bool {
    let pid = i32::try_from(process).ok().filter(|pid| *pid > 0).and_then(rustix::process::Pid::from_raw);
    pid.is_some_and(|pid| rustix::process::test_kill_process(pid) != Err(rustix::io::Errno::SRCH))
}
