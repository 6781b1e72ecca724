//! Numbers with a decimal comma, or with their thousands set apart.

use crate::model::number::Decimal;
use crate::query::clause::TermValue;
use crate::query::error::SyntaxError;

/// As [`Decimal`] reads it. `None` if the value is no number.
pub fn read(value: &TermValue) -> Result<Option<String>, SyntaxError> {
    let text = value.text.replace('−', "-");
    if Decimal::parse(&text).is_some() {
        return Ok(Some(text));
    }
    let number = |text: String| Decimal::parse(&text).is_some().then_some(text);
    let (whole, fraction) = text.rsplit_once('.').unwrap_or((&text, ""));
    let with_point = ungrouped(whole).map(|whole| format!("{whole}.{fraction}").trim_end_matches('.').to_owned());
    let with_comma = text.rsplit_once(',').filter(|(_, fraction)| !fraction.is_empty()).map(|(whole, fraction)| {
        let whole = ungrouped(&whole.replace('.', "_")).filter(|_| !whole.contains(',')).unwrap_or(whole.into());
        format!("{whole}.{fraction}")
    });
    match (with_point.and_then(number), with_comma.and_then(number)) {
        (Some(one), Some(other)) => {
            let message = format!("{text} could be {one} or {other}");
            Err(SyntaxError::new(value.span.start, message, "Write the one that you mean."))
        }
        (one, other) => Ok(one.or(other)),
    }
}

/// `1200` or `1,200`, as the screen shows an offset.
pub fn whole(text: &str) -> Option<i64> {
    ungrouped(text).as_deref().unwrap_or(text).parse().ok()
}

/// `1,200,000` or `1_200_000` as digits.
fn ungrouped(text: &str) -> Option<String> {
    let mut groups = text.trim_start_matches(['-', '+']).split([',', '_']);
    let first = groups.next()?;
    let is_grouped = (1..=3).contains(&first.len()) && !first.starts_with('0') && groups.all(|group| group.len() == 3);
    is_grouped.then(|| text.replace([',', '_'], ""))
}
