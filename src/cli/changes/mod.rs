//! The commands that change a cluster. Each turns its arguments into a change, and the engine does the rest.

mod access;
mod cluster;
mod connectors;
mod follow_moves;
mod moves;
mod records;
mod run_plan;
mod show;

use clap::Subcommand;

pub use run_plan::{ConfirmFlags, carry_out};

use super::context::Context;
use super::outcome::Outcome;
use crate::changes::{ChangeRequest, ConnectorChange, MoveRequest, parse_rate};
use run_plan::plan_and_carry_out;

/// Flattened into the top-level commands.
#[derive(Subcommand)]
pub enum Command {
    /// Create a topic, an ACL, a user or a schema
    Create(Box<Verb<Create>>),
    /// Delete a topic, records, a group, offsets, an ACL, a quota, a user, a subject or a throttle
    Delete(Box<Verb<Delete>>),
    /// Set configs, partitions, a replication factor, a throttle, a quota, a password, a subject's compatibility or a connector's config
    Set(Box<Verb<Set>>),
    /// Move a group's offsets, or put configs back to their defaults
    Reset(Box<Verb<Reset>>),
    /// Copy a group's offsets to another group
    Copy(Box<Verb<CopyObject>>),
    /// Move a group, or a sink connector, past the one record that it is stuck at
    Skip(Box<WithConfirmFlags<cluster::Skip>>),
    /// Write records from standard input, a file or an editor
    Produce(Box<WithConfirmFlags<records::Produce>>),
    /// Write a record again, as it is or edited
    Resend(Box<WithConfirmFlags<records::Resend>>),
    /// Send dead letters back to the topic and partition that they came from
    Redrive(Box<WithConfirmFlags<records::Redrive>>),
    /// Restart a connector, and its tasks that have failed
    Restart(Box<Verb<connectors::Restart>>),
    /// Pause a connector
    Pause(Box<Verb<connectors::Pausable>>),
    /// Resume a connector that is paused or stopped
    Resume(Box<Verb<connectors::Pausable>>),
    /// Move partitions to other brokers, under a throttle
    Move(Box<Verb<moves::Move>>),
    /// Move every replica off a broker
    Drain(Box<Verb<moves::Drain>>),
    /// Cancel moves that are under way
    Cancel(Box<Verb<moves::Cancel>>),
    /// Elect the preferred leaders
    Elect(Box<Verb<moves::Elect>>),
    /// Revert a change to offsets, configs, ACLs, quotas, replicas or a connector
    Undo {
        /// The change's id in `klane journal` [default: the newest change that has not been undone]
        id: Option<u64>,
        #[command(flatten)]
        confirm_flags: ConfirmFlags,
    },
    /// List the changes that you made to this cluster with klane, newest first
    Journal,
}

#[derive(clap::Args)]
pub struct Verb<Object: Subcommand> {
    #[command(subcommand)]
    object: Object,
    #[command(flatten)]
    confirm_flags: ConfirmFlags,
}

