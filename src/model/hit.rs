//! A row of a page or a search, which the index may answer without reading the record.

use std::sync::Arc;

use super::{Preview, Record, Timestamp};

/// Where a matching record is, and as much of it as was read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hit {
    pub topic: Arc<str>,
    pub partition: i32,
    pub offset: i64,
    pub timestamp: Option<Timestamp>,
    pub content: HitContent,
}

/// The record from Kafka, or what the index keeps of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HitContent {
    Record(Arc<Record>),
    Preview(Arc<Preview>),
}

impl From<Arc<Record>> for Hit {
    fn from(record: Arc<Record>) -> Self {
        let Record { partition, offset, timestamp, .. } = *record;
        Self { topic: record.topic.clone(), partition, offset, timestamp, content: HitContent::Record(record) }
    }
}

impl Hit {
    pub fn all(records: impl IntoIterator<Item = Arc<Record>>) -> Vec<Self> {
        records.into_iter().map(Self::from).collect()
    }

    pub fn record(&self) -> Option<&Arc<Record>> {
        if let HitContent::Record(record) = &self.content { Some(record) } else { None }
    }

    pub fn preview(&self) -> Option<&Preview> {
        if let HitContent::Preview(preview) = &self.content { Some(preview) } else { None }
    }

    pub fn millis(&self) -> Option<i64> {
        self.timestamp.map(|timestamp| timestamp.millis)
    }

    pub fn is_at(&self, record: &Record) -> bool {
        (self.offset, self.partition, &self.topic) == (record.offset, record.partition, &record.topic)
    }

    /// Whether one is a clone of the other, and not only equal to it.
    pub fn is_clone_of(&self, other: &Self) -> bool {
        match (&self.content, &other.content) {
            (HitContent::Record(own), HitContent::Record(other)) => Arc::ptr_eq(own, other),
            (HitContent::Preview(own), HitContent::Preview(other)) => Arc::ptr_eq(own, other),
            _ => false,
        }
    }

    /// Roughly the memory that holding it takes: what byte budgets count.
    pub fn footprint(&self) -> usize {
        match &self.content {
            HitContent::Record(record) => record.footprint(),
            HitContent::Preview(preview) => {
                let bytes = [&preview.key, &preview.value].map(|part| part.bytes.as_ref().map_or(0, Vec::len));
                size_of::<Self>() + size_of::<Preview>() + bytes[0] + bytes[1]
            }
        }
    }
}
