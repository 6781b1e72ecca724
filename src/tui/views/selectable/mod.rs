//! Text with no frame around it, to select with the mouse where copying did not reach the clipboard.

use crate::tui::prelude::*;

/// Of a large copy. The pager is the place for more.
const MAX_SHOWN_BYTES: usize = 64_000;

struct SelectableView {
    title: &'static str,
    text: String,
    remark: String,
    scroll: Scroll,
}

pub fn open(state: &mut State, title: &'static str, mut text: String, mut remark: String) {
    if text.len() > MAX_SHOWN_BYTES {
        remark = format!("This is only the first {}. {remark}", text::size(MAX_SHOWN_BYTES as u64));
        text.truncate(text.floor_char_boundary(MAX_SHOWN_BYTES));
    }
    state.push(SelectableView { title, text, remark, scroll: Scroll::default() });
}

pub fn open_copied(state: &mut State) {
    match state.copied.clone() {
        Some(text) => open(state, "What was last copied", text, String::new()),
        None => state.say("Nothing has been copied yet"),
    }
}

/// As a terminal would wrap the text, each row with whether it ends a line.
fn rows(content: &str, width: usize) -> Vec<(String, bool)> {
    let mut rows = Vec::new();
    for line in content.lines().map(text::escape) {
        let mut rest = line.as_ref();
        loop {
            let (row, after) = rest.split_at(text::truncate(rest, width, "").len().max(rest.ceil_char_boundary(1)));
            rows.push((row.to_owned(), after.is_empty()));
            rest = after;
            if rest.is_empty() {
                break;
            }
        }
    }
    rows
}

impl View for SelectableView {
    fn breadcrumbs(&self) -> Vec<String> {
        Vec::new()
    }

    fn key_context(&self) -> KeyContext {
        KeyContext::Page
    }

    fn hints(&self, _: &State) -> Hints {
        hints![Down if self.scroll.has_more() => "more"]
    }

    fn run(&mut self, invocation: Invocation, _: &mut ViewContext) -> bool {
        self.scroll.run(invocation)
    }

    fn draw(&self, _: &State, canvas: &mut Canvas, area: Rect) {
        let width = usize::from(area.width);
        let mut head =
            vec![Text::new(), canvas.dotted([canvas.title(self.title), canvas.muted("select it with the mouse")])];
        head.extend(wrap(&self.remark, canvas.theme.warning, width.saturating_sub(2)));
        head.push(Text::new());
        let area = lists::below_lines(canvas, area, &head);
        let (rows, height) = (rows(&self.text, width), usize::from(area.height));
        let first = self.scroll.first_line(rows.len().saturating_sub(height), height);
        let mut unbroken = String::new();
        for (place, (row, ends_line)) in rows[first..].iter().take(height).enumerate() {
            canvas.line(row_of(area, place), &[span(row, Style::reset())]);
            unbroken.extend([row.as_str(), if *ends_line { "\r\n" } else { "" }]);
        }
        // A wide character needs two columns.
        canvas.selectable = (width > 1 && height > 0).then(|| (area.y, unbroken.trim_end_matches("\r\n").to_owned()));
    }
}
