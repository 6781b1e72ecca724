//! The bottom line: the keys that matter here, as the keymap has them.

use crate::tui::prelude::*;

const MESSAGE_LINES: usize = 3;

pub fn draw(state: &State, canvas: &mut Canvas, area: Rect) {
    let area = area.inner(Margin::new(1, 0));
    let theme = canvas.theme;
    let hint = |(command, label): (Command, &str)| {
        let key = state.setup.keymap.hint(state.key_context(), command)?;
        Some(vec![span(key, theme.key), span(format!(" {label}"), theme.muted)])
    };
    let gap = span("  ", theme.text);
    let way_out = if state.is_on_home() { (Command::Palette, "command") } else { (Command::Back, "back") };
    let right = match state.sequence.typed() {
        typed if typed.is_empty() => {
            [way_out, (Command::Help, "help")].into_iter().filter_map(hint).collect::<Vec<_>>().join(&gap)
        }
        typed => vec![span(format!("{typed:>16}"), theme.key)],
    };
    let mut left = Text::new();
    let is_stranded =
        is_disconnected(&state.snapshot) && state.scope().is_none() && state.key_context() != KeyContext::Indexes;
    let offline = (is_stranded && !state.indexes.topics.is_empty()).then_some((Command::ShowIndexes, "search offline"));
    let mut hints = state.top().hints(state);
    // Skipping is the way out of an incident, so it is offered wherever it can be unlocked.
    let ClusterInfo { writable, forbids_unlock, .. } = state.setup.cluster;
    hints.retain(|&(command, _)| writable || !command.spec().writes || (command == Command::Skip && !forbids_unlock));
    for hint in offline.into_iter().chain(hints).filter_map(hint) {
        if width_of(&left) + width_of(&hint) + width_of(&right) + 2 > area.width.into() {
            break;
        }
        left.extend(hint.into_iter().chain([gap.clone()]));
    }
    left.pop();
    match state.message.as_ref().filter(|message| message.level == MessageLevel::Plain) {
        Some(message) => canvas.line(area, &[span(&message.text, theme.accent)]),
        None => canvas.line_ends(area, &left, &right),
    }
}

/// A warning, an error or the demo's tip gets lines of its own above the footer. Other messages take the footer's place.
pub fn message(state: &State, canvas: &Canvas, screen: Rect) -> Vec<Text> {
    let Some(message) = state.message.as_ref().filter(|message| message.level != MessageLevel::Plain) else {
        let tip = state.setup.demo.then(|| state.top().demo_tip(state)).flatten().filter(|_| !state.is_cramped());
        return Vec::from_iter(tip.map(|tip| vec![span("Try: ", canvas.theme.key), span(tip, canvas.theme.accent)]));
    };
    let (glyph, style) = match message.level {
        MessageLevel::Error => (canvas.glyphs.error, canvas.theme.error),
        _ => (canvas.glyphs.warning, canvas.theme.warning),
    };
    let mut lines = wrap(&format!("{glyph} {}", message.text), style, screen.width.saturating_sub(2).into());
    // Warnings at the start all come at once, and only the last is on show.
    let has_company = state.past_messages.iter().filter(|past| past.at.instant == message.at.instant).count() > 1;
    if has_company || lines.len() > MESSAGE_LINES {
        lines.truncate(MESSAGE_LINES);
        lines.push(canvas.muted(format!("{} shows the rest", state.shortcut(Command::Notices))));
    }
    lines
}
