//! Forms that write records: new ones, one again, or dead letters.

use std::fs::File;
use std::io::{self, Cursor, Read};

use strum::VariantArray;

use super::form::{ChangeForm, FieldError, FormValues, Id, field_error, topic_field};
use super::{FormResult, TextSource};
use crate::changes::{self, ChangeRequest, InputFormat, ProduceOptions, RedriveOptions, Repeat};
use crate::payload::{FormatChoice, Formats};
use crate::tui::prelude::*;

const FORMATS: &str = "text, json, base64, int32, int64, uuid, subject:NAME[@VERSION], id:NUMBER or file:PATH.";

/// Opened by whoever reads it, since opening can block.
struct Unopened(PathBuf, Option<File>);

impl Read for Unopened {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let named = |error: io::Error| io::Error::new(error.kind(), format!("{}: {error}", self.0.display()));
        let file = self.1.take().map_or_else(|| File::open(&self.0), Ok).map_err(named)?;
        self.1.insert(file).read(buffer).map_err(named)
    }
}

fn from_text(request: ProduceOptions) -> Box<dyn FnOnce(String) -> ChangeRequest> {
    Box::new(move |text| {
        ChangeRequest::Produce(Box::new(ProduceOptions { input: Box::new(Cursor::new(text)), ..request }))
    })
}

fn read_produce(form: &FormValues) -> Result<FormResult, FieldError> {
    let format = |id| match form.given(id) {
        Some(word) => word.parse::<FormatChoice>().map_err(field_error(id)),
        None => Ok(FormatChoice::Auto),
    };
    let headers = form.exact(Id::Headers).split(',').map(str::trim).filter(|text| !text.is_empty());
    let request = ProduceOptions {
        key: Some(form.exact(Id::Key).to_owned()).filter(|key| !key.is_empty()),
        headers: headers.map(changes::parse_header).collect(),
        partition: form.optional(Id::Partitions, "a partition")?,
        formats: Formats { key: format(Id::KeyFormat)?, value: format(Id::ValueFormat)?, ..Formats::default() },
        ..ProduceOptions::new(
            &form.required(Id::Topic)?,
            Cursor::new(form.exact(Id::Value).to_owned()),
            InputFormat::Whole,
        )
    };
    let request = match form.exact(Id::Mode) {
        "typed" => request,
        "editor" => {
            let request = ProduceOptions { layout: InputFormat::Record, ..request };
            return Ok(FormResult::Written(
                TextSource::Sample(request.sample_request()),
                Some(".json"),
                from_text(request),
            ));
        }
        "tombstone" => form.required(Id::Key).map(|_| ProduceOptions { tombstones: true, ..request })?,
        _ => {
            let path = typed_path(form.required(Id::File)?.as_ref());
            let separator = Some(form.exact(Id::Separator)).filter(|text| !text.is_empty());
            let line_fields = form.given(Id::LineFields).map(|names| names.parse());
            ProduceOptions {
                input: Box::new(Unopened(path.clone(), None)),
                path: Some(path),
                layout: form.exact(Id::Layout).parse().unwrap_or(InputFormat::Whole),
                key_separator: separator.map(changes::parse_separator),
                key_field: form.given(Id::KeyField),
                line_fields: line_fields.transpose().map_err(field_error(Id::LineFields))?,
                ..request
            }
        }
    };
    Ok(ChangeRequest::Produce(Box::new(request)).into())
}

