//! Gives a term's subject, operator and value their meaning.

mod numbers;
mod times;
mod wildcards;

use super::clause::{Clause, Quoting, Relation, SubjectKind, TermValue, WrittenComparison};
use super::compare::{Bound, ValueTest};
use super::dead::DeadField;
use super::error::SyntaxError;
use super::expr::{Comparison, Expr, Fact, Operator, QueryField, Term};
use super::pattern::Pattern;
use super::quote;
use super::remarks::Remarks;
use crate::model::number::{Decimal, parse_size};
use crate::model::time::{Now, TypedTime, parse_duration};
use crate::payload::Side;
pub(super) use times::may_be_a_time;

/// Turns the clauses of one query into expressions, from left to right.
pub(super) struct TermBuilder<'a> {
    now: &'a Now,
    /// The last lower bound, which a time of day in an upper bound follows.
    since: Option<TypedTime>,
    pub remarks: Remarks,
}

impl<'a> TermBuilder<'a> {
    pub fn new(now: &'a Now) -> Self {
        Self { now, since: None, remarks: Remarks::default() }
    }

    pub fn expr(&mut self, clause: Clause) -> Result<Expr, SyntaxError> {
        let mut each = |parts: Vec<Clause>| parts.into_iter().map(|part| self.expr(part)).collect::<Result<_, _>>();
        Ok(match clause {
            Clause::All(parts) => Expr::all(each(parts)?),
            Clause::Any(parts) => Expr::any(each(parts)?),
            Clause::Not(inner) => self.expr(*inner)?.negated(),
            Clause::Compare(comparison) => self.comparison(*comparison)?,
            Clause::Ready(expr) => expr,
            Clause::Text(text) => Term::Anywhere(Pattern::text(wildcards::trimmed(&text), text.span.start)?).into(),
        })
    }

    fn comparison(&mut self, written: WrittenComparison) -> Result<Expr, SyntaxError> {
        let at = written.subject.at;
        let side = |name: &str| match name {
            "key" => Ok(Side::Key),
            "value" => Ok(Side::Value),
            _ => Err(unknown_special(name, at)),
        };
        let field = match &written.subject.kind {
            SubjectKind::Path { under: Some(under), path } if under == "dead" => {
                QueryField::Dead(path.to_string().parse().map_err(|_| unknown_dead(at))?)
            }
            SubjectKind::Path { under, path } => {
                QueryField::Inside(side(under.as_deref().unwrap_or("value"))?, path.clone())
            }
            SubjectKind::Header(name) => QueryField::Header(name.clone()),
            SubjectKind::Special(name) => match name.as_str() {
                "any" if matches!(written.relation, Relation::Regex(_) | Relation::Word) => {
                    let anywhere = Expr::from(Term::Anywhere(pattern(written.relation, &written.value)?));
                    return Ok(if written.inverted { anywhere.negated() } else { anywhere });
                }
                "dead" => return Err(unknown_dead(at)),
                "partition" => return self.fact(Fact::Partition, &written),
                "offset" => return self.fact(Fact::Offset, &written),
                "time" => return self.fact(Fact::Time, &written),
                "size" => return self.fact(Fact::Size, &written),
                "producer" => return self.fact(Fact::Producer, &written),
                "schema" => return self.fact(Fact::Schema, &written),
                _ => QueryField::Whole(side(name)?),
            },
        };
        let WrittenComparison { relation, value, inverted, .. } = written;
        let test = match relation {
            Relation::Regex(_) | Relation::Word => ValueTest::Pattern(pattern(relation, &value)?),
            // SQL's word, which may also be a string.
            Relation::Compare(Operator::Equal) if value.quoting == Quoting::Bare && value.text == "NULL" => {
                let either = [ValueTest::Null, ValueTest::Spelled(value.text)];
                return Ok(Comparison::with_any(&field, either, inverted));
            }
            Relation::Compare(Operator::Equal) => self.equality(&field, value)?,
            Relation::Compare(operator) => ValueTest::Order(operator, self.bound(operator, value)?),
            Relation::Like(_) | Relation::Contains | Relation::StartsWith | Relation::EndsWith => {
                wildcards::test(relation, &value)?
            }
        };
        // A whole key or value is searched scalar by scalar, and has no presence to ask for.
        if inverted && matches!((&field, &test), (QueryField::Whole(_), ValueTest::Pattern(_))) {
            return Ok(Expr::from(Term::Field(Comparison { field, test, inverted: false })).negated());
        }
        Ok(Term::Field(Comparison { field, test, inverted }).into())
    }

