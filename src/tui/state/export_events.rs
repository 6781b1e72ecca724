//! Follows the export in the background, and says how it ended.

use super::{BackgroundExport, ExportStage, MessageLevel, State};
use crate::engine::decoding::{ExportEvent, Exported};
use crate::model::text;
use crate::tui::content::counted;

impl State {
    pub(super) fn follow_export(&mut self) {
        while let Some(BackgroundExport { stage, .. }) = &mut self.export
            && let ExportStage::Running(events, progress) = stage
            && let Some(event) = events.next()
        {
            match event {
                ExportEvent::Progress(latest) => *progress = latest,
                ExportEvent::Failed(problem) => *stage = ExportStage::Failed(problem),
                ExportEvent::Done(exported) => self.finish_export(*exported),
            }
        }
    }

    pub fn finish_export(&mut self, Exported { summary, bytes, undecoded }: Exported) {
        let Some(export) = &mut self.export else { return };
        let gaps = counted(summary.gaps.len() as u64, "gap", "gaps");
        let Some(bytes) = bytes else {
            let first = summary.gaps.first().map(ToString::to_string).unwrap_or_default();
            let words = format!("No file was written, since the read had {gaps}. The first: {first}");
            return export.stage = ExportStage::Incomplete(words);
        };
        let records = counted(summary.records, "record", "records");
        let mut words =
            vec![format!("Exported {records} ({}) to {}", text::size(bytes), export.request.path.display())];
        words.extend((!summary.complete()).then(|| format!("the read had {gaps}")));
        words.extend((undecoded > 0).then(|| format!("{undecoded} did not decode")));
        words.extend(summary.warnings.first().map(|warning| warning.message.clone()));
        self.export = None;
        self.say_as(if words.len() > 1 { MessageLevel::Warning } else { MessageLevel::Plain }, words.join("; "));
    }
}
