//! One record in full. It also stands beside a list of records, as a preview.

mod draw;
mod readers;
mod state;
mod view;

pub use draw::draw_pane;
pub use state::{InspectorView, is_large};
pub use view::{on_top, selected_value, side_width};
