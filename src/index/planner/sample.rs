//! A few of an index's hits, to be looked for in Kafka before all of them are counted unread.

use crate::index::store::{IndexSnapshot, RowReader, evaluate};
use crate::query::indexed::Condition;
use crate::records::{ReadPlan, Selection};

const SAMPLED_SEGMENTS: usize = 4;
const HITS_PER_SEGMENT: usize = 8;

/// Each is a log's place in the plan and an offset. They are spread evenly over the oldest segments that have any.
pub fn hits(snapshot: &IndexSnapshot, plan: &ReadPlan, topic: usize, selection: &Selection) -> Vec<(usize, i64)> {
    let condition = Condition::new(selection.query.as_deref(), selection.since, selection.until);
    let place = |partition| plan.logs.iter().position(|log| log.topic == topic && log.id.partition == partition);
    let mut rows = RowReader::default();
    let samples = snapshot.segments().iter().filter_map(|segment| {
        let matches = evaluate(segment, &condition, &|| true).ok()?.matches;
        let docs = 0..segment.data.directory.docs;
        let stride = (matches.count(docs.clone()) as usize).div_ceil(HITS_PER_SEGMENT).max(1);
        let locate = |doc| {
            let span = segment.spans.iter().find(|span| span.docs.contains(&doc))?;
            Some((place(span.partition)?, rows.facts(segment, doc).ok()?.offset))
        };
        Some(matches.among(docs).step_by(stride).filter_map(locate).collect::<Vec<_>>()).filter(|hits| !hits.is_empty())
    });
    samples.take(SAMPLED_SEGMENTS).flatten().collect()
}
