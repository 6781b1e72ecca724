//! The `:values` line, read and written.

use crate::query::Facet;
use crate::records::aggregate::count::CountFields;
use crate::tui::prelude::*;
use crate::tui::views::inspector;

/// With nothing to count by and no figure, it counts by the field under the inspector's cursor, or else by the key.
pub fn parse(state: &State, argument: &str) -> Result<CountFields, Problem> {
    let line = OptionLine::parse(argument, Argument::Count)?;
    let named = |option| Vec::from_iter(line.values(option).flat_map(field_list));
    let at_least = line.value("--at-least").map(|text| {
        let number = text.parse().ok().filter(|&least| least > 0);
        number.ok_or_else(|| {
            bad_command(format!("`{text}` is not a number of records"), "Write --at-least 2 to find duplicates.")
        })
    });
    let group_by = Vec::from_iter(field_list(line.head));
    let mut fields = CountFields::parse(&group_by, &named("--stats"), &named("--distinct"), at_least.transpose()?)?;
    if group_by.is_empty() && (fields.at_least.is_some() || line.given.is_empty()) {
        fields.group_by = match inspector::selected_value(state) {
            Some(selected_value) => Facet::parse_all(selected_value.field.as_deref())?,
            None => vec![Side::Key.into()],
        };
    }
    Ok(fields)
}

fn listed(before: &str, facets: &[Facet], between: &str) -> Option<String> {
    let names = Vec::from_iter(facets.iter().map(Facet::to_string));
    (!names.is_empty()).then(|| format!("{before}{}", names.join(between)))
}

/// The line that asks the same again.
pub fn written(fields: &CountFields) -> String {
    let parts = [
        Some("values".to_owned()),
        listed("", &fields.group_by, ","),
        listed("--stats ", &fields.stats, ","),
        listed("--distinct ", &fields.distinct, ","),
        fields.at_least.map(|least| format!("--at-least {least}")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

/// For the title.
pub fn in_words(fields: &CountFields) -> String {
    let distinct = if fields.stats.is_empty() { "Distinct " } else { "and distinct " };
    let groups = if fields.stats.is_empty() && fields.distinct.is_empty() { "Values of " } else { "by " };
    let parts = [
        listed("Sum of ", &fields.stats, ", "),
        listed(distinct, &fields.distinct, ", "),
        listed(groups, &fields.group_by, ", "),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
}
