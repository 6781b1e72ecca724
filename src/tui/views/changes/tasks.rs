//! What a change asks of the engine.

use crate::changes::{ChangeEvent, ChangePlan, ChangeRequest, ConfirmedPlan, SampleRequest};
use crate::diagnosis::produce_path::probe::SharedProbeResults;
use crate::model::text::read_user_file;
use crate::tui::prelude::*;

const OPERATOR_DELAY: Duration = Duration::from_secs(3);

/// What a filled form comes to.
pub enum FormResult {
    Change(ChangeRequest),
    Probe(String),
    /// A change that is made of a text. With the ending of a file's name, the user edits the text first.
    Written(TextSource, Option<&'static str>, FromText),
}

impl From<ChangeRequest> for FormResult {
    fn from(change: ChangeRequest) -> Self {
        Self::Change(change)
    }
}

/// Makes a change of a text.
pub type FromText = Box<dyn FnOnce(String) -> ChangeRequest>;

/// Where the text of a change comes from.
pub enum TextSource {
    Sample(SampleRequest),
    File(PathBuf),
    Record { topic: String, partition: i32, offset: i64 },
    Records { topic: String, positions: Vec<(i32, i64)> },
    LatestSchema(String),
}

/// A plan that waits for the user's consent.
pub struct Planned {
    pub plan: ChangePlan,
    /// A probe's, which fill as it runs.
    pub readings: Option<SharedProbeResults>,
}

/// Reads the text that a change is made of.
pub struct FetchText {
    pub source: TextSource,
    pub to_edit: bool,
}

impl Task for FetchText {
    type Output = Result<String, Problem>;
    async fn run(self, cx: TaskContext<Self::Output>) -> Option<Self::Output> {
        Some(match self.source {
            TextSource::Sample(request) => cx.engine()?.changes().sample_record(request).await,
            TextSource::File(path) => blocking(move || read_user_file(&path)).await?,
            TextSource::Record { topic, partition, offset } => {
                cx.engine()?.changes().draft(&topic, partition, offset, self.to_edit).await
            }
            TextSource::Records { topic, positions } => cx.engine()?.exact_lines(&topic, &positions).await,
            TextSource::LatestSchema(subject) => match cx.engine()?.schema_text(subject, None).await {
                Err(problem) if problem.code == ErrorCode::NotFound => Ok(String::new()),
                found => found.map(|schema| schema.text),
            },
        })
    }
}

/// Plans a change, or the probe of a topic. It changes nothing.
pub enum MakePlan {
    Change(ChangeRequest),
    Probe(String),
}

impl Task for MakePlan {
    type Output = Result<Planned, Problem>;
    async fn run(self, cx: TaskContext<Self::Output>) -> Option<Self::Output> {
        let engine = cx.engine()?;
        Some(match self {
            Self::Change(change) => engine.plan(change).await.map(|plan| Planned { plan, readings: None }),
            Self::Probe(topic) => {
                engine.plan_probe(&topic).await.map(|(plan, readings)| Planned { plan, readings: Some(readings) })
            }
        })
    }
}

/// The only way from the screen to a changing request.
impl Task for ConfirmedPlan {
    type Output = ChangeEvent;
    async fn run(self, mut cx: TaskContext<Self::Output>) -> Option<Self::Output> {
        let mut job = cx.engine()?.apply(self);
        loop {
            tokio::select! {
                Some(Signal::Stop) = cx.signal() => job.cancel(),
                event = job.next() => match event.unwrap_or_else(|| ChangeEvent::Failed(broke_off("the work"))) {
                    last @ (ChangeEvent::Done(_) | ChangeEvent::Failed(_)) => return Some(last),
                    event => cx.send(event).await,
                },
            }
        }
    }
}

/// Nobody else can stop the demo's consumers, so klane does, once the user has had time to read who they are.
pub struct StopDemoGroup(pub String);

impl Task for StopDemoGroup {
    type Output = ();
    async fn run(self, cx: TaskContext<Self::Output>) -> Option<Self::Output> {
        tokio::time::sleep(OPERATOR_DELAY).await;
        let engine = cx.engine()?;
        let url = engine.settings().decoding.registry.as_ref()?.urls.first()?;
        let url = format!("{}/groups/{}/stop", url.trim_end_matches('/'), self.0);
        let agent: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
        // If this fails, the change goes on waiting, and says for whom.
        blocking(move || drop(agent.post(url).send_empty())).await
    }
}

/// Removes the files that kept the user's edits.
pub struct RemoveDrafts(pub Vec<PathBuf>);

impl Task for RemoveDrafts {
    type Output = ();
    async fn run(self, _: TaskContext<Self::Output>) -> Option<Self::Output> {
        blocking(move || self.0.into_iter().for_each(|path| drop(std::fs::remove_file(path)))).await
    }
}
