//! The clusters to choose from, and the form that adds one.

mod connect;
mod list;

pub use connect::ConnectView;
pub use list::{names, switch};
