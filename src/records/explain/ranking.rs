//! Puts findings in order, so that each row near the top adds something to those above it.

use std::cmp::Ordering;

use foldhash::HashMap;

use super::condition::FieldCondition;
use super::counts::counted_field;
use super::findings::{Evidence, Finding};
use super::statistics::{BASELINE, BySide, CHOSEN, Split};
use crate::query::flat::{FieldId, Leaf};

const MAX_FINDINGS: usize = 300;
const MAX_ROWS_PER_FIELD: usize = 5;
/// Two conditions are one if they disagree on no more than this share of the records that meet either.
const SAME_WITHIN: f64 = 0.1;
/// A condition follows from another if, once that is known, less than this share of its information is left.
const FOLLOWS_BELOW: f64 = 0.25;

/// A finding, and how it stands to the others.
pub struct Ranked {
    pub finding: Finding,
    /// Those that hold for nearly the same records.
    pub similar: Vec<Finding>,
    /// The place of a better row that accounts for most of it.
    pub follows: Option<usize>,
    /// For each side, whether each record of the sample meets it.
    meets: BySide<Vec<bool>>,
}

impl Evidence<'_> {
    /// The rows that stand by themselves come first, and then those that follow from one of them.
    pub fn rank(&self, mut findings: Vec<Finding>) -> Vec<Ranked> {
        findings.sort_by(|left, right| self.order(left, right));
        findings.truncate(MAX_FINDINGS);
        let meets = self.meets(&findings);
        let mut leading: Vec<Ranked> = Vec::new();
        let mut following: Vec<Ranked> = Vec::new();
        for (finding, meets) in findings.into_iter().zip(meets) {
            let mut row = Ranked { finding, similar: Vec::new(), follows: None, meets };
            let field = row.finding.field;
            if let Some(same) = leading.iter_mut().chain(&mut following).find(|better| is_same(better, &row)) {
                if [&same.finding].into_iter().chain(&same.similar).all(|said| !self.repeats(&row.finding, said)) {
                    same.similar.push(row.finding);
                }
                continue;
            }
            let of_field = || leading.iter().chain(&following).filter(|better| better.finding.field == field);
            // Under "present", the values still say something.
            let restates =
                |better: &Ranked| better.finding.condition != FieldCondition::Present && self.follows(&row, better);
            if of_field().count() >= MAX_ROWS_PER_FIELD || of_field().any(restates) {
                continue;
            }
            row.follows = leading.iter().position(|better| self.follows(&row, better));
            if row.follows.is_some() { following.push(row) } else { leading.push(row) }
        }
        leading.append(&mut following);
        leading
    }

    /// Whether a finding about the same records only says that a field is there, or is missing, after more was said of it.
    fn repeats(&self, finding: &Finding, said: &Finding) -> bool {
        let holds = |outer: FieldId, inner: FieldId| {
            std::iter::successors(Some(inner), |&field| self.tree[field].parent).any(|field| field == outer)
        };
        let is_about_presence = matches!(finding.condition, FieldCondition::Present | FieldCondition::Absent);
        finding.field == said.field
            || (is_about_presence && (holds(finding.field, said.field) || holds(said.field, finding.field)))
    }

    fn order(&self, left: &Finding, right: &Finding) -> Ordering {
        let plainness = |finding: &Finding| {
            let field = &self.tree[finding.field];
            let is_deficit = Split::new(finding.records, self.counts.records).excess() < 0.0;
            let name = field.to_string();
            (
                is_deficit,
                finding.condition.preference(),
                field.source,
                name.matches('.').count(),
                name,
                finding.condition.words(),
            )
        };
        // Sums in another order can differ in their last bits.
        let merit = |finding: &Finding| (finding.merit * 1000.0).round() as i64;
        merit(right).cmp(&merit(left)).then_with(|| plainness(left).cmp(&plainness(right)))
    }

    fn meets(&self, findings: &[Finding]) -> Vec<BySide<Vec<bool>>> {
        let mut meets = vec![BySide::<Vec<bool>>::default(); findings.len()];
        let mut leaves: HashMap<FieldId, Vec<&Leaf>> =
            findings.iter().map(|finding| (finding.field, Vec::new())).collect();
        for side in [CHOSEN, BASELINE] {
            for record in self.samples[side].records() {
                leaves.values_mut().for_each(Vec::clear);
                for leaf in record.flat.leaves() {
                    if let Some(own) = counted_field(self.tree, leaf).and_then(|field| leaves.get_mut(&field)) {
                        own.push(leaf);
                    }
                }
                for (finding, meets) in findings.iter().zip(&mut meets) {
                    meets[side].push(finding.condition.holds(&record.flat, leaves[&finding.field].iter().copied()));
                }
            }
        }
        meets
    }

    /// By the conditional mutual information, with each sampled record standing for its share of its side.
    fn follows(&self, row: &Ranked, better: &Ranked) -> bool {
        let overlaps = [CHOSEN, BASELINE].map(|side| Overlap::of(&better.meets[side], &row.meets[side]));
        let weighted = |count: &dyn Fn(&Overlap) -> u64| {
            let weight = |side: usize| self.counts.records[side] as f64 / self.samples[side].size().max(1) as f64;
            [CHOSEN, BASELINE].map(|side| count(&overlaps[side]) as f64 * weight(side))
        };
        let information = |meeting: &dyn Fn(&Overlap) -> u64, all: &dyn Fn(&Overlap) -> u64| {
            Split { meeting: weighted(meeting), all: weighted(all) }.information()
        };
        let alone = information(&|overlap| overlap.both + overlap.only_second, &|overlap| overlap.all);
        let within = information(&|overlap| overlap.both, &|overlap| overlap.first());
        let outside = information(&|overlap| overlap.only_second, &|overlap| overlap.all - overlap.first());
        within + outside < FOLLOWS_BELOW * alone
    }
}

/// How the records of one sample divide between two conditions.
struct Overlap {
    all: u64,
    both: u64,
    only_first: u64,
    only_second: u64,
}

impl Overlap {
    fn of(first: &[bool], second: &[bool]) -> Self {
        let count = |meets: &[bool]| meets.iter().map(|&meets| u64::from(meets)).sum::<u64>();
        let both = first.iter().zip(second).map(|(&first, &second)| u64::from(first & second)).sum();
        Self { all: first.len() as u64, both, only_first: count(first) - both, only_second: count(second) - both }
    }

    fn first(&self) -> u64 {
        self.both + self.only_first
    }
}

/// The exact counts must agree as well as the samples, which may hold few of the records of a rare condition.
fn is_same(better: &Ranked, row: &Ranked) -> bool {
    let [first, second] = [better, row].map(|ranked| ranked.finding.records);
    let apart = first[CHOSEN].abs_diff(second[CHOSEN]) + first[BASELINE].abs_diff(second[BASELINE]);
    if apart as f64 > SAME_WITHIN * (first[CHOSEN] + first[BASELINE]) as f64 {
        return false;
    }
    // Each side has a say in proportion to the records that it has of them.
    let disagreement = |side: usize| {
        let Overlap { both, only_first, only_second, .. } = Overlap::of(&better.meets[side], &row.meets[side]);
        let records = first[side].max(second[side]) as f64;
        match both + only_first + only_second {
            0 if first[side] == second[side] => 0.0,
            0 => records,
            either => records * (only_first + only_second) as f64 / either as f64,
        }
    };
    disagreement(CHOSEN) + disagreement(BASELINE) <= SAME_WITHIN * (first[CHOSEN] + first[BASELINE]) as f64
}
