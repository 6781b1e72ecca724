//! Tells an input's layout from its first lines, and refuses where two would fit.

use std::collections::HashSet;

use super::csv_rows::{Dialect, Row, Rows};
use super::csv_table::is_number;
use super::json::{self, Shape};
use super::source::{BYTE_ORDER_MARK, without_line_end};
use super::{InputFormat, at_line, console, csv_records, or_as_lines};
use crate::changes::produce::ProduceOptions;
use crate::changes::produce::parts::bad_input;
use crate::model::{AdvicePart, Named, Problem, advice, time};
use crate::payload::json::validate;

const MOST_SAMPLED: usize = 1000;
const MOST_TITLE_LINES: usize = 6;
const MOST_NAME_BYTES: usize = 64;
const OTHER_FILES: [(&[u8], &str); 6] = [
    (b"PK\x03\x04", "a zip archive or a spreadsheet"),
    (b"\x28\xB5\x2F\xFD", "in zstd"),
    (b"\xFD7zXZ", "in xz"),
    (b"BZh91AY&SY", "in bzip2"),
    (b"Obj\x01", "an Avro container file"),
    (b"PAR1\x15", "a Parquet file"),
];

pub fn is_comment(line: &[u8]) -> bool {
    matches!(line, [b'#', ..] | [b'/', b'/' | b'*', ..])
}

/// What the console consumer and kcat say of themselves. The warning about an option even goes to standard output.
pub fn is_tool_message(line: &[u8]) -> bool {
    line.starts_with(b"Processed a total of ") && line.ends_with(b" messages")
        || line.starts_with(b"Option --") && memchr::memmem::find(line, b" is deprecated and will be removed").is_some()
        || line.starts_with(b"The consumer rebalance protocol (KIP-848) is production-ready!")
        || line.starts_with(b"% Reached end of topic ")
}

/// The first lines that may hold a record.
pub fn sample_lines(head: &[u8]) -> Vec<&[u8]> {
    let lines = head.split_inclusive(|&byte| byte == b'\n').map(without_line_end);
    lines.filter(|line| line.iter().any(|&byte| byte != b' ') && !is_tool_message(line)).take(MOST_SAMPLED).collect()
}

/// The same with no comments and no space at their ends.
fn meaningful_lines(head: &[u8]) -> Vec<&[u8]> {
    let lines = sample_lines(head).into_iter().map(<[u8]>::trim_ascii);
    lines.filter(|line| !line.is_empty() && (!is_comment(line) || line.starts_with(b"/*"))).collect()
}

/// Whether it is the first part of an object or an array.
fn is_unfinished_json(line: &[u8]) -> bool {
    let is_cut = |text: &str| validate(text).is_err_and(|error| error.offset >= text.len());
    matches!(line, [b'{' | b'[', ..]) && str::from_utf8(line).is_ok_and(is_cut)
}

/// A line of a log, such as `[INFO] ready`, does not.
pub fn starts_json(line: &[u8]) -> bool {
    match line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line) {
        [b'{' | 0x1E, ..] | [b',', b'{', ..] => true,
        [b'[', rest @ ..] => {
            matches!(rest.trim_ascii_start(), [b'{' | b'[' | b'"' | b'/', ..])
                || is_unfinished_json(line)
                || str::from_utf8(line).is_ok_and(|text| validate(text).is_ok())
        }
        _ => false,
    }
}

/// Whether records that a user has announced are in CSV, and not in JSON.
pub fn has_heading(head: &[u8]) -> bool {
    meaningful_lines(head).first().is_some_and(|first| !starts_json(first) && !is_comment(first))
}

/// A title above JSON must not make a value of each of its lines.
pub fn refuse_json_among_text(line: &[u8]) -> Result<(), Problem> {
    let line = line.trim_ascii();
    if is_unfinished_json(line) || json::is_exported(line) {
        let next_step = or_as_lines("Remove that text, or start it with #.");
        return Err(bad_input("JSON starts here, after text that is not JSON", next_step));
    }
    Ok(())
}

pub fn layout(head: &[u8], produce: &ProduceOptions) -> Result<InputFormat, Problem> {
    refuse_binary(head)?;
    let separator = produce.key_separator.as_deref();
    let lines = meaningful_lines(head);
    let Some(&first) = lines.first() else { return Ok(InputFormat::Lines) };
    if produce.line_fields.is_some() || console::is_labelled(first, separator) {
        return Ok(InputFormat::Console);
    }
    let is_valid = str::from_utf8(first).is_ok_and(|text| validate(text).is_ok());
    let has_tabs = !is_valid && lines.iter().all(|line| line.contains(&b'\t'));
    let is_json = starts_json(first) || first.starts_with(b"/*") && lines.iter().any(|line| starts_json(line));
    if json::shape(first) == Shape::Record || is_json && separator.is_none() && !has_tabs {
        return json_layout(&lines, is_valid);
    }
    let table = Table::at_start(head);
    match (table.likeness(produce.is_named_csv()), separator) {
        (Likeness::Records, _) | (Likeness::Sure, None) => Ok(InputFormat::Csv),
        (_, Some("\t")) => Ok(InputFormat::Console),
        (_, Some(_)) => Ok(InputFormat::Lines),
        (likeness, None) => {
            refuse_title(head)?;
            if likeness == Likeness::Possible || has_tabs {
                Err(columns_or_text(has_tabs))
            } else {
                Ok(InputFormat::Lines)
            }
        }
    }
}

