//! What is different about some records? One pass counts every field's values on both sides, and a ranking follows.
//!
//! Counts are exact. A sample of each side tells only how conditions overlap, and which values deserve a second pass.

mod condition;
mod contrast;
mod counter;
mod counts;
mod findings;
mod numbers;
mod ranking;
mod sample;
mod statistics;
#[cfg(test)]
mod tests;
mod trivial;

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;

pub use condition::FieldCondition;
pub use contrast::{Contrast, ListedRecords, RecordSet};
pub use counts::FieldValue;
pub(super) use statistics::ln_choose;

use super::aggregate::{Aggregation, Question, Reads};
use super::{ReadSummary, Selection};
use crate::model::Problem;
use crate::query::flat::{FieldId, FieldSource, FieldTree, MAX_PASSES};
use counter::{Counted, SideCounter};
use counts::Counts;
use findings::{Evidence, Finding};
use ranking::Ranked;
use statistics::{BASELINE, CHOSEN, Split};

const MAX_SIMILAR: usize = 10;

/// The question of `explain`.
#[derive(Clone)]
pub struct Explain {
    pub selection: Selection,
    pub contrast: Contrast,
}

/// One way in which the chosen records differ from the baseline.
#[derive(Clone, Debug)]
pub struct Difference {
    /// As a query spells it.
    pub field: String,
    pub condition: FieldCondition,
    pub count: u64,
    pub baseline_count: u64,
    /// The part of the difference that it explains, from 0 to 1.
    pub score: f64,
    /// The condition as a query.
    pub term: String,
    /// For the chosen records that meet it.
    pub query: String,
    /// The terms of other fields that hold for nearly the same records.
    pub similar: Vec<String>,
    /// The term of an earlier row that accounts for most of it.
    pub follows: Option<String>,
}

impl Difference {
    /// How it stands to the other rows, in words.
    pub fn note(&self) -> String {
        let follows = self.follows.as_ref().map(|term| format!("follows {term}"));
        let similar = (!self.similar.is_empty()).then(|| format!("also {}", self.similar.join(", ")));
        follows.into_iter().chain(similar).collect::<Vec<_>>().join("; ")
    }
}

/// The answer of `explain`.
#[derive(Clone, Debug, Default)]
pub struct Explanation {
    pub records: u64,
    pub baseline_records: u64,
    /// The best first.
    pub differences: Vec<Difference>,
    /// The fields that were not compared, because the query names them or finds its text in them.
    pub query_fields: Vec<String>,
}

impl Explanation {
    /// Of the chosen records and of the baseline, from 0 to 1.
    pub fn shares(&self, row: &Difference) -> [f64; 2] {
        [(row.count, self.records), (row.baseline_count, self.baseline_records)]
            .map(|(count, records)| count as f64 / records.max(1) as f64)
    }

    /// A stable word for the outcome, and a sentence that says why there are no rows.
    pub fn why_empty(&self) -> Option<(&'static str, &'static str)> {
        match self {
            Self { records: 0, .. } => Some(("no_records", "There are no records to explain")),
            Self { baseline_records: 0, .. } => {
                Some(("no_baseline", "There are no other records to compare them with"))
            }
            _ if self.differences.is_empty() => Some(("no_difference", "Nothing differs by more than chance")),
            _ => None,
        }
    }
}

impl Question for Explain {
    type Answer = Explanation;

    fn answer(self, reads: &Reads<Explanation>) -> Result<(Explanation, ReadSummary), Problem> {
        let read = reads.plan(self.contrast.to_read(&self.selection))?;
        let mut tree = FieldTree::default();
        let mut passes = 0;
        let (mut study, mut summary) = loop {
            let counting = reads.aggregation(self.counter(tree, None));
            let summary = reads.run(&read, &counting, || Some(Study::of(&self, &counting).explanation()))?;
            let study = Study::of(&self, &counting);
            passes += 1;
            let may_repeat = study.tree.has_overflowed && passes < MAX_PASSES && !reads.is_cancelled();
            match may_repeat.then(|| study.tree.with_found_maps(|field| study.records_with(field))).flatten() {
                Some(with_maps) => tree = with_maps,
                None => break (study, summary),
            }
            reads.plan_again(&read);
        };

        let mut findings = study.findings();
        if let Some(recounted) = to_recount(&findings) {
            reads.plan_again(&read);
            let counting = reads.aggregation(self.counter(study.tree.clone(), Some(recounted)));
            let second = reads.run(&read, &counting, || None)?;
            summary.scanned += second.scanned;
            if !study.take_recount(counting.sum_up().counts) {
                summary.cut_short("some values needed a second read, which did not end, so they are left out".into());
            }
            findings = study.findings();
        }
        if study.tree.has_overflowed {
            summary.cut_short(FieldTree::overflow_message());
        }
        if let Some(query) = &self.selection.query {
            summary.warnings.extend(query.unknown_fields(&study.counted.query_fields));
            if study.counted.counts.records[CHOSEN] == 0 {
                summary.warnings.extend(query.hints(&study.counted.query_fields));
            }
        }
        // The read's own selection was wider, to take in the baseline.
        let asked = self.contrast.bounded(&self.selection);
        summary.interpretation = asked.interpretation();
        summary.warnings.retain(|warning| !read.selection.doubts().contains(warning));
        summary.warnings.extend(asked.doubts());
        let explanation = study.explanation_from(findings);
        summary.records = explanation.records;
        Ok((explanation, summary))
    }
}

