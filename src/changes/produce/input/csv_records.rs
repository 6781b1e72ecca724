//! CSV whose columns are the parts of a record, as in klane's own export.

use std::io::Read;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::csv_rows::{Dialect, Row, Rows};
use super::json::Shape;
use super::source::Source;
use super::{InputFormat, PlainRecord, Reader, at_line, headers};
use crate::changes::listed;
use crate::changes::produce::parts::bad_input;
use crate::model::{ErrorCode, Header, Problem, advice, time};
use crate::payload::json::Tokens;
use crate::payload::{FormatChoice, MASK, Side, is_replacement};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Column<'a> {
    Key,
    Value,
    Partition,
    Offset,
    Time,
    Header(&'a str),
    /// As JSON.
    Headers,
    /// It tells nothing that a new record needs.
    Unused,
    Unknown,
}

fn column(name: &str) -> Column<'_> {
    let name = name.trim_start_matches('@');
    match name.to_ascii_lowercase().as_str() {
        "key" => Column::Key,
        "value" => Column::Value,
        "partition" => Column::Partition,
        "offset" => Column::Offset,
        "time" | "timestamp" => Column::Time,
        "headers" => Column::Headers,
        "topic" | "size" => Column::Unused,
        lower if lower.starts_with("header.") => Column::Header(&name["header.".len()..]),
        _ => Column::Unknown,
    }
}

/// Whether a row is a record, or a value with these fields.
pub fn shape(heading: &[String]) -> Shape {
    let columns: Vec<Column> = heading.iter().map(|name| column(name)).collect();
    let has = |wanted: Column| columns.contains(&wanted);
    let has_headers = columns.iter().any(|column| matches!(column, Column::Header(_) | Column::Headers));
    match (has(Column::Value), has(Column::Unknown)) {
        (false, _) => Shape::Value,
        (true, _) if has(Column::Partition) && has(Column::Offset) => Shape::Record,
        (true, false) if has(Column::Key) || has_headers => Shape::Record,
        (true, true) if !has(Column::Key) => Shape::Value,
        (true, _) => Shape::Either,
    }
}

