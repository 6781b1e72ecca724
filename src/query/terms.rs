//! Gives a comparison's subject, operator and value their meaning.

use super::compare::{Bound, ValueTest};
use super::dead::DeadField;
use super::error::SyntaxError;
use super::expr::{Comparison, Expr, Fact, Operator, QueryField, Term};
use super::path::FieldPath;
use super::pattern::Pattern;
use super::quote;
use crate::model::number::{Decimal, parse_size};
use crate::model::time::{NANOS_PER_MILLI, Now, TimeForm, TypedTime, date_nanos, parse_time, starts_with_date};
use crate::payload::Side;
use crate::payload::json::{TokenKind, Tokens};

/// What stands left of an operator.
pub(super) enum TermSubject {
    /// `a.b`, or `@key.a.b` with `under` holding `key`.
    Path {
        under: Option<String>,
        joined: String,
    },
    /// `@name`.
    Special(String),
    Header(String),
    /// A path with a `[` at this offset.
    Indexed(usize),
}

/// What an operator asks for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Relation {
    Compare(Operator),
    Regex,
    Word,
}

/// What stands right of an operator.
pub(super) struct TermValue {
    pub text: String,
    pub quoted: bool,
    pub at: usize,
}

pub(super) fn comparison(
    subject: TermSubject,
    at: usize,
    relation: Relation,
    value: TermValue,
    now: &Now,
) -> Result<Term, SyntaxError> {
    let side = |name: &str| match name {
        "key" => Ok(Side::Key),
        "value" => Ok(Side::Value),
        _ => Err(unknown_special(name, at)),
    };
    let pattern = || match relation {
        Relation::Regex => Pattern::regex(&value.text, value.at + usize::from(value.quoted)),
        _ => Pattern::word(&value.text, value.at),
    };
    let field = match subject {
        TermSubject::Path { under: Some(under), joined } if under == "dead" => {
            QueryField::Dead(joined.parse().map_err(|_| unknown_dead(at))?)
        }
        TermSubject::Path { under, joined } => {
            QueryField::Inside(side(under.as_deref().unwrap_or("value"))?, FieldPath::rooted(joined))
        }
        TermSubject::Header(name) => QueryField::Header(name),
        TermSubject::Special(name) => match name.as_str() {
            "any" if matches!(relation, Relation::Regex | Relation::Word) => return pattern().map(Term::Anywhere),
            "dead" => return Err(unknown_dead(at)),
            "partition" => return fact(Fact::Partition, at, relation, &value, now),
            "offset" => return fact(Fact::Offset, at, relation, &value, now),
            "time" => return fact(Fact::Time, at, relation, &value, now),
            "size" => return fact(Fact::Size, at, relation, &value, now),
            _ => QueryField::Whole(side(&name)?),
        },
        TermSubject::Indexed(bracket) => {
            let hint = "Leave it out to match any element, as in items.sku=A-1, or quote the whole term as text.";
            return Err(SyntaxError::new(bracket, "[…] in a path is reserved", hint));
        }
    };
    let test = match relation {
        Relation::Regex | Relation::Word => ValueTest::Pattern(pattern()?),
        Relation::Compare(Operator::Equal | Operator::NotEqual) => equality(value),
        Relation::Compare(operator) => ValueTest::Order(operator, bound(value, now)?),
    };
    Ok(Term::Field(Comparison { field, test, inverted: relation == Relation::Compare(Operator::NotEqual) }))
}

fn unknown_dead(at: usize) -> SyntaxError {
    let names = DeadField::ALL.map(DeadField::name).join(", ");
    SyntaxError::new(at, "@dead needs one of a dead letter's fields", format!("After @dead. write one of: {names}."))
}

fn unknown_special(name: &str, at: usize) -> SyntaxError {
    let hint = format!(
        "Use @key, @value, @header.NAME, @partition, @offset, @time or @size; for a field of that name, write .{}.",
        quote(&format!("@{name}"))
    );
    let message = match name {
        "header" => "@header needs a name".into(),
        "any" => "@any takes only ~= and ~".into(),
        "partition" | "offset" | "time" | "size" => format!("@{name} has no fields"),
        _ => format!("there is no @{name}"),
    };
    SyntaxError::new(at, message, hint)
}

