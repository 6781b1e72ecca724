//! Times on the right of an operator.

use jiff::Timestamp;
use jiff::tz::Offset;

use super::TermBuilder;
use crate::model::Problem;
use crate::model::time::{
    NANOS_PER_MILLI, NANOS_PER_SECOND, TimeForm, TypedTime, date_nanos, not_a_time, starts_with_date,
};
use crate::query::clause::{Quoting, TermValue};
use crate::query::compare::{TimeBound, ValueTest};
use crate::query::error::SyntaxError;
use crate::query::expr::{Expr, Fact, Operator, Term};

const DAY: i128 = 86_400 * NANOS_PER_SECOND;
const TIME_WORDS: [&str; 8] = ["now", "today", "yesterday", "tomorrow", "current_", "timestamp", "date", "ago"];

/// A field may hold anything, so `5m`, `may-12` and `1.2.2024` are not taken for times there.
pub fn may_be_a_time(text: &str) -> bool {
    let lower = text.to_ascii_lowercase();
    starts_with_date(text)
        || text.contains([':', '/'])
        || text.starts_with(['+', '-', '−'])
        || text.ends_with(" ago")
        || TIME_WORDS.iter().any(|word| lower.starts_with(word))
}

impl TermBuilder<'_> {
    /// A comparison of `@time`. With `=`, a date stands for all of its day, and `A..B` for the time between.
    pub(super) fn record_time(&mut self, operator: Operator, value: &TermValue) -> Result<Expr, SyntaxError> {
        let term = |operator, millis| Expr::from(Term::Fact(Fact::Time, operator, millis));
        let missing = |text: &str| refusal(value, not_a_time(text));
        if !matches!(operator, Operator::Equal | Operator::NotEqual) {
            let time = self.order_time(operator, value)?.ok_or_else(|| missing(&value.text))?;
            self.pin(value, time, Offset::UTC);
            // `millis` rounds up, which would drop the millisecond just past a finer bound.
            let operator = match operator {
                Operator::Greater if time.nanos % NANOS_PER_MILLI != 0 => Operator::AtLeast,
                Operator::AtMost if time.nanos % NANOS_PER_MILLI != 0 => Operator::Less,
                other => other,
            };
            return Ok(term(operator, time.millis()));
        }
        let read = |text, start| {
            let time = TypedTime::read_after(text, start, self.now).map_err(|problem| refusal(value, problem))?;
            time.ok_or_else(|| missing(text))
        };
        let range = value.text.split_once("..");
        let start = read(range.map_or(&value.text, |(start, _)| start), None)?;
        let end = range.map_or(Ok(start.ending()), |(_, end)| read(end, Some(start)))?;
        if end.nanos == start.nanos && range.is_none() {
            self.pin(value, start, Offset::UTC);
            return Ok(term(operator, start.millis()));
        }
        if let Some((from, to)) = spelled(start.nanos, Offset::UTC).zip(spelled(end.nanos, Offset::UTC)) {
            self.remarks.pins.push((value.span.clone(), format!("{from}..{to}")));
        }
        Ok(match operator {
            Operator::Equal => {
                Expr::all(vec![term(Operator::AtLeast, start.millis()), term(Operator::Less, end.millis())])
            }
            _ => Expr::any(vec![term(Operator::Less, start.millis()), term(Operator::AtLeast, end.millis())]),
        })
    }

    /// The other side of a field's `<` or `>`, if that is a time.
    pub(super) fn time_bound(
        &mut self,
        operator: Operator,
        value: &TermValue,
    ) -> Result<Option<TimeBound>, SyntaxError> {
        let text = value.text.as_str();
        let is_dated = starts_with_date(text);
        let may_be = match value.quoting {
            Quoting::Double => {
                is_dated || text.starts_with("now-") || text.starts_with("now+") || text.starts_with("now/")
            }
            Quoting::Bare | Quoting::Single => may_be_a_time(text),
        };
        let Some(time) = (if may_be { self.order_time(operator, value)? } else { None }) else {
            let hint = "Write 2024-05-01 or 2024-05-01T12:30:00Z.";
            return if is_dated {
                Err(SyntaxError::new(value.span.start, "this is not a valid date", hint))
            } else {
                Ok(None)
            };
        };
        let is_sortable =
            !is_dated && text.starts_with(|first: char| first.is_ascii_digit()) && time.form != TimeForm::Relative;
        let sorts_as_text = is_sortable && (time.form == TimeForm::OfDay || text.find('/') == Some(4));
        if !sorts_as_text {
            self.pin(value, time, time.wall_offset);
        }
        Ok(Some(TimeBound { as_text: sorts_as_text.then(|| text.into()), ..bound_at(time) }))
    }

    /// For a field's `=`: any time within the day, minute or second that was written.
    pub(super) fn period(&self, value: &TermValue) -> Option<ValueTest> {
        date_nanos(&value.text)?;
        let time = TypedTime::read(&value.text, self.now).ok()??;
        let start = bound_at(time);
        let length = (time.end - time.nanos).max(1);
        // On a wall clock, the day on which the clocks change has 24 hours too.
        let wall_length = if length > DAY / 2 { DAY } else { length };
        let end = TimeBound { nanos: start.nanos + length, wall_nanos: start.wall_nanos + wall_length, as_text: None };
        Some(ValueTest::During(start, end))
    }

    fn order_time(&mut self, operator: Operator, value: &TermValue) -> Result<Option<TypedTime>, SyntaxError> {
        let is_lower_bound = matches!(operator, Operator::Greater | Operator::AtLeast);
        let start = self.since.filter(|_| !is_lower_bound);
        let time = TypedTime::read_after(&value.text, start, self.now).map_err(|problem| refusal(value, problem))?;
        if is_lower_bound {
            self.since = time;
        }
        // As in Elasticsearch, `<=now/d` takes in all of today, and `>now/d` none of it.
        let rounds_up = |time: &TypedTime| {
            time.form == TimeForm::Rounded && matches!(operator, Operator::Greater | Operator::AtMost)
        };
        Ok(time.map(|time| if rounds_up(&time) { TypedTime { nanos: time.end - 1, ..time } } else { time }))
    }

    fn pin(&mut self, value: &TermValue, time: TypedTime, wall_offset: Offset) {
        let fixed = spelled(time.nanos, wall_offset).filter(|_| time.form != TimeForm::Fixed);
        self.remarks.pins.extend(fixed.map(|fixed| (value.span.clone(), fixed)));
    }
}

fn bound_at(time: TypedTime) -> TimeBound {
    let wall_nanos = time.nanos + i128::from(time.wall_offset.seconds()) * NANOS_PER_SECOND;
    TimeBound { nanos: time.nanos, wall_nanos, as_text: None }
}

/// An offset in square brackets is also that of the fields which have none.
fn spelled(nanos: i128, wall_offset: Offset) -> Option<String> {
    let time = Timestamp::from_nanosecond(nanos).ok()?;
    let digits = if nanos % NANOS_PER_MILLI == 0 { 3 } else { 9 };
    Some(match wall_offset == Offset::UTC {
        true => format!("{time:.digits$}"),
        false => format!("\"{:.digits$}[{wall_offset}]\"", time.display_with_offset(wall_offset)),
    })
}

fn refusal(value: &TermValue, problem: Problem) -> SyntaxError {
    SyntaxError::new(value.span.start, problem.cause, problem.next_step.to_string())
}
