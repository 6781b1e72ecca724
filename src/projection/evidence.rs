//! What findings need beyond the lanes' tables. All times are epoch milliseconds.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use crate::model::Problem;
pub use crate::model::dead_letter::is_dead_letter_topic;

/// How far back `Evidence::recent` counts.
pub const RECENT: Duration = Duration::from_secs(600);

/// A hot partition gains at least this many offsets in that time: ten a second.
pub const MIN_HOT: u64 = 10 * RECENT.as_secs();

/// What `Evidence::lacks` names.
pub const PARTS: [&str; 5] = [AGES, "open transactions", "recent writes", "topics", "groups"];
pub const AGES: &str = "lag as time";

/// What findings need beyond the lanes' tables.
#[derive(Clone, Debug, Default)]
pub struct Evidence {
    pub read_at_ms: i64,
    /// By group: its partitions with lag, by topic and id.
    pub backlogs: HashMap<Arc<str>, Arc<[Backlog]>>,
    /// By group, for the few whose commits have stalled.
    pub group_probes: HashMap<Arc<str>, Arc<GroupProbe>>,
    /// The oldest of each partition that has any, by topic and id.
    pub transactions: Vec<OpenTransaction>,
    pub recent: Arc<RecentWrites>,
    /// What could not be read, and why.
    pub errors: Vec<(&'static str, Problem)>,
}

/// The offsets that each partition gained lately, in dead-letter topics and busy ones.
#[derive(Clone, Debug, Default)]
pub struct RecentWrites {
    pub read_at_ms: i64,
    pub topics: HashMap<Arc<str>, Vec<u64>>,
    pub error: Option<Problem>,
}

/// One partition in which a group has lag.
#[derive(Clone, Debug)]
pub struct Backlog {
    pub topic: Arc<str>,
    pub partition: i32,
    /// The oldest unread offset, as of `as_of_ms`.
    pub position: i64,
    pub as_of_ms: i64,
    pub written: WriteTime,
    /// From history: since when the commit has been stalled there.
    pub remembered: Option<StartTime>,
}

/// Bounds on when a record was written. With neither, nothing is known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct WriteTime {
    pub from_ms: Option<i64>,
    pub before_ms: Option<i64>,
}

/// When something began.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StartTime {
    pub millis: i64,
    /// Otherwise it may have begun earlier.
    pub is_exact: bool,
}

/// A closer look at one group.
#[derive(Clone, Debug, Default)]
pub struct GroupProbe {
    pub at_ms: i64,
    /// By topic and id.
    pub probes: Vec<PartitionProbe>,
    /// The time between commits, in the partitions where `__consumer_offsets` still shows several.
    pub usual_pause: Option<Duration>,
    /// Why that topic could not be read.
    pub error: Option<Problem>,
}

/// A closer look at one partition's commit.
#[derive(Clone, Debug)]
pub struct PartitionProbe {
    pub topic: Arc<str>,
    pub partition: i32,
    pub committed: i64,
    pub next: NextRecord,
    pub logged: Option<LoggedCommit>,
}

/// What a consumer would get at a commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NextRecord {
    Record {
        millis: Option<i64>,
    },
    /// Only markers and aborted or open transactions, up to this end.
    Nothing {
        end: i64,
    },
    Unknown,
}

/// What `__consumer_offsets` holds of a commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LoggedCommit {
    pub onset: StartTime,
    /// How often the same offset was committed again, as a consumer that polls but gets no further does.
    pub repeats: u64,
    pub usual_pause: Option<Duration>,
}

/// The oldest transaction that is open in a partition.
#[derive(Clone, Debug)]
pub struct OpenTransaction {
    pub topic: Arc<str>,
    pub partition: i32,
    /// Its first offset, where `read_committed` consumers stop.
    pub offset: i64,
    pub end: i64,
    pub first_seen_ms: i64,
    /// It was not open at the round before that. Otherwise it may be of any age.
    pub was_seen_to_begin: bool,
    /// Asked for once it has been seen twice.
    pub holder: Option<Result<TransactionProducer, Problem>>,
}

/// The producer of an open transaction.
#[derive(Clone, Debug)]
pub struct TransactionProducer {
    pub producer_id: i64,
    /// The timestamp of its latest record there.
    pub last_write_ms: Option<i64>,
    pub status: TransactionStatus,
}

/// What the transaction coordinators say of a producer.
#[derive(Clone, Debug)]
pub enum TransactionStatus {
    Ongoing {
        id: String,
        began_ms: i64,
        timeout: Duration,
    },
    /// Its coordinator has no transaction open on this partition, so it will never end this one.
    Disowned {
        id: String,
    },
    /// None lists it, which is also what a user sees who may not describe its transactional id.
    Unlisted,
    Unknown(Problem),
}

impl Evidence {
    pub fn transaction(&self, topic: &str, partition: i32) -> Option<&OpenTransaction> {
        let index = self.transactions.binary_search_by(|open| (&*open.topic, open.partition).cmp(&(topic, partition)));
        self.transactions.get(index.ok()?)
    }
}

impl Backlog {
    pub fn among<'a>(backlogs: &'a [Self], topic: &str, partition: i32) -> Option<&'a Self> {
        backlogs.get(
            backlogs.binary_search_by(|backlog| (&*backlog.topic, backlog.partition).cmp(&(topic, partition))).ok()?,
        )
    }
}

impl GroupProbe {
    pub fn probe(&self, topic: &str, partition: i32, committed: i64) -> Option<&PartitionProbe> {
        let index = self.probes.binary_search_by(|probe| (&*probe.topic, probe.partition).cmp(&(topic, partition)));
        self.probes.get(index.ok()?).filter(|probe| probe.committed == committed)
    }
}
