//! What became of one id.

use std::sync::Arc;

use crate::query::indexed::TermRef;
use crate::records::delay_in_words;

/// From the worst to the best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    Missing,
    Late,
    Unknown,
    Pending,
    Matched,
}

impl Outcome {
    pub const ALL: [Self; 5] = [Self::Missing, Self::Late, Self::Unknown, Self::Pending, Self::Matched];

    /// The stable word that scripts see.
    pub fn code(self) -> &'static str {
        self.into()
    }

    pub fn is_failure(self) -> bool {
        matches!(self, Self::Missing | Self::Late)
    }
}

/// What could hide a counterpart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Doubt {
    Gap,
    Undecodable,
    Masked,
    Retention,
    Compaction,
}

impl Doubt {
    /// The stable word that scripts see.
    pub fn code(self) -> &'static str {
        self.into()
    }

    /// `to` names the topics of the counterparts.
    pub fn in_words(self, to: &str) -> String {
        match self {
            Self::Gap => format!("some of {to} was not read"),
            Self::Undecodable => {
                format!(
                    "records of {to} that do not decode may be theirs; --to-query can leave those out by @time or @offset"
                )
            }
            Self::Masked => format!("a masking rule hides some ids in {to}"),
            Self::Retention => format!("{to} no longer has all records of their time; --since leaves them out"),
            Self::Compaction => format!("offsets of {to} are empty, and compaction may have removed theirs"),
        }
    }
}

/// Where a record is, and when it was written.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RecordPlace {
    pub topic: Arc<str>,
    pub partition: i32,
    pub offset: i64,
    pub millis: Option<i64>,
}

/// One id, with the first record that has it on each side.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReconciledId {
    /// A stored term.
    pub(super) id: Box<[u8]>,
    pub source: RecordPlace,
    pub counterpart: Option<RecordPlace>,
    pub outcome: Outcome,
    /// Why the outcome is unknown.
    pub doubt: Option<Doubt>,
}

impl ReconciledId {
    /// As FROM's record has it.
    pub fn id(&self) -> TermRef<'_> {
        TermRef::from_stored(&self.id)
    }

    /// With the reason, if it is unknown.
    pub fn outcome_in_words(&self) -> String {
        let reason = self.doubt.map(|doubt| format!(" ({})", doubt.code())).unwrap_or_default();
        format!("{}{reason}", self.outcome.code())
    }

    /// In milliseconds. It is negative if TO's clock is behind.
    pub fn delay(&self) -> Option<i64> {
        Some(self.counterpart.as_ref()?.millis?.saturating_sub(self.source.millis?))
    }
}

pub fn signed_delay(millis: i64) -> String {
    format!("{}{}", if millis < 0 { "-" } else { "" }, delay_in_words(millis.unsigned_abs()))
}
