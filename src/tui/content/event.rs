//! What happened in a record, in a word or two: its type and its status.

use crate::model::RecordRef;
use crate::payload::Decoder;
use crate::query::{FieldValue, scalars};

/// The usual names of each, the likeliest first. They are compared in lower case, without `_` and `-`.
const TYPE_NAMES: [&str; 9] = ["eventtype", "eventname", "cetype", "event", "type", "action", "op", "kind", "typeid"];
const STATUS_NAMES: [&str; 4] = ["status", "state", "outcome", "result"];
/// A longer text is a message, and no status.
const MAX_WORD_BYTES: usize = 80;

fn find<'a>(scalars: &'a [FieldValue], names: &[&str]) -> Option<&'a FieldValue> {
    let rank = |value: &FieldValue| {
        let last = value.field.rsplit('.').next()?.replace(['_', '-', '"'], "").to_lowercase();
        // `paymentStatus` counts too, after any plain name.
        let plain = names.iter().position(|name| *name == last);
        let place = plain.or(last.ends_with(names[0]).then_some(names.len()))?;
        // A change event's row before the change is the past.
        let is_past = value.field.split('.').any(|name| name == "before");
        let depth = value.field.trim_start_matches("@header.").matches('.').count();
        (!is_past && (1..=MAX_WORD_BYTES).contains(&value.text.len())).then_some((depth, place))
    };
    scalars.iter().filter_map(|value| Some((rank(value)?, value))).min_by_key(|(rank, _)| *rank).map(|(_, value)| value)
}

/// Empty if the record has neither.
pub fn event_in_words(record: &RecordRef, decoder: &Decoder) -> String {
    let scalars = scalars(record, decoder);
    // A class or a CloudEvents type begins with its owner's domain.
    let short = |text: &str| {
        if text.matches('.').count() > 1 { text.rsplit('.').next().unwrap_or(text) } else { text }.to_owned()
    };
    let found = [find(&scalars, &TYPE_NAMES), find(&scalars, &STATUS_NAMES)];
    Vec::from_iter(found.into_iter().flatten().map(|value| short(&value.text))).join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::payload::tests::record;

    #[test]
    fn the_outermost_type_and_status_are_taken() {
        let cases = [
            (r#"{"address":{"state":"TX"},"status":"PAID"}"#, "PAID"),
            (
                r#"{"item":{"type":"book"},"eventType":"OrderShipped","data":{"payment_status":"ok"}}"#,
                "OrderShipped ok",
            ),
            (r#"{"type":"com.shop.OrderPaid"}"#, "OrderPaid"),
            (r#"{"before":{"status":"NEW"},"after":{"status":"PAID"},"op":"u"}"#, "u PAID"),
            (r#"{"id":7}"#, ""),
        ];
        for (json, expected) in cases {
            assert_eq!(event_in_words(&record(json).view(), &Decoder::default()), expected, "{json}");
        }
    }
}
