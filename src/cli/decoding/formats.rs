//! `formats`.

use clap::Args;
use serde::Serialize;

use crate::cli::context::Context;
use crate::cli::flags::FormatFlags;
use crate::cli::outcome::{Outcome, Status};
use crate::cli::reading::{conclude, drive};
use crate::model::{ErrorCode, Problem, RecordRef};
use crate::payload::export::detail::one_line;
use crate::payload::{Decoder, Formats, Side};
use crate::records::{Order, ReadDeadline, ReadRequest, ReadStart, ReadSummary, Selection};

const SAMPLE_WIDTH: usize = 80;

#[derive(Args)]
pub struct FormatsArguments {
    topic: String,
    #[command(flatten)]
    formats: FormatFlags,
    /// Use the formats given here for this topic from now on, in the TUI too
    #[arg(long)]
    remember: bool,
    /// Drop the formats remembered for this topic
    #[arg(long, conflicts_with = "remember")]
    forget: bool,
}

#[derive(Serialize)]
struct Row {
    part: String,
    format: String,
    in_use: bool,
    suggested: bool,
    /// The start of what it read.
    sample: Option<String>,
    refusal: Option<String>,
}

pub async fn run(
    mut context: Context<'_>,
    FormatsArguments { topic, formats, remember, forget }: FormatsArguments,
) -> Outcome {
    let engine = context.engine.clone();
    let formats = formats.formats()?;
    if remember && formats == Formats::default() {
        let next_step = "Add one, as in --key-format int64.";
        return Err(Problem::new(ErrorCode::Usage, "--remember was given no format", next_step).into());
    }
    if forget {
        engine.remember_formats(topic, Formats::default()).await?;
        return Ok(Status::Done);
    }
    engine.check_formats(vec![topic.clone()], formats.clone()).await?;
    let selection = Selection { topics: vec![topic.clone()], formats: formats.clone(), ..Selection::default() };
    if !selection.is_one_topic() {
        return Err(Problem::new(ErrorCode::Usage, "`formats` is about one topic", "Name it in full.").into());
    }
    let order = Order::Newest;
    let start = ReadStart::Edge;
    let deadline = ReadDeadline::Page;
    let job = engine.read(ReadRequest { selection, order, start, limit: Some(1), byte_limit: None, deadline });
    let mut newest = None;
    let summary = drive(&mut context, job, |_, records| {
        newest = newest.take().or(records.first().cloned());
        Ok(())
    })
    .await?;
    if remember {
        engine.remember_formats(topic.clone(), formats.or(&engine.remembered_formats(&topic))).await?;
    } else if let Some(problem) = engine.remembered_formats_problem() {
        context.console.caution(&problem);
    }

    let rows = newest.map(|record| rows(&record.view(), &engine.waiting_decoder(&topic, &formats))).unwrap_or_default();
    let cells = |row: &&Row| {
        let note = if row.in_use {
            "in use"
        } else if row.suggested {
            "suggested"
        } else {
            ""
        };
        let outcome = row.sample.clone().unwrap_or_else(|| format!("✗ {}", row.refusal.as_deref().unwrap_or_default()));
        vec![row.part.clone(), row.format.clone(), note.into(), outcome]
    };
    context.console.list(
        &rows.iter().collect::<Vec<_>>(),
        |&row| row,
        &["PART", "FORMAT", "NOTE", "READS AS"],
        cells,
    )?;
    Ok(conclude(&mut context, &ReadSummary { limited: false, next: None, prev: None, ..summary }, Status::Done))
}

fn rows(record: &RecordRef, decoder: &Decoder) -> Vec<Row> {
    let mut rows = Vec::new();
    for side in [Side::Key, Side::Value] {
        let suggestions = decoder.suggestions(side, record);
        rows.extend(decoder.attempts(side, record).into_iter().map(|trial| Row {
            part: side.name().into(),
            format: trial.choice.to_string(),
            in_use: trial.choice == *decoder.formats().of(side),
            suggested: suggestions.iter().any(|suggestion| suggestion.choice == trial.choice),
            sample: trial.outcome.as_ref().ok().map(|decoded| one_line(decoded, "", Some(SAMPLE_WIDTH))),
            refusal: trial.outcome.err(),
        }));
    }
    for (name, value) in record.headers() {
        rows.extend(decoder.header_suggestions(name, value).into_iter().map(|suggestion| Row {
            part: format!("header.{}", String::from_utf8_lossy(name)),
            format: suggestion.choice.to_string(),
            in_use: false,
            suggested: true,
            sample: Some(suggestion.reads_as),
            refusal: None,
        }));
    }
    rows
}
