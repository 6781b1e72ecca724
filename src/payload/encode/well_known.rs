//! A well-known Protobuf message is written as the plain value that it stands for. This gives its fields.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::scalars::{integer, time_units, unscaled};
use super::tree::{EncodeError, JsonTree};
use crate::model::time::date_nanos;
use crate::payload::logical::TimeType;
use crate::payload::protobuf::{ProtoMessage, WellKnownType};

const NANOS_PER_SECOND: i128 = 1_000_000_000;

pub fn in_base64(bytes: &[u8]) -> JsonTree<'static> {
    JsonTree::String(BASE64_STANDARD.encode(bytes).into())
}

/// `None` if the JSON is to be taken as it stands.
pub fn spell_out<'a>(kind: &ProtoMessage, json: &JsonTree<'a>) -> Result<Option<JsonTree<'a>>, EncodeError> {
    let Some(known) = kind.known else { return Ok(None) };
    let number = |number: i128| JsonTree::Number(number.to_string().into());
    let unfit = || json.expected(&kind.name);
    let only_field = kind.fields.first().map_or("", |field| field.name.text());
    let fields: Vec<(&str, JsonTree)> = match (known, json) {
        (WellKnownType::Choice, JsonTree::Null) => vec![("null_value", number(0))],
        (WellKnownType::Choice, JsonTree::Bool(_)) => vec![("bool_value", json.clone())],
        (WellKnownType::Choice, JsonTree::Number(_)) => vec![("number_value", json.clone())],
        (WellKnownType::Choice, JsonTree::String(_)) => vec![("string_value", json.clone())],
        (WellKnownType::Choice, JsonTree::Array(_)) => vec![("list_value", json.clone())],
        (WellKnownType::Choice, JsonTree::Object(_)) => vec![("struct_value", json.clone())],
        (WellKnownType::Wrapper, _) if kind.name == "google.protobuf.Struct" => vec![(only_field, json.clone())],
        (_, JsonTree::Object(_)) => return Ok(None),
        (WellKnownType::Wrapper, JsonTree::String(paths)) if kind.name == "google.protobuf.FieldMask" => {
            let paths = paths.split(',').map(str::trim).filter(|path| !path.is_empty());
            vec![(only_field, JsonTree::Array(paths.map(|path| JsonTree::String(snake_case(path).into())).collect()))]
        }
        (WellKnownType::Wrapper, _) => vec![(only_field, json.clone())],
        (WellKnownType::Timestamp, JsonTree::String(text)) => {
            let nanos = date_nanos(text).ok_or_else(unfit)?;
            vec![
                ("seconds", number(nanos.div_euclid(NANOS_PER_SECOND))),
                ("nanos", number(nanos.rem_euclid(NANOS_PER_SECOND))),
            ]
        }
        (WellKnownType::Duration, JsonTree::String(text)) => {
            let nanos: i128 =
                text.strip_suffix('s').and_then(|seconds| integer(&format!("{seconds}e9"))).ok_or_else(unfit)?;
            vec![("seconds", number(nanos / NANOS_PER_SECOND)), ("nanos", number(nanos % NANOS_PER_SECOND))]
        }
        (WellKnownType::Date, JsonTree::String(text)) => {
            // The decoder shows any day up to 31, whatever the month.
            let parts: Vec<i128> = text.split('-').map(str::parse).collect::<Result<_, _>>().map_err(|_| unfit())?;
            let [year @ 1..=9999, month @ 1..=12, day @ 1..=31] = parts[..] else { return Err(unfit()) };
            vec![("year", number(year)), ("month", number(month)), ("day", number(day))]
        }
        (WellKnownType::TimeOfDay, JsonTree::String(text)) => {
            let nanos = i128::from(time_units(TimeType::TimeOfDay { places: 9 }, text).ok_or_else(unfit)?);
            let seconds = nanos / NANOS_PER_SECOND;
            vec![
                ("hours", number(seconds / 3600)),
                ("minutes", number(seconds / 60 % 60)),
                ("seconds", number(seconds % 60)),
                ("nanos", number(nanos % NANOS_PER_SECOND)),
            ]
        }
        (
            WellKnownType::Decimal | WellKnownType::VariableDecimal,
            JsonTree::Number(digits) | JsonTree::String(digits),
        ) => {
            let (value, scale) = unscaled(digits, None).ok_or_else(unfit)?;
            vec![("value", in_base64(&value)), ("scale", number(scale.into()))]
        }
        _ => return Ok(None),
    };
    Ok(Some(JsonTree::Object(fields.into_iter().map(|(name, json)| (name.to_owned().into(), json)).collect())))
}

/// `user.displayName` as `user.display_name`.
fn snake_case(path: &str) -> String {
    let mut snake = String::new();
    for character in path.chars() {
        if character.is_ascii_uppercase() {
            snake.push('_');
        }
        snake.push(character.to_ascii_lowercase());
    }
    snake
}
