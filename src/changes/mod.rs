//! How is a cluster changed? A change becomes a plan, which changes nothing. A confirmed plan is journaled, then sent.

mod access;
mod connect;
mod copy_offsets;
mod delete_topics;
mod editor;
mod edits;
mod groups;
mod journal;
mod moves;
mod observe;
mod offsets;
mod outcome;
mod plan;
mod produce;
mod record_sender;
mod redrive;
mod retention;
mod run;
mod schemas;
mod settle;
mod skip;
mod step;
mod throttles;
mod topics;
mod undo;
mod validate;

use std::path::PathBuf;
use std::sync::Arc;

pub use access::{Password, QUOTAS, parse_limit};
pub use connect::{ConnectorChange, SinkPosition, SinkSkip};
pub use editor::DraftFile;
pub use journal::JournalEntry;
pub use moves::{
    MAX_DISK, MoveFigures, MoveOptions, MoveRequest, MovesLeft, PartitionScope, Placement, ReassignmentFile,
    ThrottleChoice, assignment_json, parse_rate,
};
pub use offsets::{GroupScope, OffsetTarget};
pub use outcome::{ChangeState, StepOutcome};
pub use plan::{ChangePlan, Confirmation, ConfirmedPlan, PlanExecutor, PlanSummary};
pub use produce::{InputFormat, LineFields, ProduceOptions, SampleRequest, parse_header, parse_separator};
pub use redrive::{RedriveOptions, Repeat};
pub use run::{ApplyContext, ChangeEvent, ChangeJob, ChangeReport, ProgressSender, StepResult};
pub use schemas::{LEVELS, parse_reference};
pub use settle::SETTLING;
pub use skip::SkipOptions;
pub use step::{Item, ItemValue, QuotaClient, Step};
pub use throttles::ThrottleRemoval;

use crate::config::{Protection, Settings};
use crate::connect::ConnectClients;
use crate::kafka::Client;
use crate::kafka::change::{ConfigOwner, Mechanism, NewTopic};
use crate::model::{Advice, ErrorCode, Named, Problem, advice, off_thread};
use crate::payload::registry::write::NewSchema;
use crate::projection::{Acl, Topic};
use crate::records::{Decoders, Records};
use journal::Journal;

/// What a user asks for. It may hold a secret, so it cannot be printed.
pub enum ChangeRequest {
    ResetOffsets(GroupScope, OffsetTarget),
    CopyOffsets {
        from: GroupScope,
        to: String,
    },
    DeleteOffsets(GroupScope),
    DeleteGroup(String),
    Skip(SkipOptions),
    Produce(Box<ProduceOptions>),
    Redrive(Box<RedriveOptions>),
    CreateTopic {
        topic: NewTopic,
        /// The topic from which it takes whatever it does not say itself.
        like: Option<String>,
    },
    /// Names and globs.
    DeleteTopics(Vec<String>),
    SetPartitions {
        topic: String,
        total: i32,
    },
    /// No partitions means all.
    DeleteRecords {
        topic: String,
        partitions: Vec<i32>,
        before: OffsetTarget,
    },
    /// `None` takes an override away.
    Configs(ConfigOwner, Vec<(String, Option<String>)>),
    Move(MoveRequest),
    CreateAcls(Vec<Acl>),
    DeleteAcls(Vec<Acl>),
    /// `None` takes a limit away.
    Quotas(QuotaClient, Vec<(String, Option<f64>)>),
    SetPassword(Password),
    /// With no mechanism, all of the user's credentials.
    DeleteUser(String, Option<Mechanism>),
    RegisterSchema(NewSchema),
    SetCompatibility {
        subject: String,
        level: String,
    },
    DeleteSubject(String),
    /// By its name, or `CONNECT/NAME`.
    Connector(String, ConnectorChange),
    /// With no number, the newest change that has not been undone.
    Undo(Option<u64>),
}

/// Cheap to clone.
#[derive(Clone)]
pub struct Changes {
    client: Arc<Client>,
    records: Records,
    decoders: Arc<Decoders>,
    connect: ConnectClients,
    data_dir: PathBuf,
    cluster_name: String,
    protection: Arc<Protection>,
}

impl Changes {
    pub fn new(
        settings: &Settings,
        client: Arc<Client>,
        records: Records,
        decoders: Arc<Decoders>,
        connect: ConnectClients,
    ) -> Self {
        let data_dir = settings.paths.data_dir.clone();
        let cluster_name = settings.cluster_name.clone();
        Self {
            client,
            records,
            decoders,
            connect,
            data_dir,
            cluster_name,
            protection: settings.connection.protection.clone(),
        }
    }

