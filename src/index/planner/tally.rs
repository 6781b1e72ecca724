//! Counts what a segment knows. Its doubtful records are left to the scan, which counts into the same tally.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::index::store::{IndexError, MatchedDocs, Segment, SegmentMatches};
use crate::records::{CountAndTimes, FacetValues, ReadMeter, ReadPlan, Tally};

/// If it fails, it has counted nothing.
pub fn count(
    tally: &Tally,
    (plan, topic): (&ReadPlan, &str),
    segment: &Segment,
    answer: &mut SegmentMatches,
    meter: &ReadMeter,
) -> Result<(), IndexError> {
    let logs = plan.logs.iter().filter(|log| &*log.id.topic == topic);
    let wanted: BTreeMap<i32, Range<i64>> =
        logs.filter_map(|log| Some((log.id.partition, log.extent.as_ref().ok()?.wanted.clone()))).collect();
    let MatchedDocs { runs, millis, fields } =
        MatchedDocs::read(segment, answer, &wanted, &tally.facets, &|| !meter.is_cancelled())?;
    let docs =
        runs.iter().flat_map(|(partition, docs)| answer.matches.among(docs.clone()).map(|doc| (*partition, doc)));

    // Most counts are by one field with one value a record. Those are summed by the value's number, with no hashing.
    let sole = fields.first().filter(|_| fields.len() == 1);
    let mut sums = vec![CountAndTimes::default(); sole.map_or(0, |field| field.distinct())];
    let mut counts = tally.counts();
    let mut values = FacetValues::default();
    for ((partition, doc), &millis) in docs.zip(&millis) {
        counts.add_record(millis);
        let first_two = sole.map(|field| field.of(doc)).map(|mut numbers| (numbers.next(), numbers.next()));
        if let Some((Some(number), None)) = first_two {
            sums[number].add(CountAndTimes::one(millis));
        } else if !fields.is_empty() {
            values.clear(fields.len());
            for (place, (facet, field)) in tally.facets.iter().zip(&fields).enumerate() {
                facet.of_log(topic, partition, |term| values.push(place, term));
                field.of(doc).for_each(|number| values.push(place, field.value(number)));
            }
            counts.group(&mut values, CountAndTimes::one(millis));
        }
    }
    for (number, seen) in sums.into_iter().enumerate().filter(|(_, seen)| seen.count > 0) {
        values.clear(1);
        values.push(0, fields[0].value(number));
        counts.group(&mut values, seen);
    }
    Ok(())
}
