//! Reads all the records of a list, to find those that come first in a sort.

use std::cmp::{Ordering, Reverse};

use super::tasks::HitEvent;
use crate::records::ReadEvent;
use crate::tui::prelude::*;

const MAX_SORTED_RECORDS: usize = 5000;

/// It answers as one page does. Its summary counts all the records that were sorted.
pub struct ReadSorted {
    pub selection: Selection,
    pub sort: RecordSort,
    pub byte_limit: usize,
}

type Keyed = (Option<SortKey>, Hit);

/// The records that come first among those seen so far.
struct FirstRecords {
    sort: RecordSort,
    byte_limit: usize,
    kept: Vec<Keyed>,
    bytes: usize,
    /// The first that was dropped. Keeping a later one, even a small one, would leave a hole before it.
    cutoff: Option<Keyed>,
}

/// Equals come newest first, so the order does not depend on how the read went.
fn compare(sort: &RecordSort, left: &Keyed, right: &Keyed) -> Ordering {
    let place = |hit: &Hit| (Reverse(hit.millis()), hit.topic.clone(), hit.partition, Reverse(hit.offset));
    sort.compare(&left.0, &right.0).then_with(|| place(&left.1).cmp(&place(&right.1)))
}

impl FirstRecords {
    fn new(sort: RecordSort, byte_limit: usize) -> Self {
        Self { sort, byte_limit, kept: Vec::new(), bytes: 0, cutoff: None }
    }

    fn add(&mut self, record: Keyed) {
        if self.cutoff.as_ref().is_some_and(|cutoff| compare(&self.sort, &record, cutoff).is_ge()) {
            return;
        }
        self.bytes += record.1.footprint();
        self.kept.push(record);
        if self.kept.len() > 2 * MAX_SORTED_RECORDS || self.bytes > 2 * self.byte_limit {
            self.trim();
        }
    }

    fn trim(&mut self) {
        self.kept.sort_by(|left, right| compare(&self.sort, left, right));
        self.bytes = 0;
        let mut count = 0;
        while count < self.kept.len().min(MAX_SORTED_RECORDS) && self.bytes < self.byte_limit {
            self.bytes += self.kept[count].1.footprint();
            count += 1;
        }
        self.cutoff = self.kept.drain(count..).next().or(self.cutoff.take());
    }

    fn finish(mut self) -> Vec<Hit> {
        self.trim();
        self.kept.into_iter().map(|(_, hit)| hit).collect()
    }
}

impl Task for ReadSorted {
    type Output = HitEvent;
    async fn run(self, mut cx: TaskContext<Self::Output>) -> Option<Self::Output> {
        let engine = cx.engine()?;
        let formats = self.selection.formats.clone();
        let mut job = engine.gather(self.selection);
        let mut first = FirstRecords::new(self.sort, self.byte_limit);
        let mut records = 0;
        loop {
            let event = tokio::select! {
                biased;
                Some(Signal::Stop) = cx.signal() => {
                    job.cancel();
                    continue;
                }
                event = job.next() => event?,
            };
            match event {
                ReadEvent::Records(batch) => {
                    records += batch.len() as u64;
                    let (engine, formats) = (engine.clone(), formats.clone());
                    let add = move || {
                        for of_topic in batch.chunk_by(|left, right| left.topic == right.topic) {
                            let decoder = engine.waiting_decoder(&of_topic[0].topic, &formats);
                            for hit in of_topic.iter().cloned().map(Hit::from) {
                                first.add((first.sort.key(&hit, &decoder), hit));
                            }
                        }
                        first
                    };
                    first = blocking(add).await?;
                }
                ReadEvent::Progress(progress) => cx.send(ReadEvent::Progress(progress)).await,
                ReadEvent::Failed(problem) => return Some(ReadEvent::Failed(problem)),
                ReadEvent::Done(summary) => {
                    cx.send(ReadEvent::Records(blocking(|| first.finish()).await?)).await;
                    return Some(ReadEvent::Done(ReadSummary {
                        records,
                        limited: false,
                        next: None,
                        prev: None,
                        ..summary
                    }));
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::payload::Decoder;
    use crate::payload::tests::record;

    #[test]
    fn what_is_kept_is_the_start_of_the_whole_order_whatever_the_sizes() {
        let sort = RecordSort { column: SortColumn::parse("n", &[]).unwrap(), descends: true };
        let mut random = fastrand::Rng::with_seed(1);
        let mut numbers = Vec::from_iter(0..400);
        random.shuffle(&mut numbers);
        let mut first = FirstRecords::new(sort.clone(), 20_000);
        for number in numbers {
            let value = format!(r#"{{"n":{number},"pad":"{}"}}"#, "x".repeat(random.usize(..3000)));
            let hit = Hit::from(Arc::new(Record { offset: number, ..record(value) }));
            first.add((sort.key(&hit, &Decoder::default()), hit));
        }
        let kept = Vec::from_iter(first.finish().iter().map(|hit| hit.offset));
        assert!((5..50).contains(&kept.len()), "{kept:?}");
        assert_eq!(kept, Vec::from_iter((0..400).rev().take(kept.len())));
    }
}
