//! A page of records or a search's results, with what they cover.

use super::index_status;
use super::state::{ReadStats, RecordsView};
use super::window::Edge;
use crate::model::GapReason;
use crate::records::ReadProgress;
use crate::tui::prelude::*;
use crate::tui::views::inspector;

/// With `is_inspecting`, it leaves the pane beside the list to the inspector. Returns that pane's area.
pub fn draw(state: &State, canvas: &mut Canvas, area: Rect, view: &RecordsView, is_inspecting: bool) -> Rect {
    let above = query_lines(state, canvas, view, area);
    let failure = view.failure.as_ref().filter(|_| !view.window.rows.is_empty());
    let mut below = vec![(coverage(state, canvas, view, area.width), stop_hint(state, canvas, view))];
    let what = if view.scope.is_search() { "match" } else { "record" };
    let missed = |(partition, offset)| {
        canvas.warning(format!("No {what} at p{partition} @ {offset}: the list opened at the nearest"))
    };
    below.extend(view.missed.map(|place| (missed(place), Text::new())));
    below.extend(index_status::beneath(state, canvas, view));
    below.extend(read_gaps::headline(state, canvas, &view.gaps, failure).filter(|_| !canvas.is_export()));
    let heights = [Constraint::Length(above.len() as u16), Constraint::Fill(1), Constraint::Length(below.len() as u16)];
    let [top, mut list, bottom] = Layout::vertical(heights).areas(area);
    canvas.lines(top.inner(Margin::new(1, 0)), &above);
    for (row, (left, right)) in bottom.inner(Margin::new(1, 0)).rows().zip(&below) {
        canvas.line_ends(row, left, right);
    }

    if let Some(chart) = &view.chart {
        list = chart.draw_above(state, canvas, list, &view.scope);
    }
    let selected = view.selected().filter(|_| view.is_split(state.size) && !canvas.is_export());
    let share = if selected.is_some() { inspector::side_width(state.size, is_inspecting) } else { 0 };
    let [list, side] = Layout::horizontal([Constraint::Fill(1), Constraint::Length(share)]).areas(list);
    match (selected.filter(|_| !is_inspecting), &view.preview) {
        (None, _) => {}
        (_, Some(preview)) => inspector::draw_pane(state, canvas, side, preview, false),
        (Some(record), None) => {
            let inside = canvas.panel(side, Panel::default());
            let size = text::size(record.record().map_or(0, |record| record.view().size() as u64));
            canvas.placeholder(inside, &canvas.note(format!("{size}: {} opens it", state.shortcut(Command::Open))));
        }
    }
    draw_list(state, canvas, list, view, !is_inspecting);
    side
}

fn query_lines(state: &State, canvas: &Canvas, view: &RecordsView, area: Rect) -> Vec<Text> {
    let Some(query) = &view.scope.selection.query else { return Vec::new() };
    let typed = vec![span("/ ", canvas.theme.key), span(&view.scope.query_text, canvas.theme.title)];
    let meaning = canvas.muted(format!("  {}", figures::in_glyphs(state, &query.explain())));
    if area.height >= 30 { vec![typed, meaning] } else { vec![[typed, canvas.plain(" "), meaning].concat()] }
}

fn draw_list(state: &State, canvas: &mut Canvas, area: Rect, view: &RecordsView, focused: bool) {
    let window = &view.window;
    let limits = view.scope.limits(|millis| state.clock.in_full(millis));
    let panel = Panel {
        focused,
        title: canvas.title(if view.scope.is_search() { "Matches" } else { "Records" }),
        status: canvas.muted(match view.order {
            _ if !view.sort.is_default() => {
                sort_in_words(&view.sort.column.name(), view.sort.descends).replacen('S', "s", 1)
            }
            Order::Newest => "newest first".into(),
            Order::Oldest => "oldest first".into(),
        }),
        note: canvas.dotted(limits.iter().map(|limit| vec![span(limit, canvas.theme.accent)])),
        position: canvas.muted(position(canvas, view)),
    };
    let inside = canvas.panel(area, panel);
    let shown = window.cursor.rows_for(canvas, window.rows.len(), inside.height.saturating_sub(1).into());
    if window.rows.is_empty() {
        let words = why_empty(state, canvas, view, !limits.is_empty());
        return canvas.placeholder(inside, &words);
    }
    let selected = Some(window.cursor.index - shown.start);
    let lines = window.rows.range(shown).map(TableLine::Record).collect();
    let (scope, fields, shift) = (&view.scope, &view.columns, view.shift);
    RecordTable { scope, fields, lines, selected, focused, shift, sort: &view.sort }.draw(state, canvas, inside);
}

/// The length of the list, or as much as is known of it, with its bound.
fn extent(canvas: &Canvas, view: &RecordsView) -> (&'static str, u64) {
    let is_whole = view.gaps.list.iter().all(|gap| gap.reason == GapReason::Undecodable);
    let listed = view.window.rows_above.unwrap_or(0) + view.window.rows.len() as u64;
    let counted = view.running().filter(|_| view.scope.is_search()).map(|running| running.progress.matched).max();
    let may_be_fewer = view.window.rows.iter().any(|row| row.hit.preview().is_some_and(|preview| preview.may_be_gone));
    match view.length() {
        Some(length) if is_whole && may_be_fewer => (canvas.glyphs.at_most, length),
        Some(length) => (if is_whole { "" } else { canvas.glyphs.at_least }, length),
        None => (canvas.glyphs.at_least, listed.max(counted.unwrap_or(0))),
    }
}

