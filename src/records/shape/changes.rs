//! The fields that were added, removed or retyped in one topic.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use super::edge::{Trace, Turn, turns};
use super::log::{Feature, FieldShape, LogShape, Population, Track};
use super::series::Series;
use crate::query::flat::{FieldId, FieldSource, FieldTree, JsonKind};

/// How often, at most, a topic whose shape never changed gives a change.
const FALSE_ALARMS: f64 = 0.001;
/// A field that came and went, or went and came back, in fewer records than this was merely rare.
const FEWEST_OF_AN_EPISODE: u64 = 20;

/// What happened to a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum ChangeKind {
    Added,
    Removed,
    Retyped,
}

/// A change of one field, at the first record that shows it.
#[derive(Clone, Debug)]
pub struct ShapeChange {
    pub topic: Arc<str>,
    pub field: String,
    pub kind: ChangeKind,
    /// The names of its types before and after.
    pub from: Vec<String>,
    pub to: Vec<String>,
    pub partition: i32,
    pub offset: i64,
    pub millis: Option<i64>,
    /// Those of up to 256 bytes.
    pub headers: Vec<(String, Option<Vec<u8>>)>,
    pub producer: Option<i64>,
    pub schema: Option<i64>,
    /// As terms of a query: those of its headers, producer and schema that were new in its partition.
    pub came_with: Vec<String>,
}

impl ShapeChange {
    pub fn type_names(&self) -> String {
        let sides = [&self.from, &self.to].into_iter().filter(|names| !names.is_empty());
        sides.map(|names| names.join(", ")).collect::<Vec<_>>().join(" -> ")
    }

    /// What came with it, or else its producer.
    pub fn origin(&self) -> String {
        match self.producer {
            Some(producer) if self.came_with.is_empty() => format!("@producer={producer}"),
            _ => self.came_with.join(" "),
        }
    }
}

impl Feature {
    pub(super) fn type_name(self) -> Option<String> {
        match self {
            Self::Present => None,
            Self::Type(kind) => Some(kind.name().into()),
            Self::ElementType(kind) => Some(format!("{}[]", kind.name())),
        }
    }
}

/// The partitions of one topic.
pub struct TopicShape<'a> {
    pub name: &'a Arc<str>,
    pub logs: Vec<(i32, &'a LogShape)>,
    pub tree: &'a FieldTree,
}

