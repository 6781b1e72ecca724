//! The plain values that every other module speaks in.

mod blocking;
pub mod coverage;
pub mod dead_letter;
pub mod histogram;
pub mod masked;
pub mod number;
pub mod preview;
pub mod problem;
pub mod process;
pub mod record;
mod supervised;
pub mod text;
pub mod time;

pub use blocking::off_thread;
pub use coverage::{Gap, GapReason, Warning, WarningKind};
pub use masked::Masked;
pub use preview::Preview;
pub use problem::Problem;
pub use record::{Header, Headers, Record, RecordRef, StandIn, Timestamp, TimestampKind};
pub use supervised::supervised;
