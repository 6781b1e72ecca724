//! What one partition's records, taken in offset order, show of each field.

use foldhash::HashMap;

use super::origin::{Arrivals, Witness};
use super::series::Series;
use crate::query::flat::{FieldId, FieldTree, FlatRecord, JsonKind};

/// So many of a partition's timestamps are kept, evenly spaced, and at times twice as many.
const KEPT_TIMES: usize = 512;

/// Something that a field can show in a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Feature {
    /// It counts among the records in which the field's parent holds an object.
    Present,
    /// It counts among the records that have the field.
    Type(JsonKind),
    /// It counts among the records in which the field has elements.
    ElementType(JsonKind),
}

/// Where a record stands: how many were read before it, its offset and its time.
type Place = (u64, i64, Option<i64>);

/// The records that show one feature.
#[derive(Clone, Default)]
pub struct Track {
    pub series: Series,
    pub first: Witness,
    /// The index and the time of the last.
    pub last: (u64, Option<i64>),
    /// The record that ended its first unbroken run, and the one that ended its latest.
    pub first_break: Option<Witness>,
    pub last_break: Witness,
    /// For [`Feature::Present`]: the records that lacked the field, up to the last that had it.
    pub absences: Series,
    /// The index and the time of the last of those.
    pub last_absence: Option<(u64, Option<i64>)>,
    /// The record that ended the latest run of them.
    pub last_return: Witness,
}

/// Some of a partition's records.
#[derive(Clone, Default)]
pub struct Population {
    pub count: u64,
    pub first: Witness,
    /// The index and the time of the last, and of the one before it.
    pub last: [(u64, Option<i64>); 2],
}

impl Population {
    #[inline]
    fn add(&mut self, place: Place, record: &FlatRecord) {
        if self.count == 0 {
            self.first.set(place, record);
        }
        self.count += 1;
        self.last = [(place.0, place.2), self.last[0]];
    }
}

/// One field in one partition.
#[derive(Clone, Default)]
pub struct FieldShape {
    /// The records that have it, those in which it holds an object, and those in which it has elements.
    pub present: Population,
    pub objects: Population,
    pub with_elements: Population,
    /// The least and the greatest time of the records that have it.
    pub times: Option<(i64, i64)>,
    pub tracks: Vec<(Feature, Track)>,
    /// A bit for each type that it has in the record at hand, and for each that its elements have.
    types: u8,
    element_types: u8,
}

impl FieldShape {
    pub fn track(&self, feature: Feature) -> Option<&Track> {
        self.tracks.iter().find(|(own, _)| *own == feature).map(|(_, track)| track)
    }
}

/// One partition's fields.
#[derive(Default)]
pub struct LogShape {
    pub records: u64,
    pub fields: Vec<FieldShape>,
    pub arrivals: Arrivals,
    /// The time of every `stride`th record.
    times: Vec<Option<i64>>,
    stride: u64,
    /// Each field's place in `fields`. A topic's partitions may have different fields.
    places: HashMap<FieldId, usize>,
    /// For each of `fields`, the place of its parent.
    parents: Vec<Option<usize>>,
    /// The places of the fields of the record at hand, parents first.
    touched: Vec<usize>,
    /// The places of the fields and tracks whose latest run has not ended.
    running: Vec<(usize, usize)>,
}

impl LogShape {
    pub fn field(&self, id: FieldId) -> Option<&FieldShape> {
        self.places.get(&id).map(|&place| &self.fields[place])
    }

    /// Gives the number of fields that are new to the partition. With no `room`, it leaves those out.
    pub fn add(
        &mut self,
        offset: i64,
        millis: Option<i64>,
        record: &FlatRecord,
        tree: &FieldTree,
        room: bool,
    ) -> usize {
        let place = (self.records, offset, millis);
        self.note_time(millis);
        self.arrivals.add(self.records, record);
        self.records += 1;
        let known = self.fields.len();
        for leaf in record.payload() {
            let parent = tree[leaf.field()].parent;
            // A tombstone, like a missing key, is no change of shape.
            if parent.is_none() && leaf.kind == JsonKind::Null && !leaf.is_element {
                continue;
            }
            let at = match self.places.get(&leaf.field()) {
                Some(&at) => at,
                None if room => self.admit(leaf.field(), parent),
                None => continue,
            };
            let field = &mut self.fields[at];
            self.touched.extend((field.types == 0).then_some(at));
            *(if leaf.is_element { &mut field.element_types } else { &mut field.types }) |= 1 << leaf.kind as u8;
        }
        for index in 0..self.touched.len() {
            self.count(self.touched[index], place, record);
        }
        self.touched.clear();
        self.end_runs(place, record);
        self.fields.len() - known
    }

