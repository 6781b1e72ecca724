//! `blockage`.

use serde::Serialize;
use serde_json::value::RawValue;

use super::watch::{WatchFlags, since_words};
use crate::cli::console::{Console, OutputFormat};
use crate::cli::context::Context;
use crate::cli::outcome::{Outcome, Status, Stop};
use crate::cli::table::Table;
use crate::diagnosis::{self, Answer, Examination, ExaminedRecord, GroupDetail, GroupDiagnosis, LagRow, StallVerdict};
use crate::engine::diagnosis::Blockage;
use crate::engine::json::lag::{PartitionJson, partition_json};
use crate::model::{ErrorCode, Problem, text, time};
use crate::payload::export::detail;
use crate::payload::{Decoder, Formats, write_record_json};
use crate::projection::PartitionOffsets;

#[derive(clap::Args)]
pub struct Arguments {
    group: String,
    /// [default: the partition that is most likely to be blocked]
    #[arg(requires = "partition")]
    topic: Option<String>,
    partition: Option<i32>,
    #[command(flatten)]
    watching: WatchFlags,
}

#[derive(Serialize)]
struct BlockageJson<'a> {
    group: &'a str,
    #[serde(flatten)]
    partition: PartitionJson<'a>,
    record: Option<Box<RawValue>>,
    #[serde(flatten)]
    oddities: OdditiesJson<'a>,
    compared: usize,
    undecodable: Option<&'a str>,
    ahead: Vec<AheadJson<'a>>,
    ahead_odd: usize,
    ahead_read: usize,
    limited: bool,
}

#[derive(Serialize)]
struct OdditiesJson<'a> {
    parse_error: Option<FlawJson<'a>>,
    differences: Vec<DifferenceJson<'a>>,
}

#[derive(Serialize)]
struct FlawJson<'a> {
    message: &'a str,
    byte: Option<usize>,
    field: Option<&'a str>,
}

#[derive(Serialize)]
struct DifferenceJson<'a> {
    kind: &'static str,
    field: Option<&'a str>,
    message: &'a str,
}

#[derive(Serialize)]
struct AheadJson<'a> {
    offset: i64,
    #[serde(flatten)]
    oddities: OdditiesJson<'a>,
}

fn oddities_json(examined: &ExaminedRecord) -> OdditiesJson<'_> {
    let differences = examined.differences.iter();
    OdditiesJson {
        parse_error: (examined.parse_failure.as_ref()).map(|parse_failure| FlawJson {
            message: &parse_failure.cause,
            byte: parse_failure.at,
            field: parse_failure.field.as_deref(),
        }),
        differences: differences
            .map(|difference| DifferenceJson {
                kind: difference.kind,
                field: difference.field.as_deref(),
                message: &difference.words,
            })
            .collect(),
    }
}

fn choose<'a>(detail: &'a GroupDetail, arguments: &Arguments) -> Result<Option<&'a LagRow>, Problem> {
    let Some((topic, partition)) = arguments.topic.as_deref().zip(arguments.partition) else {
        return Ok(detail.likeliest_blocked());
    };
    let is_meant = |row: &&LagRow| (&*row.offsets.topic, row.offsets.partition) == (topic, partition);
    detail.partitions.iter().find(is_meant).filter(|row| row.offsets.committed.is_some()).map(Some).ok_or_else(|| {
        let cause = format!("`{}` has no commit in {topic} p{partition}", arguments.group);
        Problem::new(ErrorCode::NotFound, cause, "`klane group NAME` lists its partitions.")
    })
}