    pub async fn plan(&self, change: ChangeRequest) -> Result<ChangePlan, Problem> {
        // A plan may show a record, so the masks must be known before it is made.
        self.client.ask_and_recognise().await?;
        match change {
            ChangeRequest::ResetOffsets(scope, to) => self.plan_reset(&scope, to).await,
            ChangeRequest::CopyOffsets { from, to } => self.plan_copy_offsets(&from, &to).await,
            ChangeRequest::DeleteOffsets(scope) => self.plan_delete_offsets(&scope).await,
            ChangeRequest::DeleteGroup(group) => self.plan_delete_group(&group).await,
            ChangeRequest::Skip(skip) => self.plan_skip(skip).await,
            ChangeRequest::Produce(produce) => self.plan_produce(*produce).await,
            ChangeRequest::Redrive(redrive) => self.plan_redrive(*redrive).await,
            ChangeRequest::CreateTopic { topic, like } => self.plan_create_topic(topic, like.as_deref()).await,
            ChangeRequest::DeleteTopics(patterns) => self.plan_delete_topics(&patterns).await,
            ChangeRequest::SetPartitions { topic, total } => self.plan_partitions(&topic, total).await,
            ChangeRequest::DeleteRecords { topic, partitions, before } => {
                self.plan_delete_records(&topic, &partitions, before).await
            }
            ChangeRequest::Configs(owner, configs) => self.plan_configs(owner, configs).await,
            ChangeRequest::Move(request) => self.plan_move(request).await,
            ChangeRequest::CreateAcls(acls) => self.plan_acls(acls, ItemValue::Present).await,
            ChangeRequest::DeleteAcls(acls) => self.plan_acls(acls, ItemValue::Absent).await,
            ChangeRequest::Quotas(entity, limits) => self.plan_quotas(entity, limits).await,
            ChangeRequest::SetPassword(password) => self.plan_password(password).await,
            ChangeRequest::DeleteUser(user, mechanism) => self.plan_delete_user(&user, mechanism).await,
            ChangeRequest::RegisterSchema(schema) => self.plan_register(schema).await,
            ChangeRequest::SetCompatibility { subject, level } => self.plan_compatibility(subject, &level).await,
            ChangeRequest::DeleteSubject(subject) => self.plan_delete_subject(subject).await,
            ChangeRequest::Connector(name, change) => self.plan_connector(&name, change).await,
            ChangeRequest::Undo(id) => self.plan_undo(id).await,
        }
    }

    pub async fn plan_of(
        &self,
        mut summary: PlanSummary,
        work: impl PlanExecutor + 'static,
    ) -> Result<ChangePlan, Problem> {
        let cluster = self.cluster().await?;
        let production = self.protection.in_force().production;
        self.validate(&mut summary, &work).await?;
        Ok(ChangePlan { summary: summary.into(), work: Arc::new(work), cluster, production })
    }

    /// This cluster's changes, newest first.
    pub async fn history(&self) -> Result<Vec<JournalEntry>, Problem> {
        let journal = self.journal(&self.cluster().await?);
        off_thread(move || journal.list()).await
    }

    /// A topic that may be changed.
    pub async fn open_topic(&self, name: &str) -> Result<Arc<Topic>, Problem> {
        refuse_internal(name, false)?;
        let topic = self.topic(name).await?;
        refuse_internal(name, topic.internal).map(|()| topic)
    }

    async fn topic(&self, name: &str) -> Result<Arc<Topic>, Problem> {
        match self.client.metadata(Some(&[name.into()])).await?.topic(name) {
            Ok(topic) => Ok(topic.clone()),
            Err(_) => Err(self.records.why_no_topic(name).await),
        }
    }

    /// By its id, so that the journal follows a cluster whatever address it is reached by.
    async fn cluster(&self) -> Result<String, Problem> {
        let topology = self.client.metadata(Some(&[])).await?.topology;
        self.client.recognise(&topology).await?;
        Ok(topology.cluster_id.unwrap_or_else(|| self.cluster_name.clone()))
    }

    fn journal(&self, cluster: &str) -> Journal {
        Journal::new(&self.data_dir, cluster)
    }
}

/// Kafka marks only some of its own topics, and a registry's store not at all.
fn refuse_internal(name: &str, is_marked: bool) -> Result<(), Problem> {
    if is_marked || name.starts_with("__") || name == "_schemas" {
        let cause = format!("`{name}` is an internal topic, which klane does not change");
        return Err(Problem::new(ErrorCode::InternalTopic, cause, "If you must, use Kafka's own tools."));
    }
    Ok(())
}

/// `1 record`, `1,200 records`.
fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(0);
    format!("{} {noun}{}", crate::model::text::count(count), if count == 1 { "" } else { "s" })
}

/// The first few, and how many more there are.
fn listed(names: impl IntoIterator<Item = String>) -> String {
    const MOST_NAMED: usize = 20;
    let mut names = names.into_iter();
    let named = names.by_ref().take(MOST_NAMED).collect::<Vec<_>>().join(", ");
    match names.count() {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}

fn usage(cause: impl Into<String>, next_step: impl Into<Advice>) -> Problem {
    Problem::new(ErrorCode::Usage, cause, next_step)
}

fn not_found<'a>((what, listing): (&str, Named), name: &str, known: impl IntoIterator<Item = &'a str>) -> Problem {
    let next_step = match crate::model::text::near_misses(name, known).as_slice() {
        [] => advice![listing, " lists those visible to you."],
        near => format!("Did you mean `{}`?", near.join("` or `")).into(),
    };
    Problem::new(ErrorCode::NotFound, format!("the {what} `{name}` was not found"), next_step)
}
