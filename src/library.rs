//! What the crate exports. It is kept apart from the engine's own types, so that those stay free to change.

use std::collections::VecDeque;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use crate::config::CliOverrides;
use crate::diagnosis;
use crate::engine::{self, LaneNeeds};
use crate::model::{self, Problem};
use crate::payload::{Decoder, Formats, write_record_json};
use crate::query::Query;
use crate::records::{Order, ReadDeadline, ReadEvent, ReadJob, ReadRequest, ReadStart, Selection};

/// Why something failed, and what to try next.
#[derive(Clone, Debug)]
pub struct Error(Problem);

impl Error {
    /// The stable word that the command line gives as an error's `code`, such as `unreachable` or `not_found`.
    pub fn code(&self) -> &str {
        self.0.code.as_str()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(out)
    }
}

impl std::error::Error for Error {}

/// How to reach a cluster. What is not set here comes from the config file, as on the command line.
#[derive(Clone, Default)]
#[must_use]
pub struct Options(CliOverrides);

impl Options {
    /// `HOST:PORT`, or several with commas.
    pub fn bootstrap(self, brokers: impl Into<String>) -> Self {
        Self(CliOverrides { bootstrap: Some(brokers.into()), ..self.0 })
    }

    /// A cluster from the config file.
    pub fn cluster(self, name: impl Into<String>) -> Self {
        Self(CliOverrides { cluster: Some(name.into()), ..self.0 })
    }

    /// A client property, as `-X` takes it.
    pub fn property(mut self, key: &str, value: &str) -> Self {
        self.0.properties.push(format!("{key}={value}"));
        self
    }

    /// In place of the one in the user's config folder.
    pub fn config_file(self, path: impl Into<PathBuf>) -> Self {
        Self(CliOverrides { config_file: Some(path.into()), ..self.0 })
    }

    /// Where the local index is, in place of the user's data folder.
    pub fn data_dir(self, path: impl Into<PathBuf>) -> Self {
        Self(CliOverrides { data_dir: Some(path.into()), ..self.0 })
    }
}

/// A handle on one cluster. It joins no group, commits no offset and creates no topic. Cheap to clone.
#[derive(Clone)]
pub struct Engine(engine::Engine);

impl Engine {
    /// Checks the options and that a broker answers. It needs a multi-threaded Tokio runtime.
    pub async fn connect(options: Options) -> Result<Self, Error> {
        let engine = engine::Engine::new(options.0.resolve().map_err(Error)?, &tokio::runtime::Handle::current());
        let engine = engine.map_err(Error)?;
        engine.read_once(LaneNeeds::Topology).await.map_err(Error)?;
        Ok(Self(engine))
    }

    /// The topics that the user may see, by name, as they are now.
    pub async fn topics(&self) -> Result<Vec<Topic>, Error> {
        let snapshot = self.0.read_once(LaneNeeds::Topics { only: None, rate_over: None }).await.map_err(Error)?;
        let topic = |row: diagnosis::TopicRow| Topic {
            name: row.name.to_string(),
            partitions: row.partitions,
            records: row.records.value,
            partial: row.records.partial,
        };
        Ok(diagnosis::topic_rows(&snapshot).into_iter().map(topic).collect())
    }

    /// Every match in these topics, which are names or globs, newest first. Dropping the search cancels it.
    pub fn search(&self, topics: &[&str], query: &str) -> Result<Search, Error> {
        let query = Query::parse(query, model::time::now_ms()).map_err(|error| Error(error.into()))?;
        let topics = topics.iter().map(|&topic| topic.to_owned()).collect();
        let job = self.0.read(ReadRequest {
            selection: Selection { topics, query: Some(Arc::new(query)), ..Selection::default() },
            order: Order::Newest,
            start: ReadStart::Edge,
            limit: None,
            byte_limit: None,
            deadline: ReadDeadline::Search,
        });
        Ok(Search { engine: self.0.clone(), job, arrived: VecDeque::new(), gaps: None })
    }
}

/// A row of `klane topics`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Topic {
    /// Its name.
    pub name: String,
    /// How many partitions it has.
    pub partitions: usize,
    /// End offsets minus start offsets: an upper bound. `None` if no partition answered.
    pub records: Option<u64>,
    /// Some partitions did not answer, and are left out of `records`.
    pub partial: bool,
}

/// A search in progress.
pub struct Search {
    engine: engine::Engine,
    job: ReadJob,
    arrived: VecDeque<Arc<model::Record>>,
    gaps: Option<Vec<Gap>>,
}

impl Search {
    /// The next match, or `None` at the end. Safe to cancel.
    pub async fn next(&mut self) -> Result<Option<Record>, Error> {
        loop {
            if let Some(record) = self.arrived.pop_front() {
                return Ok(Some(Record {
                    decoder: self.engine.waiting_decoder(&record.topic, &Formats::default()),
                    record,
                }));
            }
            match self.job.next().await {
                Some(ReadEvent::Records(records)) => self.arrived.extend(records),
                Some(ReadEvent::Done(summary)) => self.gaps = Some(summary.gaps.into_iter().map(Gap).collect()),
                Some(ReadEvent::Failed(problem)) => return Err(Error(problem)),
                Some(_) => {}
                None => return Ok(None),
            }
        }
    }

    /// What the search could not see: empty if it was complete, and `None` until it has ended.
    pub fn gaps(&self) -> Option<&[Gap]> {
        self.gaps.as_deref()
    }
}

/// Offsets that a search was asked for and could not see. It displays as their range and the cause.
#[derive(Clone, Debug)]
pub struct Gap(model::Gap);

impl Gap {
    /// The stable word that the command line gives as a gap's `reason`, such as `timeout` or `denied`.
    pub fn reason(&self) -> &str {
        self.0.reason.code()
    }
}

impl fmt::Display for Gap {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(out)
    }
}

/// One record, masked if the cluster has rules for its topic.
#[derive(Clone)]
pub struct Record {
    record: Arc<model::Record>,
    decoder: Arc<Decoder>,
}

impl Record {
    /// Its topic's name.
    pub fn topic(&self) -> &str {
        &self.record.topic
    }

    /// Its partition.
    pub fn partition(&self) -> i32 {
        self.record.partition
    }

    /// Its offset.
    pub fn offset(&self) -> i64 {
        self.record.offset
    }

    /// The object that the command line prints for it, decoded. This may wait for a schema.
    pub fn to_json(&self) -> String {
        let mut json = Vec::new();
        write_record_json(&mut json, &self.record.view(), &self.decoder);
        String::from_utf8_lossy(&json).into_owned()
    }
}
