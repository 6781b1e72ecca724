//! Which changes concern what is selected.

use crate::model::dead_letter::{DeadLetter, is_dead_letter_topic};
use crate::tui::prelude::*;

impl Target {
    /// `new`, `edit` and `delete` stand for another command, or here for none.
    pub(super) fn meaning_of(&self, command: Command) -> Option<Command> {
        use Command::*;
        let [new, edit, delete] = match self {
            Self::Nothing | Self::Change(_) | Self::Broker(_) => [None; 3],
            Self::Topic(_) => [CreateTopic, SetConfig, DeleteTopic].map(Some),
            Self::Partition { .. } => [Some(AddPartitions), None, Some(DeleteRecords)],
            Self::Group { .. } => [None, Some(ResetOffsets), Some(DeleteGroup)],
            Self::Commit { .. } => [None, Some(ResetOffsets), Some(DeleteOffsets)],
            Self::Records(..) => [Some(Produce), Some(Resend), None],
            Self::RecordSets { .. } => [None, Some(Resend), None],
            Self::Config(..) => [SetConfig, SetConfig, ResetConfig].map(Some),
            Self::Move(_) => [MovePartitions, SetThrottle, CancelMove].map(Some),
            Self::Throttle => [None, Some(SetThrottle), Some(DeleteThrottle)],
            Self::Acl(_) => [Some(CreateAcl), None, Some(DeleteAcl)],
            Self::Quota(_) => [SetQuota, SetQuota, DeleteQuota].map(Some),
            Self::User(_) => [SetUser, SetUser, DeleteUser].map(Some),
            Self::Connector(_) => [Some(SetConnector), Some(SetConnector), None],
            Self::ConnectorSetting(..) => [SetConnector, SetConnector, ResetConnector].map(Some),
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
            Self::Topic(Some(name)) if is_dead_letter_topic(name) => {
                &[Redrive, Produce, SetConfig, DeleteRecords, DeleteTopic]
            }
            Self::Topic(_) | Self::Partition { .. } => &[
                Produce,
                SetConfig,
                AddPartitions,
                Redrive,
                Probe,
                DeleteRecords,
                DeleteTopic,
                MovePartitions,
                SetReplicationFactor,
                ElectLeaders,
            ],
            Self::Group { .. } | Self::Commit { .. } => &[ResetOffsets, Skip, CopyOffsets, DeleteOffsets, DeleteGroup],
            Self::Records(_, Some(hit))
                if hit.record().is_some_and(|record| DeadLetter::read(&record.view()).is_some()) =>
            {
                &[Redrive, Resend, Produce, DeleteRecords]
            }
            Self::Records(scope, None)
                if scope.query_text.contains("@dead.") || scope.topic().is_some_and(is_dead_letter_topic) =>
            {
                &[Redrive, Produce, DeleteRecords]
            }
            Self::Records(..) => &[Resend, Produce, Redrive, ResetOffsets, DeleteRecords],
            Self::RecordSets { .. } => &[Resend],
            Self::Config(..) => &[SetConfig, ResetConfig],
            Self::Broker(_) => &[DrainBroker, ElectLeaders, MovePartitions],
            Self::Move(_) => &[CancelMove, SetThrottle, MovePartitions, DrainBroker, SetReplicationFactor],
            Self::Throttle => &[DeleteThrottle, SetThrottle],
            Self::Acl(_) => &[CreateAcl, DeleteAcl],
            Self::Quota(_) => &[SetQuota, DeleteQuota],
            Self::User(_) => &[SetUser, DeleteUser],
            Self::Subject(_) => &[RegisterSchema, SetCompatibility, DeleteSubject],
            Self::Connector(_) => &[RestartConnector, PauseConnector, ResumeConnector, SkipConnector, SetConnector],
            Self::ConnectorSetting(..) => {
                &[SetConnector, ResetConnector, RestartConnector, PauseConnector, ResumeConnector]
            }
            Self::Change(_) => &[Undo],
        }
    }

    pub(super) fn name(&self) -> Option<String> {
        Some(match self {
            Self::Partition { topic, partition } => format!("{topic} p{partition}"),
            Self::Group { group, .. } => group.clone(),
            Self::Commit { group, topic, partition, .. } => format!("{group} in {topic} p{partition}"),
            Self::Records(_, Some(record)) => format!("{} {}@{}", record.topic, record.partition, record.offset),
            Self::Config(_, Some(config)) => config.name.clone(),
            Self::Broker(id) => format!("broker {id}"),
            Self::Move(Some((topic, partition))) => format!("{topic} p{partition}"),
            Self::Acl(acl) => acl.as_ref()?.principal.clone(),
            Self::Quota(quota) => quota.as_ref()?.applies_to(),
            Self::User(user) => user.as_ref()?.name.clone(),
            Self::Subject(subject) => subject.clone()?,
            Self::Connector(id) | Self::ConnectorSetting(id, _) => id.clone(),
            Self::Change(id) => format!("change {id}"),
            _ => self.topic()?.to_owned(),
        })
    }
}
