//! The bottom line: the keys that matter here, as the keymap has them.

use ratatui::layout::{Margin, Rect};

use crate::model::dead_letter::DeadLetter;
use crate::tui::content::Tab;
use crate::tui::keys::Command::{self, *};
use crate::tui::keys::Context;
use crate::tui::state::{Pane, State, Tone, View};
use crate::tui::widgets::{Canvas, Text, span, width_of, wrap};

const MESSAGE_LINES: usize = 3;

/// Most useful first: the last ones give way on a narrow screen.
fn hints(state: &State) -> Vec<(Command, &'static str)> {
    let searching = state.scope().is_some_and(|scope| scope.is_search());
    let tail = || {
        let pause = if state.live().is_some_and(|live| live.paused) { "resume" } else { "pause" };
        vec![(Pause, pause), (Find, "filter"), (Open, "inspect"), (Follow, "now"), (Sort, "sort"), (Copy, "copy")]
    };
    match (state.views.last(), state.home.focus) {
        (None, _) if state.snapshot.topology.is_none() => vec![(Redraw, "try now"), (Quit, "quit")],
        (None, Pane::Topics) => vec![
            (Open, "records"),
            (Find, "filter"),
            (Follow, "follow"),
            (Describe, "details"),
            (NextPane, "pane"),
            (Sort, "sort"),
            (Jump, "jump"),
            (IndexTopic, "index"),
            (Mark, "mark"),
            (Zoom, "zoom"),
            (ShowAll, "internal"),
            (Quit, "quit"),
        ],
        (None, Pane::Groups) => vec![
            (Open, "details"),
            (Find, "filter"),
            (ShowAll, if state.home.shows_all_groups { "this topic" } else { "all groups" }),
            (NextPane, "pane"),
            (Sort, "sort"),
            (Zoom, "zoom"),
            (Quit, "quit"),
        ],
        (None, Pane::Lanes) => {
            vec![(Open, "in full"), (Redraw, "read now"), (NextPane, "pane"), (Zoom, "zoom"), (Quit, "quit")]
        }
        (None, Pane::Tail) => [tail(), vec![(Zoom, "zoom"), (NextPane, "pane")]].concat(),
        (Some(View::Tail(_)), _) => [tail(), vec![(FindValue, "this key"), (Partitions, "partitions")]].concat(),
        (Some(View::Records(_)), _) => {
            let mut hints = vec![(Open, "inspect"), (Find, "search"), (Follow, "follow")];
            hints.extend(searching.then_some((NextMatch, "next")));
            hints.extend((!state.marks.is_empty()).then_some((Diff, "diff")));
            hints.extend([
                (Goto, "go to"),
                (Order, "order"),
                (Copy, "copy"),
                (Export, "export"),
                (TraceValue, "trace"),
                (Histogram, "over time"),
                (Values, "values"),
                (KeyHistory, "versions"),
                (Mark, "mark"),
                (Formats, "formats"),
                (FindValue, "this key"),
                (Partitions, "partitions"),
                (Since, "since"),
                (Until, "until"),
                (Reload, "reload"),
                (Zoom, "zoom"),
            ]);
            hints
        }
        (Some(View::Inspector(inspector)), _) => {
            let tab = inspector.spec.tab;
            let has_lines = inspector.lines().is_some();
            let has_schema = inspector.layout.as_ref().is_some_and(|layout| layout.reading.schema.is_some());
            let offers = [
                (NextPane, "view", true),
                (Fold, "fold", has_lines && tab != Tab::Meta),
                (Find, "find", true),
                (NextMatch, "match", searching || !inspector.sought.is_empty()),
                (Copy, "copy", true),
                (Narrow, "filter", has_lines),
                (TraceValue, "trace", has_lines),
                (
                    Original,
                    "original",
                    inspector.spec.hit.record().is_some_and(|record| DeadLetter::read(&record.view()).is_some()),
                ),
                (Column, "column", has_lines && tab == Tab::Value),
                (NextRecord, "next", true),
                (Schema, "schema", has_schema),
                (FindValue, "this value", has_lines),
                (CopyPath, "path", has_lines),
                (Pager, "pager", true),
                (Save, "save", true),
                (Formats, "formats", true),
            ];
            offers.into_iter().filter(|offer| offer.2).map(|(command, label, _)| (command, label)).collect()
        }
        (Some(View::Topic(details)), _) => {
            let open = if details.on_lower { "group" } else { "records" };
            vec![
                (Open, open),
                (NextPane, "pane"),
                (Configs, "configs"),
                (Follow, "follow"),
                (Sort, "sort"),
                (Find, "filter"),
            ]
        }
        (Some(View::Group(details)), _) => {
            let open = if details.on_lower { "its partitions" } else { "next unread record" };
            vec![(Open, open), (NextPane, "pane"), (Sort, "sort"), (Find, "filter"), (Copy, "copy")]
        }
        (Some(View::Sheet(sheet)), _) => sheet.hints(),
        (Some(View::Page(_)), _) => vec![(Down, "down"), (Up, "up"), (PageDown, "page")],
    }
}

