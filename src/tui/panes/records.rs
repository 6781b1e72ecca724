//! A page of records or a search's results, with what they cover.

use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::style::Style;

use super::record_table::{Line, RecordTable};
use super::{figures, index, inspector, notices, prompt};
use crate::model::GapReason;
use crate::model::Hit;
use crate::model::text;
use crate::records::{Order, ReadProgress};
use crate::tui::content::{counted, grouped};
use crate::tui::keys::Command;
use crate::tui::sheets::trace::histogram;
use crate::tui::state::{Browser, Edge, Effort, Inspector, State};
use crate::tui::widgets::{Canvas, Panel, Text, progress_bar, span};

/// `inspector` has the focus, beside the list.
pub fn draw(state: &State, canvas: &mut Canvas, area: Rect, browser: &Browser, inspector: Option<&Inspector>) {
    let above = query_lines(state, canvas, browser, area);
    let trouble = browser.failure.as_ref().filter(|_| !browser.window.rows.is_empty());
    let mut below = vec![(coverage(state, canvas, browser, area.width), stop_hint(state, canvas, browser))];
    let what = if browser.scope.is_search() { "match" } else { "record" };
    let missed = |(partition, offset)| {
        canvas.warning(format!("No {what} at p{partition} @ {offset}: the list opened at the nearest"))
    };
    below.extend(browser.missed.map(|place| (missed(place), Text::new())));
    below.extend(index::beneath(state, canvas, browser));
    below.extend(notices::headline(state, canvas, &browser.findings, trouble));
    let heights = [Constraint::Length(above.len() as u16), Constraint::Fill(1), Constraint::Length(below.len() as u16)];
    let [top, mut list, bottom] = Layout::vertical(heights).areas(area);
    canvas.lines(top.inner(Margin::new(1, 0)), &above);
    for (row, (left, right)) in bottom.inner(Margin::new(1, 0)).rows().zip(&below) {
        canvas.line_ends(row, left, right);
    }

    list = histogram::beneath(state, canvas, list, browser);
    if state.is_split() && browser.selected().is_some() {
        let share = state.side_width(inspector.is_some());
        let side;
        [list, side] = Layout::horizontal([Constraint::Fill(1), Constraint::Length(share)]).areas(list);
        match inspector.or(state.preview.as_ref()) {
            Some(shown) => inspector::draw(state, canvas, side, shown, inspector.is_some()),
            None => {
                let inside = canvas.panel(side, Panel::default());
                let size = text::size(
                    browser.selected().and_then(Hit::record).map_or(0, |record| record.view().size() as u64),
                );
                canvas.placard(
                    inside,
                    &[(format!("{size}: {} opens it", state.way_to(Command::Open)), canvas.theme.muted)],
                );
            }
        }
    }
    draw_list(state, canvas, list, browser, inspector.is_none());
}

fn query_lines(state: &State, canvas: &Canvas, browser: &Browser, area: Rect) -> Vec<Text> {
    let Some(query) = &browser.scope.selection.query else { return Vec::new() };
    let typed = vec![span("/ ", canvas.theme.key), span(&browser.scope.query_text, canvas.theme.title)];
    let meaning = canvas.muted(format!("  {}", prompt::in_glyphs(state, &query.explain())));
    if area.height >= 30 { vec![typed, meaning] } else { vec![[typed, canvas.plain(" "), meaning].concat()] }
}

fn draw_list(state: &State, canvas: &mut Canvas, area: Rect, browser: &Browser, focused: bool) {
    let window = &browser.window;
    let limits = browser.scope.limits(|millis| state.clock.in_full(millis));
    let panel = Panel {
        focused,
        title: canvas.title(if browser.scope.is_search() { "Matches" } else { "Records" }),
        status: canvas.muted(if browser.order == Order::Newest { "newest first" } else { "oldest first" }),
        note: canvas.dotted(limits.iter().map(|limit| vec![span(limit, canvas.theme.accent)])),
        position: canvas.muted(position(canvas, browser)),
    };
    let inside = canvas.panel(area, panel);
    let shown = window.cursor.window(window.rows.len(), inside.height.saturating_sub(1).into());
    if window.rows.is_empty() {
        let words = why_empty(state, canvas, browser, !limits.is_empty());
        return canvas.placard(inside, &words);
    }
    let selected = Some(window.cursor.index - shown.start);
    let lines = window.rows.range(shown).map(Line::Record).collect();
    let (scope, fields, shift) = (&browser.scope, &browser.columns, browser.shift);
    RecordTable { scope, fields, lines, selected, focused, shift, sorted: None }.draw(state, canvas, inside);
}

/// The length of the list, or as much as is known of it, with its bound.
fn extent(canvas: &Canvas, browser: &Browser) -> (&'static str, u64) {
    let is_whole = browser.findings.gaps.iter().all(|gap| gap.reason == GapReason::Undecodable);
    let listed = browser.window.rows_above.unwrap_or(0) + browser.window.rows.len() as u64;
    let running = browser.counting.iter().chain(browser.reading.iter().map(|(_, running)| running));
    let counted = running.filter(|_| browser.scope.is_search()).map(|running| running.progress.matched).max();
    let may_be_fewer = browser.window.rows.iter().any(|row| row.hit.preview().is_some_and(|it| it.may_be_gone));
    match browser.length() {
        Some(length) if is_whole && may_be_fewer => (canvas.glyphs.at_most, length),
        Some(length) => (if is_whole { "" } else { canvas.glyphs.at_least }, length),
        None => (canvas.glyphs.at_least, listed.max(counted.unwrap_or(0))),
    }
}

