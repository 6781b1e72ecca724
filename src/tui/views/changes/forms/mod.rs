//! The form of each change: its fields, what fills them at the start, and the change that they come to.

mod access;
mod choose;
mod connectors;
mod form;
mod groups;
mod moves;
mod records;
mod schemas;
mod topics;

use super::tasks::{FormResult, TextSource};
pub use choose::form_for;
pub use form::{ChangeForm, Id};