pub async fn run(mut context: Context<'_>, arguments: Arguments) -> Outcome {
    let Answer { value: GroupDiagnosis { detail, .. }, coverage } =
        arguments.watching.group(&mut context, &arguments.group).await?;
    let mut status = context.conclude(&coverage);
    let console = context.console;
    let Some((row, committed)) = choose(&detail, &arguments)?.and_then(|row| Some((row, row.offsets.committed?)))
    else {
        if let Some(row) =
            detail.partitions.iter().find(|row| row.stall.is_some_and(|stall| stall.verdict != StallVerdict::Ordinary))
        {
            let LagRow { offsets: PartitionOffsets { topic, partition, .. }, .. } = row;
            let cause =
                format!("`{}` has no commit in {topic} p{partition}, so it may be at any record", arguments.group);
            console.caution(&Problem::new(
                ErrorCode::NoCommit,
                cause,
                "`klane read TOPIC --oldest` shows the first ones.",
            ));
            return Ok(Status::Incomplete);
        }
        console.if_none::<()>(&[], "nothing waits after any commit of this group");
        return Ok(if status == Status::Done { Status::NothingFound } else { status });
    };
    let engine = context.engine;
    let topic = row.offsets.topic.clone();
    let blockage = engine.blockage(topic.clone(), row.offsets.partition, committed).await?;
    let decoder = engine.waiting_decoder(&topic, &Formats::default());
    match (&blockage.examination, console.format) {
        (Some(examination), OutputFormat::Json) => {
            console.json(&as_json(&arguments.group, row, &blockage, examination, &decoder))?
        }
        (Some(examination), OutputFormat::Table) => print(console, row, &blockage, examination, &decoder)?,
        (None, _) => console.if_none::<()>(&[], &format!("{topic} p{}: {}", row.offsets.partition, Blockage::NOTHING)),
    }
    for gap in &blockage.gaps {
        console.caution(&Problem::new(gap.reason.error_code(), format!("not seen: {gap}"), "The rest was examined."));
        status = Status::Incomplete;
    }
    Ok(if status == Status::Done && blockage.examination.is_none() { Status::NothingFound } else { status })
}

fn as_json<'a>(
    group: &'a str,
    row: &'a LagRow,
    blockage: &Blockage,
    examination: &'a Examination,
    decoder: &Decoder,
) -> BlockageJson<'a> {
    let mut record = Vec::new();
    write_record_json(&mut record, &examination.first.record.view(), decoder);
    let ahead =
        |examined: &'a ExaminedRecord| AheadJson { offset: examined.record.offset, oddities: oddities_json(examined) };
    BlockageJson {
        group,
        partition: partition_json(row),
        record: serde_json::from_slice(&record).ok(),
        oddities: oddities_json(&examination.first),
        compared: examination.compared,
        undecodable: examination.decode_error.as_deref(),
        ahead: examination.ahead.iter().map(ahead).collect(),
        ahead_odd: examination.odd_ahead,
        ahead_read: examination.read_ahead,
        limited: blockage.is_limited,
    }
}

fn print(
    console: &mut Console,
    row: &LagRow,
    blockage: &Blockage,
    examination: &Examination,
    decoder: &Decoder,
) -> Result<(), Stop> {
    let first = &examination.first;
    console.write(detail::describe(&first.record, decoder).as_bytes())?;
    console.line("")?;
    let mut fact = |name: &str, words: &str| console.line(&format!("{name:<10} {}", text::escape(words)));
    if let Some(stall) = &row.stall {
        fact("commit", &diagnosis::explain(stall))?;
        fact("", &since_words(stall.since))?;
    }
    fact(
        "owner",
        &row.owner.as_ref().map_or("none".to_owned(), |owner| format!("{} on {}", owner.client_id, owner.host)),
    )?;
    if let Some(parse_failure) = &first.parse_failure {
        fact("malformed", &parse_failure.words())?;
        if let Some((before, after)) = &parse_failure.excerpt {
            fact("", &format!("{before}{after}"))?;
            fact("", &format!("{}^", " ".repeat(text::width(&text::escape(before)))))?;
        }
    }
    if first.oddity().is_none() {
        fact("shape", &examination.all_clear())?;
    } else if !first.differences.is_empty() {
        fact("shape", &format!("unlike {}:", examination.neighbours()))?;
    }
    first.differences.iter().try_for_each(|difference| fact("", &difference.words))?;
    fact("ahead", &blockage.forecast(examination))?;
    let cells = |examined: &ExaminedRecord| {
        let time = examined.record.millis().map(time::format_shown).unwrap_or_default();
        vec![examined.record.offset.to_string(), time, examined.oddity().unwrap_or_default()]
    };
    if !examination.ahead.is_empty() {
        console.section(&Table::new(&[">OFFSET", "TIME", "ODD"], examination.ahead.iter().map(cells)))?;
    }
    Ok(())
}
