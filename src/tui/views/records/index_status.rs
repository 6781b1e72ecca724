//! What a list of records says of its topic's index, or of the lack of one.

use super::state::RecordsView;
use crate::tui::prelude::*;

/// A scan that takes this long is worth an index.
const SLOW_SCAN: Duration = Duration::from_secs(2);

/// Lines for beneath the list, each with a hint for its right end.
pub fn beneath(state: &State, canvas: &Canvas, view: &RecordsView) -> Vec<(Text, Text)> {
    let hint = |command, label: &str| {
        vec![span(state.shortcut(command), canvas.theme.key), span(format!(" {label}"), canvas.theme.muted)]
    };
    let status = state.index_of(&view.scope);
    let longest =
        view.running().map(|read| state.clock.age(read.started)).chain(view.stats.map(|stats| stats.took)).max();
    let is_slow = view.scope.is_search() && longest >= Some(SLOW_SCAN) && view.failure.is_none();
    let about_the_index = match status.map(|status| (status, &status.sync, &status.problem)) {
        _ if view.scope.is_offline() => {
            let synced =
                status.and_then(|status| status.synced_ms).map(|at| format!(", synced {}", figures::ago(state, at)));
            let way_back =
                if is_disconnected(&state.snapshot) { Text::new() } else { hint(Command::Offline, "go online") };
            Some((canvas.warning(format!("OFFLINE: only what the index has{}", synced.unwrap_or_default())), way_back))
        }
        // A short catch-up would only make the list jump.
        Some((_, Some(sync), _)) if sync.left.is_some_and(|left| left >= SLOW_SCAN) || sync.total >= 50_000 => Some((
            [canvas.plain("indexing "), figures::sync_progress(canvas, sync)].concat(),
            hint(Command::ShowIndexes, "indexes"),
        )),
        Some((status, _, Some(problem))) if !status.usable => Some((
            canvas.warning(format!("The index is not used: {}", problem.cause)),
            hint(Command::ShowIndexes, "indexes"),
        )),
        None if is_slow && view.scope.topic().is_some() && !is_disconnected(&state.snapshot) => {
            Some((hint(Command::IndexTopic, "indexes this topic, so that later searches need no scan"), Text::new()))
        }
        _ => None,
    };
    let doubtful = view.window.rows.iter().filter(|row| row.hit.preview().is_some_and(|preview| preview.may_be_gone));
    let gone = view.window.rows.iter().filter(|row| row.is_gone).count();
    let unverified = doubtful.filter(|row| !row.is_gone).count();
    let counts = [(unverified, "marked ? may be gone from Kafka"), (gone, "gone from Kafka since it was indexed")];
    let counts = counts.into_iter().filter(|(count, _)| *count > 0);
    let caveats =
        canvas.dotted(counts.map(|(count, words)| canvas.warning(format!("{} {words}", grouped(count as u64)))));
    about_the_index.into_iter().chain((!caveats.is_empty()).then(|| (caveats, Text::new()))).collect()
}
