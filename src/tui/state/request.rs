//! How views reach each other without importing each other: as data, through the state.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use super::{Effect, Scope, Target};
use crate::model::{Hit, Problem, Record};
use crate::records::explain::Contrast;
use crate::records::{LogEnds, Order, ReadStart};
use crate::tui::content::{LayoutSpec, RecordSort};
use crate::tui::keys::Command;

/// A view to open that no command and argument can name. The registry makes the view.
pub enum ViewRequest {
    Home,
    Records {
        scope: Scope,
        order: Order,
        start: ReadStart,
    },
    Tail(Scope),
    /// A tail that goes on from a search: what that `found`, oldest first, and where the logs ended then.
    TailAfter {
        scope: Scope,
        found: Vec<Hit>,
        ends: LogEnds,
    },
    Inspector(LayoutSpec),
    Topic(String),
    Group(String),
    /// The trace of this id.
    Trace(String),
    /// What is different about some of these records.
    Explain(Scope, Contrast),
    Change(Command, Target),
    /// Text to select with the mouse.
    Selectable {
        title: &'static str,
        text: String,
        remark: String,
    },
    /// Asks before an effect that quits or switches cluster.
    Leave {
        effect: Effect,
        losses: Vec<String>,
    },
}

/// News that every open view is given.
pub enum ViewEvent<'a> {
    /// A schema has come, or a topic's formats have changed.
    DecodingChanged,
    /// The whole record for a preview from the index. With `None`, Kafka no longer has it.
    Fetched { preview: &'a Hit, whole: Result<Option<&'a Arc<Record>>, &'a Problem> },
    /// A change has ended. It wrote or deleted records of these topics.
    Changed { topics: &'a BTreeSet<&'a str> },
    /// Home is to select this topic.
    SelectTopic(&'a str),
    /// The text to find in the top view, as far as it is typed.
    FindText(&'a str),
    /// The list on top is to show these records from now on.
    Rescope(&'a Scope),
    /// The list of records on top is to take this order.
    Sort(&'a RecordSort),
    /// A place is about to be opened. Its lines expect Home's first pane, and if it is Home's own, lists as at the start.
    Returned { to_home: bool },
    /// What the last frame cost.
    Drawn { took: Duration, bytes: usize },
}
