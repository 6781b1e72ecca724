//! `index sync`: one topic after another, with progress.

use std::time::Duration;

use clap::Args;
use serde_json::json;

use super::policy::PolicyFlags;
use crate::cli::console::OutputFormat;
use crate::cli::context::Context;
use crate::cli::flags::FormatFlags;
use crate::cli::outcome::{Outcome, Status, Stop};
use crate::config::index::ReadRate;
use crate::engine::index::{Estimate, Policy, SyncProgress, SyncReport, SyncRequest};
use crate::model::Problem;
use crate::model::text::{self, topic_list};
use crate::records::ReadSummary;

const PROGRESS_PERIOD: Duration = Duration::from_millis(100);

#[derive(Args)]
pub struct Arguments {
    /// Topic names or globs, separated by commas
    topics: String,
    /// Read at most this much a second: records, such as 5000, or a size, such as 20MB
    #[arg(long, value_name = "RATE")]
    max_rate: Option<ReadRate>,
    /// Read the whole topic again
    #[arg(long)]
    rebuild: bool,
    /// Sample the topic's formats and fields, and estimate the index's size and build time
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    policy: PolicyFlags,
    #[command(flatten)]
    formats: FormatFlags,
}

pub async fn run(mut context: Context<'_>, arguments: Arguments) -> Outcome {
    let engine = context.engine.clone();
    let formats = arguments.formats.formats()?;
    arguments.policy.applied_to(Policy::default()).check()?;
    let topics = engine.topics_matching(&topic_list(&arguments.topics)).await?;
    engine.check_formats(topics.iter().map(ToString::to_string).collect(), formats.clone()).await?;
    let mut summary = ReadSummary::default();
    let mut failed = false;
    for topic in topics {
        let kept = engine.index_policy(&topic).await?;
        let policy = arguments.policy.applied_to(kept.clone());
        if arguments.dry_run {
            show_estimate(&mut context, &topic, &engine.estimate_index(&topic, &formats).await?, &policy)?;
            continue;
        }
        let policy = (policy != kept).then_some(policy);
        let formats = formats.clone();
        let Arguments { max_rate, rebuild, .. } = arguments;
        match drive(&mut context, SyncRequest { topic: topic.to_string(), policy, formats, max_rate, rebuild }).await {
            Ok(report) => {
                show_report(&mut context, &topic, &report)?;
                (summary.records, summary.scanned) = (summary.records + report.added, summary.scanned + report.added);
                summary.indexed += report.records;
                summary.gaps.extend(report.gaps);
                summary.warnings.extend(report.warnings);
            }
            Err(problem) => {
                context.console.error(&problem);
                failed = true;
            }
        }
        if context.interrupt.happened() {
            break;
        }
    }
    // A summary would call a run complete in which a topic failed whole.
    if context.console.format == OutputFormat::Json && !failed && !arguments.dry_run {
        context.console.summary(&summary);
    } else {
        summary.warnings.iter().for_each(|warning| context.console.warn(warning));
        for gap in &summary.gaps {
            context.console.caution(&Problem::new(
                gap.reason.error_code(),
                format!("not indexed: {gap}"),
                "Sync again.",
            ));
        }
    }
    Ok(match () {
        () if context.interrupt.happened() => Status::INTERRUPTED,
        () if failed => Status::Error,
        () if !summary.complete() => Status::Incomplete,
        () => Status::Done,
    })
}

async fn drive(context: &mut Context<'_>, request: SyncRequest) -> Result<SyncReport, Problem> {
    let engine = context.engine.clone();
    let topic = request.topic.clone();
    let mut sync = std::pin::pin!(engine.sync_index(request));
    loop {
        if let Ok(outcome) = tokio::time::timeout(PROGRESS_PERIOD, &mut sync).await {
            return outcome;
        }
        if context.interrupt.happened() {
            engine.cancel_sync(&topic);
        }
        let progress = engine.sync_progress(&topic).filter(|progress| progress.total > 0 || progress.waiting.is_some());
        if let Some(SyncProgress { done, total, rate, left, waiting, .. }) = progress {
            let left_ms = left.map(|left| left.as_millis() as u64);
            let fields = json!({
                "type": "progress", "topic": topic, "done": done, "total": total, "rate": rate.map(f64::round), "left_ms": left_ms,
            });
            let pace = rate
                .zip(left)
                .map(|(rate, left)| format!("  {}/s  {} left", text::count(rate as u64), text::span(left)));
            context.console.progress_of_read(
                done,
                total,
                format!("{}{}", text::escape(&topic), pace.unwrap_or_default()),
                fields,
                waiting,
            );
        }
    }
}

fn show_report(context: &mut Context, topic: &str, report: &SyncReport) -> Result<(), Stop> {
    let SyncReport { added, records, bytes, took, .. } = *report;
    match context.console.format {
        OutputFormat::Json => context.console.json(&json!({
            "topic": topic, "added": added, "records": records, "bytes": bytes, "duration_ms": took.as_millis() as u64,
        })),
        OutputFormat::Table => {
            let topic = text::escape(topic);
            let size = text::size(bytes);
            let took = text::span(took);
            context.console.line(&format!("{topic}: {added} records added in {took}; {records} indexed in {size}"))
        }
    }?;
    context.console.flush()
}

fn show_estimate(context: &mut Context, topic: &str, estimate: &Estimate, policy: &Policy) -> Result<(), Stop> {
    let (bytes, time) = estimate.under(policy);
    let Estimate { records, sampled, undecodable, raw_bytes, key_formats, value_formats, fields, .. } = estimate;
    let [keys, values] =
        [key_formats, value_formats].map(|seen| seen.iter().map(|(name, _)| *name).collect::<Vec<_>>());
    if context.console.format == OutputFormat::Json {
        let fields: Vec<_> = fields
            .iter()
            .map(|field| json!({"name": field.name, "bytes": field.bytes, "share": field.share}))
            .collect();
        return context.console.json(&json!({
            "topic": topic, "records": records, "sampled": sampled, "undecodable": undecodable, "raw_bytes": raw_bytes,
            "bytes": bytes, "duration_ms": time.as_millis() as u64, "key_formats": keys, "value_formats": values, "fields": fields,
        }));
    }
    let (size, raw, time) = (text::size(bytes), text::size(*raw_bytes), text::span(time));
    let topic = text::escape(topic);
    let records = text::count(*records);
    context
        .console
        .line(&format!("{topic}: about {records} records ({raw}); an index would take {size} and {time}"))?;
    let (keys, values) = (keys.join(", "), values.join(", "));
    context.console.line(&format!("{sampled} sampled, {undecodable} undecodable; keys: {keys}; values: {values}"))?;
    context.console.list(
        fields,
        |_| (),
        &["FIELD", ">DISK", ">SHARE"],
        |field| vec![field.name.clone(), text::size(field.bytes), format!("{:.1}%", field.share * 100.0)],
    )
}
