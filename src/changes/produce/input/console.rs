//! The lines of `kafka-console-consumer`: labelled numbers, then the headers, the key and the value, each optional.

use std::str::FromStr;

use super::detect::{is_tool_message, sample_lines};
use super::source::Source;
use super::{PlainRecord, Reader, at_line, or_as_lines};
use crate::changes::produce::parts::bad_input;
use crate::model::{ErrorCode, Header, Named, Problem, advice};

const NO_HEADERS: &[u8] = b"NO_HEADERS";
const NULL: &[u8] = b"null";
const EXACT: &str = "Copy such records with `klane export` or `kcat -J`.";
/// In the order in which they are printed.
const LABELS: [&str; 7] =
    ["CreateTime:", "LogAppendTime:", "NO_TIMESTAMP", "Partition:", "Offset:", "Delivery:", "Epoch:"];

/// What the console consumer printed between its labelled numbers and the value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LineFields {
    headers: bool,
    key: bool,
}

impl FromStr for LineFields {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        let names: Vec<&str> = text.split(',').map(str::trim).collect();
        match names[..] {
            ["value"] | ["key", "value"] | ["headers", "value"] | ["headers", "key", "value"] => {
                Ok(Self { headers: names.contains(&"headers"), key: names.contains(&"key") })
            }
            _ => Err(Problem::new(
                ErrorCode::Usage,
                format!("a line cannot have the fields `{text}`"),
                "Write `value`, `key,value`, `headers,value` or `headers,key,value`.",
            )),
        }
    }
}

/// A shell passes `'\t'` as two characters. As in kcat, that and `\x1F` stand for one.
pub fn parse_separator(text: &str) -> String {
    let mut parts = text.split("\\x");
    let mut separator = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let code =
            part.split_at_checked(2).and_then(|(digits, rest)| Some((u8::from_str_radix(digits, 16).ok()?, rest)));
        match code.filter(|(byte, _)| byte.is_ascii()) {
            Some((byte, rest)) => separator.extend([char::from(byte)].into_iter().chain(rest.chars())),
            None => separator.extend(["\\x", part]),
        }
    }
    separator.replace("\\t", "\t")
}

pub fn in_words(separator: &str) -> String {
    if separator == "\t" { "a tab".to_owned() } else { format!("`{separator}`") }
}

pub fn split_at<'a>(line: &'a [u8], separator: &str) -> Result<(&'a [u8], &'a [u8]), Problem> {
    split(line, separator).ok_or_else(|| {
        let next_step = "Write each line as key, separator, value. A value cannot span lines.";
        bad_input(format!("it lacks {}", in_words(separator)), next_step)
    })
}

fn split<'a>(line: &'a [u8], separator: &str) -> Option<(&'a [u8], &'a [u8])> {
    let at = memchr::memmem::find(line, separator.as_bytes())?;
    Some((&line[..at], &line[at + separator.len()..]))
}

/// The label that starts the text, its number if it has one, and the rest.
fn label(text: &[u8]) -> Option<(&'static str, Option<i64>, &[u8])> {
    let (name, rest) = LABELS.into_iter().find_map(|name| Some((name, text.strip_prefix(name.as_bytes())?)))?;
    if let Some(rest) = rest.strip_prefix(b"NOT_PRESENT").or(Some(rest).filter(|_| name == "NO_TIMESTAMP")) {
        return Some((name, None, rest));
    }
    let (digits, rest) = rest.split_at(rest.iter().take_while(|byte| byte.is_ascii_digit()).count());
    Some((name, Some(str::from_utf8(digits).ok()?.parse().ok()?), rest))
}

/// Whether only the console consumer would start a line so.
pub fn is_labelled(line: &[u8], separator: Option<&str>) -> bool {
    let separator = separator.unwrap_or("\t").as_bytes();
    let starts_headers = line.strip_prefix(NO_HEADERS).is_some_and(|rest| rest.starts_with(separator));
    starts_headers || label(line).is_some_and(|(name, _, rest)| name.ends_with("Time:") || rest.starts_with(separator))
}

#[derive(Default)]
struct Labels {
    count: usize,
    partition: Option<i32>,
    millis: Option<i64>,
}

fn strip_labels<'a>(mut line: &'a [u8], separator: &str, most: usize) -> (Labels, &'a [u8]) {
    let mut labels = Labels::default();
    while labels.count < most
        && let Some((name, number, rest)) = label(line)
        && let Some(rest) = rest.strip_prefix(separator.as_bytes())
    {
        match name {
            "CreateTime:" | "LogAppendTime:" => labels.millis = number,
            "Partition:" => labels.partition = number.map(|number| number.try_into().unwrap_or(i32::MAX)),
            _ => {}
        }
        labels.count += 1;
        line = rest;
    }
    (labels, line)
}

/// The name and the value, if the text starts as a header does.
fn header_start(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.$".contains(byte) || !byte.is_ascii();
    split(text, ":").filter(|(name, _)| !name.is_empty() && name.iter().all(is_in_name))
}

