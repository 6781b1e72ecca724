//! `path`.

use std::time::Duration;

use serde::Serialize;

use super::changes::{ConfirmFlags, carry_out};
use super::console::{Console, OutputFormat};
use super::context::Context;
use super::outcome::{Outcome, Status, Stop};
use super::table::Table;
use crate::diagnosis::produce_path::probe::{LeaderTiming, ProbeResults};
use crate::diagnosis::produce_path::{
    ExporterState, FigureSource, ProducePathReport, Setting, Stage, StageFigure, Unit,
};
use crate::model::{text, time};

const LONGEST_WINDOW: Duration = Duration::from_secs(3600);

#[derive(clap::Args)]
pub struct Arguments {
    topic: String,
    /// Count arriving records over this long
    #[arg(long, value_name = "DURATION", default_value = "1s", value_parser = window)]
    rate_over: Duration,
    /// Write ten marked records for each leader, and time acks=1 against acks=all. The topic's consumers get them
    #[arg(long)]
    probe: bool,
    #[command(flatten)]
    confirm_flags: ConfirmFlags,
}

fn window(text: &str) -> Result<Duration, String> {
    let window = time::parse_duration(text).map_err(|problem| problem.to_string())?;
    if window > LONGEST_WINDOW { Err(format!("the most is {}", text::span(LONGEST_WINDOW))) } else { Ok(window) }
}

pub async fn run(mut context: Context<'_>, arguments: Arguments) -> Outcome {
    if !arguments.probe {
        return show(context, &arguments, None).await;
    }
    arguments.confirm_flags.check_writable(&context)?;
    let (plan, readings) = context.engine.plan_probe(&arguments.topic).await?;
    let probed = carry_out(&mut context, plan, &arguments.confirm_flags).await;
    let measured = readings.get();
    if measured.timings.iter().all(|timing| timing.acknowledged.count() == 0) {
        return probed;
    }
    // The times of the leaders that took their records are worth having, whatever became of the others.
    let shown = show(context, &arguments, Some(&measured)).await;
    if matches!(probed, Ok(Status::Done)) { shown } else { probed }
}

async fn show(context: Context<'_>, arguments: &Arguments, probe: Option<&ProbeResults>) -> Outcome {
    let report = tokio::select! {
        report = context.engine.path(&arguments.topic, Some(arguments.rate_over)) => report?,
        () = context.interrupt.wait() => return Ok(Status::INTERRUPTED),
    };
    let problems: Vec<_> = report.facts.problems.iter().chain(probe.iter().flat_map(|probe| &probe.problems)).collect();
    let console = context.console;
    match (console.format, probe) {
        (OutputFormat::Json, _) => console.json(&PathJson::new(&report, probe, !problems.is_empty()))?,
        (OutputFormat::Table, None) => print(console, &report)?,
        (OutputFormat::Table, Some(probe)) => {
            console.line("")?;
            print(console, &report)?;
            console.line("")?;
            let headings = LeaderTiming::HEADINGS.map(|heading| format!(">{heading}"));
            let rows = probe.timings.iter().map(LeaderTiming::cells);
            console.table(&Table::new(&headings.each_ref().map(String::as_str), rows))?;
        }
    }
    problems.iter().for_each(|problem| console.caution(problem));
    Ok(if problems.is_empty() { Status::Done } else { Status::Incomplete })
}

/// The overview comes last, where it stays on the screen.
fn print(console: &mut Console, report: &ProducePathReport) -> Result<(), Stop> {
    for (stage, number) in report.stages.iter().zip(1..) {
        console.line(&format!("{number}. {} ({})", stage.info.title, stage.info.side.name()))?;
        console.line(&format!("   {}", stage.info.does))?;
        console.line(&format!("   Watch: {}", stage.info.watch))?;
        let settings =
            stage.settings.iter().map(|setting| vec![setting.name.into(), setting.shown().into(), setting.origin()]);
        let figures = stage
            .figures
            .iter()
            .filter(|figure| figure.source == FigureSource::Klane || report.facts.exporters != ExporterState::Unset);
        let rows = Table::new(&["", ">", ""], settings.chain(figures.map(figure_cells))).render();
        rows.lines().skip(1).try_for_each(|row| console.line(&format!("   {row}")))?;
        console.line("")?;
    }
    let overview = |stage: &Stage| {
        let time = stage.time().map(|time| Unit::Millis.show(time)).unwrap_or_default();
        let mark = if report.is_slowest(stage) { "slowest" } else { "" };
        vec![stage.info.side.name().into(), stage.info.title.into(), stage.highlights.join(", "), time, mark.into()]
    };
    console.table(&Table::new(&["IN", "STAGE", "MEASURED", ">P99", ""], report.stages.iter().map(overview)))?;
    console.line("")?;
    for stage in &report.stages {
        for finding in &stage.findings {
            console.line(&format!("! {}: {finding}", stage.info.title))?;
        }
    }
    console.line(&format!("{}; {}", report.verdict(), report.sample()))
}

