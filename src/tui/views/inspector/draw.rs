//! Draws the inspector: its tabs, its remarks and its lines.

use super::readers;
use super::state::InspectorView;
use crate::payload::export::detail;
use crate::tui::prelude::*;

pub fn draw_pane(state: &State, canvas: &mut Canvas, area: Rect, inspector: &InspectorView, focused: bool) {
    let record = &inspector.spec.hit;
    let theme = canvas.theme;
    let inside = area.inner(Margin::new(2, 1));
    let bytes = bytes_of(record, inspector.spec.tab.side());
    let size = record.preview().map(|preview| preview.size).or(bytes.map(|bytes| bytes.len() as u64));
    let layout = inspector.layout.as_ref();
    let row = inspector.cursor.index;
    let words = layout.iter().flat_map(|layout| &layout.reading.words).map(|word| canvas.muted(word));
    let mut title = canvas.title(format!("{} p{} @ {}", record.topic, record.partition, record.offset));
    title.extend(state.is_marked(record).then(|| span(format!(" {}", canvas.glyphs.marked), theme.accent)));
    let place = Some(inspector.field_names()).filter(|place| focused && !place.is_empty());
    let position = layout
        .filter(|_| focused)
        .map(|layout| format!("{}/{}", grouped(row as u64 + 1), grouped(layout.rows() as u64)));
    let panel = Panel {
        focused,
        title,
        status: canvas.dotted(words.chain(size.map(|size| canvas.muted(text::size(size))))),
        note: place.map(|place| span(place, theme.accent)).into_iter().collect(),
        position: canvas.dotted([match_count(canvas, inspector), canvas.muted(position.unwrap_or_default())]),
    };
    canvas.panel(area, panel);

    if canvas.is_export() {
        let lines = whole_record(state, record).lines().map(|line| canvas.plain(line)).collect::<Vec<_>>();
        return canvas.transcript.iter_mut().for_each(|transcript| transcript.text(inside, &lines));
    }
    let foot = readers::lines(state, canvas, record, usize::from(inside.height / 5).min(4));
    let inside = Rect { height: inside.height - foot.len() as u16, ..inside };
    canvas.lines(Rect { y: inside.bottom(), height: foot.len() as u16, ..inside }, &foot);
    let mut top = vec![tabs(canvas, inspector)];
    top.extend(remarks(state, canvas, inspector, inside.width.into(), focused));
    top.truncate(usize::from(inside.height / 2).max(1));
    canvas.lines(inside, &top);
    let Some(layout) = layout else {
        return canvas.placeholder(inside, &canvas.busy("Laying out"));
    };
    let shown = inspector.cursor.window(layout.rows(), usize::from(inside.height).saturating_sub(top.len()));
    for (index, on_screen) in shown.zip(top.len()..) {
        let line = line(canvas, layout, bytes.unwrap_or_default(), index);
        canvas.line(row_of(inside, on_screen), &line);
        if focused && index == row {
            let whole = row_of(area.inner(Margin::new(1, 1)), on_screen);
            canvas.line(whole, &[span(">", theme.key)]);
            canvas.select(whole);
        }
    }
}

/// Every tab at once, with nothing folded.
fn whole_record(state: &State, hit: &Hit) -> String {
    match hit.record() {
        Some(record) => detail::describe(record, &(state.setup.decoders)(&record.topic)),
        None => "The record had not been fetched from Kafka.".into(),
    }
}

fn line(canvas: &Canvas, layout: &RecordLayout, bytes: &[u8], row: usize) -> Text {
    let (document, piece) = match &layout.body {
        Body::Hex { per_row, .. } => return hex_row(canvas, layout, bytes, row, *per_row),
        Body::Lines(document, pieces) => (document, &pieces[row]),
    };
    let sign = match document.fold_at(piece) {
        Fold::None => canvas.plain(" ".repeat(GUTTER.into())),
        Fold::Open | Fold::Unsealed => canvas.muted(format!("{} ", canvas.glyphs.unfolded)),
        Fold::Closed | Fold::Sealed => vec![span(format!("{} ", canvas.glyphs.folded), canvas.theme.accent)],
    };
    [canvas.plain(" ".repeat(piece.indent.into())), sign, spans(canvas.theme, &document.styled, piece.bytes.clone())]
        .concat()
}

