//! What a change asks of the engine, and what it leaves out of date on screen.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;

use super::journal::{self, Journal};
use crate::changes::{ChangeEvent, ChangePlan, ChangeRequest, ConfirmedPlan, Item, PlanSummary};
use crate::diagnosis::produce_path::probe::Readings;
use crate::model::ErrorCode;
use crate::model::Problem;
use crate::model::text::read_user_file;
use crate::records::Start;
use crate::tui::state::{Answers, Effects, State, View};

const OPERATOR_DELAY: Duration = Duration::from_secs(3);

/// What a filled form comes to.
pub enum Wish {
    Change(ChangeRequest),
    Probe(String),
    /// A change that is made of a text. With the ending of a file's name, the user edits the text first.
    Written(Source, Option<&'static str>, FromText),
}

pub type FromText = Box<dyn FnOnce(String) -> ChangeRequest>;

pub enum Source {
    Text(&'static str),
    File(PathBuf),
    Record { topic: String, partition: i32, offset: i64 },
    LatestSchema(String),
}

pub struct Planned {
    pub plan: ChangePlan,
    /// A probe's, which fill as it runs.
    pub readings: Option<Readings>,
}

pub fn fetch(source: Source, to_edit: bool, effects: &mut Effects) -> Answers<Result<String, Problem>> {
    match source {
        Source::Text(text) => effects.compute(move || Ok(text.to_owned())),
        Source::File(path) => effects.compute(move || read_user_file(&path)),
        Source::Record { topic, partition, offset } => effects
            .ask_once(move |engine| async move { engine.changes().draft(&topic, partition, offset, to_edit).await }),
        Source::LatestSchema(subject) => effects.ask_once(|engine| async move {
            match engine.schema_text(subject, None).await {
                Err(problem) if problem.code == ErrorCode::NotFound => Ok(String::new()),
                found => found.map(|schema| schema.text),
            }
        }),
    }
}

pub fn plan(change: ChangeRequest, effects: &mut Effects) -> Answers<Result<Planned, Problem>> {
    effects.ask_once(|engine| async move { Ok(Planned { plan: engine.plan(change).await?, readings: None }) })
}

pub fn plan_probe(topic: String, effects: &mut Effects) -> Answers<Result<Planned, Problem>> {
    effects.ask_once(|engine| async move {
        let (plan, readings) = engine.plan_probe(&topic).await?;
        Ok(Planned { plan, readings: Some(readings) })
    })
}

/// The only way from the screen to a changing request.
pub fn apply(confirmed: ConfirmedPlan, stop: Arc<Notify>, effects: &mut Effects) -> Answers<ChangeEvent> {
    effects.ask(|engine, replies| async move {
        let mut job = engine.apply(confirmed);
        loop {
            let event = tokio::select! {
                event = job.next() => event,
                () = stop.notified() => {
                    job.cancel();
                    continue;
                }
            };
            let event = event.unwrap_or_else(|| ChangeEvent::Failed(broke_off()));
            let is_last = matches!(event, ChangeEvent::Done(_) | ChangeEvent::Failed(_));
            replies.send(event).await;
            if is_last {
                return;
            }
        }
    })
}

/// Nobody else can stop the demo's consumers, so klane does, once the user has had time to read who they are.
pub fn play_operator(group: String, effects: &mut Effects) -> Answers<()> {
    effects.ask_once(|engine| async move {
        tokio::time::sleep(OPERATOR_DELAY).await;
        let Some(url) = engine.settings().decoding.registry.as_ref().and_then(|it| it.urls.first()) else { return };
        let url = format!("{}/groups/{group}/stop", url.trim_end_matches('/'));
        let agent: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
        // If this fails, the change goes on waiting, and says for whom.
        let _ = tokio::task::spawn_blocking(move || agent.post(url).send_empty().map(drop)).await;
    })
}

pub fn broke_off() -> Problem {
    Problem::new(ErrorCode::Internal, "the work broke off", "This is a bug in klane; its log has the cause.")
}

/// The engine has waited for the projection. Records and the journal are not in it, so their views read again.
pub fn refresh_views(state: &mut State, outline: &PlanSummary) {
    let touched: BTreeSet<&str> = (outline.steps.iter())
        .filter_map(|step| match &step.item {
            Item::Records { topic, .. } | Item::LogStart { topic, .. } | Item::Topic { topic } => Some(topic.as_str()),
            _ => None,
        })
        .collect();
    let effects = &mut state.effects;
    let mut was_restarted = false;
    state.views.retain_mut(|view| {
        let lies_on_restarted = std::mem::take(&mut was_restarted);
        match view {
            View::Records(browser)
                if browser.scope.topic().map_or(!touched.is_empty(), |topic| touched.contains(topic)) =>
            {
                browser.restart(Start::Edge);
                was_restarted = true;
            }
            View::Sheet(sheet) if sheet.crumb() == journal::CRUMB => *sheet = Box::new(Journal::read(effects)),
            // Its record was the selected one of that list.
            View::Inspector(_) => return !lies_on_restarted,
            _ => {}
        }
        true
    });
}
