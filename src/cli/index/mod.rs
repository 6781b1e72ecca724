//! `index`, and the flags by which a search uses the index.

mod policy;
mod sync;

use clap::Subcommand;
use serde_json::json;

use super::context::Context;
use super::outcome::{Outcome, Status, Stop};
use crate::engine::index::{IndexStatus, Reclaimed};
use crate::model::text::{self, topic_list};
use crate::model::{ErrorCode, Problem, time};
use policy::PolicyFlags;

/// Flattened into the top-level commands.
#[derive(Subcommand)]
pub enum Command {
    /// Build, list and trim the local indexes that make searches fast
    #[command(subcommand)]
    Index(Action),
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Action {
    /// Build the topics' indexes, or bring them up to date
    Sync(Box<sync::Arguments>),
    /// List this cluster's indexes
    Status,
    /// Change what indexes keep, and free the disk space at once
    Policy {
        /// Topic names or globs, separated by commas
        topics: String,
        #[command(flatten)]
        policy: Box<PolicyFlags>,
    },
    /// Delete indexes
    Drop {
        /// Topic names or globs, separated by commas
        #[arg(required_unless_present = "all", conflicts_with = "all")]
        topics: Option<String>,
        /// Delete all of this cluster's indexes
        #[arg(long)]
        all: bool,
    },
    /// Free the space of expired records and deleted topics, and apply the disk budget
    Gc,
}

pub async fn run(mut context: Context<'_>, Command::Index(action): Command) -> Outcome {
    let engine = context.engine.clone();
    match action {
        Action::Sync(arguments) => return sync::run(context, *arguments).await,
        Action::Status => status(&mut context).await?,
        Action::Policy { topics, policy } => {
            for topic in engine.indexed_topics(named(&topics)?).await? {
                let changed = policy.applied_to(engine.index_policy(&topic).await?);
                report(&mut context, Some(&topic), &engine.set_index_policy(&topic, changed).await?)?;
            }
        }
        Action::Drop { topics, .. } => {
            let mut status = Status::Done;
            for topic in engine.indexed_topics(topics.as_deref().map_or(Ok(Vec::new()), named)?).await? {
                match engine.drop_index(&topic).await {
                    Ok(reclaimed) => report(&mut context, Some(&topic), &reclaimed)?,
                    Err(problem) => {
                        context.console.error(&problem);
                        status = Status::Error;
                    }
                }
            }
            return Ok(status);
        }
        Action::Gc => report(&mut context, None, &engine.collect_index_garbage().await?)?,
    }
    Ok(Status::Done)
}

/// A script's empty variable must not come to mean every index.
fn named(topics: &str) -> Result<Vec<String>, Problem> {
    let none = || Problem::new(ErrorCode::Usage, "no topic was named", "`klane index status` lists the indexes.");
    Some(topic_list(topics)).filter(|topics| !topics.is_empty()).ok_or_else(none)
}

fn report(context: &mut Context, topic: Option<&str>, reclaimed: &Reclaimed) -> Result<(), Stop> {
    reclaimed.warnings.iter().for_each(|warning| context.console.warn(warning));
    if context.console.format == super::console::OutputFormat::Json {
        return context.console.json(&json!({"topic": topic, "freed": reclaimed.bytes}));
    }
    let lead = topic.map(|topic| format!("{}: ", text::escape(topic))).unwrap_or_default();
    context.console.line(&format!("{lead}freed {}", text::size(reclaimed.bytes)))
}

async fn status(context: &mut Context<'_>) -> Result<(), Stop> {
    let indexes = context.engine.read_indexes().await?;
    let rows: Vec<&IndexStatus> = indexes.topics.values().collect();
    let as_json = |row: &&IndexStatus| {
        json!({
            "topic": row.topic,
            "records": row.records,
            "bytes": row.bytes,
            "synced": row.synced_ms,
            "coverage": row.coverage,
            "usable": row.usable,
            "problem": row.problem.as_ref().map(|problem| problem.code),
            "policy": policy::as_json(&row.policy),
        })
    };
    let as_cells = |row: &&IndexStatus| {
        let age =
            |then: i64| std::time::Duration::from_millis(time::now_ms().saturating_sub(then).max(0).unsigned_abs());
        vec![
            row.topic.to_string(),
            row.records.to_string(),
            text::size(row.bytes),
            row.coverage.map(|share| format!("{}%", (share * 100.0).floor())).unwrap_or_default(),
            row.synced_ms.map(|then| format!("{} ago", text::span(age(then)))).unwrap_or_default(),
            policy::in_words(&row.policy),
        ]
    };
    context.console.list(&rows, as_json, &["TOPIC", ">RECORDS", ">DISK", ">COVERED", "SYNCED", "POLICY"], as_cells)?;
    rows.iter().filter_map(|row| row.problem.as_ref()).for_each(|problem| context.console.caution(problem));
    if context.console.format == super::console::OutputFormat::Table {
        let bytes = text::size(indexes.bytes);
        let budget = text::size(indexes.budget);
        context.console.tell(&(), &format!("the indexes of all clusters take {bytes} of a budget of {budget}"));
    }
    Ok(())
}
