//! `doctor`.

use serde::Serialize;

use super::console::OutputFormat;
use super::context::Context;
use super::outcome::{Outcome, Status};
use crate::engine::doctor::{CheckState, DoctorCheck};
use crate::model::text;

#[derive(clap::Args)]
pub struct Arguments {}

#[derive(Serialize)]
struct StageJson<'a> {
    name: &'static str,
    state: &'static str,
    detail: &'a str,
    fix: Option<&'a str>,
}

pub async fn run(Context { engine, console, interrupt, .. }: Context<'_>, _: Arguments) -> Outcome {
    let mut checks = engine.doctor();
    let mut status = Status::Done;
    loop {
        let stage = tokio::select! {
            stage = checks.next() => stage,
            () = interrupt.wait() => return Ok(Status::INTERRUPTED),
        };
        let Some(DoctorCheck { step, state, detail, fix }) = stage else { return Ok(status) };
        match console.format {
            _ if state == CheckState::Running => continue,
            OutputFormat::Json => {
                let name = step.name();
                let state = state.name();
                console.json(&StageJson { name, state, detail: &detail, fix: fix.as_deref() })?;
            }
            OutputFormat::Table => {
                let word = if state == CheckState::Failed { "FAILED" } else { state.name() };
                console.line(&format!("{:<8}  {word:<7}  {}", step.name(), text::escape(&detail)))?;
                if let Some(fix) = fix {
                    console.line(&format!("{:<8}  {:<7}  {}", "", "fix", text::escape(&fix)))?;
                }
            }
        }
        console.flush()?;
        if state == CheckState::Failed {
            status = Status::Error;
        }
    }
}