fn position(canvas: &Canvas, view: &RecordsView) -> String {
    let Some(position) = view.position().filter(|_| view.selected().is_some() && !canvas.is_export()) else {
        return String::new();
    };
    match extent(canvas, view) {
        (bound, _) if !bound.is_empty() && !view.scope.is_search() => grouped(position + 1),
        (bound, length) => format!("{}/{bound}{}", grouped(position + 1), grouped(length)),
    }
}

fn why_empty(state: &State, canvas: &Canvas, view: &RecordsView, is_limited: bool) -> Placeholder {
    if let Some(problem) = &view.failure {
        return figures::problem(canvas, problem);
    }
    let theme = canvas.theme;
    let gaps = &view.gaps;
    let noun = if view.scope.is_search() { "matches" } else { "records" };
    let notices = state.shortcut(Command::Notices);
    let doing = if view.scope.is_search() { "Searching" } else { "Reading" };
    let mut words = vec![match view.reading {
        _ if view.stopped => (format!("No {noun} before it was stopped"), theme.warning),
        _ if !gaps.list.is_empty() => {
            (format!("No {noun} in what could be read; {notices} lists the gaps"), theme.warning)
        }
        Some(_) => (format!("{doing}{}", canvas.glyphs.ellipsis), theme.muted),
        None if is_limited => (format!("No {noun} within these limits"), theme.text),
        None => (format!("No {noun}"), theme.text),
    }];
    words.extend(gaps.warnings.iter().take(3).map(|warning| (warning.message.clone(), theme.warning)));
    words
}

/// One line on what has been read, and what has not.
pub fn coverage(state: &State, canvas: &Canvas, view: &RecordsView, width: u16) -> Text {
    let working = |verb: &str, progress: ReadProgress| {
        let bar = if width >= 60 {
            [progress_bar(canvas, progress.done, progress.total, 10), canvas.plain(" ")].concat()
        } else {
            Text::new()
        };
        let done = text::count(progress.done);
        match (progress.waiting, progress.total) {
            (Some(waiting), _) => canvas.warning(waiting.to_string()),
            (_, 0) => canvas.muted(format!("{verb}{}", canvas.glyphs.ellipsis)),
            (_, total) => {
                [canvas.plain(format!("{verb} ")), bar, canvas.plain(format!("{done}/{}", text::count(total)))].concat()
            }
        }
    };
    let (bound, length) = extent(canvas, view);
    let is_search = view.scope.is_search();
    if !view.sort.is_default() {
        let (one, many) = if is_search { ("match", "matches") } else { ("record", "records") };
        let found = view.sorted_records.map(|all| match length < all {
            true => format!("the first {} of {}", grouped(length), counted(all, one, many)),
            false => counted(all, one, many),
        });
        let status = match &view.reading {
            _ if view.failure.is_some() => canvas.error("could not read; trying again"),
            _ if view.stopped => canvas.warning("stopped; only what was read is sorted"),
            Some((_, running)) => working("sorting", running.progress),
            None if !view.gaps.list.is_empty() => canvas.warning("incomplete"),
            None => canvas.good("complete"),
        };
        return canvas.dotted([canvas.title(found.unwrap_or_default()), status]);
    }
    let status = match (&view.reading, &view.counting) {
        _ if view.stopped => canvas.warning("stopped; scroll past the end to go on"),
        _ if view.failure.is_some() => canvas.error("could not read; trying again"),
        (Some((_, running)), _) if is_search => working("scanning", running.progress),
        (_, Some(running)) => working("counting", running.progress),
        (Some((_, running)), _) if running.progress.waiting.is_some() => working("reading", running.progress),
        (Some(_), _) => canvas.muted(format!("reading{}", canvas.glyphs.ellipsis)),
        _ if view.gaps.is_only_unchecked() => {
            canvas.warning(format!("late records not checked; {} checks", state.shortcut(Command::Bottom)))
        }
        _ if !view.gaps.list.is_empty() => canvas.warning("incomplete"),
        _ if view.scope.is_offline() || bound == canvas.glyphs.at_most => Text::new(),
        _ if is_search && !bound.is_empty() => canvas.muted("more as you scroll"),
        _ => canvas.good(if bound.is_empty() { "complete" } else { "no gaps" }),
    };
    if is_search {
        let idle = view.reading.is_none() && view.counting.is_none() && !view.stopped;
        let stats = view.stats.filter(|_| idle).map(|ReadStats { indexed, scanned, took }| {
            let took = if (1..60).contains(&took.as_secs()) {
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
        return canvas.dotted([found, status, canvas.muted(stats.unwrap_or_default())]);
    }
    let (first, last) = if view.order == Order::Newest { ("newest", "oldest") } else { ("oldest", "newest") };
    let read = counted(view.window.rows.len() as u64, "record", "records");
    let span = match (view.ends_at(Edge::Top), view.ends_at(Edge::Bottom)) {
        _ if view.window.rows.is_empty() => String::new(),
        (true, true) => read,
        (true, false) => format!("the {first} {read}; more below"),
        (false, true) => format!("the {last} {read}; more above"),
        (false, false) => format!("{read}; more above and below"),
    };
    let began = view.began_millis.filter(|_| !view.scope.is_offline());
    let as_of = began.map(|millis| format!("as of {}", state.clock.format(millis, "%H:%M:%S")));
    canvas.dotted([canvas.plain(span), status, canvas.muted(as_of.unwrap_or_default())])
}

fn stop_hint(state: &State, canvas: &Canvas, view: &RecordsView) -> Text {
    match view.is_reading() {
        true => vec![span(state.shortcut(Command::Stop), canvas.theme.key), span(" stop", canvas.theme.muted)],
        false => Text::new(),
    }
}
