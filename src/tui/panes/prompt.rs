//! The prompt: the line itself, what it means, and the ways to go on.

use ratatui::layout::{Position, Rect};
use unicode_segmentation::UnicodeSegmentation;

use crate::model::text;
use crate::tui::keys::{Command, Context};
use crate::tui::state::{Feedback, Prompt, Purpose, State};
use crate::tui::widgets::{Canvas, Panel, Text, row_of, span, width_of, wrap};

const FEEDBACK_LINES: usize = 3;
const COMPLETION_ROWS: usize = 8;

/// A query's explanation, in signs that the terminal has.
pub fn in_glyphs(state: &State, explanation: &str) -> String {
    let glyphs = state.setup.glyphs;
    explanation.replace('≥', glyphs.at_least).replace('≤', glyphs.at_most).replace('≠', glyphs.unequal)
}

/// One line while the user types, so that the panes hold still; a refusal gets the room that it needs.
pub fn feedback(state: &State, canvas: &Canvas, screen: Rect) -> Vec<Text> {
    let width = screen.width.saturating_sub(2).into();
    let mut lines = match state.prompt.as_ref().map(|prompt| &prompt.feedback) {
        None | Some(Feedback::None) => Vec::new(),
        Some(Feedback::Hint(words)) => vec![canvas.muted(in_glyphs(state, words))],
        Some(Feedback::Advice(words)) => {
            wrap(&format!("{} {words}", canvas.glyphs.warning), canvas.theme.warning, width)
        }
        Some(Feedback::Fault { text, refused: false, .. }) => vec![canvas.warning(text)],
        Some(Feedback::Fault { text, .. }) => {
            wrap(&format!("{} {text}", canvas.glyphs.error), canvas.theme.error, width)
        }
    };
    lines.truncate(FEEDBACK_LINES);
    lines
}

/// Returns where the terminal's cursor goes.
pub fn draw(state: &State, canvas: &mut Canvas, prompt: &Prompt, body: Rect, area: Rect) -> Position {
    draw_completions(canvas, prompt, body);
    let (sign, verb) = match prompt.purpose {
        Purpose::Command => (" :", "run"),
        Purpose::Within { .. } => (" / ", "find in this record"),
        Purpose::Query if state.browser().is_some() => (" / ", "search"),
        Purpose::Query | Purpose::Filter { .. } => (" / ", "filter"),
    };
    let value = prompt.input.value();
    let byte_at = |column: usize| value.char_indices().nth(column).map_or(value.len(), |(at, _)| at);
    let cursor = byte_at(prompt.input.cursor());
    // A long line scrolls, so that the cursor stays in view with a little to its right.
    let room = usize::from(area.width).saturating_sub(sign.len() + 8);
    let mut before = 0;
    let mut start = cursor;
    for (at, grapheme) in value[..cursor].grapheme_indices(true).rev() {
        let cells = text::width(&text::escape(grapheme));
        if before + cells > room {
            break;
        }
        (before, start) = (before + cells, at);
    }
    let fault = match prompt.feedback {
        Feedback::Fault { column: Some(column), .. } => byte_at(column).max(start)..byte_at(column + 1).max(start),
        _ => value.len()..value.len(),
    };
    let line = [
        span(sign, canvas.theme.key),
        span(&value[start..fault.start], canvas.theme.text),
        span(&value[fault.clone()], canvas.theme.error.underlined()),
        span(&value[fault.end..], canvas.theme.text),
    ];
    let offers = [
        (Command::Complete, "complete", !prompt.completions.is_empty()),
        (Command::Earlier, "history", matches!(prompt.purpose, Purpose::Query)),
        (Command::Accept, verb, true),
        (Command::Cancel, "cancel", true),
    ];
    let hint = |(command, label, applies): (Command, &str, bool)| {
        let key = state.setup.keymap.hint(Context::Prompt, command).filter(|_| applies)?;
        Some([span(format!(" {key}"), canvas.theme.key), span(format!(" {label} "), canvas.theme.muted)])
    };
    let hints: Text = offers.into_iter().filter_map(hint).flatten().collect();
    let has_room = width_of(&line) + width_of(&hints) + 2 <= area.width.into();
    canvas.line_ends(area, &line, if has_room { &hints } else { &[] });
    Position::new(area.x + ((sign.len() + before) as u16).min(area.width.saturating_sub(1)), area.y)
}

fn draw_completions(canvas: &mut Canvas, prompt: &Prompt, body: Rect) {
    let all = &prompt.completions;
    let rows = all.len().min(COMPLETION_ROWS).min(body.height.saturating_sub(2).into());
    if rows == 0 {
        return;
    }
    let label_width = all.iter().map(|it| text::width(&it.label)).max().unwrap_or(0);
    let key_width = all.iter().filter_map(|it| it.key.as_deref()).map(text::width).max().unwrap_or(0);
    let line = |index: usize| {
        let completion = &all[index];
        let padding = " ".repeat(label_width - text::width(&completion.label));
        vec![
            span(if prompt.chosen == Some(index) { ">" } else { " " }, canvas.theme.key),
            span(format!("{}{padding} ", completion.label), canvas.theme.text),
            span(format!("{:<key_width$} ", completion.key.as_deref().unwrap_or_default()), canvas.theme.key),
            span(&completion.note, canvas.theme.muted),
        ]
    };
    let first = prompt.chosen.map_or(0, |chosen| (chosen + 1).saturating_sub(rows));
    let lines: Vec<Text> = (first..first + rows).map(line).collect();
    let widest = label_width + key_width + all.iter().map(|it| it.note.len()).max().unwrap_or(0) + 6;
    let (width, height) = (widest.clamp(24, 24.max(body.width.into())) as u16, rows as u16 + 2);
    let area = Rect::new(body.x, body.bottom() - height, width, height).intersection(body);
    canvas.clear(area);
    let position = canvas.muted(if all.len() > rows { format!("{} more", all.len() - rows) } else { String::new() });
    let inside = canvas.panel(area, Panel { position, ..Panel::default() });
    canvas.lines(inside, &lines);
    if let Some(chosen) = prompt.chosen {
        canvas.select(row_of(inside, chosen - first));
    }
}
