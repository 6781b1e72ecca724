//! How findings read, wherever they are shown.

use crate::diagnosis::{Coverage, Findings, Severity, StallStart, StallVerdict};
use crate::tui::content::grouped;
use crate::tui::state::State;
use crate::tui::widgets::{Canvas, Text};

pub fn marked(canvas: &Canvas, severity: Severity, words: impl AsRef<str>) -> Text {
    match severity {
        Severity::Critical => canvas.error(words),
        Severity::Warning => canvas.warning(words),
        Severity::Note => canvas.muted(format!("{} {}", canvas.glyphs.idle, words.as_ref())),
    }
}

pub fn verdict(canvas: &Canvas, verdict: StallVerdict, words: impl AsRef<str>) -> Text {
    let severity = match verdict {
        StallVerdict::Stuck => Severity::Critical,
        StallVerdict::Stalled | StallVerdict::Held | StallVerdict::Unattended => Severity::Warning,
        StallVerdict::Ordinary | StallVerdict::Queued | StallVerdict::Unknown => Severity::Note,
    };
    marked(canvas, severity, words)
}

pub fn since(state: &State, since: StallStart) -> String {
    since.words(&state.clock.format(since.onset.millis, "%Y-%m-%d %H:%M:%S %Z"))
}

pub fn tally(canvas: &Canvas, found: &Findings) -> Text {
    let counts = [(Severity::Critical, found.critical), (Severity::Warning, found.total - found.critical)];
    let counts = counts.into_iter().filter(|(_, count)| *count > 0);
    canvas.dotted(counts.map(|(severity, count)| marked(canvas, severity, grouped(count as u64))))
}

pub fn none(coverage: &Coverage) -> &'static str {
    match (coverage.gaps.is_empty(), coverage.undecided.is_empty()) {
        (true, true) => "Nothing wrong was found",
        (true, false) => "Nothing wrong was found so far; some groups are still being checked",
        (false, _) => "Nothing wrong was found so far; not all could be checked",
    }
}
