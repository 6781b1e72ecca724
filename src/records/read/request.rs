//! What a front end asks of a read, and what it gets back.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::interpretation::Interpretation;
use super::plan::LogId;
use crate::config::index::ReadRate;
use crate::kafka::EpochMark;
use crate::kafka::fetch::Wait;
use crate::model::{ErrorCode, Gap, Problem, Record, Warning, WarningKind};
use crate::payload::Formats;
use crate::query::Query;
use crate::records::Cursor;

/// Which records are meant.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Names or globs. One that matches no topic fails the read.
    pub topics: Vec<String>,
    /// Empty means all.
    pub partitions: BTreeSet<i32>,
    /// Epoch milliseconds, inclusive.
    pub since: Option<i64>,
    /// Epoch milliseconds, exclusive.
    pub until: Option<i64>,
    pub query: Option<Arc<Query>>,
    pub formats: Formats,
    pub index: IndexUse,
    pub max_rate: Option<ReadRate>,
    /// Whether a count or an export that has to stop gives a cursor.
    pub is_resumable: bool,
    /// Such a cursor, from which it goes on.
    pub resume: Option<Cursor>,
    /// It asks what a consumer would get now, so what an open transaction holds back is no gap.
    pub ends_at_open_transaction: bool,
}

/// How a read may use the index.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum IndexUse {
    /// The index finds the matches where it can, and Kafka gives them whole.
    #[default]
    Auto,
    Never,
    /// The index's matches are previews from its rows. What it does not cover is scanned.
    Rows,
    /// Previews, and nothing is asked of Kafka. What the index does not cover is a gap.
    Offline,
}

impl IndexUse {
    pub fn unless(no_index: bool) -> Self {
        if no_index { Self::Never } else { Self::Auto }
    }
}

impl Selection {
    pub fn has_partition(&self, partition: i32) -> bool {
        self.partitions.is_empty() || self.partitions.contains(&partition)
    }

    /// The same, with no previews in place of records.
    pub(in crate::records) fn whole_records(self) -> Self {
        let index = if self.index == IndexUse::Never { IndexUse::Never } else { IndexUse::Auto };
        Self { index, ..self }
    }

    pub fn is_one_topic(&self) -> bool {
        matches!(self.topics.as_slice(), [only] if !crate::records::topics::is_glob(only))
    }
}

/// Whether the newest or the oldest record comes first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    #[default]
    Newest,
    Oldest,
}

/// Where a read begins. From anywhere but the edge, the summary's `prev` leads the other way.
#[derive(Clone, Debug, Default)]
pub enum ReadStart {
    /// The newest or the oldest record, as the order says.
    #[default]
    Edge,
    /// A cursor from a read with the same topics, partitions, query and order.
    Cursor(Cursor),
    /// Newest first: the records up to this time. Oldest first: those from it on.
    Time(i64),
    /// This record first, or the nearest one to it, with the other partitions at its time. It needs a single topic.
    Offset { partition: i32, offset: i64 },
}

/// How long a read may take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReadDeadline {
    /// A page: it stops at `consume_timeout`, partial, with a cursor that continues.
    Page,
    /// A search: it waits out an election or a quota.
    Search,
}

/// A request for records in order: a page or a search.
#[derive(Clone, Debug)]
pub struct ReadRequest {
    pub selection: Selection,
    pub order: Order,
    pub start: ReadStart,
    /// The most records to give, across all topics.
    pub limit: Option<usize>,
    /// Stop, as at the limit, once the records given take this much memory. At least one is given.
    pub byte_limit: Option<usize>,
    pub deadline: ReadDeadline,
}

