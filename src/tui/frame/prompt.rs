//! The prompt: the line itself, what it means, and the ways to go on.

use ratatui::layout::Position;

use crate::tui::prelude::*;

const FEEDBACK_LINES: usize = 3;
const COMPLETION_ROWS: usize = 8;

/// One line while the user types, so that the panes hold still; a refusal gets the room that it needs.
pub fn feedback(state: &State, canvas: &Canvas, screen: Rect) -> Vec<Text> {
    let width = screen.width.saturating_sub(2).into();
    let mut lines = match state.prompt.as_ref().map(|prompt| &prompt.feedback) {
        None | Some(Feedback::None) => Vec::new(),
        Some(Feedback::Hint(words)) => vec![canvas.muted(figures::in_glyphs(state, words))],
        Some(Feedback::Advice(words)) => canvas.warning_lines(words, width),
        Some(Feedback::Error { text, refused: false, .. }) => vec![canvas.warning(text)],
        Some(Feedback::Error { text, .. }) => canvas.error_lines(text, width),
    };
    lines.truncate(FEEDBACK_LINES);
    lines
}

/// Returns where the terminal's cursor goes.
pub fn draw(state: &State, canvas: &mut Canvas, prompt: &Prompt, body: Rect, area: Rect) -> Position {
    draw_completions(canvas, prompt, body);
    let (sign, verb) = match prompt.purpose {
        Purpose::Command => (" :", "run"),
        Purpose::Within { .. } => (" / ", "find"),
        Purpose::Query if state.order().is_some() => (" / ", "search"),
        Purpose::Query | Purpose::Filter { .. } => (" / ", "filter"),
    };
    let value = prompt.input.value();
    let byte_at = |column: usize| value.char_indices().nth(column).map_or(value.len(), |(at, _)| at);
    let cursor = byte_at(prompt.input.cursor());
    // A long line scrolls, so that the cursor stays in view with a little to its right.
    let room = usize::from(area.width).saturating_sub(sign.len() + 8);
    let (start, before) = scroll_to_cursor(&value[..cursor], room);
    let wrong = match prompt.feedback {
        Feedback::Error { column: Some(column), .. } => byte_at(column).max(start)..byte_at(column + 1).max(start),
        _ => value.len()..value.len(),
    };
    let line = [
        span(sign, canvas.theme.key),
        span(&value[start..wrong.start], canvas.theme.text),
        span(&value[wrong.clone()], canvas.theme.error.underlined()),
        span(&value[wrong.end..], canvas.theme.text),
    ];
    let offers = hints![
        Complete if !prompt.completions.is_empty() => "complete",
        Earlier if matches!(prompt.purpose, Purpose::Query) => "history", Accept => verb, Cancel => "cancel",
    ];
    let hint = |(command, label): (Command, &str)| {
        let key = state.setup.keymap.hint(KeyContext::Prompt, command)?;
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
    let label_width = all.iter().map(|row| text::width(&row.label)).max().unwrap_or(0);
    let key_width = all.iter().filter_map(|row| row.key.as_deref()).map(text::width).max().unwrap_or(0);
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
    let widest = label_width + key_width + all.iter().map(|row| row.note.len()).max().unwrap_or(0) + 6;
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