pub fn produce(target: &Target) -> ChangeForm {
    let layouts = InputFormat::VARIANTS.iter().filter(|layout| **layout != InputFormat::Record).map(<&str>::from);
    let fields = vec![
        topic_field(),
        Field::text(Id::Key, "Key", "none"),
        Field::choice(Id::Mode, "From", vec!["typed", "editor", "tombstone", "file"])
            .help("The editor starts from a sample of the topic's schema. A file may hold many records."),
        Field::text(Id::Value, "Value", "empty").help("For a long one, or one of several lines, choose the editor."),
        Field::text(Id::File, "File", "").help("JSON, CSV, an export or lines of text, also in gzip."),
        Field::choice(Id::Layout, "Read as", layouts.collect())
            .help("Auto tells from the first lines. Whole makes one value of the file, byte for byte."),
        Field::text(Id::Separator, "Separator", "none").help(r"Between the key and the value on each line: = or \t."),
        Field::text(Id::KeyField, "Key field", "none").help("The field or column that is each record's key."),
        Field::text(Id::LineFields, "Line has", "what it looks like")
            .help("For the console consumer's lines: key,value or headers,key,value."),
        Field::text(Id::Headers, "Headers", "none").help("With commas between: source=ops, retry=1"),
        Field::text(Id::Partitions, "Partition", "by key"),
        Field::text(Id::KeyFormat, "Key format", "the topic's schema, or else text").help(FORMATS),
        Field::text(Id::ValueFormat, "Value format", "the topic's schema, or else text").help(FORMATS),
    ];
    let arrange = |form: &mut Form<Id>| {
        form.show(Id::Value, form.value(Id::Mode) == "typed");
        form.show(Id::File, form.value(Id::Mode) == "file");
        form.show(Id::Layout, form.value(Id::Mode) == "file");
        form.show(Id::Separator, matches!(form.value(Id::Layout), "auto" | "lines" | "console"));
        form.show(Id::KeyField, !matches!(form.value(Id::Layout), "" | "records" | "console" | "whole"));
        form.show(Id::LineFields, matches!(form.value(Id::Layout), "auto" | "console"));
        form.show(Id::ValueFormat, form.value(Id::Mode) != "tombstone");
    };
    ChangeForm {
        sources: &[Id::Topic, Id::KeyFormat, Id::ValueFormat],
        ..ChangeForm::new("Produce", fields, read_produce)
    }
    .with(Id::Topic, target.topic())
    .arranged_by(arrange)
    .asking(&[Id::Topic, Id::Key])
}

pub fn resend(target: &Target) -> ChangeForm {
    let fields = vec![
        topic_field(),
        Field::text(Id::Partitions, "Partition", ""),
        Field::text(Id::Position, "Offset", ""),
        Field::choice(Id::Mode, "Send it", vec!["edited", "as it is"])
            .help("Edited opens it, decoded, in $VISUAL or $EDITOR. Either way the original stays."),
        Field::text(Id::Destination, "Send to", "its own topic and partition")
            .help("In another topic it is placed by key."),
    ];
    let read = |form: &FormValues| {
        let topic = form.required(Id::Topic)?;
        let partition = form.number::<u32>(Id::Partitions, "a partition")?.try_into().unwrap_or(i32::MAX);
        let offset = form.number::<u64>(Id::Position, "an offset")?.try_into().unwrap_or(i64::MAX);
        let to = form.given(Id::Destination).unwrap_or_else(|| topic.clone());
        let request = ProduceOptions {
            keep_partitions: to == topic,
            keep_schema_ids: true,
            ..ProduceOptions::new(&to, io::empty(), InputFormat::Record)
        };
        let ending = (form.exact(Id::Mode) == "edited").then_some(".json");
        Ok(FormResult::Written(TextSource::Record { topic, partition, offset }, ending, from_text(request)))
    };
    ChangeForm {
        sources: &[Id::Topic, Id::Partitions, Id::Position],
        ..ChangeForm::new("Resend a record", fields, read)
    }
    .with(Id::Topic, target.topic())
    .with(Id::Partitions, target.partition())
    .with(Id::Position, target.record().map(|record| record.offset))
    .asking(&[Id::Topic, Id::Partitions, Id::Position, Id::Mode])
}