impl Explain {
    fn counter(&self, tree: FieldTree, recounted: Option<Counts>) -> SideCounter {
        let query = self.selection.query.clone().filter(|_| matches!(self.contrast, Contrast::Matches));
        SideCounter { contrast: self.contrast.clone(), query, tree: Arc::new(Mutex::new(tree)), recounted }
    }
}

/// Empty counts for the values that only the samples have counted, if there are any.
fn to_recount(findings: &[Finding]) -> Option<Counts> {
    let estimated = |finding: &Finding| match &finding.condition {
        FieldCondition::Equals(value) if finding.is_estimate => Some((finding.field, value.clone())),
        _ => None,
    };
    let values: Vec<_> = findings.iter().filter_map(estimated).collect();
    (!values.is_empty()).then(|| Counts::of_only(&values))
}

/// The records that have been read, ready to be ranked.
struct Study<'a> {
    question: &'a Explain,
    counted: Counted,
    tree: FieldTree,
    /// Those that chose the records, and so cannot explain them.
    ignored: BTreeSet<FieldId>,
}

impl<'a> Study<'a> {
    fn of(question: &'a Explain, counting: &Aggregation<SideCounter>) -> Self {
        let counted = counting.sum_up();
        // After the counts, so that it has all their fields.
        let tree = counting.aggregate.tree.lock().clone();
        let ignored = match (&question.contrast, &question.selection.query) {
            (Contrast::Matches, Some(query)) => trivial::fields_of_query(query, &tree, &counted.samples),
            (Contrast::Partitions(_), _) => [FieldSource::Partition.root()].into(),
            _ => BTreeSet::new(),
        };
        Self { question, counted, tree, ignored }
    }

    fn records_with(&self, field: FieldId) -> u64 {
        self.counted.counts.fields.get(field).map_or(0, |counts| counts.present.records.iter().sum())
    }

    fn evidence(&self) -> Evidence<'_> {
        let is_over_time = matches!(self.question.contrast, Contrast::Window { .. });
        Evidence { tree: &self.tree, counts: &self.counted.counts, samples: &self.counted.samples, is_over_time }
    }

    fn findings(&self) -> Vec<Finding> {
        self.evidence().findings(|field| self.ignored.contains(&field))
    }

    /// Returns whether the second pass saw the same records as the first.
    fn take_recount(&mut self, recount: Counts) -> bool {
        let is_whole = recount.records == self.counted.counts.records;
        if is_whole {
            let fields = self.counted.counts.fields.iter_mut().zip(recount.fields);
            fields.for_each(|(counts, recounted)| counts.values.extend(recounted.values));
        }
        is_whole
    }

    fn explanation(&self) -> Explanation {
        self.explanation_from(self.findings())
    }

    fn explanation_from(&self, mut findings: Vec<Finding>) -> Explanation {
        findings.retain(|finding| !finding.is_estimate);
        let records = self.counted.counts.records;
        let ranked = self.evidence().rank(findings);
        let term = |finding: &Finding| finding.condition.term(&self.tree[finding.field]);
        let chosen = self.question.contrast.query(&self.question.selection);
        let difference = |Ranked { finding, similar, follows, .. }: &Ranked| Difference {
            field: self.tree[finding.field].to_string(),
            condition: finding.condition.clone(),
            count: finding.records[CHOSEN],
            baseline_count: finding.records[BASELINE],
            score: Split::new(finding.records, records).score(),
            term: term(finding),
            query: format!("{chosen} {}", term(finding)).trim_start().to_owned(),
            similar: similar.iter().take(MAX_SIMILAR).map(term).collect(),
            follows: follows.map(|place| term(&ranked[place].finding)),
        };
        let is_innermost =
            |field: &&FieldId| self.ignored.iter().all(|other| self.tree[*other].parent != Some(**field));
        Explanation {
            records: records[CHOSEN],
            baseline_records: records[BASELINE],
            differences: ranked.iter().map(difference).collect(),
            query_fields: self.ignored.iter().filter(is_innermost).map(|&field| self.tree[field].to_string()).collect(),
        }
    }
}
