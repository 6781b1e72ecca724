//! Which dead letters a redrive sends, and where to.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use super::{Redrive, Spot};
use crate::changes::skip::refuse_gaps;
use crate::changes::{Changes, counted, usage};
use crate::kafka::change::partition_of_key;
use crate::model::dead_letter::DeadLetter;
use crate::model::{Problem, Record, StandIn};
use crate::query::Query;
use crate::records::ReadEvent;

/// A plan holds about 20 bytes for each.
const MOST_LETTERS: usize = 5_000_000;
const MOST_TOPICS: usize = 1000;

/// A topic and a partition.
pub type Destination = (Arc<str>, i32);

#[derive(Default)]
pub struct Chosen {
    pub letters: BTreeMap<Destination, Vec<Spot>>,
    pub count: usize,
    pub without_origin: u64,
    pub by_key: u64,
    pub masked: u64,
    /// The topics that have been opened, and how many partitions each has.
    widths: HashMap<String, (Arc<str>, usize)>,
}

impl Changes {
    /// `is_due` may leave a dead letter out.
    pub(super) async fn choose(
        &self,
        redrive: &Redrive,
        mut is_due: impl FnMut(Spot) -> bool,
    ) -> Result<Chosen, Problem> {
        let mut selection = redrive.selection.clone();
        let mut marked: BTreeSet<Spot> = redrive.marked.iter().copied().collect();
        let offsets = || marked.iter().map(|spot| spot.1);
        if let Some((first, last)) = offsets().min().zip(offsets().max()) {
            selection.partitions = marked.iter().map(|spot| spot.0).collect();
            selection.query = Some(Query::parse(&format!("@offset>={first} @offset<={last}"), 0)?.into());
            (selection.since, selection.until) = (None, None);
        }
        let (mut job, mut chosen) = (self.records.export(selection), Chosen::default());
        while let Some(event) = job.next().await {
            match event {
                ReadEvent::Records(records) => {
                    for record in records {
                        let spot = (record.partition, record.offset);
                        if (redrive.marked.is_empty() || marked.remove(&spot)) && is_due(spot) {
                            self.address(&record, redrive.to.as_deref(), &mut chosen).await?;
                        }
                    }
                }
                ReadEvent::Failed(problem) => return Err(problem),
                ReadEvent::Done(summary) => refuse_gaps(&summary)?,
                ReadEvent::Progress(_) => {}
            }
        }
        marked.first().map_or(Ok(chosen), |(partition, offset)| {
            let cause = format!("p{partition} has no record at offset {offset}");
            Err(Problem::new("not_found", cause, "`klane topic NAME` shows the range."))
        })
    }

    async fn address(&self, record: &Record, to: Option<&str>, chosen: &mut Chosen) -> Result<(), Problem> {
        let origin = DeadLetter::read(&record.view()).map(|letter| letter.origin).unwrap_or_default();
        let Some(name) = to.or(origin.topic.as_deref()) else {
            chosen.without_origin += 1;
            return Ok(());
        };
        let placed = |it: Problem| Problem {
            cause: format!("p{} offset {}: {}", record.partition, record.offset, it.cause),
            ..it
        };
        if chosen.count == MOST_LETTERS || chosen.widths.len() > MOST_TOPICS {
            let cause =
                format!("a redrive takes {} for {}", counted(MOST_LETTERS, "record"), counted(MOST_TOPICS, "topic"));
            return Err(usage(cause, "Narrow it with a query, -p or --until."));
        }
        if !chosen.widths.contains_key(name) {
            let topic = self.open_topic(name).await.map_err(placed)?;
            chosen.widths.insert(name.to_owned(), (topic.name.clone(), topic.partitions.len()));
        }
        let (topic, width) = chosen.widths[name].clone();
        let is_home = origin.topic.as_deref() == Some(name);
        let own = origin.partition.filter(|&partition| is_home && (partition as usize) < width);
        if let Some(StandIn::Masked(masked)) = record.stand_in.as_deref() {
            // In another topic the rules might not apply, and a masked key would be placed wrongly.
            if !is_home || own.is_none() && masked.key.is_some() {
                let cause = "it is masked, so it may go only to the topic and partition that its headers name";
                return Err(placed(Problem::new("masked", cause, "Leave out --to, or narrow the query.")));
            }
            chosen.masked += 1;
        }
        let by_key = || {
            record.key.as_ref().map_or((record.partition as usize % width) as i32, |key| partition_of_key(key, width))
        };
        chosen.letters.entry((topic, own.unwrap_or_else(by_key))).or_default().push((record.partition, record.offset));
        chosen.count += 1;
        chosen.by_key += u64::from(own.is_none());
        Ok(())
    }
}
