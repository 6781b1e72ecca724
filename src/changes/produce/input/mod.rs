//! From what a user pipes in to records, and to sentences that say how it was read.

mod console;
mod csv_records;
mod csv_rows;
mod csv_table;
mod detect;
mod documents;
mod headers;
mod json;
mod records;
mod source;
#[cfg(test)]
mod tests;

use std::io::Read;
use std::path::Path;

pub use console::{LineFields, parse_separator};
pub use records::present;

use super::ProduceOptions;
use super::parts::{Parts, bad_input};
use crate::changes::{counted, usage};
use crate::model::{Advice, Header, Named, Problem, advice};
use crate::payload::Side;
use source::Source;

/// How the input of `produce` is split into records.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum InputFormat {
    /// Whichever of the others the start of the input plainly is.
    Auto,
    /// A value on each line. Empty lines are passed over.
    Lines,
    /// JSON documents in any layout, each of them a value.
    Values,
    /// JSON arrays, each of whose items is a value.
    Array,
    /// Whole records: in klane's JSON or kcat's, or in CSV.
    Records,
    /// The console consumer's lines.
    Console,
    /// `Records` or `Table`, by its heading.
    Csv,
    /// CSV, each of whose rows is a JSON object.
    Table,
    /// All of it is one value, byte for byte.
    Whole,
    /// A record in klane's JSON, as an editor gives it.
    Record,
}

impl InputFormat {
    /// How a user asks for it.
    fn option(self) -> Advice {
        advice![Named::InputOption, " ", <&str>::from(self)]
    }
}

/// A record that is encoded, but has no place yet, and still names its schemas by their ids at its source.
#[derive(Clone, Default)]
pub struct DraftRecord {
    /// The one that it came from.
    pub partition: Option<i32>,
    pub millis: Option<i64>,
    pub key: Option<Vec<u8>>,
    pub value: Option<Vec<u8>>,
    pub headers: Vec<Header>,
    /// For the key and the value, the place among the plan's translations of a schema whose id must change.
    pub schemas: [Option<usize>; 2],
    /// A tombstone's key as it was typed, unless that fixed its bytes.
    pub typed_key: Option<Vec<u8>>,
    /// It was printed from a record, so a tombstone need not find its key.
    pub is_copy: bool,
}

/// A record from a layout that does not say in which format its key and value are.
#[derive(Default)]
struct PlainRecord<'a> {
    partition: Option<i32>,
    millis: Option<i64>,
    key: Option<&'a [u8]>,
    value: Option<&'a [u8]>,
    headers: Vec<Header>,
    is_copy: bool,
}

/// Encodes what each layout finds, and hands it on.
struct Reader<'a> {
    produce: &'a ProduceOptions,
    parts: &'a mut Parts,
    take: &'a mut dyn FnMut(DraftRecord) -> Result<(), Problem>,
    notes: Vec<Advice>,
    tool_messages: LineCount,
    has_timestamps: bool,
}

/// Gives sentences for the plan. `scratch` is a folder for input that must be read twice.
pub fn read(
    input: Box<dyn Read + Send>,
    produce: &ProduceOptions,
    parts: &mut Parts,
    scratch: &Path,
    take: &mut dyn FnMut(DraftRecord) -> Result<(), Problem>,
) -> Result<Vec<Advice>, Problem> {
    let mut reader =
        Reader { produce, parts, take, notes: Vec::new(), tool_messages: LineCount::default(), has_timestamps: false };
    refuse_unused_options(produce)?;
    if produce.layout == InputFormat::Whole {
        let bytes = source::whole(input)?;
        match produce.key_field {
            Some(_) => reader.value(&bytes)?,
            None => reader.plain(PlainRecord { value: Some(&bytes), ..PlainRecord::default() })?,
        }
        return Ok(Vec::new());
    }
    let source = Source::open(input, produce.layout)?;
    reader.notes.extend(source.is_gzip.then(|| "The input is in gzip, and is decompressed.".into()));
    let layout = if reader.is_guessing() { detect::layout(&source.head, produce)? } else { produce.layout };
    match layout {
        InputFormat::Console => reader.console(source),
        InputFormat::Csv | InputFormat::Table => reader.csv(source, layout, scratch),
        InputFormat::Records if detect::has_heading(&source.head) => reader.csv(source, layout, scratch),
        InputFormat::Values | InputFormat::Array | InputFormat::Records | InputFormat::Record => {
            reader.json(source, layout)
        }
        InputFormat::Lines | InputFormat::Auto | InputFormat::Whole => reader.lines(source),
    }?;
    let messages = reader.tool_messages.in_words();
    reader
        .notes
        .extend(messages.map(|lines| format!("Messages of the tool that printed it are left out: {lines}.").into()));
    if reader.has_timestamps && !produce.now {
        reader.notes.push("Each record keeps its own timestamp.".into());
    }
    Ok(reader.notes)
}

fn refuse_unused_options(produce: &ProduceOptions) -> Result<(), Problem> {
    use InputFormat::{Array, Auto, Console, Csv, Table, Values};
    let unused = match produce.layout {
        Auto | Console => return Ok(()),
        _ if produce.line_fields.is_some() => Named::FieldsOption,
        Values | Array | Csv | Table if produce.key_separator.is_some() => Named::SeparatorOption,
        _ => return Ok(()),
    };
    let cause = format!("the layout `{}` has no use for one of the options", <&str>::from(produce.layout));
    Err(usage(cause, advice!["Leave out ", unused, ". ", Named::KeyFieldOption, " takes the key from a field."]))
}

