//! The rows of CSV. As in klane's export and in databases, an empty cell is null and `""` is empty text.

use std::collections::VecDeque;
use std::io::{self, Read};

use super::detect::is_comment;
use super::source::{MOST_BYTES, unreadable};
use super::{at_line, or_as_lines};
use crate::changes::produce::parts::bad_input;
use crate::model::{Problem, text};
use crate::payload::export::without_formula_guard;

const DELIMITERS: [u8; 4] = *b",;\t|";

/// Where the heading starts, and what stands between cells.
#[derive(Clone, Copy)]
pub struct Dialect {
    pub start: usize,
    line: u64,
    delimiter: u8,
    /// Even the heading has quotes, so a null may have got them too.
    pub quotes_all: bool,
}

impl Dialect {
    /// Comments and Excel's `sep=;` may come first. The delimiter is the one that gives the heading most cells.
    pub fn of(head: &[u8]) -> Self {
        let is_before = |line: &&[u8]| {
            let line = line.trim_ascii();
            line.iter().all(|byte| DELIMITERS.contains(byte)) || is_comment(line) || line.starts_with(b"sep=")
        };
        let before: Vec<&[u8]> = head.split_inclusive(|&byte| byte == b'\n').take_while(is_before).collect();
        let start = before.iter().map(|line| line.len()).sum();
        let quotes_all = head.get(start) == Some(&b'"');
        let dialect = |delimiter| Self { start, line: before.len() as u64 + 1, delimiter, quotes_all };
        let width = |dialect: &Self| Rows::new(&head[start..], *dialect).map_or(0, |rows| rows.heading.len());
        DELIMITERS.into_iter().rev().map(dialect).max_by_key(width).unwrap_or(dialect(b','))
    }
}

/// Keeps what the parser has read, since that does not tell which cells had quotes, or that one had no end.
struct Recording<R> {
    input: R,
    unparsed: VecDeque<u8>,
}

impl<R: Read> Read for Recording<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.unparsed.len() as u64 > MOST_BYTES {
            return Err(io::Error::other(format!("a row is larger than {}", text::size(MOST_BYTES))));
        }
        let length = self.input.read(buffer)?;
        self.unparsed.extend(&buffer[..length]);
        Ok(length)
    }
}

pub struct Row {
    /// On which it starts.
    pub line: u64,
    pub cells: Vec<Option<String>>,
}

pub struct Rows<R> {
    reader: csv::Reader<Recording<R>>,
    /// Of what has not been parsed yet.
    line: u64,
    pub heading: Vec<String>,
    /// The heading has spaces after its delimiters, so those of the rows are no data either.
    pub is_padded: bool,
}

impl<R: Read> Rows<R> {
    /// `input` starts at the heading.
    pub fn new(input: R, dialect: Dialect) -> Result<Self, Problem> {
        let reader = csv::ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .delimiter(dialect.delimiter)
            .from_reader(Recording { input, unparsed: VecDeque::new() });
        let mut rows = Self { reader, line: dialect.line, heading: Vec::new(), is_padded: false };
        let mut names = rows.any_row()?.map(|row| row.cells).unwrap_or_default();
        while names.pop_if(|name| name.is_none()).is_some() {}
        rows.is_padded = names.iter().flatten().any(|name| name.trim() != name);
        rows.heading = names.into_iter().map(|name| name.unwrap_or_default().trim().to_owned()).collect();
        Ok(rows)
    }

    /// It has a cell for each name of the heading.
    pub fn next_row(&mut self) -> Result<Option<Row>, Problem> {
        let Some(mut row) = self.any_row()? else { return Ok(None) };
        let width = self.heading.len();
        while row.cells.len() > width && row.cells.pop_if(|cell| cell.is_none()).is_some() {}
        if row.cells.len() != width {
            let cause = format!("the heading has {width} columns, and this row has {}", row.cells.len());
            let next_step =
                or_as_lines("Put quotes around a cell that holds the delimiter, and remove any title or footer.");
            return Err(at_line(row.line)(bad_input(cause, next_step)));
        }
        if width > 1 && row.cells.iter().zip(&self.heading).all(|(cell, name)| cell.as_ref() == Some(name)) {
            return Err(at_line(row.line)(bad_input(
                "it repeats the heading",
                "Remove it, or send each file by itself.",
            )));
        }
        Ok(Some(row))
    }

    /// Spreadsheets leave rows of empty cells, which are passed over.
    fn any_row(&mut self) -> Result<Option<Row>, Problem> {
        let mut record = csv::ByteRecord::new();
        loop {
            let start = self.reader.position().byte();
            let has_row = self.reader.read_byte_record(&mut record);
            if !has_row.map_err(|error| at_line(self.line)(unreadable(error.into())))? {
                return Ok(None);
            }
            let length = (self.reader.position().byte() - start) as usize;
            let raw: Vec<u8> = self.reader.get_mut().unparsed.drain(..length).collect();
            let lines_in = |bytes: &[u8]| memchr::memchr_iter(b'\n', bytes).count() as u64;
            let blank = raw.iter().take_while(|byte| matches!(byte, b'\r' | b'\n')).count();
            let line = self.line + lines_in(&raw[..blank]);
            self.line += lines_in(&raw);
            let cells = self.cells(&record, &raw[blank..]).map_err(at_line(line))?;
            if cells.iter().any(Option::is_some) && !raw.trim_ascii().is_empty() {
                return Ok(Some(Row { line, cells }));
            }
        }
    }

    fn cells(&self, record: &csv::ByteRecord, mut raw: &[u8]) -> Result<Vec<Option<String>>, Problem> {
        let mut cells = Vec::with_capacity(record.len());
        for field in record {
            let cell = str::from_utf8(field).map_err(|_| bad_input("it is not UTF-8", "Save it as UTF-8."))?;
            let is_quoted = raw.starts_with(b"\"");
            let written = if is_quoted { format!("\"{}\"", cell.replace('"', "\"\"")) } else { cell.to_owned() };
            let after = raw.strip_prefix(written.as_bytes()).ok_or_else(|| {
                let next_step = or_as_lines("Double each quote inside a cell, and check that the input is whole.");
                bad_input("a cell's quotes do not pair", next_step)
            })?;
            raw = after.get(1..).unwrap_or_default();
            let cell = if self.is_padded && !is_quoted { cell.trim() } else { cell };
            cells.push((is_quoted || !cell.is_empty()).then(|| without_formula_guard(cell).to_owned()));
        }
        Ok(cells)
    }
}
