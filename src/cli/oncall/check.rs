//! `check`.

use std::collections::BTreeSet;

use clap::builder::PossibleValuesParser;
use serde_json::json;

use super::{Watching, since_words};
use crate::cli::cluster::report_lanes;
use crate::cli::console::{Console, Format};
use crate::cli::{Context, Outcome, Status, Stop};
use crate::insight::{self, Finding, Kind, Severity, Subject};
use crate::report::findings::finding_json;
use crate::text;

#[derive(clap::Args)]
pub struct Arguments {
    /// Only this group, and the topics that it reads
    #[arg(value_name = "GROUP")]
    only: Option<String>,
    /// Leave out the warnings
    #[arg(long)]
    critical: bool,
    /// Leave out findings of these kinds
    #[arg(long, value_name = "KIND", value_delimiter = ',', value_parser = PossibleValuesParser::new(Kind::ALL.map(|it| it.1)))]
    ignore: Vec<String>,
    #[command(flatten)]
    watching: Watching,
}

pub fn print(console: &mut Console, finding: &Finding) -> Result<(), Stop> {
    let Finding { kind, severity, subject, account } = finding;
    let head = format!("{:<9} {}: {} [{}]", severity.name(), subject.name(), account.summary, kind.name());
    console.line(&text::escape(&head))?;
    let since = account.since.map(since_words);
    for line in since.iter().chain(&account.evidence) {
        console.line(&text::escape(&format!("{:9} - {line}", "")))?;
    }
    console.line(&format!("{:9} {}", "", account.next_step))
}

pub async fn run(mut context: Context<'_>, arguments: Arguments) -> Outcome {
    let Arguments { only, critical, ignore, watching } = arguments;
    let (snapshot, topics) = match &only {
        None => (watching.watch(&mut context, None).await?, None),
        Some(name) => {
            let (snapshot, detail) = watching.group(&mut context, name).await?;
            (snapshot, Some(detail.partitions.into_iter().map(|row| row.offsets.topic).collect::<BTreeSet<_>>()))
        }
    };
    let mut found = insight::findings(&snapshot, watching.patience(), usize::MAX);
    found.listed.retain(|finding| {
        let is_in_scope = match (&finding.subject, &topics) {
            (Subject::Topic(name), Some(topics)) => topics.contains(name),
            (Subject::Broker(_), Some(_)) => false,
            _ => true,
        };
        is_in_scope
            && (!critical || finding.severity == Severity::Critical)
            && !ignore.iter().any(|kind| kind == finding.kind.name())
    });

    let console = context.console;
    for finding in &found.listed {
        match console.format {
            Format::Json => console.json(&finding_json(finding))?,
            Format::Table => print(console, finding)?,
        }
    }
    let has_failed = snapshot.evidence.as_ref().is_some_and(|evidence| !evidence.lacks.is_empty());
    let complete = report_lanes(console, &snapshot) == Status::Done && !has_failed;
    let (count, unseen) = (found.listed.len(), &found.unseen);
    if console.format == Format::Table {
        unseen.iter().for_each(|what| console.tell(&(), &format!("not checked: {what}")));
        for group in &found.undecided {
            console.tell(&(), &format!("unknown: {group} has not committed, and nothing says how often it does"));
        }
    }
    let undecided: Vec<&str> = found.undecided.iter().map(|group| &**group).collect();
    let fields =
        json!({"type": "summary", "complete": complete, "findings": count, "undecided": undecided, "unseen": unseen});
    let verdict = if complete { "complete" } else { "INCOMPLETE" };
    console.tell(&fields, &format!("{count} finding{}; {verdict}", if count == 1 { "" } else { "s" }));
    Ok(match (complete, count) {
        (false, _) => Status::Incomplete,
        (true, 0) => Status::Done,
        (true, _) => Status::Findings,
    })
}
