//! `subjects` and `subject`.

use std::sync::Arc;

use clap::Args;
use serde_json::json;

use crate::cli::console::OutputFormat;
use crate::cli::context::Context;
use crate::cli::outcome::{Outcome, Status};
use crate::cli::table::{Table, figure};
use crate::diagnosis::Answer;
use crate::engine::decoding::DiffLine;
use crate::engine::json::subjects::{self, subject_json};
use crate::model::text;
use crate::projection::subjects::{Subject, SubjectVersion};

#[derive(Args)]
pub struct SubjectArguments {
    name: String,
    /// This version, and not the latest
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    number: Option<u32>,
    /// Show what has changed since this earlier version
    #[arg(long, value_name = "VERSION")]
    diff: Option<u32>,
}

pub async fn list(mut context: Context<'_>) -> Outcome {
    let Answer { value: table, coverage } = context.received(context.engine.subjects().await)?;
    let cells = |subject: &Arc<Subject>| {
        let latest = subject.latest();
        vec![
            subject.name.to_string(),
            figure(latest.map(|latest| latest.kind.name())),
            figure(subject.versions.as_ref().map(Vec::len)),
            figure(latest.map(|latest| latest.version)),
            figure(latest.and_then(|latest| latest.id)),
            subject.topics.join(", "),
        ]
    };
    let headings = ["NAME", "TYPE", ">VERSIONS", ">LATEST", ">ID", "TOPICS"];
    context.console.list(&table.subjects, subject_json, &headings, cells)?;
    if table.subjects.is_empty() && context.console.format == OutputFormat::Table {
        context.console.tell(&(), "no subjects are visible to you");
    }
    Ok(context.conclude(&coverage))
}

pub async fn show(mut context: Context<'_>, SubjectArguments { name, number, diff }: SubjectArguments) -> Outcome {
    if let Some(old) = diff {
        for line in context.engine.schema_diff(name, old, number).await? {
            let (sign, change, line) = match line {
                DiffLine::Same(line) => (' ', "same", line),
                DiffLine::Removed(line) => ('-', "removed", line),
                DiffLine::Added(line) => ('+', "added", line),
            };
            match context.console.format {
                OutputFormat::Json => context.console.json(&json!({"change": change, "line": line}))?,
                OutputFormat::Table => context.console.line(&format!("{sign} {}", shown(&line)))?,
            }
        }
        return Ok(Status::Done);
    }

    let Answer { value: (subject, schema), coverage } =
        context.received(context.engine.subject(&name, number).await)?;
    let console = &mut *context.console;
    if console.format == OutputFormat::Json {
        console.json(&subjects::schema_json(&subject, schema))?;
    } else {
        let cells = |version: &SubjectVersion| {
            let references: Vec<_> = version
                .references
                .iter()
                .map(|reference| format!("{} v{}", reference.subject, reference.version))
                .collect();
            vec![version.version.to_string(), figure(version.id), version.kind.name().into(), references.join(", ")]
        };
        let versions = subject.versions.iter().flatten().map(cells);
        console.table(&Table::new(&[">VERSION", ">ID", "TYPE", "REFERS TO"], versions))?;
        for (label, names) in [("topics", &subject.topics), ("referred to by", &subject.referenced_by)] {
            if !names.is_empty() {
                console.line(&format!("{label}: {}", text::escape(&names.join(", "))))?;
            }
        }
        console.line(&format!("\nversion {}:", figure(schema.version)))?;
        schema.text.lines().try_for_each(|line| console.line(&shown(line)))?;
    }
    Ok(context.conclude(&coverage))
}

fn shown(line: &str) -> String {
    text::escape(&line.replace('\t', "  ")).into_owned()
}
