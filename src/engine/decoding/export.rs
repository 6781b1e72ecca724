//! Writing records to a file, as a job with progress that can be cancelled.

use std::path::PathBuf;
use std::sync::Arc;

use crate::engine::Engine;
use crate::model::{ErrorCode, Hit, Job, JobSender, Problem};
use crate::payload::Formats;
use crate::payload::export::{ExportFormat, ExportWriter, WholeFile};
use crate::records::{ReadEvent, ReadProgress, ReadSummary, Selection};

/// The records to export: a read from Kafka, or some that are in memory.
#[derive(Clone)]
pub enum ExportSource {
    /// Everything that matches, up to the end offsets at the start.
    Selection(Selection),
    /// Records that the front end already holds, such as those marked or loaded, in this order.
    Hits(Vec<Hit>, Formats),
}

/// What to export, in which format, to which file.
#[derive(Clone)]
pub struct ExportRequest {
    pub source: ExportSource,
    /// `Column::parse_list` and `Template`'s `parse` make one from what a user types.
    pub layout: ExportFormat,
    pub path: PathBuf,
    /// Without it, a file that is there fails the export at once, with the code `exists`.
    pub overwrite: bool,
    /// Without it, a read that has gaps leaves no file. A cancelled one leaves one only if it can also be resumed.
    pub allow_gaps: bool,
}

/// What a front end hears during an export.
#[derive(Debug)]
pub enum ExportEvent {
    /// The first comes as soon as the file is known to be free.
    Progress(ReadProgress),
    /// The last event, like `Failed`.
    Done(Box<Exported>),
    /// There is no file.
    Failed(Problem),
}

/// What a finished export wrote and covered.
#[derive(Debug)]
pub struct Exported {
    pub summary: ReadSummary,
    /// The file's size, or `None` if gaps or a cancellation left none.
    pub bytes: Option<u64>,
    /// Records that did not decode, in a layout that cannot say so itself.
    pub undecoded: u64,
}

impl Engine {
    /// The file appears whole or not at all.
    pub fn export_to_file(&self, request: ExportRequest) -> Job<ExportEvent> {
        let (job, sender) = Job::new(1);
        let engine = self.clone();
        self.0.runtime.spawn_blocking(move || {
            let outcome = engine.write_file(request, &sender).map(Box::new);
            let _ = sender.events.blocking_send(outcome.map_or_else(ExportEvent::Failed, ExportEvent::Done));
        });
        job
    }

    fn write_file(&self, request: ExportRequest, sender: &JobSender<ExportEvent>) -> Result<Exported, Problem> {
        let mut file = WholeFile::create(&request.path, request.overwrite)?;
        sender.send_if_room(ExportEvent::Progress(ReadProgress::default()));
        let writer = Arc::new(ExportWriter::new(request.layout, false));
        let mut bytes = 0;
        let mut write = |lines: &[u8]| {
            bytes += lines.len() as u64;
            file.write(lines)
        };
        let summary = match request.source {
            ExportSource::Hits(hits, formats) => {
                let Some(records) = hits.iter().map(Hit::record).collect::<Option<Vec<_>>>() else {
                    let cause = "some of these rows come from the index, which holds only the start of each record";
                    return Err(Problem::new(ErrorCode::Usage, cause, "Export the whole search instead."));
                };
                let mut lines = Vec::new();
                writer.begin(&mut lines);
                for run in records.chunk_by(|left, right| left.topic == right.topic).flat_map(|run| run.chunks(256)) {
                    let decoder = self.waiting_decoder(&run[0].topic, &formats);
                    run.iter().for_each(|record| writer.write(&mut lines, &record.view(), &decoder));
                    write(&std::mem::take(&mut lines))?;
                }
                write(&lines)?;
                ReadSummary { records: records.len() as u64, ..ReadSummary::default() }
            }
            ExportSource::Selection(selection) => {
                let mut job = self.export_lines(selection, writer.clone());
                let ended = || Problem::new(ErrorCode::Internal, "the read ended early", "This is a fault in klane.");
                loop {
                    let event = self.0.runtime.block_on(job.next_or_cancel_on(sender.cancellation.cancelled()));
                    match event.ok_or_else(ended)? {
                        ReadEvent::Records(lines) => write(&lines)?,
                        ReadEvent::Progress(progress) => sender.send_if_room(ExportEvent::Progress(progress)),
                        ReadEvent::Done(summary) => break summary,
                        ReadEvent::Failed(_) if job.is_cancelled() => break ReadSummary::default(),
                        ReadEvent::Failed(problem) => return Err(problem),
                    }
                }
            }
        };
        let is_abandoned = sender.is_cancelled() && summary.next.is_none() || sender.events.is_closed();
        let is_wanted = !is_abandoned && (summary.complete() || request.allow_gaps);
        let bytes = is_wanted.then(|| file.finish().map(|()| bytes)).transpose()?;
        Ok(Exported { summary, bytes, undecoded: writer.undecoded() })
    }
}