fn position(canvas: &Canvas, browser: &Browser) -> String {
    let Some(position) = browser.position().filter(|_| browser.selected().is_some()) else { return String::new() };
    match extent(canvas, browser) {
        (bound, _) if !bound.is_empty() && !browser.scope.is_search() => grouped(position + 1),
        (bound, length) => format!("{}/{bound}{}", grouped(position + 1), grouped(length)),
    }
}

fn why_empty(state: &State, canvas: &Canvas, browser: &Browser, is_limited: bool) -> Vec<(String, Style)> {
    if let Some(problem) = &browser.failure {
        return figures::problem(canvas, problem);
    }
    let theme = canvas.theme;
    let findings = &browser.findings;
    let noun = if browser.scope.is_search() { "matches" } else { "records" };
    let notices = state.way_to(Command::Notices);
    let mut words = vec![match browser.reading {
        _ if browser.stopped => (format!("No {noun} before it was stopped"), theme.warning),
        _ if !findings.gaps.is_empty() => {
            (format!("No {noun} in what could be read; {notices} lists the gaps"), theme.warning)
        }
        Some(_) => (
            format!("{}{}", if browser.scope.is_search() { "Searching" } else { "Reading" }, canvas.glyphs.ellipsis),
            theme.muted,
        ),
        None if is_limited => (format!("No {noun} within these limits"), theme.text),
        None => (format!("No {noun}"), theme.text),
    }];
    words.extend(findings.warnings.iter().take(3).map(|warning| (warning.message.clone(), theme.warning)));
    words
}

/// One line on what has been read, and what has not.
pub fn coverage(state: &State, canvas: &Canvas, browser: &Browser, width: u16) -> Text {
    let working = |verb: &str, progress: ReadProgress| {
        let bar = if width >= 60 {
            [progress_bar(canvas, progress.done, progress.total, 10), canvas.plain(" ")].concat()
        } else {
            Text::new()
        };
        match (progress.waiting, progress.total) {
            (Some(waiting), _) => canvas.warning(waiting.to_string()),
            (_, 0) => canvas.muted(format!("{verb}{}", canvas.glyphs.ellipsis)),
            (_, total) => [
                canvas.plain(format!("{verb} ")),
                bar,
                canvas.plain(format!("{}/{}", text::count(progress.done), text::count(total))),
            ]
            .concat(),
        }
    };
    let (bound, length) = extent(canvas, browser);
    let is_search = browser.scope.is_search();
    let verdict = match (&browser.reading, &browser.counting) {
        _ if browser.stopped => canvas.warning("stopped; scroll past the end to go on"),
        _ if browser.failure.is_some() => canvas.error("could not read; trying again"),
        (Some((_, running)), _) if is_search => working("scanning", running.progress),
        (_, Some(running)) => working("counting", running.progress),
        (Some((_, running)), _) if running.progress.waiting.is_some() => working("reading", running.progress),
        (Some(_), _) => canvas.muted(format!("reading{}", canvas.glyphs.ellipsis)),
        _ if browser.findings.is_only_unchecked() => {
            canvas.warning(format!("late records not checked; {} checks", state.way_to(Command::Bottom)))
        }
        _ if !browser.findings.gaps.is_empty() => canvas.warning("incomplete"),
        _ if browser.scope.is_offline() || bound == canvas.glyphs.at_most => Text::new(),
        _ if is_search && !bound.is_empty() => canvas.muted("more as you scroll"),
        _ => canvas.good(if bound.is_empty() { "complete" } else { "no gaps" }),
    };
    if is_search {
        let idle = browser.reading.is_none() && browser.counting.is_none() && !browser.stopped;
        let effort = browser.effort.filter(|_| idle).map(|Effort { indexed, scanned, took }| {
            let took = if took.as_secs() < 60 && took.as_secs() > 0 {
                format!("{:.1}s", took.as_secs_f32())
            } else {
                text::span(took)
            };
            match (indexed, scanned) {
                (0, _) => format!("{} scanned in {took}", grouped(scanned)),
                (_, 0) => format!("{} from the index in {took}", text::count(indexed)),
                _ => format!("{} from the index, {} scanned, in {took}", text::count(indexed), text::count(scanned)),
            }
        });
        let found = canvas.title(format!("{bound}{}", counted(length, "match", "matches")));
        return canvas.dotted([found, verdict, canvas.muted(effort.unwrap_or_default())]);
    }
    let (first, last) = if browser.order == Order::Newest { ("newest", "oldest") } else { ("oldest", "newest") };
    let read = counted(browser.window.rows.len() as u64, "record", "records");
    let span = match (browser.ends_at(Edge::Top), browser.ends_at(Edge::Bottom)) {
        _ if browser.window.rows.is_empty() => String::new(),
        (true, true) => read,
        (true, false) => format!("the {first} {read}; more below"),
        (false, true) => format!("the {last} {read}; more above"),
        (false, false) => format!("{read}; more above and below"),
    };
    let began = browser.began_millis.filter(|_| !browser.scope.is_offline());
    let as_of = began.map(|millis| format!("as of {}", state.clock.format(millis, "%H:%M:%S")));
    canvas.dotted([canvas.plain(span), verdict, canvas.muted(as_of.unwrap_or_default())])
}

fn stop_hint(state: &State, canvas: &Canvas, browser: &Browser) -> Text {
    match browser.scope.is_search() && !browser.stopped && (browser.reading.is_some() || browser.counting.is_some()) {
        true => vec![span(state.way_to(Command::Stop), canvas.theme.key), span(" stop", canvas.theme.muted)],
        false => Text::new(),
    }
}