fn refuse_binary(head: &[u8]) -> Result<(), Problem> {
    let named = OTHER_FILES.into_iter().find(|(start, _)| head.starts_with(start)).map(|(_, name)| name);
    let Some(what) = named.or(head.contains(&0).then_some("binary, or text that is not in UTF-8")) else {
        return Ok(());
    };
    let next_step =
        advice!["Convert it to JSON or CSV in UTF-8, or give ", InputFormat::Whole.option(), " if it is one value."];
    Err(bad_input(format!("the input is {what}"), or_as_lines(next_step)))
}

fn json_layout(lines: &[&[u8]], first_is_valid: bool) -> Result<InputFormat, Problem> {
    let first = lines.iter().find(|line| starts_json(line)).copied().unwrap_or_default();
    if !first.starts_with(b"[") {
        return Ok(InputFormat::Values);
    }
    if !first_is_valid {
        return Ok(InputFormat::Array);
    }
    let text = String::from_utf8_lossy(first);
    match json::items(&text).next().filter(|item| item.starts_with('{')) {
        Some(item) if json::shape(item.as_bytes()) == Shape::Record => Ok(InputFormat::Array),
        // On one line it is also what a single value looks like.
        Some(_) if lines.len() == 1 => Err(json::array_or_value()),
        _ => Ok(InputFormat::Values),
    }
}

fn columns_or_text(has_tabs: bool) -> Problem {
    let separator = match has_tabs {
        true => advice![" ", AdvicePart::CommandLineOnly("'"), r"\t", AdvicePart::CommandLineOnly("'")],
        false => " with the separator".into(),
    };
    let next_step = advice![
        "Give ",
        InputFormat::Csv.option(),
        " if the first line is a heading, or ",
        Named::SeparatorOption,
        separator,
        " if each line is a key and a value."
    ];
    bad_input("the lines have columns, and it is not clear what they hold", or_as_lines(next_step))
}

fn refuse_title(head: &[u8]) -> Result<(), Problem> {
    let starts = memchr::memchr_iter(b'\n', head).map(|end| end + 1).take(MOST_TITLE_LINES);
    for (start, number) in starts.zip(2..) {
        let table = Table::at_start(&head[start..]);
        if table.starts_at_once && table.heading.len() > 1 && table.likeness(false) >= Likeness::Sure {
            let next_step = or_as_lines("Remove the lines above it, or start them with #.");
            return Err(at_line(number)(bad_input("it looks like the heading of CSV, below other text", next_step)));
        }
    }
    Ok(())
}

/// How much some text is like CSV with a heading.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Likeness {
    None,
    Possible,
    Sure,
    /// The heading names the parts of a record.
    Records,
}

/// The start of the input, read as CSV.
#[derive(Default)]
struct Table {
    heading: Vec<String>,
    /// Up to the first that does not fit the heading.
    rows: Vec<Row>,
    starts_at_once: bool,
    is_padded: bool,
}

impl Table {
    fn at_start(head: &[u8]) -> Self {
        let dialect = Dialect::of(head);
        let Ok(mut reader) = Rows::new(&head[dialect.start..], dialect) else { return Self::default() };
        let rows = std::iter::from_fn(|| reader.next_row().ok().flatten()).take(MOST_SAMPLED).collect();
        Self { heading: reader.heading, rows, starts_at_once: dialect.start == 0, is_padded: reader.is_padded }
    }

    fn likeness(&self, is_named_csv: bool) -> Likeness {
        let is_data = |cell: &str| is_number(cell) || time::starts_with_date(cell) || cell.starts_with(['{', '[']);
        let is_name = |name: &String| {
            let fits = |character: char| character.is_alphanumeric() || " _-.@()%/".contains(character);
            name.len() <= MOST_NAME_BYTES && name.chars().all(fits) && name.split(' ').count() <= 4
        };
        let holds_data = |column: usize| {
            let mut cells = self.rows.iter().filter_map(|row| row.cells[column].as_deref()).peekable();
            cells.peek().is_some() && cells.all(is_data)
        };
        let width = self.heading.len();
        let has_names = self.heading.iter().all(is_name) && self.heading.iter().collect::<HashSet<_>>().len() == width;
        match csv_records::shape(&self.heading) {
            Shape::Record => Likeness::Records,
            Shape::Either if !self.rows.is_empty() => Likeness::Sure,
            _ if width == 0 || self.heading.iter().any(|name| is_data(name)) => Likeness::None,
            _ if is_named_csv && width > 1 => Likeness::Sure,
            _ if is_named_csv => Likeness::Possible,
            _ if width == 1 || !has_names || self.rows.is_empty() => Likeness::None,
            _ if (0..width).any(holds_data) => Likeness::Sure,
            // Prose has a space after its commas.
            _ if self.is_padded => Likeness::None,
            _ => Likeness::Possible,
        }
    }
}
