//! Plans, reports and the journal, for people and for scripts.

use serde_json::{Value, json};

use crate::changes::{ChangePlan, ChangeReport, JournalEntry, SETTLING, Step, StepResult};
use crate::cli::console::OutputFormat;
use crate::cli::context::Context;
use crate::cli::outcome::{Outcome, Status, Stop};
use crate::cli::table::Table;
use crate::model::{ErrorCode, Problem, text, time};

pub fn in_words(context: &Context, plan: &ChangePlan) -> String {
    let summary = plan.summary();
    let settings = context.engine.settings();
    let mark = if settings.is_production() { " (PRODUCTION)" } else { "" };
    let line = |text: &str| format!("{}\n", text::escape(text));
    let mut words = line(&format!("{}, on {}{mark}", summary.title, settings.cluster_name));
    let cells = |step: &Step| {
        vec![
            step.item.to_string(),
            step.before.to_string(),
            step.after.to_string(),
            step.note.clone().unwrap_or_default(),
        ]
    };
    if !summary.steps.is_empty() {
        words += &format!(
            "\n{}\n",
            Table::new(&["WHAT", ">BEFORE", ">AFTER", ""], summary.steps.iter().map(cells)).render()
        );
    }
    words.extend(summary.notes.iter().map(|note| line(&note.to_string())));
    words
        + &match summary.final_because {
            _ if summary.steps.is_empty() => line("There is nothing to change."),
            Some(why) => line(&format!("This cannot be undone: {why}.")),
            None => match summary.undo_lacks {
                Some(lost) => line(&format!("`klane undo` can restore these values, but not {lost}.")),
                None => line("`klane undo` can take this back, if nothing moves meanwhile."),
            },
        }
}

fn as_json(context: &Context, plan: &ChangePlan, dry_run: bool) -> Value {
    let summary = plan.summary();
    let mut json = json!({
        "title": summary.title,
        "cluster": context.engine.settings().cluster_name,
        "dry_run": dry_run,
        "steps": summary.steps,
        "notes": summary.notes.iter().map(ToString::to_string).collect::<Vec<_>>(),
        "groups": summary.groups,
        "destroys": summary.destroys,
        "undoable": summary.final_because.is_none(),
        "undo_lacks": summary.undo_lacks,
    });
    if let Some(figures) = &summary.moves {
        json["moves"] = json!(figures);
    }
    json
}

pub fn plan(context: &mut Context, plan: &ChangePlan) -> Result<(), Stop> {
    match context.console.format {
        OutputFormat::Json => context.console.json(&as_json(context, plan, true)),
        OutputFormat::Table => context.console.write(in_words(context, plan).as_bytes()),
    }
}

fn step_json((step, result): &(Step, StepResult)) -> Value {
    let mut json = json!(step);
    json["outcome"] = json!(result.kind());
    json["error"] = json!(result.problem().map(
        |problem| json!({"code": problem.code, "message": problem.cause, "next_step": problem.next_step.to_string()})
    ));
    if let Some(written) = result.written {
        (json["written"], json["in_doubt"]) = (written.records.into(), written.in_doubt.into());
        json["last_offset"] = written.last_offset.into();
    }
    if let Some(id) = result.schema_id {
        json["schema_id"] = id.into();
    }
    json
}

fn step_cells((step, result): &(Step, StepResult)) -> Vec<String> {
    vec![step.item.to_string(), result.kind().to_string(), result.details()]
}

pub fn report(context: &mut Context, plan: &ChangePlan, report: &ChangeReport) -> Result<(), Stop> {
    let is_done = report.steps.iter().all(|(_, result)| result.outcome.is_ok());
    if is_done && !report.shown && !context.interrupt.happened() {
        let cause = format!("it was done, but klane did not see it on every broker within {}", text::span(SETTLING));
        context.console.caution(&Problem::new(ErrorCode::NotShown, cause, "The next command may show the old state."));
    }
    if context.console.format == OutputFormat::Json {
        let mut json = as_json(context, plan, false);
        (json["id"], json["complete"]) = (report.id.into(), is_done.into());
        json["steps"] = report.steps.iter().map(step_json).collect();
        return context.console.json(&json);
    }
    let Some(id) = report.id else { return Ok(()) };
    if !is_done || report.steps.iter().any(|(_, result)| result.written.is_some() || result.schema_id.is_some()) {
        context.console.line("")?;
        context.console.table(&Table::new(&["WHAT", "OUTCOME", ""], report.steps.iter().map(step_cells)))?;
    }
    let done = if plan.summary().copies() { "Begun; it is" } else { "Done; it is" };
    context.console.line(&format!("{} change {id} in the journal.", if is_done { done } else { "It is" }))
}

pub async fn journal(context: Context<'_>) -> Outcome {
    let history = context.engine.changes().history().await?;
    let as_json = |entry: &JournalEntry| {
        let step = |(step, outcome): (&Step, _)| {
            let mut json = json!(step);
            json["outcome"] = json!(outcome);
            json
        };
        json!({
            "id": entry.id,
            "time": entry.time,
            "title": entry.title,
            "state": entry.state(),
            "undoable": entry.is_undoable(),
            "undoes": entry.undoes,
            "automatic": entry.automatic,
            "steps": entry.steps.iter().zip(&entry.outcomes).map(step).collect::<Value>(),
        })
    };
    let as_cells = |entry: &JournalEntry| {
        let time = time::format_shown(entry.time);
        let undo = if entry.is_undoable() { "yes" } else { "no" };
        vec![entry.id.to_string(), time, entry.state().to_string(), undo.into(), entry.title.clone()]
    };
    context.console.list(&history, as_json, &[">ID", "TIME", "STATE", "UNDO", "CHANGE"], as_cells)?;
    Ok(Status::Done)
}