impl<'a> TopicShape<'a> {
    pub fn shapes(&self, field: FieldId) -> impl Iterator<Item = &'a FieldShape> {
        self.logs.iter().filter_map(move |(_, log)| log.field(field))
    }

    pub fn features(&self, field: FieldId) -> BTreeSet<Feature> {
        self.shapes(field).flat_map(|shape| shape.tracks.iter().map(|(feature, _)| *feature)).collect()
    }

    /// For each partition in which a record could have shown the feature.
    fn tracks(&self, field: FieldId, feature: Feature) -> Vec<(Trace<'a>, Option<&'a Track>)> {
        let of_log = |&(partition, log): &(i32, &'a LogShape)| {
            let population: &Population = match feature {
                Feature::Present => &log.field(self.tree[field].parent?)?.objects,
                Feature::Type(_) => &log.field(field)?.present,
                Feature::ElementType(_) => &log.field(field)?.with_elements,
            };
            let track = log.field(field).and_then(|shape| shape.track(feature));
            let trace = Trace {
                partition,
                log,
                population,
                series: track.map_or_else(Cow::default, |track| Cow::Borrowed(&track.series)),
                first: track.map(|track| &track.first),
                last: track.map(|track| track.last),
                after_last: track.filter(|track| track.series.end() < population.count).map(|track| &track.last_break),
            };
            (population.count > 0).then_some((trace, track))
        };
        self.logs.iter().filter_map(of_log).collect()
    }

    fn traces(&self, field: FieldId, feature: Feature) -> Vec<Trace<'a>> {
        self.tracks(field, feature).into_iter().map(|(trace, _)| trace).collect()
    }

    /// The records that lack a field.
    fn absences(&self, field: FieldId) -> Vec<Trace<'a>> {
        let lacking = |(present, track): (Trace<'a>, Option<&'a Track>)| {
            let population = present.population;
            let mut series = track.map_or_else(Series::default, |track| track.absences.clone());
            series.add_run(present.series.end()..population.count);
            let first = match series.earliest.first() {
                Some(0) => Some(&population.first),
                _ => track.and_then(|track| track.first_break.as_ref()),
            };
            let (last, after_last) = match track.filter(|_| series.end() < population.count) {
                Some(track) => (track.last_absence, track.last_absence.map(|_| &track.last_return)),
                None => (Some(population.last[0]), None),
            };
            Trace { series: Cow::Owned(series), first, last, after_last, ..present }
        };
        self.tracks(field, Feature::Present).into_iter().map(lacking).collect()
    }

    /// What every record shows cannot have changed, and so is no test.
    fn varying_features(&self) -> Vec<(FieldId, Feature)> {
        let all = (0..self.tree.fields().len())
            .flat_map(|field| self.features(field).into_iter().map(move |feature| (field, feature)));
        let varies = |&(field, feature): &(FieldId, Feature)| {
            self.traces(field, feature).iter().any(|trace| trace.series.count < trace.population.count)
        };
        all.filter(varies).collect()
    }

    pub fn changes(&self) -> Vec<ShapeChange> {
        let features = self.varying_features();
        // Each is tried at both ends, and a field for being there and for being absent.
        let surprise = (features.len() as f64 * 4.0 / FALSE_ALARMS).ln();
        let mut changes = Vec::new();
        for (field, feature) in features {
            match feature {
                Feature::Present => changes.extend(self.presence_changes(field, surprise)),
                _ => changes.extend(self.type_changes(field, feature, surprise)),
            }
        }
        changes
    }

    fn presence_changes(&self, field: FieldId, surprise: f64) -> Vec<ShapeChange> {
        let [came, left] = turns(&self.traces(field, Feature::Present), surprise, FEWEST_OF_AN_EPISODE);
        let [went_missing, returned] = turns(&self.absences(field), surprise, FEWEST_OF_AN_EPISODE);
        // While old and new producers mix, the first record without a field comes long before the last with it.
        let removed = went_missing.or(left);
        let added = came.or(returned.filter(|_| went_missing.is_some()));
        let types: Vec<String> = self.features(field).into_iter().filter_map(Feature::type_name).collect();
        let added = added.map(|turn| ShapeChange { to: types.clone(), ..self.change(field, ChangeKind::Added, turn) });
        let removed = removed.map(|turn| ShapeChange { from: types, ..self.change(field, ChangeKind::Removed, turn) });
        added.into_iter().chain(removed).collect()
    }

    fn type_changes(&self, field: FieldId, feature: Feature, surprise: f64) -> Vec<ShapeChange> {
        // A null is how Avro leaves a field out. Any other stray type breaks a consumer, however briefly it lasts.
        let is_null = matches!(feature, Feature::Type(JsonKind::Null) | Feature::ElementType(JsonKind::Null));
        let fewest = if is_null { FEWEST_OF_AN_EPISODE } else { 1 };
        let [Some(began), ended] = turns(&self.traces(field, feature), surprise, fewest) else { return Vec::new() };
        let was_there = |other: &Feature| {
            let is_earlier = |trace: &Trace| {
                let is_own = trace.partition == began.partition;
                trace.first.is_some_and(|first| {
                    if is_own { first.index < began.record.index } else { first.millis <= began.record.millis }
                })
            };
            let is_alike = std::mem::discriminant(other) == std::mem::discriminant(&feature);
            is_alike && *other != feature && self.traces(field, *other).iter().any(is_earlier)
        };
        let old: Vec<String> =
            self.features(field).into_iter().filter(was_there).filter_map(Feature::type_name).collect();
        let new: Vec<String> = feature.type_name().into_iter().collect();
        let retyped = |turn, from: &Vec<String>, to: &Vec<String>| ShapeChange {
            from: from.clone(),
            to: to.clone(),
            ..self.change(field, ChangeKind::Retyped, turn)
        };
        // If a third type took over, that is a change of its own.
        let is_back = |turn: &Turn| {
            let tracks = turn.log.field(field).into_iter().flat_map(|shape| &shape.tracks);
            tracks.filter(|(other, _)| was_there(other)).any(|(_, track)| track.last.0 >= turn.record.index)
        };
        let back = ended.filter(is_back).map(|turn| retyped(turn, &new, &old));
        [retyped(began, &old, &new)].into_iter().chain(back).collect()
    }

    fn change(&self, field: FieldId, kind: ChangeKind, Turn { partition, log, record }: Turn) -> ShapeChange {
        let of_source =
            |source: FieldSource| record.origin().filter(move |(field, ..)| self.tree[*field].source == source);
        let id = |source| of_source(source).find_map(|(.., digits)| str::from_utf8(digits).ok()?.parse().ok());
        let header = |(field, kind, text): (FieldId, JsonKind, &[u8])| {
            (self.tree[field].name().to_owned(), (kind != JsonKind::Null).then(|| text.to_vec()))
        };
        let is_named = |(field, ..): &(FieldId, JsonKind, &[u8])| !self.tree[*field].is_in_map;
        let new = record
            .origin()
            .filter(is_named)
            .filter(|(field, _, text)| log.arrivals.is_new_at(record.index, *field, text));
        ShapeChange {
            topic: self.name.clone(),
            field: self.tree[field].to_string(),
            kind,
            from: Vec::new(),
            to: Vec::new(),
            partition,
            offset: record.offset,
            millis: record.millis,
            headers: of_source(FieldSource::Header).filter(is_named).map(header).collect(),
            producer: id(FieldSource::Producer),
            schema: id(FieldSource::Schema),
            came_with: new.map(|(field, kind, text)| self.tree[field].term(kind, text)).collect(),
        }
    }
}
