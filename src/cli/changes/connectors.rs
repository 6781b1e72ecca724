//! The arguments of changes to connectors.

use std::path::Path;
use std::time::Duration;

use clap::{Args, Subcommand};

use crate::changes::{ChangeRequest, ConnectorChange, SinkSkip};
use crate::cli::flags::pair;
use crate::connect::ConfigEdits;
use crate::model::text::read_user_file;
use crate::model::{ErrorCode, Problem, time};

/// Long enough for a sink's task to join its group and fail again.
const USUAL_WATCH: Duration = Duration::from_secs(5);

/// What `restart` acts on.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum Restart {
    /// A connector, and those of its tasks that have failed
    Connector {
        name: String,
        /// Restart its other tasks too
        #[arg(long)]
        all_tasks: bool,
        /// How long to watch whether its tasks fail again [default: 5s]
        #[arg(long, value_name = "DURATION", value_parser = time::parse_duration)]
        watch: Option<Duration>,
    },
}

impl Restart {
    pub fn change(self) -> ChangeRequest {
        let Self::Connector { name, all_tasks, watch } = self;
        ChangeRequest::Connector(name, ConnectorChange::Restart { all_tasks, watch: watch.unwrap_or(USUAL_WATCH) })
    }
}

/// What `pause` and `resume` act on.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum Pausable {
    /// A connector, with all its tasks
    Connector { name: String },
}

impl Pausable {
    pub fn change(self, change: ConnectorChange) -> ChangeRequest {
        let Self::Connector { name } = self;
        ChangeRequest::Connector(name, change)
    }
}

#[derive(Args)]
pub struct SetConfig {
    name: String,
    #[arg(required_unless_present = "files", value_name = "KEY=VALUE")]
    settings: Vec<String>,
    /// Take a value from a file, which keeps a secret out of the shell's history; repeatable
    #[arg(long = "from-file", value_name = "KEY=FILE")]
    files: Vec<String>,
}

impl SetConfig {
    pub fn change(self) -> Result<ChangeRequest, Problem> {
        let mut edits = ConfigEdits::new();
        for setting in &self.settings {
            let (key, value) = pair(setting)?;
            edits.insert(key, Some(value));
        }
        for setting in &self.files {
            let (key, path) = pair(setting)?;
            let value = read_user_file(Path::new(&path))?.trim().to_owned();
            if value.is_empty() {
                return Err(Problem::new(ErrorCode::BadFile, format!("{path} is empty"), "Put the value in it."));
            }
            edits.insert(key, Some(value));
        }
        Ok(ChangeRequest::Connector(self.name, ConnectorChange::Config(edits)))
    }
}

#[derive(Args)]
pub struct ResetConfig {
    name: String,
    #[arg(required = true, value_name = "KEY")]
    keys: Vec<String>,
}

impl ResetConfig {
    pub fn change(self) -> ChangeRequest {
        let edits = self.keys.iter().map(|key| (key.trim().to_owned(), None)).collect();
        ChangeRequest::Connector(self.name, ConnectorChange::Config(edits))
    }
}

pub fn skip(
    name: &str,
    partition: Option<(String, i32)>,
    offset: Option<i64>,
    watch: Option<Duration>,
) -> ChangeRequest {
    let skip = SinkSkip { partition, offset, watch: watch.unwrap_or(USUAL_WATCH) };
    ChangeRequest::Connector(name.to_owned(), ConnectorChange::Skip(skip))
}
