//! Ordinary CSV, each of whose rows becomes a JSON object.

use std::io::{self, Read, Seek};
use std::path::Path;

use tempfile::SpooledTempFile;

use super::csv_rows::{Dialect, Rows};
use super::json::at_path;
use super::source::unreadable;
use super::{Reader, at_line, or_as_lines};
use crate::changes::listed;
use crate::changes::produce::parts::bad_input;
use crate::model::{Problem, time};
use crate::payload::Side;
use crate::payload::json::{minified, quote, validate};

const MOST_IN_MEMORY: usize = 4_000_000;
/// A name with more parts is taken whole.
const MOST_DEPTH: usize = 32;

/// What a column holds. All its cells must agree, or a postcode would be a number in some rows and text in others.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Number,
    Boolean,
    Json,
    Text,
    /// The schema takes no text here, so it will name any cell that does not fit.
    ByCell,
}

impl Kind {
    fn of(cell: &str) -> Self {
        if cell.eq_ignore_ascii_case("true") || cell.eq_ignore_ascii_case("false") {
            Self::Boolean
        } else if cell.starts_with(['{', '[']) && validate(cell).is_ok() {
            Self::Json
        } else if is_number(cell) {
            Self::Number
        } else {
            Self::Text
        }
    }

    /// By what the schema's sample has in this place. A time may be written as text or as a number.
    fn in_sample(sample: &str) -> Option<Self> {
        match sample.strip_prefix('"') {
            Some(text) if !time::starts_with_date(text) && !text.starts_with("00:") => Some(Self::Text),
            _ => (sample != "null").then_some(Self::ByCell),
        }
    }

    fn json(self, cell: &str) -> String {
        match self {
            Self::Number => cell.to_owned(),
            Self::Boolean => cell.to_ascii_lowercase(),
            Self::Json => minified(cell),
            Self::Text => quote(cell),
            Self::ByCell if validate(cell).is_ok() => minified(cell),
            Self::ByCell => Self::of(cell).json(cell),
        }
    }
}

/// `007` and `12E3` are codes.
pub fn is_number(cell: &str) -> bool {
    cell.bytes().all(|byte| byte.is_ascii_digit() || b"-.".contains(&byte)) && validate(cell).is_ok()
}

/// A field of the object. Dots in a column's name nest it, as they do in klane's export.
enum Field {
    Column(usize),
    Object(Vec<(String, Field)>),
}

fn fields_of(heading: &[String]) -> Result<Vec<(String, Field)>, Problem> {
    let mut fields = Vec::new();
    for (column, name) in heading.iter().enumerate() {
        let mut path: Vec<&str> = name.split('.').collect();
        if path.len() > MOST_DEPTH || path.iter().any(|part| part.is_empty() || part.trim() != *part) {
            path = vec![name];
        }
        if name.is_empty() || !insert(&mut fields, &path, column) {
            let fault = if name.is_empty() { "has no name".to_owned() } else { format!("repeats the name `{name}`") };
            let next_step = or_as_lines("Give each column a name of its own in the first row.");
            return Err(bad_input(format!("column {} of the CSV {fault}", column + 1), next_step));
        }
    }
    Ok(fields)
}

/// Gives `false` if another column has that place.
fn insert(fields: &mut Vec<(String, Field)>, path: &[&str], column: usize) -> bool {
    let Some((first, rest)) = path.split_first() else { return false };
    let place = fields.iter().position(|(name, _)| name == first).unwrap_or(fields.len());
    if place == fields.len() {
        let field = if rest.is_empty() { Field::Column(column) } else { Field::Object(Vec::new()) };
        fields.push(((*first).to_owned(), field));
        if rest.is_empty() {
            return true;
        }
    }
    match &mut fields[place].1 {
        Field::Object(inner) => insert(inner, rest, column),
        Field::Column(_) => false,
    }
}

/// `None` if every field is left out.
fn object(fields: &[(String, Field)], cell: &dyn Fn(usize) -> Option<String>) -> Option<String> {
    let member = |(name, field): &(String, Field)| {
        let json = match field {
            Field::Column(column) => cell(*column),
            Field::Object(inner) => object(inner, cell),
        };
        json.map(|json| format!("{}:{json}", quote(name)))
    };
    let members: Vec<String> = fields.iter().filter_map(member).collect();
    (!members.is_empty()).then(|| format!("{{{}}}", members.join(",")))
}

