//! One thing to take from each record: a fact about it, a header, or a field.

use std::borrow::Cow;
use std::str::FromStr;

use super::{LazyRecord, as_text, json_as_text};
use crate::model::{ErrorCode, Problem, time};
use crate::payload::json::{PathStyle, PathTokens, TokenKind};
use crate::payload::{Content, Side};

/// One part of a record, for CSV or a template.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Column {
    Topic,
    Partition,
    Offset,
    /// RFC 3339.
    Time,
    /// Epoch milliseconds.
    Timestamp,
    Size,
    Header(String),
    Whole(Side),
    /// Names joined by dots. Arrays add nothing to a path, as in a query.
    Field(Side, String),
    /// A path with a position for each array on it, as a key's history prints one.
    Element(Side, String),
}

impl Column {
    pub const USUAL: [Self; 6] =
        [Self::Topic, Self::Partition, Self::Offset, Self::Time, Self::Whole(Side::Key), Self::Whole(Side::Value)];

    /// Columns separated by commas, as in `@time,@key,customer.email`. A name in quotes may hold a comma.
    pub fn parse_list(text: &str) -> Result<Vec<Self>, Problem> {
        let mut quoted = false;
        let is_separator = |character| {
            quoted ^= character == '"';
            character == ',' && !quoted
        };
        text.split(is_separator).map(str::parse).collect()
    }

    /// With no `@`, which would make a spreadsheet take it for a formula.
    pub fn heading(&self) -> String {
        match self {
            Self::Topic => "topic".into(),
            Self::Partition => "partition".into(),
            Self::Offset => "offset".into(),
            Self::Time => "time".into(),
            Self::Timestamp => "timestamp".into(),
            Self::Size => "size".into(),
            Self::Header(name) => format!("header.{name}"),
            Self::Whole(side) => side.name().into(),
            Self::Field(Side::Key, path) | Self::Element(Side::Key, path) => format!("key.{path}"),
            Self::Field(Side::Value, path) | Self::Element(Side::Value, path) => path.clone(),
        }
    }

    /// `None` for null and for absent. What lies in or under an array is a JSON array, however many there are.
    pub(super) fn cell<'a>(&self, parts: &'a LazyRecord) -> Option<Cow<'a, str>> {
        let record = parts.record;
        match self {
            Self::Topic => Some(Cow::Borrowed(record.topic)),
            Self::Partition => Some(record.partition.to_string().into()),
            Self::Offset => Some(record.offset.to_string().into()),
            Self::Time => record.millis().map(|millis| time::format_rfc3339(millis).into()),
            Self::Timestamp => record.millis().map(|millis| millis.to_string().into()),
            Self::Size => Some(record.size().to_string().into()),
            Self::Header(wanted) => {
                let (name, value) = record.headers().filter(|(name, _)| *name == wanted.as_bytes()).last()?;
                as_text(&parts.decoder.header(name, value).content).map(|text| text.into_owned().into())
            }
            Self::Whole(side) => as_text(&parts.side(*side).content),
            Self::Element(side, path) => {
                let Content::Json(json) = &parts.side(*side).content else { return None };
                json_as_text(find_element(json, path)?)
            }
            Self::Field(side, path) => {
                let Content::Json(json) = &parts.side(*side).content else { return None };
                match find(json, path) {
                    (found, _) if found.is_empty() => None,
                    (found, false) => json_as_text(found.last()?),
                    (found, true) => {
                        json_as_text(&format!("[{}]", found.join(","))).map(|text| text.into_owned().into())
                    }
                }
            }
        }
    }
}

/// The text of each value at `path`, and whether an array lay on the way to one.
fn find<'a>(json: &'a str, path: &str) -> (Vec<&'a str>, bool) {
    let mut tokens = PathTokens::new(json, PathStyle::NamesOnly);
    let mut found = Vec::new();
    let mut through_array = false;
    while let Some(Ok(token)) = tokens.next() {
        if token.kind == TokenKind::Key && tokens.path() == path {
            found.extend(tokens.next_value());
            through_array |= tokens.is_in_array();
        }
    }
    (found, through_array)
}

fn find_element<'a>(json: &'a str, path: &str) -> Option<&'a str> {
    let mut tokens = PathTokens::new(json, PathStyle::Exact);
    let mut start = None;
    loop {
        let token = tokens.next()?.ok()?;
        if token.kind != TokenKind::Key && tokens.path() == path {
            let start = *start.get_or_insert(token.span().start);
            if !token.kind.is_start() {
                return Some(&json[start..token.span().end]);
            }
        }
    }
}

impl FromStr for Column {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        let text = text.trim();
        let problem = || {
            let next_step = "Use a field's path, @topic, @partition, @offset, @time, @timestamp, @size, @key, @key.PATH, \
                             @value or @header.NAME.";
            Problem::new(ErrorCode::Usage, format!("\"{text}\" is not a column"), next_step)
        };
        let field = |side, path: &str| {
            let bare = || path.split('"').step_by(2);
            let has_position = bare().any(|bare| bare.replace("[]", "").contains('['));
            let is_position =
                |after: &str| after.split_once(']').is_some_and(|(index, _)| index.parse::<u32>().is_ok());
            if has_position {
                let is_exact = bare().flat_map(|bare| bare.split('[').skip(1)).all(is_position);
                return is_exact.then(|| Self::Element(side, path.into())).ok_or_else(problem);
            }
            let pieces = path.strip_prefix("[].").unwrap_or(path).split('"').zip([true, false].into_iter().cycle());
            let names: String =
                pieces.map(|(piece, is_bare)| if is_bare { piece.replace("[]", "") } else { piece.into() }).collect();
            (!names.is_empty()).then_some(Self::Field(side, names)).ok_or_else(problem)
        };
        let Some(special) = text.strip_prefix('@') else {
            return field(Side::Value, text.strip_prefix('.').unwrap_or(text));
        };
        let (root, rest) = special.split_once('.').map_or((special, None), |(root, rest)| (root, Some(rest)));
        Ok(match (root.to_ascii_lowercase().as_str(), rest) {
            ("topic", None) => Self::Topic,
            ("partition", None) => Self::Partition,
            ("offset", None) => Self::Offset,
            ("time", None) => Self::Time,
            ("timestamp", None) => Self::Timestamp,
            ("size", None) => Self::Size,
            ("key", None) => Self::Whole(Side::Key),
            ("value", None) => Self::Whole(Side::Value),
            ("key", Some(rest)) => field(Side::Key, rest)?,
            ("value", Some(rest)) => field(Side::Value, rest)?,
            ("header", Some(name)) if !name.trim_matches('"').is_empty() => Self::Header(name.replace('"', "")),
            _ => return Err(problem()),
        })
    }
}