fn figure_cells(figure: &StageFigure) -> Vec<String> {
    let measured = figure.brokers.iter().filter(|(_, value)| value.is_some());
    let each: Vec<_> = measured.map(|(id, value)| format!("broker {id}: {}", figure.shown(*value))).collect();
    let origin = match (figure.value, figure.source) {
        (None, _) => "not measured",
        (_, FigureSource::Klane) => "measured",
        (_, FigureSource::Exporter) => "exported",
    };
    let origin = if each.is_empty() { origin.to_owned() } else { format!("{origin}; {}", each.join(", ")) };
    vec![figure.label.into(), figure.shown(figure.value), origin]
}

#[derive(Serialize)]
struct PathJson<'a> {
    topic: &'a str,
    slowest: Option<&'static str>,
    stages: Vec<StageJson<'a>>,
    partitions: Vec<PartitionJson>,
    sample: SampleJson,
    probe: Option<Vec<TimingJson>>,
    partial: bool,
}

#[derive(Serialize)]
struct TimingJson {
    broker: i32,
    partition: i32,
    in_sync: usize,
    acks: &'static str,
    records: usize,
    acknowledged_ms: Option<f64>,
    acknowledged_max_ms: Option<f64>,
    readable_ms: Option<f64>,
    readable_max_ms: Option<f64>,
}

#[derive(Serialize)]
struct StageJson<'a> {
    name: &'static str,
    side: &'static str,
    does: &'static str,
    watch: &'static str,
    time_ms: Option<f64>,
    settings: Vec<SettingJson<'a>>,
    measured: Vec<FigureJson>,
    findings: &'a [String],
}

#[derive(Serialize)]
struct SettingJson<'a> {
    name: &'static str,
    scope: &'static str,
    value: Option<&'a str>,
    source: Option<&'static str>,
    default: Option<&'static str>,
    applies_to: Option<&'a str>,
}

#[derive(Serialize)]
struct FigureJson {
    name: &'static str,
    value: Option<f64>,
    unit: &'static str,
    source: &'static str,
    brokers: Vec<BrokerJson>,
}

#[derive(Serialize)]
struct BrokerJson {
    broker: i32,
    value: Option<f64>,
}

#[derive(Serialize)]
struct PartitionJson {
    partition: i32,
    leader: Option<i32>,
    records: Option<u64>,
    rate: Option<f64>,
}

#[derive(Serialize)]
struct SampleJson {
    partitions: usize,
    batches: usize,
    codecs: Vec<CodecJson>,
}

#[derive(Serialize)]
struct CodecJson {
    codec: &'static str,
    batches: usize,
    ratio: Option<f64>,
}

impl<'a> PathJson<'a> {
    fn new(report: &'a ProducePathReport, probe: Option<&ProbeResults>, partial: bool) -> Self {
        let facts = &report.facts;
        let partitions = facts.partitions.iter().map(|load| PartitionJson {
            partition: load.partition.id,
            leader: load.partition.leader,
            records: load.held,
            rate: facts.rate(load),
        });
        let codecs = facts.codecs().into_iter();
        Self {
            topic: &facts.topic,
            slowest: report.slowest().map(|stage| stage.info.name),
            stages: report.stages.iter().map(stage_json).collect(),
            partitions: partitions.collect(),
            sample: SampleJson {
                partitions: facts.sampled_partitions,
                batches: facts.batches.len(),
                codecs: codecs
                    .map(|used| CodecJson { codec: used.codec, batches: used.batches, ratio: used.ratio })
                    .collect(),
            },
            probe: probe.map(|probe| probe.timings.iter().map(timing_json).collect()),
            partial,
        }
    }
}

fn stage_json(stage: &Stage) -> StageJson<'_> {
    StageJson {
        name: stage.info.name,
        side: stage.info.side.name(),
        does: stage.info.does,
        watch: stage.info.watch,
        time_ms: stage.time(),
        settings: stage.settings.iter().map(setting_json).collect(),
        measured: stage.figures.iter().map(figure_json).collect(),
        findings: &stage.findings,
    }
}

fn setting_json(setting: &Setting) -> SettingJson<'_> {
    SettingJson {
        name: setting.name,
        scope: setting.scope.name(),
        value: setting.value.as_deref(),
        source: setting.source.map(|source| source.name()),
        default: setting.default,
        applies_to: setting.applies_to.as_deref(),
    }
}

fn figure_json(figure: &StageFigure) -> FigureJson {
    FigureJson {
        name: figure.name,
        value: figure.value,
        unit: figure.unit.name(),
        source: figure.source.name(),
        brokers: figure.brokers.iter().map(|&(broker, value)| BrokerJson { broker, value }).collect(),
    }
}

fn timing_json(timing: &LeaderTiming) -> TimingJson {
    TimingJson {
        broker: timing.broker,
        partition: timing.partition,
        in_sync: timing.in_sync,
        acks: timing.acks,
        records: timing.acknowledged.count(),
        acknowledged_ms: timing.acknowledged.median(),
        acknowledged_max_ms: timing.acknowledged.longest(),
        readable_ms: timing.readable.median(),
        readable_max_ms: timing.readable.longest(),
    }
}