impl ReadRequest {
    /// For the record at an offset, if there is one.
    pub fn one_record(topic: &str, partition: i32, offset: i64, formats: Formats) -> Result<Self, Problem> {
        let query = Some(Arc::new(Query::parse(&format!("@offset={offset}"), 0)?));
        let topics = vec![topic.to_owned()];
        let partitions = [partition].into();
        let selection =
            Selection { topics, partitions, query, formats, index: IndexUse::Never, ..Selection::default() };
        if !selection.is_one_topic() {
            return Err(Problem::new(ErrorCode::Usage, "an offset belongs to one topic", "Give its name, not a glob."));
        }
        let limit = Some(1);
        let deadline = ReadDeadline::Page;
        Ok(Self { selection, order: Order::Oldest, start: ReadStart::Edge, limit, byte_limit: None, deadline })
    }
}

/// What a read tells its front end.
#[derive(Clone, Debug)]
pub enum ReadEvent<Batch = Vec<Arc<Record>>> {
    /// The next records, in the order asked for. After a `prev` cursor the whole page comes in one event.
    Records(Batch),
    /// At most ten a second.
    Progress(ReadProgress),
    /// The last event of a read that began.
    Done(ReadSummary),
    /// The only event of a read that could not begin.
    Failed(Problem),
}

/// How far a read has got.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ReadProgress {
    /// Offsets gone through, out of `total`.
    pub done: u64,
    pub total: u64,
    /// Matches found, some of which may still wait for their turn in the order.
    pub matched: u64,
    pub waiting: Option<Wait>,
}

/// What a read covered.
#[derive(Clone, Debug, Default)]
pub struct ReadSummary {
    /// Records given or counted.
    pub records: u64,
    /// Records read from Kafka to be tested.
    pub scanned: u64,
    /// Records that the index covered, matching or not.
    pub indexed: u64,
    /// Of those scanned, how many could not be tested. Their offsets are among the gaps.
    pub undecodable: u64,
    /// The read reached its limit of records or bytes. `next` says whether anything is left.
    pub limited: bool,
    /// Something is left out for which there is no gap to name.
    pub partial: bool,
    pub gaps: Vec<Gap>,
    pub warnings: Vec<Warning>,
    /// Continues in the order asked for. `None` at the end.
    pub next: Option<Cursor>,
    /// Leads to the records before the first one given. `None` at the beginning.
    pub prev: Option<Cursor>,
    /// Where the logs ended when the read began, so that a tail can take over without a hole.
    pub ends: LogEnds,
    pub interpretation: Interpretation,
}

impl ReadSummary {
    /// No gap in what was asked. Reaching the limit is complete.
    pub fn complete(&self) -> bool {
        self.gaps.is_empty() && !self.partial
    }

    /// Without the limit, cursors and query by which [`ReadRequest::one_record`] finds its record.
    pub fn of_one_record(self) -> Self {
        Self { limited: false, next: None, prev: None, interpretation: Interpretation::default(), ..self }
    }

    /// Adds what another read of the same question covered. `records` stays as it is.
    pub fn absorb(&mut self, other: Self) {
        self.scanned += other.scanned;
        self.indexed += other.indexed;
        self.undecodable += other.undecodable;
        self.partial |= other.partial;
        if self.interpretation == Interpretation::default() {
            self.interpretation = other.interpretation;
        }
        let gaps: Vec<Gap> = other.gaps.into_iter().filter(|gap| !self.gaps.contains(gap)).collect();
        self.gaps.extend(gaps);
        let warnings: Vec<Warning> = other.warnings.into_iter().filter(|new| !self.warnings.contains(new)).collect();
        self.warnings.extend(warnings);
    }

    /// Notes that a limit or a masking rule left something out.
    pub fn cut_short(&mut self, message: String) {
        self.partial = true;
        self.warnings.push(Warning::new(WarningKind::Partial, message));
    }
}

/// Where a log ended, if that is known, and in which leader epoch.
type End = (Option<i64>, Option<EpochMark>);

/// Where each partition's log ended.
#[derive(Clone, Debug, Default)]
pub struct LogEnds(pub(in crate::records) Arc<HashMap<LogId, End>>);