/// Commas are not escaped, so one that no name follows is a part of the value.
fn parse_headers(field: &[u8]) -> Result<Vec<Header>, Problem> {
    let mut pairs: Vec<(&[u8], Vec<u8>)> = Vec::new();
    for piece in field.split(|&byte| byte == b',').filter(|_| field != NO_HEADERS) {
        match (header_start(piece), pairs.last_mut()) {
            (None, Some((_, value))) => value.extend([b",", piece].concat()),
            _ => {
                let next_step = || advice!["Say what a line has with ", Named::FieldsOption, "."];
                let (name, value) = split(piece, ":").ok_or_else(|| bad_input("it has no headers", next_step()))?;
                pairs.push((name, value.into()));
            }
        }
    }
    let header =
        |(name, value): (&[u8], Vec<u8>)| Header { name: name.into(), value: (value != NULL).then_some(value) };
    Ok(pairs.into_iter().map(header).collect())
}

/// From the first lines, without their labels. `has_key` is what the user has said by naming a separator.
fn guess_fields(lines: &[&[u8]], separator: &str, has_labels: bool, has_key: bool) -> Result<LineFields, Problem> {
    let separators = |line: &&[u8]| memchr::memmem::find_iter(line, separator.as_bytes()).count();
    let before_value = lines.iter().map(separators).min().unwrap_or(0);
    let firsts = || lines.iter().filter_map(|line| split(line, separator)).map(|(first, _)| first);
    if firsts().any(|first| first == NO_HEADERS) {
        return Ok(LineFields { headers: true, key: before_value > 1 });
    }
    let may_be_headers = firsts().all(|first| header_start(first).is_some());
    match (before_value, may_be_headers) {
        (0, _) => Ok(LineFields { headers: false, key: has_key && !has_labels }),
        (_, false) => Ok(LineFields { headers: false, key: true }),
        (1, true) if has_key && !has_labels => Ok(LineFields { headers: false, key: true }),
        (2.., true) if has_labels => Ok(LineFields { headers: true, key: true }),
        (_, true) => {
            let with_headers = if before_value == 1 { "headers,value" } else { "headers,key,value" };
            Err(bad_input(
                "what comes before each value could be its headers, or a key with a colon",
                advice![
                    "Give ",
                    Named::FieldsOption,
                    format!(" {with_headers} or "),
                    Named::FieldsOption,
                    " key,value."
                ],
            ))
        }
    }
}

impl Reader<'_> {
    pub(super) fn console(&mut self, source: Source) -> Result<(), Problem> {
        self.refuse_key_field()?;
        let produce = self.produce;
        let separator = produce.key_separator.as_deref().unwrap_or("\t");
        let sample = sample_lines(&source.head);
        let first = sample.first().copied().unwrap_or_default();
        let label_count = strip_labels(first, separator, LABELS.len()).0.count;
        if label_count == 0 && label(first).is_some_and(|(name, ..)| name.ends_with("Time:")) {
            let cause = format!("it starts as the console consumer's lines do, but lacks {}", in_words(separator));
            return Err(bad_input(
                cause,
                or_as_lines(advice!["Name its key.separator with ", Named::SeparatorOption, "."]),
            ));
        }
        let stripped = sample.iter().map(|line| strip_labels(line, separator, label_count));
        let rests: Vec<&[u8]> =
            stripped.filter(|(labels, _)| labels.count == label_count).map(|(_, rest)| rest).collect();
        let has_key = produce.key_separator.is_some();
        let fields =
            produce.line_fields.map_or_else(|| guess_fields(&rests, separator, label_count > 0, has_key), Ok)?;

        source.each_line(|number, line| {
            if is_tool_message(line) {
                self.tool_messages.add(number);
            } else if line.iter().any(|&byte| byte != b' ') {
                let record = parse_line(line, separator, label_count, fields).map_err(at_line(number))?;
                self.plain(record).map_err(at_line(number))?;
            }
            Ok(())
        })?;
        let names = [(label_count > 0, "labelled numbers"), (fields.headers, "headers"), (fields.key, "key")];
        let names: String =
            names.iter().filter(|(is_there, _)| *is_there).map(|(_, name)| format!("{name}, ")).collect();
        self.notes.push(
            format!("Each line is read as the console consumer prints it: {names}value. `null` means none.").into(),
        );
        Ok(())
    }
}

fn parse_line<'a>(
    line: &'a [u8],
    separator: &str,
    label_count: usize,
    fields: LineFields,
) -> Result<PlainRecord<'a>, Problem> {
    if line.contains(&0) || str::from_utf8(line).is_err() {
        let cause = "it holds bytes that are not UTF-8 text, which cannot be told from separators and line ends";
        return Err(bad_input(cause, or_as_lines(EXACT)));
    }
    let (Labels { count, partition, millis }, mut rest) = strip_labels(line, separator, label_count);
    if count < label_count {
        return Err(bad_input("it lacks the labels of the first line, so a value or header may span lines", EXACT));
    }
    let mut record = PlainRecord { partition, millis, is_copy: true, ..PlainRecord::default() };
    if fields.headers {
        let (headers, after) = split_at(rest, separator)?;
        record.headers = parse_headers(headers)?;
        rest = after;
    } else if split(rest, separator).is_some_and(|(first, _)| first == NO_HEADERS) {
        let next_step = advice!["Say what a line has with ", Named::FieldsOption, "."];
        return Err(bad_input("it has a place for headers, which the first lines did not show", next_step));
    }
    if fields.key {
        let (key, after) = split_at(rest, separator)?;
        record.key = Some(key).filter(|key| *key != NULL);
        rest = after;
    }
    Ok(PlainRecord { value: Some(rest).filter(|value| *value != NULL), ..record })
}
