//! Which of a tree's fields a query looks at.

use super::tree::{FieldId, FieldSource, FieldTree, TreeField};
use crate::query::Query;
use crate::query::compare::ValueTest;
use crate::query::expr::{Comparison, Fact, QueryField, Term};

/// The headers from which a dead letter's cause is read have one of these in their names.
const WORDS_OF_A_FAILURE: [&str; 5] = ["exception", "stack", "message", "cause", "reason"];

impl Query {
    /// The fields that it compares, and all that lies inside them.
    pub fn compared_fields<'a>(&'a self, tree: &'a FieldTree) -> impl Iterator<Item = FieldId> + 'a {
        let terms = self.expr.terms();
        (0..tree.fields().len()).filter(move |&field| {
            let mut outwards = std::iter::successors(Some(field), |&field| tree[field].parent);
            outwards.any(|field| terms.iter().any(|(term, _)| compares(term, &tree[field])))
        })
    }

    /// Tells whether one of its searches for text finds it in this value of a field.
    pub fn text_test(&self) -> impl Fn(&TreeField, &[u8]) -> bool {
        let terms = self.expr.terms();
        move |field, text| {
            terms.iter().any(|(term, _)| match term {
                Term::Anywhere(pattern) => {
                    (field.source.side().is_some() || field.source == FieldSource::Header) && pattern.is_match(text)
                }
                Term::Field(Comparison {
                    field: QueryField::Whole(side), test: ValueTest::Pattern(pattern), ..
                }) => field.source.side() == Some(*side) && pattern.is_match(text),
                _ => false,
            })
        }
    }
}

fn compares(term: &Term, field: &TreeField) -> bool {
    match term {
        Term::Fact(Fact::Partition, ..) => field.source == FieldSource::Partition,
        Term::Fact(Fact::Producer, ..) => field.source == FieldSource::Producer,
        Term::Fact(Fact::Schema, ..) => field.source == FieldSource::Schema,
        Term::Field(Comparison { field: compared, test, .. }) => match compared {
            QueryField::Whole(side) => field.source.side() == Some(*side) && !matches!(test, ValueTest::Pattern(_)),
            QueryField::Inside(side, path) => {
                let name = if path.is_any_depth() { field.name() } else { &field.path };
                field.is_inside() && field.source.side() == Some(*side) && name == path.joined()
            }
            QueryField::Header(name) => field.source == FieldSource::Header && field.path == *name,
            QueryField::Dead(_) => {
                let name = field.path.to_ascii_lowercase();
                field.source == FieldSource::Header && WORDS_OF_A_FAILURE.iter().any(|word| name.contains(word))
            }
        },
        _ => false,
    }
}
