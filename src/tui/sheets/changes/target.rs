//! What the user is looking at when they ask for a change.

use std::sync::Arc;

use crate::kafka::change::ConfigOwner;
use crate::model::Hit;
use crate::model::dead_letter::DeadLetter;
use crate::projection::{Acl, Config, Quota, ScramUser};
use crate::tui::keys::Command;
use crate::tui::state::{AnyList, Pane, Scope, State, View};

/// An inner `None` is a list of such things with nothing selected.
#[derive(Clone, Default)]
pub enum Target {
    #[default]
    Nothing,
    Topic(Option<String>),
    Partition {
        topic: String,
        partition: i32,
    },
    /// With the topic that it was listed for.
    Group {
        group: String,
        topic: Option<String>,
    },
    Commit {
        group: String,
        topic: String,
        partition: i32,
    },
    Records(Box<Scope>, Option<Hit>),
    Config(ConfigOwner, Option<Arc<Config>>),
    Acl(Option<Acl>),
    Quota(Option<Quota>),
    User(Option<ScramUser>),
    Subject(Option<String>),
    /// By its number in the journal.
    Change(u64),
}

impl Target {
    /// A sheet names its own, through `offer`.
    pub(super) fn in_view(state: &State) -> Self {
        let home = &state.home;
        let group = |group: Option<String>, topic| group.map(|group| Self::Group { group, topic });
        let found = match (state.base(), home.focus) {
            (None, Pane::Topics) => Some(Self::Topic(home.topics.selected_name())),
            (None, Pane::Groups) => {
                group(home.groups.selected_name(), home.topics.selected_name().filter(|_| !home.shows_all_groups))
            }
            (None, Pane::Tail) | (Some(View::Records(_) | View::Tail(_)), _) => {
                state.scope().map(|scope| Self::Records(Box::new(scope.clone()), state.selected_hit()))
            }
            (Some(View::Topic(it)), _) if it.on_lower => group(it.lower.selected_name(), Some(it.name.clone())),
            (Some(View::Topic(it)), _) => Some(match it.upper.selected() {
                Some(row) => Self::Partition { topic: it.name.clone(), partition: row.partition.id },
                None => Self::Topic(Some(it.name.clone())),
            }),
            (Some(View::Group(it)), _) => match it.upper.selected().filter(|_| !it.on_lower) {
                Some(row) => Some(Self::Commit {
                    group: it.name.clone(),
                    topic: row.offsets.topic.to_string(),
                    partition: row.offsets.partition,
                }),
                None => group(Some(it.name.clone()), None),
            },
            // A record may be inspected from a sheet.
            (Some(_), _) => (state.selected_hit())
                .map(|record| Self::Records(Box::new(Scope::of(vec![record.topic.to_string()])), Some(record))),
            (None, _) => None,
        };
        found.unwrap_or_default()
    }

    pub(super) fn topic(&self) -> Option<&str> {
        match self {
            Self::Topic(topic) | Self::Group { topic, .. } => topic.as_deref(),
            Self::Partition { topic, .. } | Self::Commit { topic, .. } | Self::Config(ConfigOwner::Topic(topic), _) => {
                Some(topic)
            }
            Self::Records(_, Some(record)) => Some(&record.topic),
            Self::Records(scope, None) => scope.topic(),
            _ => None,
        }
    }

    pub(super) fn group(&self) -> Option<&str> {
        if let Self::Group { group, .. } | Self::Commit { group, .. } = self { Some(group) } else { None }
    }

    pub(super) fn record(&self) -> Option<&Hit> {
        if let Self::Records(_, record) = self { record.as_ref() } else { None }
    }

    pub(super) fn partition(&self) -> Option<i32> {
        match self {
            Self::Partition { partition, .. } | Self::Commit { partition, .. } => Some(*partition),
            _ => self.record().map(|record| record.partition),
        }
    }

    /// `new`, `edit` and `delete` stand for another command, or here for none.
    pub(super) fn meaning_of(&self, command: Command) -> Option<Command> {
        use Command::*;
        let [new, edit, delete] = match self {
            Self::Nothing | Self::Change(_) => [None; 3],
            Self::Topic(_) => [CreateTopic, SetConfig, DeleteTopic].map(Some),
            Self::Partition { .. } => [Some(AddPartitions), None, Some(DeleteRecords)],
            Self::Group { .. } => [None, Some(ResetOffsets), Some(DeleteGroup)],
            Self::Commit { .. } => [None, Some(ResetOffsets), Some(DeleteOffsets)],
            Self::Records(..) => [Some(Produce), Some(Resend), None],
            Self::Config(..) => [SetConfig, SetConfig, ResetConfig].map(Some),
            Self::Acl(_) => [Some(CreateAcl), None, Some(DeleteAcl)],
            Self::Quota(_) => [SetQuota, SetQuota, DeleteQuota].map(Some),
            Self::User(_) => [SetUser, SetUser, DeleteUser].map(Some),
            Self::Subject(_) => [RegisterSchema, RegisterSchema, DeleteSubject].map(Some),
        };
        match command {
            New => new,
            Edit => edit,
            Delete => delete,
            _ => Some(command),
        }
    }

    /// The changes that concern it, the likeliest first.
    pub(super) fn changes(&self) -> &'static [Command] {
        use Command::*;
        match self {
            Self::Nothing => &[],
            Self::Topic(_) | Self::Partition { .. } => {
                &[Produce, SetConfig, AddPartitions, Redrive, Probe, DeleteRecords, DeleteTopic]
            }
            Self::Group { .. } | Self::Commit { .. } => &[ResetOffsets, Skip, DeleteOffsets, DeleteGroup],
            Self::Records(_, Some(hit))
                if hit.record().is_some_and(|record| DeadLetter::read(&record.view()).is_some()) =>
            {
                &[Redrive, Resend, Produce, DeleteRecords]
            }
            Self::Records(..) => &[Resend, Produce, Redrive, ResetOffsets, DeleteRecords],
            Self::Config(..) => &[SetConfig, ResetConfig],
            Self::Acl(_) => &[CreateAcl, DeleteAcl],
            Self::Quota(_) => &[SetQuota, DeleteQuota],
            Self::User(_) => &[SetUser, DeleteUser],
            Self::Subject(_) => &[RegisterSchema, SetCompatibility, DeleteSubject],
            Self::Change(_) => &[Undo],
        }
    }

    pub(super) fn name(&self) -> Option<String> {
        Some(match self {
            Self::Partition { topic, partition } => format!("{topic} p{partition}"),
            Self::Group { group, .. } => group.clone(),
            Self::Commit { group, topic, partition } => format!("{group} in {topic} p{partition}"),
            Self::Records(_, Some(record)) => format!("{} {}@{}", record.topic, record.partition, record.offset),
            Self::Config(_, Some(config)) => config.name.clone(),
            Self::Acl(acl) => acl.as_ref()?.principal.clone(),
            Self::Quota(quota) => quota.as_ref()?.applies_to(),
            Self::User(user) => user.as_ref()?.name.clone(),
            Self::Subject(subject) => subject.clone()?,
            Self::Change(id) => format!("change {id}"),
            _ => self.topic()?.to_owned(),
        })
    }
}
