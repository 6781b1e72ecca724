//! A record to start an edit from, as the JSON that `produce` reads: one that is in Kafka, or a sample.

use std::sync::Arc;

use super::ProduceOptions;
use super::matching::SchemaMatches;
use super::parts::Parts;
use crate::changes::{Changes, off_thread};
use crate::model::{ErrorCode, Named, Problem, Record, advice};
use crate::payload::json::{indent, quote};
use crate::payload::{FormatChoice, Formats, Side, write_draft_json};

fn exact() -> Formats {
    Formats { key: FormatChoice::Base64, value: FormatChoice::Base64, ..Formats::default() }
}

fn refuse_masked(record: &Record) -> Result<(), Problem> {
    if record.masked.is_some() {
        let cause =
            format!("masking rules apply to {}, and klane never sends a record in its masked form", record.topic);
        let next_step = advice![Named::Redrive, " sends a dead letter's true bytes unseen."];
        return Err(Problem::new(ErrorCode::Masked, cause, next_step));
    }
    Ok(())
}

/// Which topic a new record is for, and how it will be encoded.
pub struct SampleRequest {
    topic: String,
    formats: Formats,
    has_key: bool,
}

impl ProduceOptions {
    pub fn sample_request(&self) -> SampleRequest {
        SampleRequest { topic: self.topic.clone(), formats: self.formats.clone(), has_key: self.key.is_some() }
    }
}

impl Changes {
    /// Input for `InputFormat::Record`, with every field of the schemas that the key and the value are encoded with.
    pub async fn sample_record(&self, request: SampleRequest) -> Result<String, Problem> {
        let SampleRequest { topic, formats, has_key } = request;
        self.open_topic(&topic).await?;
        let decoders = self.decoders.clone();
        off_thread(move || {
            let matches = SchemaMatches::new(decoders.store().clone(), &topic, false);
            let mut parts = Parts::new(decoders, &topic, &formats, matches);
            let mut members = Vec::new();
            for (side, blank) in [(Side::Key, "null"), (Side::Value, "{}")] {
                let sample = if side == Side::Key && has_key { None } else { parts.sample(side)? };
                let name = side.name();
                members.push(format!("\"{name}\":{}", sample.as_ref().map_or(blank, |sample| &sample.json)));
                let message = sample.and_then(|sample| sample.message);
                members.extend(message.map(|message| format!("\"{name}_types\":{{\"\":{}}}", quote(&message))));
            }
            Ok(indent(&format!("{{{},\"headers\":[]}}", members.join(","))) + "\n")
        })
        .await
    }

    /// One line, from which the record can be produced byte for byte. It fails for a record that is masked.
    pub async fn unmasked_json(&self, record: Arc<Record>) -> Result<Vec<u8>, Problem> {
        refuse_masked(&record)?;
        self.exact_json(record).await
    }

    /// One line, from which the record can be produced byte for byte, unless it is masked.
    pub(in crate::changes) async fn exact_json(&self, record: Arc<Record>) -> Result<Vec<u8>, Problem> {
        self.record_json(record, exact()).await
    }

    async fn record_json(&self, record: Arc<Record>, formats: Formats) -> Result<Vec<u8>, Problem> {
        let decoders = self.decoders.clone();
        off_thread(move || {
            let mut line = Vec::new();
            write_draft_json(&mut line, &record.view(), &decoders.for_writing(&record.topic, &formats));
            line.push(b'\n');
            Ok(line)
        })
        .await
    }

    /// Input for `InputFormat::Record`, with no timestamp: decoded and indented to be edited, or else the exact bytes.
    pub async fn draft(&self, topic: &str, partition: i32, offset: i64, to_edit: bool) -> Result<String, Problem> {
        let record = self.record_from(topic, partition, offset).await?.filter(|record| record.offset == offset);
        let record = record.ok_or_else(|| {
            let cause = format!("{topic} p{partition} has no record at offset {offset}");
            Problem::new(ErrorCode::NotFound, cause, advice![Named::Topic, " shows the range."])
        })?;
        refuse_masked(&record)?;
        let line = self.record_json(record, if to_edit { Formats::default() } else { exact() }).await?;
        let line = String::from_utf8_lossy(&line);
        // What comes before the key is where and when the record was written.
        let from_key = line.find(",\"key\":").map_or("}", |at| &line[at..]);
        Ok(indent(&format!("{{\"partition\":{partition}{from_key}")) + "\n")
    }
}
