//! `lag` and `readers`.

use std::time::Duration;

use serde::Serialize;

use super::check::{self, FindingJson, finding_json};
use super::{SinceJson, Watching, since_json};
use crate::cli::cluster::report_lanes;
use crate::cli::console::Format;
use crate::cli::groups::{self, LagJson};
use crate::cli::table::{self, Table, figure};
use crate::cli::{Context, Outcome};
use crate::engine::Need;
use crate::insight::{self, LagRow, Reader, Verdict};
use crate::model::Problem;
use crate::text;

#[derive(Serialize)]
struct GroupJson<'a> {
    name: &'a str,
    state: Option<&'a str>,
    lag: Option<u64>,
    partial: bool,
    behind_ms: Option<u64>,
    trend: Option<&'static str>,
    read_rate: Option<f64>,
    write_rate: Option<f64>,
    catch_up_ms: Option<u64>,
    diagnoses: Vec<FindingJson<'a>>,
    partitions: Vec<PartitionJson<'a>>,
}

#[derive(Serialize)]
pub struct PartitionJson<'a> {
    #[serde(flatten)]
    lag: LagJson<'a>,
    behind_ms: Option<u64>,
    expires_in_ms: Option<u64>,
    standstill: Option<&'static str>,
    since: Option<SinceJson>,
}

fn millis(duration: Duration) -> u64 {
    u64::try_from(duration.as_millis()).unwrap_or(u64::MAX)
}

pub fn partition_json(row: &LagRow) -> PartitionJson<'_> {
    PartitionJson {
        lag: groups::lag_json(row),
        behind_ms: row.behind.map(millis),
        expires_in_ms: row.expiry.map(|expiry| millis(expiry.left)),
        standstill: row.stand.map(|stand| stand.verdict.name()),
        since: row.stand.map(|stand| since_json(stand.since)),
    }
}

fn cells(row: &LagRow) -> Vec<String> {
    let stand = row.stand.filter(|stand| stand.verdict != Verdict::Ordinary);
    vec![
        row.offsets.topic.to_string(),
        row.offsets.partition.to_string(),
        figure(row.offsets.lag()),
        figure(row.behind.map(insight::lateness)),
        figure(row.expiry.map(|expiry| text::span(expiry.left))),
        figure(row.owner.as_ref().map(|owner| &owner.host)),
        table::notes([stand.as_ref().map(insight::explain), groups::note(&row.offsets)]),
    ]
}

pub async fn run(mut context: Context<'_>, name: &str, watching: Watching) -> Outcome {
    let (snapshot, detail) = watching.group(&mut context, name).await?;
    let (row, console) = (&detail.row, context.console);
    let diagnoses = insight::diagnoses(&snapshot, &row.group, watching.patience());
    if console.format == Format::Json {
        console.json(&GroupJson {
            name,
            state: row.group.state.as_deref(),
            lag: row.lag.value,
            partial: row.lag.partial,
            behind_ms: row.behind.map(millis),
            trend: row.outlook.map(|outlook| outlook.direction.name()),
            read_rate: row.outlook.map(|outlook| outlook.read_rate),
            write_rate: row.outlook.map(|outlook| outlook.write_rate),
            catch_up_ms: row.outlook.and_then(|outlook| outlook.catch_up()).map(millis),
            diagnoses: diagnoses.iter().map(finding_json).collect(),
            partitions: detail.partitions.iter().map(partition_json).collect(),
        })?;
    } else {
        let trend = row.outlook.map_or("unknown: too few commits were seen".to_owned(), |outlook| outlook.words());
        let (state, behind) = (figure(row.group.state.as_ref()), figure(row.behind.map(insight::lateness)));
        let whole = vec![name.to_owned(), state, table::total(row.lag), behind, trend];
        console.table(&Table::new(&["NAME", "STATE", ">LAG", ">BEHIND", "TREND"], [whole].into_iter()))?;
        let headings = ["TOPIC", ">PARTITION", ">LAG", ">BEHIND", ">EXPIRES", "HOST", "NOTE"];
        console.section(&Table::new(&headings, detail.partitions.iter().map(cells)))?;
        for finding in &diagnoses {
            console.line("")?;
            check::print(console, finding)?;
        }
    }
    let lacks = snapshot.evidence.iter().flat_map(|evidence| &evidence.lacks);
    lacks.for_each(|(_, problem)| console.caution(problem));
    Ok(report_lanes(console, &snapshot))
}

#[derive(Serialize)]
struct ReaderJson {
    group: String,
    committed: Option<i64>,
    past: Option<bool>,
    short_by: Option<u64>,
}

pub async fn readers(context: Context<'_>, topic: &str, partition: i32, offset: i64) -> Outcome {
    let snapshot = context.engine.read_once(Need::Groups { only: None }).await?;
    let Some(found) = snapshot.topology.as_ref().and_then(|topology| topology.topics.get(topic)) else {
        return Err(context.engine.why_no_topic(topic).await.into());
    };
    if found.partitions.iter().all(|known| known.id != partition) {
        let next_step = format!("Its partitions are 0 to {}.", found.partitions.len().saturating_sub(1));
        return Err(Problem::new("not_found", format!("`{topic}` has no partition {partition}"), next_step).into());
    }
    let readers = insight::readers(&snapshot, topic, partition, offset);
    let as_json = |it: &Reader| ReaderJson {
        group: it.group.to_string(),
        committed: it.committed,
        past: it.is_past(),
        short_by: it.short_by,
    };
    let as_cells = |it: &Reader| vec![it.group.to_string(), figure(it.committed), it.words()];
    context.console.list(&readers, as_json, &["GROUP", ">COMMITTED", "STANDS"], as_cells)?;
    context.console.if_none(&readers, "no group visible to you reads this topic");
    Ok(report_lanes(context.console, &snapshot))
}
