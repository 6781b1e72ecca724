//! The registry's subjects.

#[derive(Clone, Debug, Default)]
pub struct Subjects {}