    fn admit(&mut self, id: FieldId, parent: Option<FieldId>) -> usize {
        self.parents.push(parent.and_then(|parent| self.places.get(&parent).copied()));
        self.places.insert(id, self.fields.len());
        self.fields.push(FieldShape::default());
        self.fields.len() - 1
    }

    fn count(&mut self, at: usize, place: Place, record: &FlatRecord) {
        // The parent has been counted already, so this record is the last of its objects.
        let among_objects =
            self.parents[at].map(|parent| (self.fields[parent].objects.count, self.fields[parent].objects.last[1]));
        let field = &mut self.fields[at];
        let (types, element_types) = (std::mem::take(&mut field.types), std::mem::take(&mut field.element_types));
        field.present.add(place, record);
        if (types | element_types) & 1 << JsonKind::Object as u8 != 0 {
            field.objects.add(place, record);
        }
        if element_types != 0 {
            field.with_elements.add(place, record);
        }
        if let (.., Some(millis)) = place {
            let (least, greatest) = field.times.unwrap_or((millis, millis));
            field.times = Some((least.min(millis), greatest.max(millis)));
        }

        let (present, with_elements) = (field.present.count, field.with_elements.count);
        let mut show = |feature: Feature, population: u64| {
            let index = field.tracks.iter().position(|(own, _)| *own == feature).unwrap_or_else(|| {
                field.tracks.reserve_exact(1);
                field.tracks.push((feature, Track::default()));
                field.tracks.len() - 1
            });
            let track = &mut field.tracks[index].1;
            let (expected, position) = (track.series.end(), population - 1);
            if track.series.count == 0 {
                track.first.set(place, record);
            }
            if track.series.count == 0 || expected < position {
                self.running.push((at, index));
            }
            if let Some((_, previous)) = among_objects.filter(|_| feature == Feature::Present && expected < position) {
                track.absences.add_run(expected..position);
                track.last_absence = Some(previous);
                track.last_return.set(place, record);
            }
            track.series.add(position);
            track.last = (place.0, place.2);
        };
        if let Some((objects, _)) = among_objects {
            show(Feature::Present, objects);
        }
        kinds(types).for_each(|kind| show(Feature::Type(kind), present));
        kinds(element_types).for_each(|kind| show(Feature::ElementType(kind), with_elements));
    }

    /// Notes the record wherever it could have shown a feature that the one before it showed, and did not.
    fn end_runs(&mut self, place: Place, record: &FlatRecord) {
        let Self { running, fields, parents, .. } = self;
        running.retain(|&(at, index)| {
            let (feature, track) = &fields[at].tracks[index];
            let population = match feature {
                Feature::Present => parents[at].map_or(0, |parent| fields[parent].objects.count),
                Feature::Type(_) => fields[at].present.count,
                Feature::ElementType(_) => fields[at].with_elements.count,
            };
            let goes_on = track.series.end() == population;
            if !goes_on {
                let track = &mut fields[at].tracks[index].1;
                track.last_break.set(place, record);
                track.first_break.get_or_insert_with(|| track.last_break.clone());
            }
            goes_on
        });
    }

    fn note_time(&mut self, millis: Option<i64>) {
        self.stride = self.stride.max(1);
        if self.records.is_multiple_of(self.stride) {
            self.times.push(millis);
        }
        if self.times.len() == 2 * KEPT_TIMES {
            self.times = self.times.iter().copied().step_by(2).collect();
            self.stride *= 2;
        }
    }

    /// About what share of the records with these indexes have a time that passes the test. It errs low.
    pub fn share_of_times(&self, indexes: std::ops::Range<u64>, test: impl Fn(i64) -> bool) -> f64 {
        let [from, to] = [indexes.start, indexes.end].map(|index| index.div_ceil(self.stride.max(1)) as usize);
        let times = self.times.get(from..to).unwrap_or_default();
        // Two kept times vouch for the records between them, and one for itself alone.
        let passing = times.iter().filter(|millis| millis.is_some_and(&test)).count() as u64;
        passing
            .checked_sub(1)
            .map_or(0.0, |spans| (spans * self.stride + 1) as f64 / (indexes.end - indexes.start) as f64)
    }
}

#[inline]
fn kinds(mut bits: u8) -> impl Iterator<Item = JsonKind> {
    std::iter::from_fn(move || {
        let kind = *JsonKind::ALL.get(bits.trailing_zeros() as usize)?;
        bits &= bits - 1;
        Some(kind)
    })
}
