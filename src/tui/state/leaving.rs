//! Quitting, and leaving for another cluster, which end whatever is running.

use super::{Effect, ExportStage, State, ViewRequest};

impl State {
    /// `effect` quits or switches. If that would end work, the user is asked first.
    pub fn leave(&mut self, effect: Effect) {
        let export = self.export.as_ref().filter(|export| matches!(export.stage, ExportStage::Running(..)));
        let export =
            export.map(|export| format!("The export to {} would leave no file.", export.request.path.display()));
        let syncs = self.asked_syncs.iter().map(|topic| format!("The index of {topic} would stop where it is."));
        // Whoever quits is done with their searches.
        let reading = self.views.iter().filter(|view| view.is_reading() && matches!(effect, Effect::Switch(_)));
        let reads = reading.map(|view| format!("The read for {} would stop.", view.breadcrumbs().join(" ")));
        let losses: Vec<String> = export.into_iter().chain(syncs).chain(reads).collect();
        match losses.is_empty() {
            true => self.effects.push(effect),
            false => self.open(ViewRequest::Leave { effect, losses }),
        }
    }
}
