//! Writing records to a file, as a job with progress that can be cancelled.

use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::{mpsc, watch};

use crate::engine::Engine;
use crate::model::ErrorCode;
use crate::model::Hit;
use crate::model::Problem;
use crate::payload::Formats;
use crate::payload::export::{ExportFormat, ExportWriter, WholeFile};
use crate::records::{ReadEvent, ReadProgress, ReadSummary, Selection};

pub enum ExportSource {
    /// Everything that matches, up to the end offsets at the start.
    Selection(Selection),
    /// Records that the front end already holds, such as those marked or loaded, in this order.
    Hits(Vec<Hit>, Formats),
}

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

#[derive(Debug)]
pub enum ExportEvent {
    Progress(ReadProgress),
    /// The last event, like `Failed`.
    Done(Box<Exported>),
    /// There is no file.
    Failed(Problem),
}

#[derive(Debug)]
pub struct Exported {
    pub summary: ReadSummary,
    /// The file's size, or `None` if gaps or a cancellation left none.
    pub bytes: Option<u64>,
    /// Records that did not decode, in a layout that cannot say so itself.
    pub undecoded: u64,
}

/// Dropping it cancels the export.
pub struct ExportJob {
    events: mpsc::Receiver<ExportEvent>,
    cancelled: watch::Sender<bool>,
}

impl ExportJob {
    /// `None` after `Done` or `Failed`. Safe to cancel.
    pub async fn next(&mut self) -> Option<ExportEvent> {
        self.events.recv().await
    }

    /// `Done` still comes.
    pub fn cancel(&self) {
        self.cancelled.send_replace(true);
    }
}

impl Engine {
    /// The file appears whole or not at all.
    pub fn export_to_file(&self, request: ExportRequest) -> ExportJob {
        let (sender, events) = mpsc::channel(1);
        let (cancelled, cancellation) = watch::channel(false);
        let engine = self.clone();
        self.0.runtime.spawn_blocking(move || {
            let outcome = engine.write_file(request, &sender, cancellation);
            let _ = sender.blocking_send(outcome.map_or_else(ExportEvent::Failed, |it| ExportEvent::Done(it.into())));
        });
        ExportJob { events, cancelled }
    }

    fn write_file(
        &self,
        request: ExportRequest,
        events: &mpsc::Sender<ExportEvent>,
        mut cancellation: watch::Receiver<bool>,
    ) -> Result<Exported, Problem> {
        let mut file = WholeFile::create(&request.path, request.overwrite)?;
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
                let mut is_cancelled = false;
                loop {
                    let event = self.0.runtime.block_on(async {
                        tokio::select! {
                            event = job.next() => Some(event),
                            _ = cancellation.wait_for(|&cancelled| cancelled), if !is_cancelled => None,
                        }
                    });
                    match event {
                        None => {
                            is_cancelled = true;
                            job.cancel();
                        }
                        Some(Some(ReadEvent::Records(lines))) => write(&lines)?,
                        // A front end that is busy misses a report, and gets the next.
                        Some(Some(ReadEvent::Progress(it))) => drop(events.try_send(ExportEvent::Progress(it))),
                        Some(Some(ReadEvent::Done(summary))) => break summary,
                        Some(Some(ReadEvent::Failed(_))) if is_cancelled => break ReadSummary::default(),
                        Some(Some(ReadEvent::Failed(problem))) => return Err(problem),
                        Some(None) => {
                            return Err(Problem::new(
                                ErrorCode::Internal,
                                "the read ended early",
                                "This is a fault in klane.",
                            ));
                        }
                    }
                }
            }
        };
        let is_abandoned = *cancellation.borrow() && summary.next.is_none() || events.is_closed();
        let is_wanted = !is_abandoned && (summary.complete() || request.allow_gaps);
        let bytes = is_wanted.then(|| file.finish().map(|()| bytes)).transpose()?;
        Ok(Exported { summary, bytes, undecoded: writer.undecoded() })
    }
}