fn equality(TermValue { text, quoted, .. }: TermValue) -> ValueTest {
    match text.strip_suffix('*') {
        _ if quoted => ValueTest::String(text),
        Some("") => ValueTest::NotNull,
        Some(prefix) => ValueTest::Prefix(prefix.into()),
        None if text == "null" => ValueTest::Null,
        None => ValueTest::Spelled(text),
    }
}

/// Reads `now`, `-15m` or `+1h`.
pub(super) fn relative_ms(text: &str, now: &Now) -> Option<i64> {
    let time = TypedTime::read(text, now).ok()??;
    (time.form == TimeForm::Relative && text.starts_with(['-', '+', 'n', 'N'])).then(|| time.millis())
}

fn bound(TermValue { text, quoted, at }: TermValue, now: &Now) -> Result<Bound, SyntaxError> {
    if starts_with_date(&text) {
        let hint = "Write 2024-05-01 or 2024-05-01T12:30:00Z.";
        return TypedTime::read(&text, now)
            .ok()
            .flatten()
            .map(|time| Bound::Date(time.nanos))
            .ok_or_else(|| SyntaxError::new(at, "this is not a valid date", hint));
    }
    Ok(match relative_ms(&text, now) {
        _ if quoted => Bound::Text(text),
        Some(millis) => Bound::Date(i128::from(millis) * NANOS_PER_MILLI),
        None if Decimal::parse(&text).is_some() => Bound::Number(text),
        None => Bound::Text(text),
    })
}

fn fact(fact: Fact, at: usize, relation: Relation, value: &TermValue, now: &Now) -> Result<Term, SyntaxError> {
    let Relation::Compare(mut operator) = relation else {
        return Err(SyntaxError::new(at, format!("{fact} is not text"), "Compare it with =, !=, <, <=, > or >=."));
    };
    let expected = |what: &str, example: &str| {
        SyntaxError::new(value.at, format!("{fact} needs {what}"), format!("For example, {fact}{example}."))
    };
    let number = match fact {
        Fact::Partition | Fact::Offset => value.text.parse().map_err(|_| expected("a whole number", "=3"))?,
        Fact::Size => {
            let bytes = parse_size(&value.text).and_then(|bytes| bytes.try_into().ok());
            bytes.ok_or_else(|| expected("a number of bytes", ">1MB"))?
        }
        Fact::Time => {
            // `parse_time` rounds up, which would drop the millisecond just past a finer bound.
            if date_nanos(&value.text).is_some_and(|nanos| nanos % NANOS_PER_MILLI != 0) {
                operator = match operator {
                    Operator::Greater => Operator::AtLeast,
                    Operator::AtMost => Operator::Less,
                    other => other,
                };
            }
            parse_time(&value.text, now.clone())
                .map_err(|bad| SyntaxError::new(value.at, bad.cause, bad.next_step.to_string()))?
        }
    };
    Ok(Term::Fact(fact, operator, number))
}

/// One term for each leaf of the JSON value that `text` starts with, and that value's length.
pub(super) fn pasted_fields(mut name: Option<String>, text: &str) -> Option<(Expr, usize)> {
    let mut terms = Vec::new();
    let mut outer_names = Vec::new();
    let mut tokens = Tokens::new(text);
    let mut just_opened = false;
    loop {
        let token = tokens.next()?.ok()?;
        let test = match token.kind {
            TokenKind::Key => {
                name = Some(token.text().into_owned());
                None
            }
            TokenKind::ObjectStart | TokenKind::ArrayStart => {
                outer_names.push(name.clone());
                None
            }
            TokenKind::ObjectEnd | TokenKind::ArrayEnd => {
                name = outer_names.pop()?;
                just_opened.then_some(ValueTest::NotNull)
            }
            TokenKind::String => Some(ValueTest::String(token.text().into_owned())),
            TokenKind::Null => Some(ValueTest::Null),
            TokenKind::Number | TokenKind::True | TokenKind::False => Some(ValueTest::Spelled(token.raw().into())),
        };
        just_opened = token.kind.is_start();
        if let Some(test) = test {
            let field = QueryField::Inside(Side::Value, FieldPath::at_any_depth(name.clone()?));
            terms.push(Term::Field(Comparison { field, test, inverted: false }).into());
        }
        if tokens.depth() == 0 {
            return Some((Expr::all(terms), token.span().end));
        }
    }
}
