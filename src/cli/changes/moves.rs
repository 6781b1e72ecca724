//! The arguments of changes that move partitions, and the files that they read and write.

use std::path::{Path, PathBuf};

use clap::{ArgGroup, Args, Subcommand, value_parser};

use super::follow_moves::follow;
use super::run_plan::{ConfirmFlags, carry_out};
use crate::changes::{
    ChangeRequest, MAX_DISK, MoveOptions, MoveRequest, PartitionScope, Placement, ReassignmentFile, ThrottleChoice,
    assignment_json,
};
use crate::cli::context::Context;
use crate::cli::outcome::{Outcome, Status};
use crate::model::{ErrorCode, Problem, text};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Move {
    /// Partitions, to other brokers
    #[command(alias = "partition")]
    Partitions(MovePartitions),
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Drain {
    /// Every replica on these brokers
    #[command(alias = "brokers")]
    Broker(DrainBroker),
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Cancel {
    /// Moves that are under way, so that their partitions keep the replicas that they had
    #[command(aliases = ["moves", "reassignment", "reassignments"])]
    Move(ScopeArguments),
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Elect {
    /// The first replica of each partition, where it is in sync
    #[command(aliases = ["leader", "preferred-leaders"])]
    Leaders(ScopeArguments),
}

#[derive(Args)]
pub struct ScopeArguments {
    /// Names or globs [default: all topics]
    #[arg(value_name = "TOPIC", value_delimiter = ',')]
    topics: Vec<String>,
    /// Only this partition; repeatable
    #[arg(short, long = "partition", value_name = "N", value_delimiter = ',')]
    partitions: Vec<i32>,
}

impl ScopeArguments {
    pub fn scope(self) -> PartitionScope {
        PartitionScope { topics: self.topics, partitions: self.partitions }
    }
}

#[derive(Args)]
struct CopyFlags {
    /// Bytes per second on each broker, such as 50MB, or `none` [default: 20MB above twice the partitions' traffic]
    #[arg(long, value_name = "RATE")]
    throttle: Option<ThrottleChoice>,
    /// Refuse to fill a broker's disk past this
    #[arg(long, value_name = "PERCENT", default_value_t = MAX_DISK, value_parser = value_parser!(u8).range(1..=100))]
    max_disk: u8,
    /// End once the moves have begun. A later klane with --writable removes the throttle
    #[arg(long)]
    no_wait: bool,
    /// Write the planned assignment to a new file, in the JSON of kafka-reassign-partitions
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Write the present assignment of the same partitions to a new file
    #[arg(long, value_name = "FILE")]
    save_rollback: Option<PathBuf>,
}

#[derive(Args)]
#[command(group = ArgGroup::new("what").required(true).args(["topics", "file"]))]
pub struct MovePartitions {
    /// Names or globs
    #[arg(value_name = "TOPIC", value_delimiter = ',')]
    topics: Vec<String>,
    /// Only this partition; repeatable
    #[arg(short, long = "partition", value_name = "N", value_delimiter = ',', conflicts_with = "file")]
    partitions: Vec<i32>,
    /// The only brokers that are to hold them. A replica that is on one of these stays there
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    to: Vec<i32>,
    /// The brokers that are to hold none of them
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    from: Vec<i32>,
    /// Also spread them evenly by size, as over a broker that was added
    #[arg(long)]
    balance: bool,
    /// An assignment, or a list of topics to move, in the JSON of kafka-reassign-partitions
    #[arg(long, value_name = "FILE", alias = "reassignment-json-file")]
    file: Option<PathBuf>,
    #[command(flatten)]
    flags: CopyFlags,
}

impl MovePartitions {
    pub async fn run(self, context: Context<'_>, confirm_flags: ConfirmFlags) -> Outcome {
        let Self { topics, partitions, to, from, balance, file, flags } = self;
        let has_placement = balance || !to.is_empty() || !from.is_empty();
        let placement = Placement {
            to: to.into_iter().collect(),
            from: from.into_iter().collect(),
            replication_factor: None,
            balance,
        };
        let usage = |cause: &str, next_step: &str| Err(Problem::new(ErrorCode::Usage, cause, next_step).into());
        let request = match file.as_deref().map(read).transpose()?.unwrap_or(ReassignmentFile::Topics(topics)) {
            ReassignmentFile::Assignments(_) if has_placement => {
                return usage("the file names each partition's brokers", "Leave out --to, --from and --balance.");
            }
            ReassignmentFile::Assignments(assignments) => MoveRequest::Assign(assignments, flags.options()),
            ReassignmentFile::Topics(_) if !has_placement => {
                return usage("nothing says where the partitions are to go", "Add --to, --from or --balance.");
            }
            ReassignmentFile::Topics(topics) => {
                MoveRequest::Place(PartitionScope { topics, partitions }, placement, flags.options())
            }
        };
        flags.run(context, request, confirm_flags).await
    }
}

fn read(path: &Path) -> Result<ReassignmentFile, Problem> {
    let parsed = ReassignmentFile::parse(&text::read_user_file(path)?);
    parsed.map_err(|problem| Problem { cause: format!("{}: {}", path.display(), problem.cause), ..problem })
}

#[derive(Args)]
pub struct DrainBroker {
    #[arg(required = true, value_name = "ID", value_delimiter = ',')]
    brokers: Vec<i32>,
    /// Only this topic or glob; repeatable [default: all topics, with Kafka's own]
    #[arg(short, long = "topic", value_name = "TOPIC", value_delimiter = ',')]
    topics: Vec<String>,
    #[command(flatten)]
    flags: CopyFlags,
}

impl DrainBroker {
    pub async fn run(self, context: Context<'_>, confirm_flags: ConfirmFlags) -> Outcome {
        let scope = PartitionScope { topics: self.topics, partitions: Vec::new() };
        let placement = Placement { from: self.brokers.into_iter().collect(), ..Placement::default() };
        let request = MoveRequest::Place(scope, placement, self.flags.options());
        self.flags.run(context, request, confirm_flags).await
    }
}

#[derive(Args)]
pub struct SetReplicationFactor {
    /// Names or globs, with commas between
    topics: String,
    #[arg(value_parser = value_parser!(u16).range(1..))]
    replicas: u16,
    /// Only this partition; repeatable
    #[arg(short, long = "partition", value_name = "N", value_delimiter = ',')]
    partitions: Vec<i32>,
    /// The only brokers that are to hold the replicas
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    to: Vec<i32>,
    #[command(flatten)]
    flags: CopyFlags,
}

impl SetReplicationFactor {
    pub async fn run(self, context: Context<'_>, confirm_flags: ConfirmFlags) -> Outcome {
        // An empty name stays one, since no names at all would mean every topic.
        let topics = self.topics.split(',').map(|name| name.trim().to_owned()).collect();
        let placement = Placement {
            to: self.to.into_iter().collect(),
            replication_factor: Some(self.replicas.into()),
            ..Placement::default()
        };
        let scope = PartitionScope { topics, partitions: self.partitions };
        let request = MoveRequest::Place(scope, placement, self.flags.options());
        self.flags.run(context, request, confirm_flags).await
    }
}

impl CopyFlags {
    fn options(&self) -> MoveOptions {
        MoveOptions { throttle: self.throttle.unwrap_or_default(), max_disk: self.max_disk }
    }

    async fn run(self, mut context: Context<'_>, request: MoveRequest, confirm_flags: ConfirmFlags) -> Outcome {
        let plan = tokio::select! {
            plan = context.engine.plan(ChangeRequest::Move(request)) => plan?,
            () = context.interrupt.wait() => return Ok(Status::INTERRUPTED),
        };
        let steps = &plan.summary().steps;
        // Kafka's tool refuses a file with no partitions.
        if !steps.is_empty() {
            self.save.iter().try_for_each(|path| write(path, &assignment_json(steps, |step| &step.after)))?;
            self.save_rollback.iter().try_for_each(|path| write(path, &assignment_json(steps, |step| &step.before)))?;
        }
        let outcome = carry_out(&mut context, plan.clone(), &confirm_flags).await;
        if confirm_flags.dry_run { outcome } else { follow(&mut context, &plan, outcome, !self.no_wait).await }
    }
}

/// It never replaces a file, which may be the only record of an earlier assignment.
fn write(path: &Path, json: &str) -> Result<(), Problem> {
    crate::config::create_file(path, json.as_bytes()).map_err(|error| {
        let (code, cause) = match error.kind() {
            std::io::ErrorKind::AlreadyExists => (ErrorCode::Exists, format!("{} exists already", path.display())),
            _ => (ErrorCode::Output, format!("cannot write {}: {}", path.display(), error.kind())),
        };
        Problem::new(code, cause, "Give another path. Nothing was changed.")
    })
}
