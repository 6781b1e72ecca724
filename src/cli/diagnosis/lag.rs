//! `lag` and `readers`.

use serde::Serialize;

use super::check;
use super::watch::WatchFlags;
use crate::cli::console::OutputFormat;
use crate::cli::context::Context;
use crate::cli::groups;
use crate::cli::outcome::Outcome;
use crate::cli::table::{self, Table, figure};
use crate::diagnosis::{self, Answer, LagRow, RecordConsumer, StallVerdict};
use crate::engine::json::lag;
use crate::model::text;

fn cells(row: &LagRow) -> Vec<String> {
    let analysis = row.stall.filter(|analysis| analysis.verdict != StallVerdict::Ordinary);
    // The note already says that there is no commit.
    let verdict = analysis.map(|stall| {
        if row.offsets.has_no_commit() { stall.verdict.name().to_owned() } else { diagnosis::explain(&stall) }
    });
    vec![
        row.offsets.topic.to_string(),
        row.offsets.partition.to_string(),
        figure(row.offsets.lag()),
        figure(row.behind.map(diagnosis::lateness)),
        figure(row.expiry.map(|expiry| text::span(expiry.left))),
        figure(row.owner.as_ref().map(|owner| &owner.host)),
        table::notes([verdict, groups::note(&row.offsets)]),
    ]
}

pub async fn run(mut context: Context<'_>, name: &str, watching: WatchFlags) -> Outcome {
    let Answer { value, coverage } = watching.group(&mut context, name).await?;
    let detail = &value.detail;
    let console = &mut *context.console;
    let row = &detail.row;
    if console.format == OutputFormat::Json {
        console.json(&lag::group_json(&value))?;
    } else {
        let trend = row.forecast.map_or("unknown: too few commits were seen".to_owned(), |forecast| forecast.words());
        let state = figure(row.group.state.as_ref());
        let behind = figure(row.behind.map(diagnosis::lateness));
        let whole = vec![name.to_owned(), state, table::total(row.lag), behind, trend];
        console.table(&Table::new(&["NAME", "STATE", ">LAG", ">BEHIND", "TREND"], [whole].into_iter()))?;
        let headings = ["TOPIC", ">PARTITION", ">LAG", ">BEHIND", ">EXPIRES", "HOST", "NOTE"];
        console.section(&Table::new(&headings, detail.partitions.iter().map(cells)))?;
        for finding in &value.diagnoses {
            console.line("")?;
            check::print(console, finding)?;
        }
    }
    Ok(context.conclude(&coverage))
}

#[derive(Serialize)]
struct ReaderJson {
    group: String,
    committed: Option<i64>,
    past: Option<bool>,
    short_by: Option<u64>,
}

pub async fn readers(mut context: Context<'_>, topic: &str, partition: i32, offset: i64) -> Outcome {
    let Answer { value: readers, coverage } =
        context.received(context.engine.readers(topic, partition, offset).await)?;
    let as_json = |reader: &RecordConsumer| ReaderJson {
        group: reader.group.to_string(),
        committed: reader.committed,
        past: reader.is_past(),
        short_by: reader.short_by,
    };
    let as_cells = |reader: &RecordConsumer| vec![reader.group.to_string(), figure(reader.committed), reader.words()];
    context.console.list(&readers, as_json, &["GROUP", ">COMMITTED", "STANDS"], as_cells)?;
    context.console.if_none(&readers, "no group visible to you reads this topic");
    Ok(context.conclude(&coverage))
}
