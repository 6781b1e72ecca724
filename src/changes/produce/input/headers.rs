//! A record's headers in JSON: klane's list of objects, kcat's flat list, a list of pairs, or a map.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::json::{content, items, members};
use crate::changes::produce::parts::{Part, bad_input, from_base64, plain};
use crate::model::{Header, Problem};

/// Gives the bytes that a string stands for.
pub type ToBytes = fn(&str) -> Vec<u8>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenHeader<'a> {
    /// rpk and Confluent's tools call it the key.
    #[serde(alias = "key")]
    name: String,
    name_format: Option<String>,
    #[serde(borrow)]
    value: &'a RawValue,
    format: Option<String>,
}

fn malformed(cause: impl std::fmt::Display) -> Problem {
    let next_step = r#"Write them like {"trace":"ab12"} or [{"name":"trace","value":"ab12"}]."#;
    bad_input(format!("its headers cannot be read: {cause}"), next_step)
}

pub fn parse(json: Option<&RawValue>, to_bytes: ToBytes) -> Result<Vec<Header>, Problem> {
    let json = json.map_or("[]", RawValue::get);
    let header = |name: &str, value: &str| -> Result<Header, Problem> {
        Ok(Header { name: to_bytes(name), value: content(value)?.map(|text| to_bytes(&text)) })
    };
    let pair = |pair: &[&str]| match pair {
        [name, value] if name.starts_with('"') => header(&content(name)?.unwrap_or_default(), value),
        _ => Err(malformed("a name lacks its value, or is not a string")),
    };
    if json.starts_with('{') {
        let mut headers = Vec::new();
        for (name, value) in members(json) {
            // A name that occurs several times has a list.
            let values = if value.starts_with('[') { items(value).collect() } else { vec![value] };
            for value in values {
                headers.push(header(&name, value)?);
            }
        }
        return Ok(headers);
    }
    if !json.starts_with('[') {
        return Err(malformed("they are neither a list nor a map"));
    }
    let all: Vec<&str> = items(json).collect();
    match all.first().map(|first| first.as_bytes()[0]) {
        Some(b'{') => all.into_iter().map(written).collect(),
        Some(b'[') => all.into_iter().map(|item| pair(&Vec::from_iter(items(item)))).collect(),
        _ => all.chunks(2).map(pair).collect(),
    }
}

fn written(json: &str) -> Result<Header, Problem> {
    let header: WrittenHeader = serde_json::from_str(json)
        .map_err(|error| malformed(error.to_string().rsplit_once(" at line ").map_or("", |(cause, _)| cause)))?;
    let placed = |problem: Problem| Problem { cause: format!("header {}: {}", header.name, problem.cause), ..problem };
    let name = match header.name_format.as_deref() {
        Some("base64") => from_base64(header.name.as_bytes())?,
        _ => header.name.clone().into_bytes(),
    };
    let part = Part { format: header.format.clone(), ..Part::new(header.value) };
    let value = part.text()?.map(|text| plain(&part.choice()?, text.as_bytes())).transpose().map_err(placed)?;
    Ok(Header { name, value })
}
