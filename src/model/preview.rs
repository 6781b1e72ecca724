//! What the index keeps of a record.

use super::{Record, StandIn};

/// Marks a record that came from the index's rows. Its key and value are the first bytes of what they *decode* to, so
/// they are shown as they are and never decoded again. Its headers are unknown.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Preview {
    pub key: Excerpt,
    pub value: Excerpt,
    /// Of the whole record.
    pub size: u64,
    /// The fields of the value by which it matched: each path as a query spells it, and one scalar as a column shows it.
    pub fields: Vec<(String, String)>,
    /// The topic is compacted, or could not be asked, so Kafka may no longer have this record.
    pub may_be_gone: bool,
}

impl Record {
    pub fn preview(&self) -> Option<&Preview> {
        if let Some(StandIn::Preview(preview)) = self.stand_in.as_deref() { Some(preview) } else { None }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Excerpt {
    /// The name of the format that it was decoded from.
    pub format: String,
    pub is_json: bool,
    /// There is more. Cut JSON does not parse.
    pub is_cut: bool,
}
