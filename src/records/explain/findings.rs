//! The conditions on each field that chance does not account for.

use foldhash::HashMap;

use super::condition::FieldCondition;
use super::counts::{Counts, FieldCounts, FieldValue, counted_field};
use super::sample::Sample;
use super::statistics::{BASELINE, BySide, CHOSEN, Split};
use super::trivial::{is_about_time, is_counter};
use crate::query::flat::{FieldId, FieldSource, FieldTree};

/// How often, at most, two samples of one distribution give any row at all.
const FALSE_ALARMS: f64 = 0.001;
/// Each field has an equal part of that, which it divides among these: values that are more common, values that are
/// less common, ranges, and presence and type.
const KINDS_OF_TEST: f64 = 4.0;
const TESTS_OF_PRESENCE: f64 = 4.0;
/// A sample knows less than the recount will, so it proposes a value on evidence that is this many times weaker.
const LENIENCE: f64 = 100.0;
/// A field with more findings than this holds ids, such as those of sessions, whose records come in groups.
const CROWD: usize = 20;
const MAX_PER_FIELD: usize = 8;

/// A condition that one side meets more often than the other.
#[derive(Clone, Debug)]
pub struct Finding {
    pub field: FieldId,
    pub condition: FieldCondition,
    pub records: BySide,
    /// The counts are scaled up from the samples, and a second pass must confirm them.
    pub is_estimate: bool,
    /// What it is ranked by: its information, less what a range gains by the freedom of its edges.
    pub merit: f64,
}

/// All that a read has learnt.
pub struct Evidence<'a> {
    pub tree: &'a FieldTree,
    pub counts: &'a Counts,
    pub samples: &'a BySide<Sample>,
    /// Whether the sides are two spans of time.
    pub is_over_time: bool,
}

