//! The doctor, which checks a connection stage by stage.

mod check;
mod view;

pub use check::{CheckEvent, CheckOutcome, ConnectionCheck, examine};
pub use view::open;
