//! Sums up the matches of a read on all of its threads. Each thread adds to a part of its own.

use std::sync::Arc;

use parking_lot::Mutex;

use super::count::group::CountAndTimes;
use crate::model::RecordRef;
use crate::payload::Decoder;
use crate::query::indexed::TermRef;
use crate::query::{Facet, FacetValues};
use crate::records::MatchUse;

/// A match that was read from Kafka. It is masked, if rules apply.
pub struct ScannedRecord<'a> {
    pub record: RecordRef<'a>,
    pub decoder: &'a Decoder,
    /// Its topic's place in the plan.
    pub topic: usize,
}

/// A match of which only the position, the time and some fields are known, as the index knows it.
pub struct FieldsOfRecord<'a> {
    /// Its topic's place in the plan.
    pub topic: usize,
    pub partition: i32,
    pub offset: i64,
    pub millis: Option<i64>,
    pub values: &'a FacetValues,
}

impl ScannedRecord<'_> {
    #[inline]
    pub fn with_values<'a>(&self, values: &'a FacetValues) -> FieldsOfRecord<'a> {
        let RecordRef { partition, offset, .. } = self.record;
        FieldsOfRecord { topic: self.topic, partition, offset, millis: self.record.millis(), values }
    }
}

/// What an aggregate needs of a record, if the index can give that.
#[derive(Clone, Copy)]
pub struct IndexedFields<'a> {
    /// The index gives each value of a record once, however often the record repeats it.
    pub facets: &'a [Facet],
    /// A record with no value for a facet is read from Kafka all the same.
    pub scans_if_absent: bool,
}

/// The key or value that was needed does not decode. The record becomes a gap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Undecodable;

/// How records are summed up. They come in no order, and any part may get any record.
pub trait Aggregate: Send + Sync + 'static {
    /// What one thread has summed up, with its scratch space.
    type Part: Send;

    /// Whether each partition's records must come in offset order. One partition then keeps only one thread busy.
    const NEEDS_ORDER: bool = false;

    fn part(&self) -> Self::Part;

    fn add(&self, part: &mut Self::Part, scanned: &ScannedRecord) -> Result<(), Undecodable>;

    /// With `None`, an index still finds the matches, and each is read from Kafka.
    fn indexed_fields(&self) -> Option<IndexedFields<'_>> {
        None
    }

    /// Takes the place of `add` for a match that the index covers, if there are `indexed_fields`.
    fn add_fields(&self, _part: &mut Self::Part, _fields: &FieldsOfRecord) {}

    /// Whether there is one indexed field, and it needs only the number and the times of the matches with each value.
    fn takes_value_totals(&self) -> bool {
        false
    }

    /// If so, this takes the place of `add_fields` for matches that have this value and no other.
    fn add_value_totals(&self, _part: &mut Self::Part, _value: TermRef, _seen: CountAndTimes) {}

    /// Which matches must be read from Kafka, if there are no `indexed_fields`.
    fn match_use(&self) -> MatchUse {
        MatchUse::Records
    }
}

/// An aggregate with its parts. They can be looked at while a read fills them.
pub struct Aggregation<A: Aggregate> {
    pub aggregate: A,
    /// One for each thread. A thread locks a free one for a whole batch of records.
    parts: Vec<Mutex<Option<A::Part>>>,
}

impl<A: Aggregate> Aggregation<A> {
    pub fn new(aggregate: A, threads: usize) -> Arc<Self> {
        Arc::new(Self { aggregate, parts: (0..threads.max(1)).map(|_| Mutex::new(None)).collect() })
    }

    /// Visits every part that has been begun. A thread of the read may have to wait meanwhile.
    pub fn each_part(&self, mut visit: impl FnMut(&mut A::Part)) {
        for slot in &self.parts {
            slot.lock().iter_mut().for_each(&mut visit);
        }
    }

    pub fn with_part<T>(&self, work: impl FnOnce(&mut A::Part) -> T) -> T {
        let mut slot = self.parts.iter().find_map(Mutex::try_lock).unwrap_or_else(|| self.parts[0].lock());
        work(slot.get_or_insert_with(|| self.aggregate.part()))
    }
}

#[cfg(test)]
impl<A: Aggregate> Aggregation<A> {
    /// Deals the records to the parts in turn, and masks them as a read does. Gives how many did not decode.
    pub fn add_all(&self, records: &[crate::model::Record], decoder: &Decoder) -> usize {
        let is_undecodable = |(record, slot): &(&crate::model::Record, &Mutex<Option<A::Part>>)| {
            let masked = decoder.conceal(&record.view());
            let scanned = ScannedRecord { record: masked.as_ref().unwrap_or(record).view(), decoder, topic: 0 };
            self.aggregate.add(slot.lock().get_or_insert_with(|| self.aggregate.part()), &scanned).is_err()
        };
        records.iter().zip(self.parts.iter().cycle()).filter(is_undecodable).count()
    }
}

/// Takes one record's fields.
pub type AddFields<'a> = &'a mut dyn FnMut(&FieldsOfRecord);

/// An [`Aggregation`] of any type, as the index sees it.
pub trait FieldSink: Send + Sync {
    fn fields(&self) -> Option<IndexedFields<'_>>;

    /// `give` calls its argument for each match of one segment.
    fn add_segment(&self, give: &mut dyn FnMut(AddFields));

    fn takes_value_totals(&self) -> bool;

    fn add_value_totals(&self, totals: &mut dyn Iterator<Item = (TermRef<'_>, CountAndTimes)>);
}

impl<A: Aggregate> FieldSink for Aggregation<A> {
    fn fields(&self) -> Option<IndexedFields<'_>> {
        self.aggregate.indexed_fields()
    }

    fn add_segment(&self, give: &mut dyn FnMut(AddFields)) {
        self.with_part(|part| give(&mut |fields| self.aggregate.add_fields(part, fields)));
    }

    fn takes_value_totals(&self) -> bool {
        self.aggregate.takes_value_totals()
    }

    fn add_value_totals(&self, totals: &mut dyn Iterator<Item = (TermRef<'_>, CountAndTimes)>) {
        self.with_part(|part| totals.for_each(|(value, seen)| self.aggregate.add_value_totals(part, value, seen)));
    }
}
