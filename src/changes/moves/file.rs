//! The two JSON files of `kafka-reassign-partitions`: an assignment, and a list of topics to move.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::changes::{Item, ItemValue, Step};
use crate::model::{ErrorCode, Problem};

/// The log directory that leaves the choice to the broker.
pub const ANY_DIR: &str = "any";
const VERSION: u32 = 1;
const SHAPE: &str = r#"Write it like {"version":1,"partitions":[{"topic":"orders","partition":0,"replicas":[1,2]}]}."#;

/// The replicas that one partition is to have, the preferred leader first.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct Assignment {
    pub topic: String,
    pub partition: i32,
    pub replicas: Vec<i32>,
    /// One for each replica, or none.
    #[serde(default)]
    pub log_dirs: Vec<String>,
}

/// What a file of `kafka-reassign-partitions` holds.
#[derive(Debug, PartialEq, Eq)]
pub enum ReassignmentFile {
    /// Its `--reassignment-json-file`.
    Assignments(Vec<Assignment>),
    /// Its `--topics-to-move-json-file`.
    Topics(Vec<String>),
}

#[derive(Deserialize)]
struct FileJson {
    version: Option<u32>,
    partitions: Option<Vec<Assignment>>,
    topics: Option<Vec<TopicJson>>,
}

#[derive(Deserialize)]
struct TopicJson {
    topic: String,
}

fn bad(cause: impl Into<String>, next_step: &str) -> Problem {
    Problem::new(ErrorCode::BadFile, cause, next_step)
}

impl ReassignmentFile {
    pub fn parse(text: &str) -> Result<Self, Problem> {
        let file: FileJson = serde_json::from_str(text).map_err(|error| {
            if text.contains("Current partition replica assignment") {
                let cause = "the file is all that kafka-reassign-partitions printed, with its headings";
                return bad(cause, "Keep only the line of JSON that is to be applied.");
            }
            bad(format!("the file is not a reassignment in JSON: {error}"), SHAPE)
        })?;
        if let Some(version) = file.version.filter(|&version| version != VERSION) {
            return Err(bad(format!("the file has version {version}, and klane reads version {VERSION}"), SHAPE));
        }
        match (file.partitions, file.topics) {
            (Some(partitions), None) if !partitions.is_empty() => {
                check(&partitions)?;
                Ok(Self::Assignments(partitions))
            }
            (None, Some(topics)) if !topics.is_empty() => {
                Ok(Self::Topics(topics.into_iter().map(|entry| entry.topic).collect()))
            }
            (Some(_), Some(_)) => Err(bad("the file has both `partitions` and `topics`", "Keep one of them.")),
            _ => Err(bad("the file lists no partitions", SHAPE)),
        }
    }
}

fn check(assignments: &[Assignment]) -> Result<(), Problem> {
    let mut seen = BTreeSet::new();
    for Assignment { topic, partition, replicas, log_dirs } in assignments {
        let fault = if !seen.insert((topic, partition)) {
            "is listed twice"
        } else if replicas.is_empty() {
            "has no replicas"
        } else if BTreeSet::from_iter(replicas).len() < replicas.len() {
            "has two replicas on one broker"
        } else if !log_dirs.is_empty() && log_dirs.len() != replicas.len() {
            "does not have as many log_dirs as replicas"
        } else {
            continue;
        };
        return Err(bad(format!("in the file, {topic} p{partition} {fault}"), "Correct that entry."));
    }
    Ok(())
}

/// A plan's moves as an assignment file. `side` picks each step's value before or after.
pub fn assignment_json(steps: &[Step], side: fn(&Step) -> &ItemValue) -> String {
    #[derive(Serialize)]
    struct Written {
        version: u32,
        partitions: Vec<Assignment>,
    }
    let partitions = steps.iter().filter_map(|step| assignment_of(step, side(step))).collect();
    serde_json::to_string(&Written { version: VERSION, partitions }).unwrap_or_default() + "\n"
}

pub fn assignment_of(step: &Step, value: &ItemValue) -> Option<Assignment> {
    let Item::Replicas { topic, partition } = &step.item else { return None };
    let replicas: Vec<i32> = value.text()?.split(',').map(|id| id.parse().ok()).collect::<Option<_>>()?;
    let log_dirs = vec![ANY_DIR.to_owned(); replicas.len()];
    Some(Assignment { topic: topic.clone(), partition: *partition, replicas, log_dirs })
}
