//! `check`.

use clap::builder::PossibleValuesParser;
use serde::Serialize;

use super::watch::{WatchFlags, since_words};
use crate::cli::console::{Console, OutputFormat};
use crate::cli::context::Context;
use crate::cli::outcome::{Outcome, Status, Stop};
use crate::diagnosis::{Answer, CheckOptions, Finding, FindingKind};
use crate::engine::json::findings::{CoverageJson, coverage_json, finding_json};
use crate::model::text;

#[derive(clap::Args)]
pub struct Arguments {
    /// Only this group, and the topics that it reads
    #[arg(value_name = "GROUP")]
    only: Option<String>,
    /// Report only critical findings
    #[arg(long)]
    critical: bool,
    /// Ignore findings of these kinds; `undecided` ignores groups that klane has too little evidence about
    #[arg(long, value_name = "KIND", value_delimiter = ',', value_parser = PossibleValuesParser::new(FindingKind::ALL.iter().map(|kind| kind.name())))]
    ignore: Vec<String>,
    #[command(flatten)]
    watching: WatchFlags,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "summary")]
struct SummaryJson<'a> {
    findings: usize,
    #[serde(flatten)]
    coverage: CoverageJson<'a>,
}

pub fn print(console: &mut Console, finding: &Finding) -> Result<(), Stop> {
    let Finding { kind, severity, subject, text } = finding;
    let head = format!("{:<9} {}: {} [{}]", severity.name(), subject.name(), text.summary, kind.name());
    console.line(&text::escape(&head))?;
    let since = text.since.map(since_words);
    for line in since.iter().chain(&text.evidence) {
        console.line(&text::escape(&format!("{:9} - {line}", "")))?;
    }
    console.line(&format!("{:9} {}", "", text.next_step))
}

pub async fn run(mut context: Context<'_>, arguments: Arguments) -> Outcome {
    let Arguments { only, critical, ignore, watching } = arguments;
    let ignored = FindingKind::ALL.iter().copied().filter(|kind| ignore.iter().any(|given| given == kind.name()));
    let check = CheckOptions {
        only: only.map(Into::into),
        patience: watching.patience(),
        is_critical_only: critical,
        ignored: ignored.collect(),
        most: usize::MAX,
    };
    crate::cli::reassignments::remove_own_throttles(&mut context).await;
    let reply = context.engine.check(check, watching.watch(context.console)).await;
    let Answer { value: found, coverage } = context.received(reply)?;
    for finding in &found.listed {
        match context.console.format {
            OutputFormat::Json => context.console.json(&finding_json(finding))?,
            OutputFormat::Table => print(context.console, finding)?,
        }
    }
    let status = context.conclude(&coverage);
    let console = context.console;
    let count = found.total;
    if console.format == OutputFormat::Table {
        coverage.gaps.iter().for_each(|gap| console.tell(&(), &format!("not checked: {gap}")));
        for (group, doubt) in &coverage.undecided {
            console.tell(&(), &format!("undecided: {group} {}", doubt.words()));
        }
        if !coverage.undecided.is_empty() {
            console.tell(&(), "`klane lag GROUP` has the evidence; a longer --watch may settle it");
        }
    }
    let verdict = if coverage.is_complete() { "complete" } else { "INCOMPLETE" };
    let words = format!("{count} finding{}; {verdict}", if count == 1 { "" } else { "s" });
    console.tell(&SummaryJson { findings: count, coverage: coverage_json(&coverage) }, &words);
    Ok(if status == Status::Done && count > 0 { Status::Findings } else { status })
}
