//! One record in full.

use ratatui::layout::{Margin, Rect};

use super::record_table::spans;
use crate::codec::{Format, Side};
use crate::text;
use crate::tui::content::grouped;
use crate::tui::state::{Body, Inspector, Tab};
use crate::tui::widgets::{Canvas, Panel, Text, row_of, span, wrap};

pub fn draw(canvas: &mut Canvas, area: Rect, inspector: &Inspector, focused: bool) {
    let inside = area.inner(Margin::new(2, 1));
    inspector.fit(inside.width);
    let (record, length, row) = (&inspector.record, inspector.len(), inspector.row());
    let size = inspector.bytes(if inspector.tab == Tab::Key { Side::Key } else { Side::Value }).len();
    let status = match inspector.format {
        Format::Null => Text::new(),
        format => {
            let name = if format == Format::Base64 { "binary" } else { format.name() };
            canvas.dotted([canvas.muted(name), canvas.muted(text::size(size as u64))])
        }
    };
    let place = match &inspector.body {
        Body::Lines(document) if focused => document.place(inspector.line()),
        _ => String::new(),
    };
    let panel = Panel {
        focused,
        title: canvas.title(format!("{} p{} @ {}", record.topic, record.partition, record.offset)),
        status,
        note: (!place.is_empty()).then(|| span(place, canvas.theme.accent)).into_iter().collect(),
        position: canvas.muted(if focused {
            format!("{}/{}", grouped(row as u64 + 1), grouped(length as u64))
        } else {
            String::new()
        }),
    };
    canvas.panel(area, panel);

    let mut top = vec![tabs(canvas, inspector)];
    let failure = inspector.decode_error.iter().map(|error| format!("{} {error}", canvas.glyphs.error));
    top.extend(failure.flat_map(|words| wrap(&words, canvas.theme.error, inside.width.into())));
    canvas.lines(inside, &top);
    let room = usize::from(inside.height).saturating_sub(top.len());
    let shown = inspector.cursor.window(length, room);
    let pieces = inspector.pieces();
    for (index, on_screen) in shown.zip(top.len()..) {
        let line = match &inspector.body {
            Body::Hex(side) => hex_row(canvas, inspector.bytes(*side), index, inspector.hex_bytes_per_row()),
            Body::Lines(document) => {
                let indent = canvas.plain(" ".repeat(pieces[index].indent.into()));
                [indent, spans(canvas.theme, &document.inked, pieces[index].bytes.clone())].concat()
            }
        };
        canvas.line(row_of(inside, on_screen), &line);
        if focused && index == row {
            let whole = row_of(area.inner(Margin::new(1, 1)), on_screen);
            canvas.line(whole, &[span(">", canvas.theme.key)]);
            canvas.select(whole);
        }
    }
}

fn tabs(canvas: &Canvas, inspector: &Inspector) -> Text {
    let label = |tab: Tab| {
        let name = match (tab, inspector.record.headers.len()) {
            (Tab::Value, _) => "Value".into(),
            (Tab::Key, _) => "Key".into(),
            (Tab::Headers, 0) => "Headers".into(),
            (Tab::Headers, count) => format!("Headers {count}"),
            (Tab::Meta, _) => "Meta".into(),
            (Tab::Hex, _) => "Hex".into(),
        };
        if tab == inspector.tab {
            span(format!("[{name}]"), canvas.theme.key)
        } else {
            span(format!(" {name} "), canvas.theme.muted)
        }
    };
    Tab::ALL.map(label).into()
}

fn hex_row(canvas: &Canvas, bytes: &[u8], row: usize, per_row: usize) -> Text {
    let bytes = bytes.chunks(per_row).nth(row).unwrap_or_default();
    let digits = bytes.chunks(8).map(text::hex).collect::<Vec<_>>().join("  ");
    let letter = |&byte: &u8| if matches!(byte, b' '..=b'~') { char::from(byte) } else { '.' };
    vec![
        span(format!("{:06X}  ", row * per_row), canvas.theme.muted),
        span(format!("{digits:<0$}", per_row * 3 + per_row.div_ceil(8)), canvas.theme.text),
        span(bytes.iter().map(letter).collect::<String>(), canvas.theme.string),
    ]
}