pub fn draw(state: &State, canvas: &mut Canvas, area: Rect) {
    let area = area.inner(Margin::new(1, 0));
    let theme = canvas.theme;
    let hint = |(command, label): (Command, &str)| {
        let key = state.setup.keymap.hint(state.context(), command)?;
        Some(vec![span(key, theme.key), span(format!(" {label}"), theme.muted)])
    };
    let gap = span("  ", theme.text);
    let way_out = if state.views.is_empty() { (Palette, "command") } else { (Back, "back") };
    let right = match state.sequence.typed() {
        typed if typed.is_empty() => {
            [way_out, (Help, "help")].into_iter().filter_map(hint).collect::<Vec<_>>().join(&gap)
        }
        typed => vec![span(format!("{typed:>16}"), theme.key)],
    };
    let mut left = Text::new();
    let is_stranded = state.is_cut_off() && state.scope().is_none() && state.context() != Context::Indexes;
    let offline = (is_stranded && !state.indexes.topics.is_empty()).then_some((ShowIndexes, "search offline"));
    let mut hints = hints(state);
    if !matches!(state.views.last(), Some(View::Sheet(_))) {
        hints.insert(hints.len().min(2), (ShowChanges, "change"));
    }
    hints.retain(|(command, _)| state.setup.site.writable || !command.spec().writes);
    for hint in offline.into_iter().chain(hints).filter_map(hint) {
        if width_of(&left) + width_of(&hint) + width_of(&right) + 2 > area.width.into() {
            break;
        }
        left.extend(hint.into_iter().chain([gap.clone()]));
    }
    left.pop();
    match state.message.as_ref().filter(|message| message.tone == Tone::Plain) {
        Some(message) => canvas.line(area, &[span(&message.text, theme.accent)]),
        None => canvas.line_ends(area, &left, &right),
    }
}

/// A warning or an error gets lines of its own above the footer. Other messages take the footer's place.
pub fn message(state: &State, canvas: &Canvas, screen: Rect) -> Vec<Text> {
    let Some(message) = &state.message else { return Vec::new() };
    let (glyph, style) = match message.tone {
        Tone::Plain => return Vec::new(),
        Tone::Warning => (canvas.glyphs.warning, canvas.theme.warning),
        Tone::Error => (canvas.glyphs.error, canvas.theme.error),
    };
    let mut lines = wrap(&format!("{glyph} {}", message.text), style, screen.width.saturating_sub(2).into());
    // Warnings at the start all come at once, and only the last is on show.
    let has_company = state.past_messages.iter().filter(|past| past.at.instant == message.at.instant).count() > 1;
    if has_company || lines.len() > MESSAGE_LINES {
        lines.truncate(MESSAGE_LINES);
        lines.push(canvas.muted(format!("{} shows the rest", state.way_to(Notices))));
    }
    lines
}
