//! The cluster's past, kept between runs.
//!
//! The past is made of plain types (`series`, `change`, `stalls`) that know nothing of files. The `recorder`
//! derives them from snapshots, and only `store` knows how they lie on disk.

mod change;
mod facts;
mod last_seen;
mod recorder;
mod sample;
mod series;
mod stalls;
mod store;
#[cfg(test)]
mod tests;

pub use change::{ChangeAction, ChangeFeed, ChangeKind, ClusterChange, FieldChange};
pub use facts::looks_like_a_login;
pub use last_seen::Viewer;
pub use recorder::{Clocks, Recorder};
use series::Period;
pub use series::{Curve, Measure, Measurement, Series, TimeSpan};
pub use stalls::RecordedStalls;
#[cfg(test)]
pub use store::{CHAIN, Migration};
pub use store::{Checksums, FileList, HistoryStore, by_urgency};
