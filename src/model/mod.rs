//! The plain values that every other module speaks in.

pub mod coverage;
pub mod number;
pub mod problem;
pub mod record;
pub mod time;

pub use coverage::{Gap, GapReason, Warning, WarningKind};
pub use problem::Problem;
pub use record::{Header, Headers, Record, RecordRef, Timestamp, TimestampKind};
