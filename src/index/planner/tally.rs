//! Gives an aggregation the matches that a segment knows. Its doubtful records are left to the scan.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::index::store::{IndexError, MatchedDocs, Segment, SegmentMatches};
use crate::query::FacetValues;
use crate::records::aggregate::count::group::CountAndTimes;
use crate::records::aggregate::{FieldSink, FieldsOfRecord};
use crate::records::{ReadMeter, ReadPlan};

/// If it fails, it has added nothing.
pub fn count(
    sink: &dyn FieldSink,
    (plan, name): (&ReadPlan, &str),
    segment: &Segment,
    answer: &mut SegmentMatches,
    meter: &ReadMeter,
) -> Result<(), IndexError> {
    let topic = plan.topics.iter().position(|topic| &*topic.name == name);
    let Some((topic, needed)) = topic.zip(sink.fields()) else { return Ok(()) };
    let logs = plan.logs.iter().filter(|log| log.topic == topic);
    let wanted: BTreeMap<i32, Range<i64>> =
        logs.filter_map(|log| Some((log.id.partition, log.extent.as_ref().ok()?.wanted.clone()))).collect();
    let MatchedDocs { runs, places, fields } =
        MatchedDocs::read(segment, answer, &wanted, needed, &|| !meter.is_cancelled())?;

    let totalled = fields.first().filter(|_| sink.takes_value_totals());
    let mut totals = vec![CountAndTimes::default(); totalled.map_or(0, |field| field.distinct())];
    let mut values = FacetValues::default();
    sink.add_segment(&mut |add| {
        let docs =
            runs.iter().flat_map(|(partition, docs)| answer.matches.among(docs.clone()).map(|doc| (*partition, doc)));
        for ((partition, doc), &(offset, millis)) in docs.zip(&places) {
            if let Some(number) = totalled.and_then(|field| field.only(doc)) {
                totals[number].add(CountAndTimes::one(millis));
                continue;
            }
            values.clear();
            for (place, (facet, field)) in needed.facets.iter().zip(&fields).enumerate() {
                facet.of_log(name, partition, |term| values.push(place, term));
                field.of(doc).for_each(|number| values.push(place, field.value(number)));
            }
            add(&FieldsOfRecord { topic, partition, offset, millis, values: &values });
        }
    });
    if let Some(field) = totalled {
        let seen = totals.into_iter().enumerate().filter(|(_, seen)| seen.count > 0);
        sink.add_value_totals(&mut seen.map(|(number, seen)| (field.value(number), seen)));
    }
    Ok(())
}
