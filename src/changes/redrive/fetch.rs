//! Reads dead letters as Kafka holds them. Their bytes go to the producer and nowhere else, so no mask applies.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Spot;
use crate::kafka::change::Outgoing;
use crate::kafka::{Admin, At, Event, PartitionError, PartitionRef};
use crate::model::dead_letter::is_error_header;
use crate::model::{Problem, RecordRef, time};

/// Longer than an election.
const MOST_SILENCE: Duration = Duration::from_secs(30);
/// Starting anew costs about as much as reading this many offsets.
const WORTH_A_JUMP: i64 = 5_000;

pub struct Source {
    pub admin: Arc<Admin>,
    pub topic: Arc<str>,
    pub strip: bool,
}

impl Source {
    /// Hands over each of the sorted `spots` that is still there, with its place among them, while `take` gives `true`.
    pub fn fetch(&self, spots: &[Spot], mut take: impl FnMut(usize, Outgoing) -> bool) -> Result<(), Problem> {
        let (mut reader, mut place) = (self.admin.plain_reader(&self.topic)?, 0);
        'start: while let Some(&(partition, first)) = spots.get(place) {
            reader.rest();
            reader.start(0, partition, first);
            let mut heard = Instant::now();
            loop {
                let (mut reached, mut error, mut is_wanted) = (None, None, true);
                reader.poll(Duration::from_millis(100), |_, _, event| match event {
                    Event::Record(record) => {
                        place += spots[place..].partition_point(|&spot| spot < (partition, record.offset));
                        if is_wanted && spots.get(place) == Some(&(partition, record.offset)) {
                            is_wanted = take(place, self.outgoing(&record));
                            place += 1;
                        }
                        reached = Some(record.offset);
                    }
                    Event::End(end) => {
                        place += spots[place..].partition_point(|&spot| spot < (partition, end));
                        // A new leader's end may lag for a moment.
                        reached = reached.or(spots.get(place).is_none_or(|next| next.0 != partition).then_some(end));
                    }
                    Event::Error(failure) => error = Some(failure),
                });
                let next = spots.get(place).filter(|next| next.0 == partition).map(|next| next.1);
                match (error, reached, next) {
                    _ if !is_wanted => return Ok(()),
                    (.., None) => continue 'start,
                    (Some(PartitionError::OutOfRange), _, Some(next)) => {
                        let start = self.start_of(partition)?.max(next + 1);
                        place += spots[place..].partition_point(|&spot| spot < (partition, start));
                        continue 'start;
                    }
                    (Some(PartitionError::Denied), ..) => {
                        return Err(Problem::new(
                            "denied",
                            format!("this user needs Read on {}", self.topic),
                            "Ask for it.",
                        ));
                    }
                    (_, Some(reached), Some(next)) if next - reached > WORTH_A_JUMP => continue 'start,
                    (_, Some(_), _) => heard = Instant::now(),
                    _ if heard.elapsed() > MOST_SILENCE => {
                        let cause = format!("{} p{partition} cannot be read now", self.topic);
                        return Err(Problem::new("unavailable", cause, "Run it again; it goes on where it stopped."));
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }

    pub fn fetch_all(&self, spots: &[Spot]) -> Result<Vec<Outgoing>, Problem> {
        let mut records = Vec::new();
        self.fetch(spots, |_, mut record| {
            record.millis = time::now_ms();
            records.push(record);
            true
        })?;
        Ok(records)
    }

    fn start_of(&self, partition: i32) -> Result<i64, Problem> {
        tokio::runtime::Handle::current().block_on(async {
            let leader =
                self.admin.metadata(Some(std::slice::from_ref(&self.topic))).await?.leader(&self.topic, partition)?;
            let wanted = [PartitionRef { topic: self.topic.clone(), partition, leader: Some(leader) }];
            Ok(self.admin.log_offsets(&wanted, At::Start).await.remove(0)?)
        })
    }

    fn outgoing(&self, record: &RecordRef) -> Outgoing {
        let mut record = record.to_record();
        record.headers.retain(|header| !self.strip || !is_error_header(&header.name));
        Outgoing::new(record.key.as_deref(), record.value.as_deref(), &record.headers, -1)
    }
}