    fn equality(&mut self, field: &QueryField, value: TermValue) -> Result<ValueTest, SyntaxError> {
        if value.quoting == Quoting::Double {
            return Ok(ValueTest::String(value.text));
        }
        if let Some(period) = self.period(&value).filter(|_| matches!(field, QueryField::Inside(..))) {
            return Ok(period);
        }
        if value.quoting == Quoting::Single {
            return Ok(ValueTest::Spelled(value.text));
        }
        if let Some(advice) = other_meaning(field, &value.text) {
            self.remarks.doubt(format!("`{:.60}` was read as one value. {advice}", value.text));
        }
        Ok(match value.text.as_str() {
            "*" => ValueTest::NotNull,
            "null" => ValueTest::Null,
            text if text.contains('*') => wildcards::test(Relation::EQUAL, &value)?,
            _ => ValueTest::Spelled(value.text),
        })
    }

    fn bound(&mut self, operator: Operator, value: TermValue) -> Result<Bound, SyntaxError> {
        if value.quoting != Quoting::Double
            && let Some(number) = numbers::read(&value)?
        {
            return Ok(Bound::Number(number));
        }
        if let Some(time) = self.time_bound(operator, &value)? {
            return Ok(Bound::Time(time));
        }
        if value.quoting == Quoting::Bare && parse_duration(&value.text).is_ok() {
            let text = &value.text;
            self.remarks.doubt(format!("`{text}` was read as text to sort by. For a time, write -{text} or +{text}."));
        }
        Ok(Bound::Text(value.text))
    }

    fn fact(&mut self, fact: Fact, written: &WrittenComparison) -> Result<Expr, SyntaxError> {
        let WrittenComparison { subject, relation, value, inverted } = written;
        let Relation::Compare(operator) = *relation else {
            let hint = "Compare it with =, !=, <, <=, > or >=.";
            return Err(SyntaxError::new(subject.at, format!("{fact} is not text"), hint));
        };
        let operator = if *inverted { Operator::NotEqual } else { operator };
        let expected = |what: &str, example: &str| {
            SyntaxError::new(value.span.start, format!("{fact} needs {what}"), format!("For example, {fact}{example}."))
        };
        let number = match fact {
            Fact::Time => return self.record_time(operator, value),
            Fact::Partition => {
                value.text.parse().map_err(|_| expected("a whole number", "=3 or @partition IN (1, 2)"))?
            }
            Fact::Offset | Fact::Producer | Fact::Schema => {
                numbers::whole(&value.text).ok_or_else(|| expected("a whole number", "=3"))?
            }
            Fact::Size => {
                let bytes = parse_size(&value.text).and_then(|bytes| bytes.try_into().ok());
                bytes.ok_or_else(|| expected("a number of bytes", ">1MB"))?
            }
        };
        Ok(Term::Fact(fact, operator, number).into())
    }
}

fn pattern(relation: Relation, value: &TermValue) -> Result<Pattern, SyntaxError> {
    match relation {
        Relation::Regex(case) => {
            Pattern::regex(&value.text, case, value.span.start + usize::from(value.quoting != Quoting::Bare))
        }
        _ => Pattern::word(&value.text, value.span.start),
    }
}

/// For an unquoted value after `=` that may have been meant as something else, what to write for that.
fn other_meaning(field: &QueryField, text: &str) -> Option<String> {
    let is_number = |text: &str| Decimal::parse(text).is_some();
    let items: Vec<&str> = text.trim_matches(['(', ')', '[', ']']).split([',', '|']).collect();
    let range = text.split_once("..").filter(|(low, high)| is_number(low) && is_number(high));
    Some(match (text.split_at_checked(1), range) {
        (Some((sign @ ("<" | ">"), number)), _) if is_number(number) => {
            format!("To compare, write {field}{sign}={number}.")
        }
        (Some(("'", _)), _) => "Its quote is never closed.".into(),
        (_, Some((low, high))) => format!("For a range, write {field} BETWEEN {low} AND {high}."),
        _ if items.len() < 2 || text.contains('=') => return None,
        _ if is_number(&text.replacen(',', ".", 1)) => {
            format!(
                "For a number, write it with a point or with no comma. For several, write {field} IN ({}).",
                items.join(", ")
            )
        }
        _ => format!("For several, write {field} IN ({:.60}). If it is one, put it in quotes.", items.join(", ")),
    })
}

fn unknown_dead(at: usize) -> SyntaxError {
    let names = DeadField::ALL.map(DeadField::name).join(", ");
    SyntaxError::new(at, "@dead needs one of a dead letter's fields", format!("After @dead. write one of: {names}."))
}

fn unknown_special(name: &str, at: usize) -> SyntaxError {
    let own = match name {
        "timestamp" => "For the record's timestamp, write @time",
        _ => "Use @key, @value, @header.NAME, @partition, @offset, @time, @size, @schema or @producer",
    };
    let message = match name {
        "header" => "@header needs a name".into(),
        "any" => "@any takes only ~= and ~".into(),
        "partition" | "offset" | "time" | "size" | "producer" | "schema" => format!("@{name} has no fields"),
        _ => format!("there is no @{name}"),
    };
    SyntaxError::new(at, message, format!("{own}; for a field of that name, write .{}.", quote(&format!("@{name}"))))
}
