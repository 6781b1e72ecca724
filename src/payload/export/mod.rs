//! How do records leave klane? As JSON lines, CSV, raw values or a format string, to a stream or a whole file.

mod column;
pub mod detail;
mod file;
pub mod table;
mod template;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::cell::OnceCell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use base64::prelude::{BASE64_STANDARD, Engine};

pub use column::Column;
pub use file::WholeFile;
pub use template::Template;

use super::json::{TokenKind, first_token, minified};
use super::{Content, Decoded, Decoder, Definitions, Format, FormatChoice, Side, write_export_json};
use crate::model::number::Decimal;
use crate::model::{RecordRef, text};

/// How exported records are laid out.
#[derive(Clone, Debug)]
pub enum ExportFormat {
    JsonLines,
    /// With a row of headings.
    Csv(Vec<Column>),
    /// Each value's exact bytes and a line feed. A tombstone is an empty line.
    Raw,
    Template(Template),
}

/// Turns records into bytes in one layout.
pub struct ExportWriter {
    layout: ExportFormat,
    /// Control bytes from records are escaped.
    to_terminal: bool,
    undecoded: AtomicU64,
    definitions: Definitions,
}

impl ExportWriter {
    pub fn new(layout: ExportFormat, to_terminal: bool) -> Self {
        Self { layout, to_terminal, undecoded: AtomicU64::new(0), definitions: Definitions::default() }
    }

    /// How many records had a part that did not decode, in a layout that cannot say so itself.
    pub fn undecoded(&self) -> u64 {
        self.undecoded.load(Relaxed)
    }

    /// What comes before the first record.
    pub fn begin(&self, out: &mut Vec<u8>) {
        if let ExportFormat::Csv(columns) = &self.layout {
            write_csv_row(out, columns.iter().map(|column| Some(column.heading().into())), self.to_terminal);
        }
    }

    pub fn write(&self, out: &mut Vec<u8>, record: &RecordRef, decoder: &Decoder) {
        let parts = LazyRecord { record, decoder, sides: Default::default() };
        match &self.layout {
            ExportFormat::JsonLines => {
                write_export_json(out, record, decoder, &self.definitions);
                out.push(b'\n');
            }
            ExportFormat::Csv(columns) => {
                write_csv_row(out, columns.iter().map(|column| column.cell(&parts)), self.to_terminal)
            }
            ExportFormat::Raw => {
                put(out, record.value.unwrap_or_default(), self.to_terminal);
                out.push(b'\n');
            }
            ExportFormat::Template(template) => template.write(out, &parts, self.to_terminal),
        }
        if parts.sides.iter().filter_map(OnceCell::get).any(|side| side.error.is_some()) {
            self.undecoded.fetch_add(1, Relaxed);
        }
    }
}

/// Null is an empty cell and empty text is `""`, as databases expect.
fn write_csv_row<'a>(out: &mut Vec<u8>, cells: impl ExactSizeIterator<Item = Option<Cow<'a, str>>>, to_terminal: bool) {
    // Readers skip a blank line, so a lone cell is never left empty.
    let is_alone = cells.len() == 1;
    for (position, cell) in cells.enumerate() {
        if position > 0 {
            out.push(b',');
        }
        let Some(cell) = cell.or(is_alone.then_some("".into())) else { continue };
        let cell = if to_terminal { text::escape(&cell) } else { Cow::Borrowed(&*cell) };
        let guard = if is_formula(&cell) { "'" } else { "" };
        // In some locales a spreadsheet splits at semicolons or tabs.
        if cell.is_empty() || cell.contains([',', '"', '\n', '\r', ';', '\t']) {
            out.extend(["\"", guard, &cell.replace('"', "\"\""), "\""].concat().as_bytes());
        } else {
            out.extend_from_slice(guard.as_bytes());
            out.extend_from_slice(cell.as_bytes());
        }
    }
    out.push(b'\n');
}

/// Whether a spreadsheet might run the cell. A negative number is only a number.
fn is_formula(cell: &str) -> bool {
    // Text that starts as a guarded formula does is guarded too, so that the guard can be taken off again.
    let cell = cell.trim_start_matches('\'');
    let is_number = cell.starts_with('-') && Decimal::parse(cell).is_some();
    let visible = cell.trim_start_matches(|character: char| character.is_whitespace() || text::is_invisible(character));
    cell.starts_with(['\t', '\r']) || (visible.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']) && !is_number)
}

/// A cell as it was before the export guarded it against a spreadsheet.
pub fn without_formula_guard(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| is_formula(rest)).unwrap_or(cell)
}

fn put(out: &mut Vec<u8>, bytes: &[u8], to_terminal: bool) {
    if to_terminal { out.extend(text::escape_bytes(bytes).as_bytes()) } else { out.extend_from_slice(bytes) }
}

/// A record whose key and value are decoded only if a layout asks for them.
struct LazyRecord<'a> {
    record: &'a RecordRef<'a>,
    decoder: &'a Decoder,
    sides: [OnceCell<Decoded<'a>>; 2],
}

impl<'a> LazyRecord<'a> {
    fn side(&self, side: Side) -> &Decoded<'a> {
        self.sides[side as usize].get_or_init(|| self.decoder.decode(side, self.record))
    }

    /// As it was written if that was text or cannot be read, and else as decoded.
    fn as_bytes(&self, side: Side) -> Cow<'_, [u8]> {
        let decoded = self.side(side);
        match &decoded.content {
            Content::Json(json) if decoded.format == Format::Json => json.as_bytes().into(),
            Content::Json(json) if decoded.format == Format::ConnectJson => {
                let written = side.bytes(self.record).unwrap_or(json.as_bytes());
                decoded.gzip.then(|| super::gzip::inflate(written).ok()).flatten().map_or(written.into(), Cow::Owned)
            }
            Content::Bytes(bytes) if *self.decoder.formats().of(side) != FormatChoice::Base64 => bytes[..].into(),
            content => match as_text(content).unwrap_or_default() {
                Cow::Borrowed(text) => text.as_bytes().into(),
                Cow::Owned(text) => text.into_bytes().into(),
            },
        }
    }
}

/// JSON on one line, a string without its quotes, and bytes in base64.
fn as_text<'a>(content: &'a Content) -> Option<Cow<'a, str>> {
    match content {
        Content::Null => None,
        Content::Text(text) => Some(Cow::Borrowed(text)),
        Content::Bytes(bytes) => Some(BASE64_STANDARD.encode(bytes).into()),
        Content::Json(json) => json_as_text(json),
    }
}

fn json_as_text(json: &str) -> Option<Cow<'_, str>> {
    let first = first_token(json).filter(|token| token.kind != TokenKind::Null)?;
    Some(if first.kind.is_start() { minified(json).into() } else { first.text() })
}
