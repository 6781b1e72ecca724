//! What a read could not see, and what else its reader should know.

use std::fmt;
use std::sync::Arc;

use super::ErrorCode;

/// Why a read could not see some offsets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum GapReason {
    /// The leader did not answer in time.
    Timeout,
    Denied,
    /// Retention or a deletion removed the offsets before they were read.
    Expired,
    /// A framed or chosen format failed, so the query could not be tested.
    Undecodable,
    /// The partition has no leader, or its leader cannot be reached.
    Unavailable,
    /// The topic was deleted, or its log cut short, during the read.
    Deleted,
    Cancelled,
    /// The broker or the client reported some other error.
    Failed,
    /// Only Kafka could tell, and it was not to be asked.
    Offline,
    /// A batch fails its checksum, or cannot be parsed.
    Damaged,
    /// A transaction that is still open hides these offsets from a reader of committed records.
    OpenTransaction,
    /// They lie past an upper time bound, but may hold records from before it. The page ended before it came to them.
    Unchecked,
}

impl GapReason {
    /// The stable word that scripts see.
    pub fn code(self) -> &'static str {
        self.error_code().as_str()
    }

    pub fn error_code(self) -> ErrorCode {
        match self {
            Self::Timeout => ErrorCode::Timeout,
            Self::Denied => ErrorCode::Denied,
            Self::Expired => ErrorCode::Expired,
            Self::Undecodable => ErrorCode::Undecodable,
            Self::Unavailable => ErrorCode::Unavailable,
            Self::Deleted => ErrorCode::Deleted,
            Self::Cancelled => ErrorCode::Cancelled,
            Self::Failed => ErrorCode::Failed,
            Self::Offline => ErrorCode::Offline,
            Self::Damaged => ErrorCode::Damaged,
            Self::OpenTransaction => ErrorCode::OpenTransaction,
            Self::Unchecked => ErrorCode::Unchecked,
        }
    }

    /// Whether a read that goes on from its cursor may get these offsets.
    pub fn is_resumable(self) -> bool {
        matches!(self, Self::Timeout | Self::Unavailable | Self::Cancelled | Self::Unchecked)
    }
}

/// Offsets that were asked for and not seen. A bound is `None` where the partition's own could not be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gap {
    pub topic: Arc<str>,
    pub partition: i32,
    pub from: Option<i64>,
    /// Exclusive.
    pub to: Option<i64>,
    pub reason: GapReason,
    /// The cause and the next thing to try, in words.
    pub detail: String,
}

impl fmt::Display for Gap {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} p{}", self.topic, self.partition)?;
        match (self.from, self.to) {
            (Some(from), Some(to)) if to - from == 1 => write!(out, " offset {from}")?,
            (Some(from), Some(to)) => write!(out, " offsets {from}-{}", to - 1)?,
            _ => {}
        }
        write!(out, ": {}: {}", self.reason.code(), self.detail)
    }
}

/// What a warning is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WarningKind {
    /// An open transaction holds the read back at the last stable offset.
    OpenTransaction,
    /// An upper time bound stopped the read `time_slack` past it.
    TimeSlack,
    /// The query names a field that no record had.
    UnknownField,
    /// The query compares a field with a kind of value that it was not seen to hold.
    TypeMismatch,
    /// A part of the query, or a time, may have been meant in another way than it was read.
    Ambiguous,
    /// A masking rule names a field or a topic that is not there, so it hides nothing.
    UnmatchedMask,
    /// Records were removed before the read began.
    Expired,
    /// The topic was deleted and made again, so its offsets start over.
    Recreated,
    /// A tail has lost sight of the cluster or of some partitions, and keeps trying.
    Interrupted,
    /// A setting was not used.
    IgnoredSetting,
    /// An index could not be used, had to be built again, or gave way to the disk budget.
    Index,
    /// The answer is as of the index's last sync.
    Offline,
    /// A limit or a masking rule left something out. It alone comes with a result that is not complete.
    Partial,
    /// Keys do not tell the records apart as a history or a latest value assumes.
    Keys,
    /// A masking rule makes values look alike that are not.
    Masked,
    /// Some values of a field that is summed are no numbers.
    NotNumbers,
    /// A trace chose its own topics.
    Topics,
    /// A histogram's bars are longer than was asked, or leave out records with no time.
    Bars,
    /// A broker's quota slowed the read.
    Quota,
}

impl WarningKind {
    /// Whether it suggests that the query or its times are not what was meant.
    pub fn is_about_the_query(self) -> bool {
        matches!(self, Self::UnknownField | Self::TypeMismatch | Self::Ambiguous)
    }

    /// The stable word that scripts see.
    pub fn code(self) -> &'static str {
        match self {
            Self::OpenTransaction => "open_transaction",
            Self::TimeSlack => "time_slack",
            Self::UnknownField => "unknown_field",
            Self::TypeMismatch => "type_mismatch",
            Self::Ambiguous => "ambiguous",
            Self::UnmatchedMask => "unmatched_mask",
            Self::Expired => "expired",
            Self::Recreated => "recreated",
            Self::Interrupted => "interrupted",
            Self::IgnoredSetting => "ignored_setting",
            Self::Partial => "partial",
            Self::Keys => "keys",
            Self::Masked => "masked",
            Self::NotNumbers => "not_numbers",
            Self::Topics => "topics",
            Self::Bars => "bars",
            Self::Quota => "quota",
            Self::Index => "index",
            Self::Offline => "offline",
        }
    }
}

/// Something that the reader should know, though it leaves the result complete.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    pub kind: WarningKind,
    pub message: String,
}

impl Warning {
    pub fn new(kind: WarningKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }
}