pub fn resend_set(topic: &str, sets: &[(&'static str, BTreeSet<(i32, i64)>)]) -> ChangeForm {
    let sets: Vec<_> = sets.iter().filter(|(_, positions)| !positions.is_empty()).cloned().collect();
    let sizes =
        Vec::from_iter(sets.iter().map(|(name, positions)| format!("{} {name}", grouped(positions.len() as u64))));
    let facts = vec![
        format!("Listed in {topic}: {}.", sizes.join(", ")),
        "Each is written again as it is, with a new timestamp. Every consumer of the topic gets it again.".to_owned(),
    ];
    let fields = vec![
        Field::choice(Id::Mode, "Records", sets.iter().map(|(name, _)| *name).collect()),
        Field::text(Id::Destination, "Send to", "their own topic and partitions")
            .help("In another topic they are placed by key."),
    ];
    let topic = topic.to_owned();
    let read = move |form: &FormValues| {
        let chosen = sets.iter().filter(|(name, _)| *name == form.exact(Id::Mode));
        let positions = chosen.flat_map(|(_, positions)| positions).copied().collect();
        let to = form.given(Id::Destination).unwrap_or_else(|| topic.clone());
        let request = ProduceOptions {
            keep_partitions: to == topic,
            keep_schema_ids: true,
            now: true,
            ..ProduceOptions::new(&to, io::empty(), InputFormat::Records)
        };
        Ok(FormResult::Written(TextSource::Records { topic: topic.clone(), positions }, None, from_text(request)))
    };
    ChangeForm { facts, ..ChangeForm::new("Resend records", fields, read) }
}

pub fn redrive(target: &Target, state: &State) -> ChangeForm {
    let home = target.topic().map(str::to_owned);
    let scope = if let Target::Records(scope, _) = target { (**scope).clone() } else { Default::default() };
    let position = |record: &Record| (record.partition, record.offset);
    let marked: Vec<_> =
        state.marks.iter().filter(|mark| Some(&*mark.topic) == target.topic()).map(|mark| position(mark)).collect();
    let selected = Vec::from_iter(target.record().map(|hit| (hit.partition, hit.offset)));
    let modes = [("marked", !marked.is_empty()), ("matching", true), ("selected", !selected.is_empty())];

    let mut facts = vec!["What an earlier run has sent is left out, so running one again resumes it.".to_owned()];
    facts.extend(
        (!marked.is_empty()).then(|| format!("Marked: {}.", counted(marked.len() as u64, "record", "records"))),
    );
    let limits = scope.limits(|millis| state.clock.in_full(millis));
    facts.extend((!limits.is_empty()).then(|| format!("Matching keeps the list's limits: {}.", limits.join(", "))));
    let fields = vec![
        topic_field().help("The one that holds the dead letters."),
        Field::choice(Id::Mode, "Records", modes.into_iter().filter(|mode| mode.1).map(|mode| mode.0).collect()),
        Field::text(Id::Query, "Query", "all of them").help("As in a search."),
        Field::text(Id::Destination, "Send to", "the topic and partition in their headers"),
        Field::choice(Id::Headers, "Error headers", vec!["keep", "remove"]).help("Those that were added on failure."),
        Field::text(Id::Rate, "Rate", "no limit").help("Records a second."),
        Field::choice(Id::Repeat, "Repeat", vec!["none", "in doubt", "all"])
            .help("Which may be written a second time: those whose outcome is unknown, or all that match."),
    ];
    let typed_query = scope.query_text.clone();
    let read = move |form: &FormValues| {
        let topic = form.required(Id::Topic)?;
        let is_home = Some(&topic) == home.as_ref();
        let marked = match form.exact(Id::Mode) {
            "matching" => Vec::new(),
            mode if !is_home => return Err((Id::Mode, format!("What is {mode} is in another topic"))),
            "marked" => marked.clone(),
            _ => selected.clone(),
        };
        let query = match form.given(Id::Query) {
            None => None,
            // A time such as -15m then means what it meant for the list.
            Some(text) if text == scope.query_text && scope.is_search() => scope.selection.query.clone(),
            Some(text) => {
                let query = Query::parse(&text, form.clock.here()).map_err(Problem::from);
                Some(Arc::new(query.map_err(field_error(Id::Query))?))
            }
        };
        let listed = if is_home { scope.selection.clone() } else { Selection::default() };
        Ok(ChangeRequest::Redrive(Box::new(RedriveOptions {
            selection: Selection { topics: vec![topic], query, index: Default::default(), ..listed },
            marked,
            to: form.given(Id::Destination),
            strip_error_headers: form.exact(Id::Headers) == "remove",
            rate: form.count(Id::Rate)?,
            repeat: match form.exact(Id::Repeat) {
                "all" => Repeat::All,
                "in doubt" => Repeat::InDoubt,
                _ => Repeat::Never,
            },
        }))
        .into())
    };
    ChangeForm { facts, ..ChangeForm::new("Redrive dead letters", fields, read) }
        .with(Id::Topic, target.topic())
        .with(Id::Query, Some(typed_query))
        .arranged_by(|form: &mut Form<Id>| form.show(Id::Query, form.value(Id::Mode) == "matching"))
        .asking(&[Id::Topic, Id::Mode])
}
