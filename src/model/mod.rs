//! The plain values that every other module speaks in.

mod advice;
mod blocking;
pub mod coverage;
pub mod dead_letter;
mod error_code;
pub mod histogram;
mod hit;
mod job;
pub mod masked;
pub mod number;
pub mod preview;
pub mod problem;
pub mod process;
pub mod record;
pub mod report;
mod supervised;
pub mod text;
pub mod time;
pub mod varint;

pub(crate) use advice::advice;
pub use advice::{Advice, AdvicePart, Named};
pub use blocking::off_thread;
pub use coverage::{Gap, GapReason, Warning, WarningKind};
pub use error_code::ErrorCode;
pub use hit::{Hit, HitContent};
pub use job::{Job, JobSender};
pub use masked::Masked;
pub use preview::Preview;
pub use problem::Problem;
pub use record::{Header, Headers, Record, RecordRef, Timestamp, TimestampKind};
pub use supervised::supervised;
