//! What the index keeps of a record.

/// The start of what a record's key and value *decode* to, so they are shown as they are. Its headers are unknown.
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

/// The first bytes of a decoded key or value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Excerpt {
    /// `None` for null.
    pub bytes: Option<Vec<u8>>,
    /// The name of the format that it was decoded from.
    pub format: String,
    pub is_json: bool,
    /// There is more. Cut JSON does not parse.
    pub is_cut: bool,
}