/// Each column's kind, and the first line on which its cells disagree, if they do.
fn kinds_of(mut rows: Rows<impl Read>) -> Result<(Vec<Kind>, Vec<Option<u64>>), Problem> {
    let mut kinds = vec![None; rows.heading.len()];
    let mut disagreements = vec![None; rows.heading.len()];
    while let Some(row) = rows.next_row()? {
        for ((kind, disagreement), cell) in kinds.iter_mut().zip(&mut disagreements).zip(&row.cells) {
            let Some(own) = cell.as_deref().filter(|cell| !cell.is_empty()).map(Kind::of) else { continue };
            if *kind.get_or_insert(own) != own {
                *kind = Some(Kind::Text);
                disagreement.get_or_insert(row.line);
            }
        }
    }
    Ok((kinds.into_iter().map(|kind| kind.unwrap_or(Kind::Text)).collect(), disagreements))
}

/// Under a schema an empty cell is left out, so that it takes its default. This marks the columns that have none.
fn learn_required(needs_text: &mut [bool], empty: &[usize], mut fits: impl FnMut(&[bool]) -> bool) {
    if empty.is_empty() || fits(needs_text) {
        return;
    }
    empty.iter().for_each(|&column| needs_text[column] = true);
    for &column in empty {
        needs_text[column] = false;
        needs_text[column] = !fits(needs_text);
    }
}

impl Reader<'_> {
    pub(super) fn table(&mut self, mut input: impl Read, dialect: Dialect, scratch: &Path) -> Result<(), Problem> {
        let mut copy = SpooledTempFile::new_in(MOST_IN_MEMORY, scratch);
        io::copy(&mut input, &mut copy).and_then(|_| copy.rewind()).map_err(unreadable)?;
        let rows = Rows::new(&mut copy, dialect)?;
        let heading = rows.heading.clone();
        let fields = fields_of(&heading)?;
        let (mut kinds, disagreements) = kinds_of(rows)?;
        let sample = self.parts.sample(Side::Value)?;
        for (kind, name) in kinds.iter_mut().zip(&heading) {
            *kind = sample.as_ref().and_then(|sample| Kind::in_sample(at_path(&sample.json, name)?)).unwrap_or(*kind);
        }

        copy.rewind().map_err(unreadable)?;
        let mut rows = Rows::new(&mut copy, dialect)?;
        let mut needs_text = vec![false; heading.len()];
        while let Some(row) = rows.next_row()? {
            let json = |needs_text: &[bool]| {
                let cell = |column: usize| match (row.cells[column].as_deref(), kinds[column]) {
                    (Some(cell), kind) if !cell.is_empty() || kind == Kind::Text => Some(kind.json(cell)),
                    _ if needs_text[column] => Some(quote("")),
                    _ => sample.is_none().then(|| "null".to_owned()),
                };
                object(&fields, &cell).unwrap_or_else(|| "{}".to_owned())
            };
            if sample.is_some() {
                let is_empty_text = |column: &usize| kinds[*column] == Kind::Text && row.cells[*column].is_none();
                let empty: Vec<usize> = (0..heading.len()).filter(is_empty_text).collect();
                let fits = |needs_text: &[bool]| self.parts.typed(Side::Value, json(needs_text).as_bytes()).is_ok();
                learn_required(&mut needs_text, &empty, fits);
            }
            self.value(json(&needs_text).as_bytes()).map_err(at_line(row.line))?;
        }

        let column = |(name, kind): (&String, &Kind)| match kind {
            _ if sample.is_some() => name.clone(),
            Kind::Number => format!("{name} (number)"),
            Kind::Boolean => format!("{name} (boolean)"),
            Kind::Json => format!("{name} (JSON)"),
            Kind::Text | Kind::ByCell => format!("{name} (text)"),
        };
        let columns = listed(heading.iter().zip(&kinds).map(column));
        self.notes.push(format!("Each row of the CSV is read as {}: an object with {columns}.", self.role()).into());
        let mixed =
            heading.iter().zip(disagreements).filter_map(|(name, line)| Some(format!("{name} (line {})", line?)));
        let mixed = Some(listed(mixed)).filter(|names| !names.is_empty() && sample.is_none());
        self.notes
            .extend(mixed.map(|names| format!("Written as text, since their cells differ in type: {names}.").into()));
        Ok(())
    }
}
