//! What differs between two sets of records and explains nothing: the terms that chose them, clocks and counters.

use std::collections::BTreeSet;

use super::condition::FieldCondition;
use super::counts::{counted_field, number_of};
use super::sample::{Sample, SampledRecord};
use super::statistics::BySide;
use crate::model::time::starts_with_date;
use crate::query::Query;
use crate::query::flat::{FieldId, FieldTree, JsonKind, Leaf};

/// How many records of a sample are asked what a field is like.
const ASKED: usize = 500;
const YEAR_MS: i64 = 365 * 86_400_000;

/// The fields that the query compares, or in which it finds its text, and the objects that hold them.
pub fn fields_of_query(query: &Query, tree: &FieldTree, samples: &BySide<Sample>) -> BTreeSet<FieldId> {
    let mut own: BTreeSet<FieldId> = query.compared_fields(tree).collect();
    let holds_text = query.text_test();
    for sample in samples {
        let mut hits = vec![0; tree.fields().len()];
        for SampledRecord { flat, .. } in sample.records().take(ASKED) {
            let scalars = flat.leaves().iter().filter(|leaf| !matches!(leaf.kind, JsonKind::Object | JsonKind::Array));
            let found = scalars.filter(|leaf| holds_text(&tree[leaf.field()], flat.text(leaf)));
            found.for_each(|leaf| hits[tree[leaf.field()].spelled_as] += 1);
        }
        let asked = sample.records().len().min(ASKED);
        own.extend((0..hits.len()).filter(|&field| hits[field] * 10 >= asked.max(1)));
    }
    let ancestors = |field: FieldId| std::iter::successors(Some(field), |&field| tree[field].parent);
    own.into_iter().flat_map(ancestors).collect()
}

/// The first value of a field in a record.
fn leaf_of<'a>(record: &'a SampledRecord, field: FieldId, tree: &FieldTree) -> Option<&'a Leaf> {
    let is_scalar = |leaf: &&Leaf| matches!(leaf.kind, JsonKind::String | JsonKind::Number);
    record.flat.leaves().iter().filter(is_scalar).find(|leaf| counted_field(tree, leaf) == Some(field))
}

/// Whether the field rises with the offsets on both sides, as a sequence number does. One that merely steps from the
/// baseline to the chosen records does not.
pub fn is_counter(field: FieldId, tree: &FieldTree, samples: &BySide<Sample>) -> bool {
    let trends = samples.each_ref().map(|sample| {
        let logs: BTreeSet<u64> = sample.records().map(|record| record.log).collect();
        // With so few records in each partition, only their times can put them in order.
        let is_sparse = sample.records().len() < 4 * logs.len();
        let value = |record: &'_ SampledRecord| {
            let leaf = leaf_of(record, field, tree)?;
            let place = if is_sparse { (0, record.millis?) } else { (record.log, record.offset) };
            Some((place, (number_of(&record.flat, leaf), record.flat.text(leaf).to_vec())))
        };
        let mut values: Vec<_> = sample.records().take(4 * ASKED).filter_map(value).collect();
        values.sort_by_key(|(place, _)| *place);
        let (mut pairs, mut rises) = (0, 0);
        for log in values.chunk_by(|(earlier, _), (later, _)| earlier.0 == later.0) {
            // Far enough apart that several producers' values, which interleave, still rise.
            for ((_, earlier), (_, later)) in log.iter().zip(&log[log.len().div_ceil(3)..]) {
                pairs += 1;
                rises += usize::from(later > earlier);
            }
        }
        (pairs, rises)
    });
    trends.iter().map(|&(pairs, _)| pairs).sum::<usize>() >= 8
        && trends.iter().all(|&(pairs, rises)| rises * 5 >= pairs * 4)
}

/// Epoch milliseconds, if this is a time from 2001 to 2099 in seconds, or in milli-, micro- or nanoseconds.
fn epoch_millis(text: &[u8]) -> Option<i64> {
    let whole = text.split(|&byte| byte == b'.').next()?;
    let is_epoch = matches!(whole.len(), 10 | 13 | 16 | 19) && whole.iter().all(u8::is_ascii_digit);
    let seconds: i64 = str::from_utf8(whole.get(..10).filter(|_| is_epoch)?).ok()?.parse().ok()?;
    (1_000_000_000..4_100_000_000).contains(&seconds).then_some(seconds * 1000)
}

/// Whether a condition only says when the records were written. A placeholder such as 1970-01-01 says more.
pub fn is_about_time(field: FieldId, condition: &FieldCondition, tree: &FieldTree, samples: &BySide<Sample>) -> bool {
    let asked = || samples.iter().flat_map(|sample| sample.records().take(ASKED));
    match condition {
        FieldCondition::Equals(value) => {
            let text = String::from_utf8_lossy(&value.text);
            // An account number can look like an epoch, but is seldom near the records' own times.
            let is_recent = |millis: i64| {
                asked().filter_map(|record| record.millis).any(|written| written.abs_diff(millis) < YEAR_MS as u64)
            };
            (starts_with_date(&text) && ("1971".."2100").contains(&&text[..4]))
                || epoch_millis(&value.text).is_some_and(is_recent)
        }
        FieldCondition::Within(_) => {
            let values = asked().filter_map(|record| Some(record.flat.text(leaf_of(record, field, tree)?)));
            let (times, others): (Vec<_>, Vec<_>) = values.partition(|text| epoch_millis(text).is_some());
            times.len() > others.len()
        }
        _ => false,
    }
}
