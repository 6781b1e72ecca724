//! What a list of records says of its topic's index, or of the lack of one.

use std::time::Duration;

use crate::engine::index::SyncProgress;
use crate::model::text;
use crate::tui::content::grouped;
use crate::tui::keys::Command;
use crate::tui::state::{Browser, State};
use crate::tui::widgets::{Canvas, Text, progress_bar, span};

/// A scan that takes this long is worth an index.
const SLOW_SCAN: Duration = Duration::from_secs(2);

pub fn progress(canvas: &Canvas, sync: &SyncProgress) -> Text {
    if sync.total == 0 {
        return canvas.muted(format!("syncing{}", canvas.glyphs.ellipsis));
    }
    let done = format!(" {}/{}", text::count(sync.done), text::count(sync.total));
    canvas.dotted([
        [progress_bar(canvas, sync.done, sync.total, 10), canvas.plain(done)].concat(),
        canvas.muted(sync.rate.map(|rate| format!("{}/s", text::count(rate as u64))).unwrap_or_default()),
        canvas.muted(
            sync.left.map(|left| format!("{} left", text::span(left.max(Duration::from_secs(1))))).unwrap_or_default(),
        ),
    ])
}

/// How long ago a time in epoch milliseconds was.
pub fn ago(state: &State, millis: i64) -> String {
    match u64::try_from(state.clock.now.epoch_millis.saturating_sub(millis)) {
        Ok(age @ 1000..) => format!("{} ago", text::span(Duration::from_millis(age))),
        _ => "just now".into(),
    }
}

/// Lines for beneath the list, each with a hint for its right end.
pub fn beneath(state: &State, canvas: &Canvas, browser: &Browser) -> Vec<(Text, Text)> {
    let hint = |command, label: &str| {
        vec![span(state.way_to(command), canvas.theme.key), span(format!(" {label}"), canvas.theme.muted)]
    };
    let status = state.index_of(&browser.scope);
    let running = browser.reading.iter().map(|(_, running)| running).chain(&browser.counting);
    let longest = running.map(|it| state.clock.age(it.started)).chain(browser.effort.map(|it| it.took)).max();
    let is_slow = browser.scope.is_search() && longest >= Some(SLOW_SCAN) && browser.failure.is_none();
    let about_the_index = match status.map(|status| (status, &status.sync, &status.problem)) {
        _ if browser.scope.is_offline() => {
            let synced = status.and_then(|it| it.synced_ms).map(|at| format!(", synced {}", ago(state, at)));
            let way_back = if state.is_cut_off() { Text::new() } else { hint(Command::Offline, "go online") };
            Some((canvas.warning(format!("OFFLINE: only what the index has{}", synced.unwrap_or_default())), way_back))
        }
        // A short catch-up would only make the list jump.
        Some((_, Some(sync), _)) if sync.left.is_some_and(|left| left >= SLOW_SCAN) || sync.total >= 50_000 => {
            Some(([canvas.plain("indexing "), progress(canvas, sync)].concat(), hint(Command::ShowIndexes, "indexes")))
        }
        Some((status, _, Some(problem))) if !status.usable => Some((
            canvas.warning(format!("The index is not used: {}", problem.cause)),
            hint(Command::ShowIndexes, "indexes"),
        )),
        None if is_slow && browser.scope.topic().is_some() && !state.is_cut_off() => {
            Some((hint(Command::IndexTopic, "indexes this topic, so that later searches need no scan"), Text::new()))
        }
        _ => None,
    };
    let doubtful = browser.window.rows.iter().filter(|row| row.hit.preview().is_some_and(|it| it.may_be_gone));
    let gone = browser.window.rows.iter().filter(|row| row.is_gone).count();
    let unverified = doubtful.filter(|row| !row.is_gone).count();
    let counts = [(unverified, "marked ? may be gone from Kafka"), (gone, "gone from Kafka since it was indexed")];
    let counts = counts.into_iter().filter(|(count, _)| *count > 0);
    let doubts =
        canvas.dotted(counts.map(|(count, words)| canvas.warning(format!("{} {words}", grouped(count as u64)))));
    about_the_index.into_iter().chain((!doubts.is_empty()).then(|| (doubts, Text::new()))).collect()
}
