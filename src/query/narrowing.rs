//! The part of a topic outside which a query cannot match.

use std::ops::Range;
use std::slice;

use super::Query;
use super::expr::{Expr, Fact, Operator, Term};

/// Only spares reading: a record inside these bounds must still be tested.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Narrowing {
    /// A partition must pass one comparison from each list.
    partitions: Vec<Vec<(Operator, i64)>>,
    pub offsets: Range<i64>,
    /// Inclusive.
    pub since: Option<i64>,
    /// Exclusive.
    pub until: Option<i64>,
}

impl Default for Narrowing {
    fn default() -> Self {
        Self { partitions: Vec::new(), offsets: 0..i64::MAX, since: None, until: None }
    }
}

impl Narrowing {
    pub fn allows_partition(&self, partition: i32) -> bool {
        let passes = |(operator, bound): &(Operator, i64)| operator.holds(i64::from(partition).cmp(bound));
        self.partitions.iter().all(|alternatives| alternatives.iter().any(passes))
    }

    fn add(&mut self, conjunct: &Expr) {
        let alternatives = if let Expr::Or(parts) = conjunct { parts } else { slice::from_ref(conjunct) };
        let on_partition = |part| fact_of(part).filter(|fact| fact.0 == Fact::Partition).map(|fact| (fact.1, fact.2));
        self.partitions.extend(alternatives.iter().map(on_partition).collect::<Option<Vec<_>>>());

        let Some((fact, operator, bound)) = fact_of(conjunct) else { return };
        let (from, to) = match operator {
            Operator::Equal => (Some(bound), bound.checked_add(1)),
            Operator::NotEqual => (None, None),
            Operator::Less => (None, Some(bound)),
            Operator::AtMost => (None, bound.checked_add(1)),
            Operator::Greater => (Some(bound.saturating_add(1)), None),
            Operator::AtLeast => (Some(bound), None),
        };
        match fact {
            Fact::Offset => {
                let start = self.offsets.start.max(from.unwrap_or(0));
                self.offsets = start..self.offsets.end.min(to.unwrap_or(i64::MAX)).max(start);
            }
            Fact::Time => {
                self.since = self.since.max(from);
                self.until = self.until.into_iter().chain(to).min();
            }
            Fact::Partition | Fact::Size | Fact::Producer | Fact::Schema => {}
        }
    }
}

fn fact_of(expr: &Expr) -> Option<(Fact, Operator, i64)> {
    let Expr::Term(term) = expr else { return None };
    if let Term::Fact(fact, operator, bound) = **term { Some((fact, operator, bound)) } else { None }
}

impl Query {
    pub fn tests_size(&self) -> bool {
        self.expr.terms().iter().any(|(term, _)| matches!(term, Term::Fact(Fact::Size, ..)))
    }

    pub fn tests_producer(&self) -> bool {
        self.expr.terms().iter().any(|(term, _)| matches!(term, Term::Fact(Fact::Producer, ..)))
    }

    pub fn narrowing(&self) -> Narrowing {
        let mut narrowing = Narrowing::default();
        for conjunct in if let Expr::And(parts) = &self.expr { parts } else { slice::from_ref(&self.expr) } {
            narrowing.add(conjunct);
        }
        narrowing
    }
}