impl Evidence<'_> {
    /// For all the fields but these.
    pub fn findings(&self, is_ignored: impl Fn(FieldId) -> bool) -> Vec<Finding> {
        let is_tested = |field: &FieldId| self.counts.fields[*field].present.records != [0, 0] && !is_ignored(*field);
        let fields: Vec<FieldId> = (0..self.counts.fields.len()).filter(is_tested).collect();
        let surprise = (fields.len() as f64 * KINDS_OF_TEST / FALSE_ALARMS).ln();
        let mut estimates = self.estimates(surprise);
        let of_field = |field: FieldId| {
            let mut found = self.values(field, surprise);
            found.extend(estimates.remove(&field).unwrap_or_default());
            self.thin_out(&mut found);
            found.extend(self.range(field, surprise));
            found.retain(|finding| !is_about_time(field, &finding.condition, self.tree, self.samples));
            if !found.is_empty() && self.has_order(field) && is_counter(field, self.tree, self.samples) {
                found.clear();
            }
            found.extend(self.presence(field, surprise));
            self.drop_complements(&mut found);
            found
        };
        fields.into_iter().flat_map(of_field).collect()
    }

    /// Partitions and ids are only names, although they are numbers.
    fn has_order(&self, field: FieldId) -> bool {
        matches!(self.tree[field].source, FieldSource::Key | FieldSource::Value | FieldSource::Header)
    }

    fn split(&self, records: BySide) -> Split {
        Split::new(records, self.counts.records)
    }

    fn finding(&self, field: FieldId, condition: FieldCondition, records: BySide) -> Finding {
        Finding { field, condition, records, is_estimate: false, merit: self.split(records).information() }
    }

    /// A value's part of the false alarms is its share of the field. That depends on neither side, so the bound holds,
    /// and it needs no count of the distinct values.
    fn values(&self, field: FieldId, surprise: f64) -> Vec<Finding> {
        let FieldCounts { values, occurrences, .. } = &self.counts.fields[field];
        let is_significant = |records: BySide| {
            let both = records[CHOSEN] + records[BASELINE];
            both > 1 && self.split(records).is_significant(surprise + (*occurrences as f64 / both as f64).ln())
        };
        let significant = values.values().filter(|entry| is_significant(entry.count.records));
        significant
            .map(|entry| self.finding(field, FieldCondition::Equals(entry.value.clone()), entry.count.records))
            .collect()
    }

    /// By field: the values that stand out in the samples, and that came too late for the field's table.
    fn estimates(&self, surprise: f64) -> HashMap<FieldId, Vec<Finding>> {
        let mut seen: HashMap<(FieldId, u64), (FieldValue, BySide, usize)> = HashMap::default();
        let records = [CHOSEN, BASELINE]
            .into_iter()
            .flat_map(|side| self.samples[side].records().map(move |record| (side, record)));
        for (number, (side, record)) in records.enumerate() {
            for leaf in record.flat.leaves() {
                let counts = counted_field(self.tree, leaf).map(|field| (field, &self.counts.fields[field]));
                let Some((field, counts)) = counts.filter(|(_, counts)| counts.is_full) else { continue };
                let Some(value) = FieldValue::of(&record.flat, leaf) else { continue };
                let key = (field, value.hash());
                if side == CHOSEN && !counts.values.contains_key(&key.1) {
                    seen.entry(key).or_insert((value, [0, 0], usize::MAX));
                }
                if let Some((_, records, last)) = seen.get_mut(&key) {
                    records[side] += u64::from(std::mem::replace(last, number) != number);
                }
            }
        }
        let sizes = self.samples.each_ref().map(Sample::size);
        let mut estimates: HashMap<FieldId, Vec<Finding>> = HashMap::default();
        for ((field, _), (value, records, _)) in seen.into_iter().filter(|(_, (_, records, _))| records[CHOSEN] > 1) {
            let rarity = (sizes[CHOSEN] + sizes[BASELINE]) as f64 / (records[CHOSEN] + records[BASELINE]) as f64;
            let split = Split::new(records, sizes);
            if split.excess() > 0.0 && split.is_significant(surprise + (rarity / LENIENCE).ln()) {
                let scaled =
                    [CHOSEN, BASELINE].map(|side| records[side] * self.counts.records[side] / sizes[side].max(1));
                let finding = self.finding(field, FieldCondition::Equals(value.into_owned()), scaled);
                estimates.entry(field).or_default().push(Finding { is_estimate: true, ..finding });
            }
        }
        estimates
    }

    /// Of a crowd of values it keeps those that stand out from the crowd itself.
    fn thin_out(&self, found: &mut Vec<Finding>) {
        let hash =
            |finding: &Finding| if let FieldCondition::Equals(value) = &finding.condition { value.hash() } else { 0 };
        found.sort_by(|left, right| right.merit.total_cmp(&left.merit).then_with(|| hash(left).cmp(&hash(right))));
        if let Some(usual) = found.get(CROWD).map(|finding| finding.merit) {
            // Between two spans of time every such id differs. Among a query's matches, one with a real share is news.
            let is_large = |finding: &Finding| !self.is_over_time && self.split(finding.records).excess() >= 0.02;
            found.retain(|finding| finding.merit >= 3.0 * usual || is_large(finding));
        }
        found.truncate(MAX_PER_FIELD);
    }

    fn range(&self, field: FieldId, surprise: f64) -> Option<Finding> {
        let best =
            self.has_order(field).then(|| self.counts.fields[field].numbers.best_range(self.counts.records))??;
        let finding = self.finding(field, FieldCondition::Within(best.range), best.records);
        let is_significant = self.split(best.records).is_significant(surprise + best.ln_choices);
        is_significant.then_some(Finding { merit: finding.merit - best.ln_choices, ..finding })
    }

    fn presence(&self, field: FieldId, surprise: f64) -> Vec<Finding> {
        let FieldCounts { present, not_null, strings, .. } = &self.counts.fields[field];
        let less = |all: BySide, some: BySide| [CHOSEN, BASELINE].map(|side| all[side] - some[side]);
        let side = self.tree[field].source.side();
        let decoded =
            side.map_or(self.counts.records, |side| less(self.counts.records, self.counts.undecodable[side as usize]));
        let mut conditions = Vec::new();
        if side.is_none() || self.tree[field].is_inside() {
            conditions.push((FieldCondition::Absent, less(decoded, present.records)));
            conditions.push((FieldCondition::Present, not_null.records));
        }
        if self.tree[field].is_inside() && ![[0, 0], not_null.records].contains(&strings.records) {
            conditions.push((FieldCondition::IsString, strings.records));
            conditions.push((FieldCondition::IsNoString, less(not_null.records, strings.records)));
        }
        conditions.retain(|(_, records)| {
            let split = self.split(*records);
            split.excess() > 0.0 && split.is_significant(surprise + TESTS_OF_PRESENCE.ln())
        });
        conditions.into_iter().map(|(condition, records)| self.finding(field, condition, records)).collect()
    }

    /// Where one value has become common the others must become rare, which is no news.
    fn drop_complements(&self, found: &mut Vec<Finding>) {
        let is_excess = |finding: &Finding| self.split(finding.records).excess() > 0.0;
        let is_named = |finding: &&Finding| !matches!(finding.condition, FieldCondition::Within(_));
        let best = found.iter().filter(is_named).filter(|finding| is_excess(finding)).map(|finding| finding.merit);
        let best = best.fold(0.0, f64::max);
        found.retain(|finding| is_excess(finding) || finding.merit > 5.0 * best);
    }
}
