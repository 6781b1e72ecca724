//! An export of records, which goes on while the user does something else.

use crate::engine::decoding::{ExportEvent, ExportRequest};
use crate::model::Problem;
use crate::records::ReadProgress;
use crate::tui::task::{Task, TaskContext, TaskReceiver};

/// The one export that runs, or that ended with no file and waits to be seen.
pub struct BackgroundExport {
    pub request: ExportRequest,
    pub stage: ExportStage,
}

/// How far an export has come.
pub enum ExportStage {
    /// Dropping the answers cancels the export, which then leaves no file.
    Running(TaskReceiver<ExportEvent>, ReadProgress),
    /// With the gaps in words.
    Incomplete(String),
    Failed(Problem),
}

impl BackgroundExport {
    pub fn running(request: ExportRequest, events: TaskReceiver<ExportEvent>) -> Self {
        Self { request, stage: ExportStage::Running(events, ReadProgress::default()) }
    }
}

impl Task for ExportRequest {
    type Output = ExportEvent;
    async fn run(self, cx: TaskContext<Self::Output>) -> Option<Self::Output> {
        let mut job = cx.engine()?.export_to_file(self);
        loop {
            cx.send(job.next().await?).await;
        }
    }
}