#[derive(clap::Args)]
pub struct WithConfirmFlags<Arguments: clap::Args> {
    #[command(flatten)]
    arguments: Arguments,
    #[command(flatten)]
    confirm_flags: ConfirmFlags,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Create {
    /// A topic
    Topic(cluster::CreateTopic),
    /// An ACL for each operation
    Acl(access::Acls),
    /// A SCRAM user
    User(access::Password),
    /// A new version of a subject
    Schema(access::Schema),
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Delete {
    /// Topics, with all their records
    #[command(alias = "topics")]
    Topic {
        /// Names, or globs in quotes such as 'tmp-*'
        #[arg(required = true, value_name = "TOPIC", value_delimiter = ',')]
        names: Vec<String>,
    },
    /// A topic's oldest records
    Records(cluster::DeleteRecords),
    /// A group that has no members, with its offsets
    Group { name: String },
    /// Commits of a group that has no members
    Offsets(cluster::Offsets),
    /// The ACLs that match exactly
    Acl(access::Acls),
    /// Quotas, by name
    Quota(access::Quotas),
    /// A SCRAM user
    User(access::User),
    /// A subject, with all its versions
    Subject { name: String },
    /// The replication throttles that no move needs, whoever set them
    #[command(alias = "throttles")]
    Throttle,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Set {
    /// Some configs of a topic, leaving the others unchanged
    Config(cluster::SetConfigs),
    /// Single configs of a broker, or of `all`
    BrokerConfig(cluster::SetConfigs),
    /// Some configs of a connector, which its worker validates first
    #[command(alias = "connector-config")]
    Connector(connectors::SetConfig),
    /// A topic's number of partitions, which can only rise
    Partitions {
        topic: String,
        #[arg(value_parser = clap::value_parser!(i32).range(1..))]
        total: i32,
    },
    /// How many replicas a topic's partitions have
    #[command(alias = "replicas")]
    ReplicationFactor(moves::SetReplicationFactor),
    /// The throttle of all moves under way
    Throttle {
        /// Bytes per second on each broker, such as 50MB
        #[arg(value_parser = parse_rate)]
        rate: u64,
    },
    /// Quotas, each as KEY=VALUE
    Quota(access::Quotas),
    /// A SCRAM user's password
    User(access::Password),
    /// A subject's compatibility: backward, forward or full, each also as ..._transitive, or none
    Compatibility { subject: String, level: String },
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Reset {
    /// The commits of a group that has no members
    Offsets(cluster::ResetOffsets),
    /// Single configs of a topic
    Config(cluster::ResetConfigs),
    /// Single configs of a broker, or of `all`
    BrokerConfig(cluster::ResetConfigs),
    /// Single configs of a connector
    #[command(alias = "connector-config")]
    Connector(connectors::ResetConfig),
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum CopyObject {
    /// The commits of a group, with their metadata
    Offsets(cluster::CopyOffsets),
}

impl Command {
    fn confirm_flags(&self) -> Option<ConfirmFlags> {
        Some(match self {
            Self::Create(verb) => verb.confirm_flags,
            Self::Delete(verb) => verb.confirm_flags,
            Self::Set(verb) => verb.confirm_flags,
            Self::Reset(verb) => verb.confirm_flags,
            Self::Copy(verb) => verb.confirm_flags,
            Self::Restart(verb) => verb.confirm_flags,
            Self::Pause(verb) | Self::Resume(verb) => verb.confirm_flags,
            Self::Skip(plain) => plain.confirm_flags,
            Self::Produce(plain) => plain.confirm_flags,
            Self::Resend(plain) => plain.confirm_flags,
            Self::Redrive(plain) => plain.confirm_flags,
            Self::Move(verb) => verb.confirm_flags,
            Self::Drain(verb) => verb.confirm_flags,
            Self::Cancel(verb) => verb.confirm_flags,
            Self::Elect(verb) => verb.confirm_flags,
            Self::Undo { confirm_flags, .. } => *confirm_flags,
            Self::Journal => return None,
        })
    }
}

pub async fn run(mut context: Context<'_>, command: Command) -> Outcome {
    let confirm_flags = command.confirm_flags().unwrap_or_default();
    if command.confirm_flags().is_some() {
        // Before the user types a password or edits a record in vain.
        confirm_flags.check_writable(&context)?;
    }
    let change = match command {
        Command::Journal => return show::journal(context).await,
        Command::Produce(plain) => return plain.arguments.run(context, confirm_flags).await,
        Command::Resend(plain) => return plain.arguments.run(context, confirm_flags).await,
        Command::Redrive(plain) => plain.arguments.change()?,
        Command::Skip(plain) => plain.arguments.change()?,
        Command::Restart(verb) => verb.object.change(),
        Command::Pause(verb) => verb.object.change(ConnectorChange::Pause),
        Command::Resume(verb) => verb.object.change(ConnectorChange::Resume),
        Command::Move(verb) => match verb.object {
            moves::Move::Partitions(arguments) => return arguments.run(context, confirm_flags).await,
        },
        Command::Drain(verb) => match verb.object {
            moves::Drain::Broker(arguments) => return arguments.run(context, confirm_flags).await,
        },
        Command::Cancel(verb) => match verb.object {
            moves::Cancel::Move(arguments) => ChangeRequest::Move(MoveRequest::Cancel(arguments.scope())),
        },
        Command::Elect(verb) => match verb.object {
            moves::Elect::Leaders(arguments) => ChangeRequest::Move(MoveRequest::ElectLeaders(arguments.scope())),
        },
        Command::Copy(verb) => match verb.object {
            CopyObject::Offsets(offsets) => offsets.change(),
        },
        Command::Undo { id, .. } => ChangeRequest::Undo(id),
        Command::Create(verb) => match verb.object {
            Create::Topic(topic) => topic.change(),
            Create::Acl(acls) => ChangeRequest::CreateAcls(acls.list()?),
            Create::User(password) => password.change(&mut context).await?,
            Create::Schema(schema) => schema.change()?,
        },
        Command::Delete(verb) => match verb.object {
            Delete::Records(records) => records.change()?,
            Delete::Topic { names } => ChangeRequest::DeleteTopics(names),
            Delete::Group { name } => ChangeRequest::DeleteGroup(name),
            Delete::Offsets(offsets) => ChangeRequest::DeleteOffsets(offsets.scope()),
            Delete::Acl(acls) => ChangeRequest::DeleteAcls(acls.list()?),
            Delete::Quota(quotas) => quotas.deletion(),
            Delete::User(user) => user.deletion(),
            Delete::Subject { name } => ChangeRequest::DeleteSubject(name),
            Delete::Throttle => ChangeRequest::Move(MoveRequest::DeleteThrottles),
        },
        Command::Set(verb) => match verb.object {
            Set::Config(configs) => configs.change(cluster::topic)?,
            Set::BrokerConfig(configs) => configs.change(cluster::broker)?,
            Set::Connector(configs) => configs.change()?,
            Set::Partitions { topic, total } => ChangeRequest::SetPartitions { topic, total },
            Set::ReplicationFactor(arguments) => return arguments.run(context, confirm_flags).await,
            Set::Throttle { rate } => ChangeRequest::Move(MoveRequest::SetThrottle(rate)),
            Set::Quota(quotas) => quotas.change()?,
            Set::User(password) => password.change(&mut context).await?,
            Set::Compatibility { subject, level } => ChangeRequest::SetCompatibility { subject, level },
        },
        Command::Reset(verb) => match verb.object {
            Reset::Offsets(offsets) => offsets.change()?,
            Reset::Config(configs) => configs.change(cluster::topic)?,
            Reset::BrokerConfig(configs) => configs.change(cluster::broker)?,
            Reset::Connector(configs) => configs.change(),
        },
    };
    plan_and_carry_out(&mut context, change, confirm_flags).await
}