fn at_line(number: u64) -> impl Fn(Problem) -> Problem {
    move |problem| Problem { cause: format!("line {number}: {}", problem.cause), ..problem }
}

/// The way out of any guess.
fn or_as_lines(advice: impl Into<Advice>) -> Advice {
    advice![advice.into(), " To write each line as it stands, give ", InputFormat::Lines.option(), "."]
}

/// The lines of one kind that a plan mentions.
#[derive(Default)]
struct LineCount {
    count: u64,
    first: Option<u64>,
}

impl LineCount {
    fn add(&mut self, number: u64) {
        self.count += 1;
        self.first.get_or_insert(number);
    }

    /// Such as `3 lines, from line 7`.
    fn in_words(&self) -> Option<String> {
        self.first.map(|first| match self.count {
            1 => format!("line {first}"),
            count => format!("{}, from line {first}", counted(count, "line")),
        })
    }
}

impl Reader<'_> {
    fn is_guessing(&self) -> bool {
        self.produce.layout == InputFormat::Auto
    }

    fn hand_on(&mut self, draft: DraftRecord) -> Result<(), Problem> {
        self.has_timestamps |= draft.millis.is_some();
        (self.take)(draft)
    }

    fn plain(&mut self, record: PlainRecord) -> Result<(), Problem> {
        let PlainRecord { partition, millis, headers, .. } = record;
        let produce = self.produce;
        let key = record.key.or(produce.key.as_ref().map(String::as_bytes));
        let value = record.value.filter(|_| !produce.tombstones);
        let mut encode = |side, bytes: Option<&[u8]>| match bytes {
            None => Ok((None, None)),
            Some(bytes) if record.is_copy => {
                self.parts.copied(side, bytes, &headers).map(|(bytes, schema)| (Some(bytes), schema))
            }
            Some(bytes) => self.parts.typed(side, bytes).map(|bytes| (Some(bytes), None)),
        };
        let (key_bytes, key_schema) = encode(Side::Key, key)?;
        let (value_bytes, value_schema) = encode(Side::Value, value)?;
        let typed_key = key.filter(|_| value.is_none() && self.parts.leaves_key_open()).map(Vec::from);
        self.hand_on(DraftRecord {
            partition,
            millis,
            key: key_bytes,
            value: value_bytes,
            headers,
            schemas: [key_schema, value_schema],
            typed_key,
            is_copy: record.is_copy && !produce.tombstones,
        })
    }

    /// A value with nothing beside it. For tombstones it is a key.
    fn value(&mut self, value: &[u8]) -> Result<(), Problem> {
        let field = self.produce.key_field.as_ref().map(|path| json::field(value, path)).transpose()?;
        let key = match &field {
            Some(field) => field.as_deref().map(str::as_bytes),
            None => Some(value).filter(|_| self.produce.tombstones),
        };
        self.plain(PlainRecord { key, value: Some(value), ..PlainRecord::default() })
    }

    /// What each line, document or row stands for.
    fn role(&self) -> String {
        match (&self.produce.key_field, self.produce.tombstones) {
            (None, false) => "a value".to_owned(),
            (None, true) => "a key".to_owned(),
            (Some(path), false) => format!("a value, with its {path} as the key"),
            (Some(path), true) => format!("a tombstone for its {path}"),
        }
    }

    fn refuse_key_field(&self) -> Result<(), Problem> {
        match self.produce.key_field {
            None => Ok(()),
            Some(_) => Err(bad_input(
                "the input holds whole records, which have their own keys",
                advice!["Leave out ", Named::KeyFieldOption, "."],
            )),
        }
    }

    fn lines(&mut self, source: Source) -> Result<(), Problem> {
        let produce = self.produce;
        let separator = produce.key_separator.as_deref();
        let mut nulls = LineCount::default();
        let mut texts = LineCount::default();
        let mut has_json = false;
        source.each_line(|number, line| {
            if line.is_empty() {
                return Ok(());
            }
            if self.is_guessing() && detect::is_tool_message(line) {
                self.tool_messages.add(number);
                return Ok(());
            }
            let Some(separator) = separator else {
                if self.is_guessing() {
                    detect::refuse_json_among_text(line).map_err(at_line(number))?;
                    if detect::starts_json(line) { has_json = true } else { texts.add(number) }
                }
                return self.value(line).map_err(at_line(number));
            };
            let (key, value) = console::split_at(line, separator).map_err(at_line(number))?;
            if value == b"null" {
                nulls.add(number);
            }
            let record = PlainRecord { key: Some(key), value: Some(value), ..PlainRecord::default() };
            self.plain(record).map_err(at_line(number))
        })?;
        let role = match separator {
            Some(separator) => format!("a key, {} and a value", console::in_words(separator)),
            None => self.role(),
        };
        self.notes.push(format!("Each line is read as {role}.").into());
        let texts = texts.in_words().filter(|_| has_json);
        self.notes.extend(texts.map(|lines| format!("What is not JSON is written as it stands: {lines}.").into()));
        self.notes.extend(nulls.in_words().map(|lines| {
            advice![
                format!("`null` is written as text ({lines}); "),
                InputFormat::Console.option(),
                " makes it a tombstone."
            ]
        }));
        Ok(())
    }
}