/// How the search within the record stands.
fn match_count(canvas: &Canvas, inspector: &InspectorView) -> Text {
    let Some(layout) = inspector.layout.as_ref().filter(|_| !inspector.find_text.is_empty()) else {
        return Text::new();
    };
    let find_text =
        span(format!("/{} ", text::truncate(&inspector.find_text, 20, canvas.glyphs.ellipsis)), canvas.theme.key);
    let count = match (layout.matches.len(), layout.matches.binary_search(&inspector.cursor.index)) {
        _ if inspector.is_working() => canvas.muted(canvas.glyphs.ellipsis),
        (0, _) => canvas.warning("not on this tab"),
        (count, Ok(place)) => canvas.plain(format!("{} of {}", place + 1, grouped(count as u64))),
        (count, Err(_)) => canvas.plain(counted(count as u64, "line", "lines")),
    };
    [vec![find_text], count].concat()
}

/// What stands between the tabs and the lines: the schema, and whatever keeps the record from being read.
fn remarks(state: &State, canvas: &Canvas, inspector: &InspectorView, width: usize, focused: bool) -> Vec<Text> {
    let (theme, glyphs) = (canvas.theme, canvas.glyphs);
    if inspector.spec.hit.preview().is_some() {
        return match &inspector.unfetched {
            Some(reason) => canvas.warning_lines(reason, width),
            None if focused => vec![canvas.muted(format!("Fetching the record{}", glyphs.ellipsis))],
            None if state.scope().is_some_and(|scope| scope.is_offline()) => Vec::new(),
            None => vec![canvas.muted(format!("{} fetches the whole record", state.shortcut(Command::Open)))],
        };
    }
    let tab = inspector.spec.tab;
    let Some(reading) = inspector.layout.as_ref().map(|layout| &layout.reading).filter(|_| tab != Tab::Meta) else {
        return Vec::new();
    };
    let chooser = state.shortcut(Command::Formats);
    let mut lines = Vec::new();
    if tab != Tab::Headers {
        lines.extend(reading.schema.iter().map(|schema| [canvas.muted("schema "), canvas.plain(schema)].concat()));
        lines.extend(match &reading.error {
            Some(_) if reading.pending => vec![canvas.muted(format!("Waiting for its schema{}", glyphs.ellipsis))],
            Some(error) => canvas.error_lines(format!("{error} ({chooser} tries other formats)"), width),
            None => Vec::new(),
        });
    }
    if !reading.suggestions.is_empty() {
        let words = format!("Could be {}; {chooser} chooses", reading.suggestions.join(", or "));
        lines.extend(wrap(&words, theme.accent, width));
    }
    lines
}

fn tabs(canvas: &Canvas, inspector: &InspectorView) -> Text {
    let label = |tab: Tab| {
        let name: String = match (tab, inspector.spec.hit.record().map_or(0, |record| record.headers.len())) {
            (Tab::Value, _) => "Value".into(),
            (Tab::Key, _) => "Key".into(),
            (Tab::Headers, 0) => "Headers".into(),
            (Tab::Headers, count) => format!("Headers {count}"),
            (Tab::Meta, _) => "Meta".into(),
            (Tab::Hex, _) => "Hex".into(),
        };
        canvas.tab(&name, tab == inspector.spec.tab)
    };
    Tab::ALL.map(label).into()
}

/// The byte at which decoding failed stands out.
fn hex_row(canvas: &Canvas, layout: &RecordLayout, bytes: &[u8], row: usize, per_row: usize) -> Text {
    let bytes = bytes.chunks(per_row).nth(row).unwrap_or_default();
    let theme = canvas.theme;
    let digits = bytes.chunks(8).map(text::hex).collect::<Vec<_>>().join("  ");
    let digits = format!("{digits:<0$}", per_row * 3 + per_row.div_ceil(8));
    let wrong = layout.reading.error_at.and_then(|at| at.checked_sub(row * per_row)).filter(|at| *at < bytes.len());
    let wrong = wrong.map_or(0..0, |at| at * 3 + at / 8..at * 3 + at / 8 + 2);
    let has_match = layout.matches.binary_search(&row).is_ok();
    let letters: String = bytes.iter().copied().map(letter).collect();
    vec![
        span(format!("{:06X}  ", row * per_row), theme.muted),
        span(&digits[..wrong.start], theme.text),
        span(&digits[wrong.clone()], theme.error.underlined()),
        span(&digits[wrong.end..], theme.text),
        span(letters, if has_match { theme.matched } else { theme.string }),
    ]
}
