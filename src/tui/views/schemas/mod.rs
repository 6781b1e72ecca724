//! The schema registry's subjects, and one subject's versions.

mod subject;
mod subjects;

pub use subject::{names, open_by_name, open_for_record};
pub use subjects::SubjectsView;
