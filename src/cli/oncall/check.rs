//! `check`.

use std::collections::BTreeSet;

use clap::builder::PossibleValuesParser;
use serde::Serialize;
use serde_json::json;

use super::{SinceJson, Watching, since_json, since_words};
use crate::cli::cluster::report_lanes;
use crate::cli::console::{Console, Format};
use crate::cli::{Context, Outcome, Status, Stop};
use crate::insight::{self, Finding, Kind, Severity, Subject};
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

#[derive(Serialize)]
pub struct FindingJson<'a> {
    kind: &'static str,
    severity: &'static str,
    group: Option<&'a str>,
    topic: Option<&'a str>,
    partition: Option<i32>,
    broker: Option<i32>,
    summary: &'a str,
    since: Option<SinceJson>,
    evidence: &'a [String],
    next_step: &'a str,
}

pub fn finding_json(Finding { kind, severity, subject, account }: &Finding) -> FindingJson<'_> {
    let (group, topic, broker) = match subject {
        Subject::Group(name) => (Some(&**name), None, None),
        Subject::Topic(name) => (None, Some(&**name), None),
        Subject::Broker(id) => (None, None, Some(*id)),
    };
    FindingJson {
        kind: kind.name(),
        severity: severity.name(),
        group,
        topic: account.place.as_ref().map(|place| &*place.0).or(topic),
        partition: account.place.as_ref().map(|place| place.1),
        broker,
        summary: &account.summary,
        since: account.since.map(since_json),
        evidence: &account.evidence,
        next_step: account.next_step,
    }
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
