//! One thing in the cluster that differed between two looks.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::TimeSpan;

/// What kind of thing changed.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ChangeKind {
    Broker,
    BrokerConfig,
    Topic,
    TopicConfig,
    Leader,
    Group,
    Schema,
}

impl ChangeKind {
    pub const ALL: [Self; 7] =
        [Self::Broker, Self::BrokerConfig, Self::Topic, Self::TopicConfig, Self::Leader, Self::Group, Self::Schema];

    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// Whether the thing came, went or changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ChangeAction {
    Added,
    Changed,
    Removed,
}

/// One field's old and new value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct FieldChange {
    pub field: String,
    pub old: Option<String>,
    pub new: Option<String>,
}

/// One thing in the cluster that differed between two snapshots.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClusterChange {
    /// When it was noticed, in epoch milliseconds.
    pub at: i64,
    /// When it was last known not to have happened.
    pub after: i64,
    pub kind: ChangeKind,
    /// Of the topic, group or subject, or the broker's id.
    pub name: String,
    pub action: ChangeAction,
    pub details: Vec<FieldChange>,
}

impl ClusterChange {
    /// It happened at some moment of this.
    pub fn span(&self) -> TimeSpan {
        TimeSpan { from: self.after, to: self.at.saturating_add(1) }
    }

    pub(super) fn span_of_all(changes: &[Self]) -> Option<TimeSpan> {
        let widest =
            |one: TimeSpan, other: TimeSpan| TimeSpan { from: one.from.min(other.from), to: one.to.max(other.to) };
        changes.iter().map(Self::span).reduce(widest)
    }

    /// Whether both may be sightings of one event.
    pub(super) fn is_also(&self, other: &Self) -> bool {
        (self.kind, &self.name, self.action, &self.details) == (other.kind, &other.name, other.action, &other.details)
            && self.span().shared_with(other.span()).is_some()
    }

    pub fn in_words(&self) -> String {
        let details = || self.details.iter().map(|detail| self.phrase(detail));
        let verb = match (self.kind, self.action) {
            (_, ChangeAction::Changed) => return details().collect::<Vec<_>>().join(", "),
            (ChangeKind::Broker, ChangeAction::Added) => "came up",
            (ChangeKind::Broker, ChangeAction::Removed) => return "went down".into(),
            (_, ChangeAction::Added) => "created",
            (_, ChangeAction::Removed) => return "deleted, or no longer visible".into(),
        };
        [verb.to_owned()].into_iter().chain(details()).filter(|words| !words.is_empty()).collect::<Vec<_>>().join(", ")
    }

    fn phrase(&self, FieldChange { field, old, new }: &FieldChange) -> String {
        match (self.kind, old.as_deref(), new.as_deref()) {
            (ChangeKind::Topic, None, _) if field == "id" => String::new(),
            (ChangeKind::Topic, ..) if field == "id" => "deleted and created again".into(),
            (ChangeKind::Group, _, Some(member)) => format!("{member} joined"),
            (ChangeKind::Group, Some(member), None) => format!("{member} left"),
            (ChangeKind::Schema, None, Some(id)) => format!("{field} registered ({id})"),
            (ChangeKind::Schema, _, None) => format!("{field} deleted"),
            (_, None, Some(value)) if self.action == ChangeAction::Added => format!("{field} {value}"),
            (_, old, new) => format!("{field} {} -> {}", old.unwrap_or("default"), new.unwrap_or("default")),
        }
    }
}

/// What is known of a span of time.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ChangeFeed {
    /// Newest first.
    pub changes: Vec<ClusterChange>,
    /// There were older ones past the limit.
    pub limited: bool,
    /// Oldest first. What changed and changed back in these is not known.
    pub unwatched: Vec<TimeSpan>,
}
