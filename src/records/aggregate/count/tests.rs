//! Counts from records alone, in memory and through temporary files.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::group::{CountedGroup, value_in_words};
use super::{CountFields, Counted, Counter};
use crate::model::{Problem, Record};
use crate::payload::Decoder;
use crate::payload::tests::record;
use crate::records::ReadSummary;
use crate::records::aggregate::Aggregation;
use crate::records::aggregate::spill::SpillSpace;

fn fields(group_by: &[&str], stats: &[&str], distinct: &[&str], at_least: Option<u64>) -> CountFields {
    CountFields::parse(group_by, stats, distinct, at_least).unwrap()
}

/// On three threads' parts, with an answer so far halfway.
pub fn count(
    fields: CountFields,
    records: &[Record],
    decoder: Decoder,
    budget: usize,
) -> Result<(Counted, ReadSummary), Problem> {
    let folder = tempfile::tempdir().unwrap();
    let decoder = Arc::new(decoder);
    let counter = Counter::new(fields, std::slice::from_ref(&decoder), &SpillSpace::new(folder.path(), budget, 3))?;
    let counting = Aggregation::new(counter, 3);
    let (earlier, later) = records.split_at(records.len() / 2);
    counting.add_all(earlier, &decoder);
    assert_eq!(counting.sum_up(Some(1))?.records, earlier.len() as u64);
    counting.add_all(later, &decoder);
    let mut summary = ReadSummary::default();
    counting.conclude(&mut summary);
    Ok((counting.sum_up(None)?, summary))
}

fn name(group: &CountedGroup) -> String {
    group.values().map(value_in_words).collect::<Vec<_>>().join(" ")
}

/// Each group's name with the count and the figures of its first field.
fn figures(fields: CountFields, values: &[&str]) -> (Vec<String>, ReadSummary) {
    let records = Vec::from_iter(values.iter().map(|value| record(*value)));
    let (counted, summary) = count(fields, &records, Decoder::default(), 1_000_000).unwrap();
    let line = |group: CountedGroup| {
        let stats = &group.totals.stats[0];
        format!("{}: {} {}", name(&group), stats.count, stats.figures().unwrap_or_default().join(" ")).trim().to_owned()
    };
    (counted.rows.map(|group| line(group.unwrap())).collect(), summary)
}

#[test]
fn a_limit_keeps_the_first_groups_of_all_with_any_budget() {
    let mut random = fastrand::Rng::with_seed(3);
    let records = Vec::from_iter((0..2000).map(|_| record(format!(r#"{{"n":{}}}"#, random.u32(..700)))));
    let folder = tempfile::tempdir().unwrap();
    let first = |budget, limit| {
        let space = SpillSpace::new(folder.path(), budget, 3);
        let counting = Aggregation::new(Counter::new(fields(&["n"], &[], &[], None), &[], &space).unwrap(), 3);
        counting.add_all(&records, &Decoder::default());
        let counted = counting.sum_up(limit).unwrap();
        let rows = counted.rows.map(Result::unwrap).map(|group| (name(&group), group.totals.seen.count));
        (Vec::from_iter(rows), counted.groups)
    };
    let (all, groups) = first(100_000_000, None);
    assert_eq!(all.iter().map(|(_, count)| count).sum::<u64>(), 2000);
    for (budget, limit) in [(100_000_000, 1), (100_000_000, 40), (20_000, 40)] {
        assert_eq!(first(budget, Some(limit)), (all[..limit].to_vec(), groups));
    }
}

#[test]
fn any_budget_gives_what_plain_maps_give() {
    let mut random = fastrand::Rng::with_seed(7);
    let mut expected = BTreeMap::<String, (Vec<i64>, BTreeSet<u32>)>::new();
    let mut records = Vec::new();
    for number in 0..3000 {
        let shop = format!("s{}", if number % 2 == 0 { random.u32(..2) } else { random.u32(..900) });
        let cents = random.i64(1..1_000_000);
        let user = random.u32(..700);
        records.push(record(format!(r#"{{"shop":"{shop}","n":{}.{:02},"user":{user}}}"#, cents / 100, cents % 100)));
        let (amounts, users) = expected.entry(shop).or_default();
        amounts.push(cents);
        users.insert(user);
    }
    let all_groups = expected.len() as u64;
    expected.retain(|_, (amounts, _)| amounts.len() >= 2);
    for budget in [20_000, 100_000_000] {
        let fields = fields(&["shop"], &["n"], &["user"], Some(2));
        let (counted, summary) = count(fields, &records, Decoder::default(), budget).unwrap();
        assert_eq!((counted.groups, counted.all_groups), (expected.len() as u64, all_groups));
        assert!(summary.complete() && summary.warnings.is_empty());
        let groups: Vec<CountedGroup> = counted.rows.map(Result::unwrap).collect();
        assert_eq!(groups.len(), expected.len());
        assert!(groups.iter().rev().is_sorted_by_key(|group| group.totals.seen.count));
        for group in groups {
            let (mut amounts, users) = expected[&name(&group)].clone();
            amounts.sort_unstable();
            let written = |cents: i64| format!("{}.{:02}", cents / 100, cents % 100);
            let [sum, min, max, _, _, p90, _] = group.totals.stats[0].figures().unwrap();
            assert_eq!([sum, min, max], [amounts.iter().sum(), amounts[0], amounts[amounts.len() - 1]].map(written));
            assert_eq!((group.totals.seen.count, &group.distinct), (amounts.len() as u64, &vec![users.len() as u64]));
            let exact = amounts[(amounts.len() * 9).div_ceil(10) - 1] as f64 / 100.0;
            assert!((p90.parse::<f64>().unwrap() / exact - 1.0).abs() < 0.01, "{p90} for {exact}");
        }
    }
}

#[test]
fn numbers_in_text_and_in_arrays_are_summed_and_other_values_are_reported() {
    let values = [r#"{"n":0.10}"#, r#"{"n":"0.2"}"#, r#"{"n":[5,5]}"#, r#"{"n":null}"#, r#"{"n":"n/a"}"#, "{}", "text"];
    let (lines, summary) = figures(fields(&[], &["n"], &[], None), &values);
    assert_eq!(lines, [": 4 10.30 0.10 5 2.575 0.20 5 5"]);
    assert_eq!(summary.warnings[0].message, "values of n that are no numbers are left out: 1");
    assert_eq!(figures(fields(&[], &["n"], &[], None), &[]).0, [": 0"]);
}

#[test]
fn a_number_in_an_array_counts_for_the_group_of_its_own_element() {
    let order =
        r#"{"total":9,"items":[{"p":{"sku":"a"},"c":{"n":1}},{"c":{"n":2},"p":{"sku":"b"}},{"p.sku":"a","c.n":6}]}"#;
    let sums = |stats| {
        let (lines, _) = figures(fields(&["items.p.sku"], &[stats], &[], None), &[order]);
        Vec::from_iter(lines.iter().map(|line| line.split(' ').take(3).collect::<Vec<_>>().join(" ")))
    };
    assert_eq!(sums("items.c.n"), ["a: 2 7", "b: 1 2"]);
    assert_eq!(sums("total"), ["a: 1 9", "b: 1 9"]);
}
