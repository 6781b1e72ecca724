//! What views and the frame are built from, and the few types from elsewhere that nearly all of them need.

pub use std::borrow::Cow;
pub use std::collections::{BTreeMap, BTreeSet};
pub use std::path::PathBuf;
pub use std::sync::Arc;
pub use std::time::{Duration, Instant};

pub use ratatui::layout::{Constraint, Layout, Margin, Rect, Size};
pub use ratatui::style::Style;

pub use super::components::*;
pub use super::content::*;
pub use super::files::{suggest, typed_path};
pub use super::keys::*;
pub use super::state::*;
pub use super::task::*;
pub use super::terminal::TerminalRequest;
pub use super::widgets::*;
pub use crate::model::{ErrorCode, Hit, Problem, Record, text, time};
pub use crate::payload::Side;
pub use crate::projection::{LaneId, Snapshot};
pub use crate::query::Query;
pub use crate::records::{Order, ReadStart, ReadSummary, Selection};
