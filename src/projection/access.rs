//! Quotas and SCRAM users. Each table is a sorted list, ready to be shown.

/// One limit on one kind of client.
#[derive(Clone, Debug, PartialEq)]
pub struct Quota {
    /// All of these must match: a user, a client id, both, or an address.
    pub entity: Vec<QuotaEntity>,
    /// Such as `producer_byte_rate`.
    pub key: String,
    pub value: f64,
}

/// A user, client id or address that a quota applies to.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct QuotaEntity {
    /// `user`, `client-id` or `ip`.
    pub kind: String,
    /// `None` is the default, for all that have no quota of their own.
    pub name: Option<String>,
}

impl Quota {
    /// `user=billing client-id=(default)`.
    pub fn applies_to(&self) -> String {
        let part = |part: &QuotaEntity| format!("{}={}", part.kind, part.name.as_deref().unwrap_or("(default)"));
        self.entity.iter().map(part).collect::<Vec<_>>().join(" ")
    }

    /// `1.0 MB/s`, `200%`, `10/s`.
    pub fn limit(&self) -> String {
        match self.key.as_str() {
            key if key.ends_with("_byte_rate") => format!("{}/s", crate::model::text::size(self.value as u64)),
            key if key.ends_with("_rate") => format!("{}/s", self.value),
            key if key.ends_with("_percentage") => format!("{}%", self.value),
            _ => self.value.to_string(),
        }
    }
}

/// A user with SCRAM credentials.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ScramUser {
    pub name: String,
    pub credentials: Vec<ScramCredential>,
}

/// One of a user's SCRAM mechanisms.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ScramCredential {
    /// `SCRAM-SHA-256` or `SCRAM-SHA-512`.
    pub mechanism: String,
    pub iterations: i32,
}
