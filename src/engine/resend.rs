//! Records that are in Kafka, as the input of a plan that writes them again.

use super::Engine;
use crate::model::{ErrorCode, Problem, text};
use crate::payload::Formats;

const MAX_INPUT_BYTES: usize = 128_000_000;
/// Few enough to hold, even if each is as large as Kafka usually allows.
const RECORDS_PER_FETCH: usize = 250;

impl Engine {
    /// A line of klane's JSON for each of these partitions and offsets, with the record's exact bytes.
    /// It fails if any of them is gone or masked.
    pub async fn exact_lines(&self, topic: &str, positions: &[(i32, i64)]) -> Result<String, Problem> {
        let mut lines = Vec::new();
        for positions in positions.chunks(RECORDS_PER_FETCH) {
            let mut records = self.fetch_hits(topic, positions.to_vec(), &Formats::default()).await?;
            if records.len() < positions.len() {
                let cause = format!("{topic} no longer has some of these records");
                return Err(Problem::new(ErrorCode::Gone, cause, "Read again, and choose among those that are left."));
            }
            records.sort_by_key(|record| (record.partition, record.offset));
            for record in records {
                lines.extend(self.changes().unmasked_json(record).await?);
            }
            if lines.len() > MAX_INPUT_BYTES {
                let cause = format!("these records take over {}", text::size(MAX_INPUT_BYTES as u64));
                let next_step = "Mark fewer, or narrow the time with --since and --until.";
                return Err(Problem::new(ErrorCode::TooLarge, cause, next_step));
            }
        }
        Ok(String::from_utf8_lossy(&lines).into_owned())
    }
}
