//! The cluster's history: what changed, and charts of rates and lag.

mod changed;
mod chart;
mod time_range;

pub use changed::open_changed;
pub use chart::open_chart;
pub use time_range::TimeRange;