impl Reader<'_> {
    pub(super) fn csv(&mut self, source: Source, layout: InputFormat, scratch: &Path) -> Result<(), Problem> {
        let dialect = Dialect::of(&source.head);
        let heading = Rows::new(&source.head[dialect.start..], dialect)?.heading;
        let input = source.into_reader(dialect.start);
        match (layout, shape(&heading)) {
            (InputFormat::Table, _) | (InputFormat::Csv, Shape::Value) => self.table(input, dialect, scratch),
            (InputFormat::Csv, Shape::Either) => Err(bad_input(
                "the CSV's column `value` could be each record's value, or one field of it",
                advice![
                    "Give ",
                    InputFormat::Records.option(),
                    " for the first, or ",
                    InputFormat::Table.option(),
                    " to make a JSON object of each row."
                ],
            )),
            _ => self.csv_records(Rows::new(input, dialect)?, dialect),
        }
    }

    fn csv_records(&mut self, mut rows: Rows<impl Read>, dialect: Dialect) -> Result<(), Problem> {
        self.refuse_key_field()?;
        let heading = rows.heading.clone();
        let columns: Vec<Column> = heading.iter().map(|name| column(name)).collect();
        let count = |wanted: Column| columns.iter().filter(|column| **column == wanted).count();
        if count(Column::Value) != 1 || count(Column::Key) > 1 {
            let next_step = advice!["For a JSON object from each row, give ", InputFormat::Table.option(), "."];
            return Err(bad_input("CSV of records needs one column `value`, and at most one `key`", next_step));
        }
        while let Some(row) = rows.next_row()? {
            if dialect.quotes_all {
                self.refuse_doubtful_null(&columns, &row).map_err(at_line(row.line))?;
            }
            self.csv_record(&columns, &row).map_err(at_line(row.line))?;
        }
        self.notes.push("Each row of the CSV is read as a record. An empty key or value is null.".into());
        let unknown = heading.iter().filter(|name| column(name) == Column::Unknown).cloned();
        let unknown = Some(listed(unknown)).filter(|names| !names.is_empty());
        self.notes.extend(unknown.map(|names| format!("These columns are left out: {names}.").into()));
        Ok(())
    }

    fn refuse_doubtful_null(&self, columns: &[Column], row: &Row) -> Result<(), Problem> {
        for (side, wanted) in [(Side::Key, Column::Key), (Side::Value, Column::Value)] {
            let is_empty =
                |(column, cell): (&Column, &Option<String>)| *column == wanted && cell.as_deref() == Some("");
            if *self.produce.formats.of(side) == FormatChoice::Auto && columns.iter().zip(&row.cells).any(is_empty) {
                let name = side.name();
                let cause = format!("every cell has quotes, so its {name} could be empty text or null");
                return Err(bad_input(cause, format!("Remove the quotes for null, or give --{name}-format text.")));
            }
        }
        Ok(())
    }

    fn csv_record(&mut self, columns: &[Column], row: &Row) -> Result<(), Problem> {
        let mut record = PlainRecord { is_copy: columns.contains(&Column::Offset), ..PlainRecord::default() };
        for (column, cell) in columns.iter().zip(&row.cells) {
            let Some(cell) = cell.as_deref() else { continue };
            match column {
                Column::Key => record.key = Some(self.exact(Side::Key, cell)?),
                Column::Value => record.value = Some(self.exact(Side::Value, cell)?),
                Column::Partition => {
                    let unfit = |_| bad_input(format!("`{cell}` is not a partition"), "Write a whole number.");
                    record.partition = Some(cell.trim().parse().map_err(unfit)?);
                }
                Column::Time => record.millis = Some(millis(cell.trim())?),
                Column::Header(name) => {
                    self.refuse_masked(Side::Value, cell)?;
                    record.headers.push(Header { name: name.as_bytes().into(), value: Some(cell.into()) });
                }
                Column::Headers => {
                    let unfit = |error| bad_input(format!("its headers are not JSON: {error}"), "Correct them.");
                    let json = serde_json::from_str(cell).map_err(unfit)?;
                    record.headers.extend(headers::parse(json, |text| text.into())?);
                }
                Column::Offset | Column::Unused | Column::Unknown => {}
            }
        }
        if record.key.is_none() && record.value.is_none() && record.millis.is_none() {
            return Err(bad_input("it has no key, value or time", "If it is a note or a total, remove it."));
        }
        self.plain(record)
    }

    /// CSV does not mark a cell that is masked, or in base64. Choosing a format says that the cell is meant as it is.
    fn exact<'c>(&self, side: Side, cell: &'c str) -> Result<&'c [u8], Problem> {
        self.refuse_masked(side, cell)?;
        let is_binary = |bytes: Vec<u8>| bytes.contains(&0) || str::from_utf8(&bytes).is_err();
        let looks_encoded =
            cell.ends_with('=') || cell.starts_with("AA") || cell.contains(['+', '/']) && cell.len() >= 16;
        if *self.produce.formats.of(side) == FormatChoice::Auto
            && looks_encoded
            && BASE64_STANDARD.decode(cell).is_ok_and(is_binary)
        {
            let name = side.name();
            let next_step = format!(
                "Give --{name}-format text if it is text, or base64 if every {name} is. An export in JSON keeps both apart."
            );
            return Err(bad_input(format!("the {name} could be text, or bytes in base64"), next_step));
        }
        Ok(cell.as_bytes())
    }

    fn refuse_masked(&self, side: Side, cell: &str) -> Result<(), Problem> {
        let has_hash = || Tokens::new(cell).flatten().any(|token| is_replacement(token.text().as_bytes()));
        let may_be_masked =
            cell.contains(MASK) || cell.contains("h-") && (is_replacement(cell.as_bytes()) || has_hash());
        if may_be_masked && *self.produce.formats.of(side) == FormatChoice::Auto {
            let next_step = format!("If this is the true data, give --{}-format with its format.", side.name());
            return Err(Problem::new(ErrorCode::Masked, "it looks masked, and klane never sends that form", next_step));
        }
        Ok(())
    }
}

/// A time that counts from now means nothing in a file.
fn millis(cell: &str) -> Result<i64, Problem> {
    const SECONDS: std::ops::Range<i64> = 1_000_000_000..10_000_000_000;
    const MILLISECONDS: std::ops::Range<i64> = 0..10_000_000_000_000;
    let parsed = match cell.parse() {
        Ok(seconds) if SECONDS.contains(&seconds) => Some(seconds * 1000),
        Ok(millis) => Some(millis).filter(|millis| MILLISECONDS.contains(millis)),
        Err(_) => {
            Some(cell).filter(|cell| time::starts_with_date(cell)).and_then(|cell| time::parse_time(cell, 0).ok())
        }
    };
    let next_step = "Write it like 2024-05-01T12:30:00Z or in epoch milliseconds, or remove the column.";
    parsed.ok_or_else(|| bad_input(format!("`{cell}` is not a time"), next_step))
}
