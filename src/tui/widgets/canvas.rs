//! Lines, paragraphs and panels on the screen's buffer. Whatever is drawn is cut to its area.

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Position, Rect};
use ratatui::style::{Color, Style};
use ratatui::text::Span;
use ratatui::widgets::{Block, Clear, Widget};

use super::transcript::{Alignment, Transcript};
use crate::model::text;
use crate::payload::CHANGE_ARROW;
use crate::tui::style::{Glyphs, Theme};

/// One line in several styles.
pub type Text = Vec<Span<'static>>;

/// The one way to make a span, so that no outside text reaches the screen unescaped.
pub fn span(content: impl AsRef<str>, style: Style) -> Span<'static> {
    Span::styled(text::escape(content.as_ref()).into_owned(), style)
}

pub fn width_of(line: &[Span]) -> usize {
    line.iter().map(|span| text::width(&span.content)).sum()
}

/// One row of an area, counted from its top. Past the bottom it is empty.
pub fn row_of(area: Rect, row: usize) -> Rect {
    match u16::try_from(row) {
        Ok(row) if row < area.height => Rect { y: area.y + row, height: 1, ..area },
        _ => Rect::ZERO,
    }
}

/// Breaks at spaces, and inside a word only if it is longer than a line.
pub fn wrap(content: &str, style: Style, width: usize) -> Vec<Text> {
    let content = text::escape(content);
    let mut rest = content.as_ref();
    let mut lines = Vec::new();
    while !rest.is_empty() {
        let fitting = text::truncate(rest, width, "").len().max(rest.ceil_char_boundary(1));
        let is_whole = fitting == rest.len() || rest[fitting..].starts_with(' ');
        let end = rest[..fitting].rfind(' ').filter(|&at| at > 0 && !is_whole).unwrap_or(fitting);
        lines.push(vec![span(&rest[..end], style)]);
        rest = rest[end..].trim_start_matches(' ');
    }
    lines
}

/// A frame with words in its corners.
#[derive(Default)]
pub struct Panel {
    pub focused: bool,
    pub title: Text,
    /// Top right. It keeps its room when the title does not.
    pub status: Text,
    pub note: Text,
    /// Bottom right.
    pub position: Text,
}

/// Paragraphs for the middle of a pane that has nothing else to show.
pub type Placeholder = Vec<(String, Style)>;

/// One frame, while it is being drawn.
pub struct Canvas<'a> {
    pub buffer: &'a mut Buffer,
    pub theme: &'a Theme,
    pub glyphs: &'a Glyphs,
    /// Where the terminal's cursor goes, if text is being typed.
    pub cursor: Option<Position>,
    /// Drawn text that the terminal is to wrap itself, from the start of a row on, so that it is selected unbroken.
    pub selectable: Option<(u16, String)>,
    /// For an export, it takes all that is drawn in the buffer's place, and lists give it every row.
    pub transcript: Option<Transcript>,
}

impl Canvas<'_> {
    /// Draws on the area's first row, ending in an ellipsis if the line is too long.
    pub fn line(&mut self, area: Rect, line: &[Span]) {
        if let Some(transcript) = &mut self.transcript {
            return transcript.line(area, line, Alignment::Left);
        }
        let area = area.intersection(self.buffer.area);
        if area.is_empty() {
            return;
        }
        let is_cut = width_of(line) > usize::from(area.width);
        let end = area.right() - u16::from(is_cut);
        let mut x = area.x;
        for span in line {
            let room = usize::from(end - x);
            x = self.buffer.set_stringn(x, area.y, &span.content, room, span.style).0;
            if text::width(&span.content) > room {
                self.buffer.set_stringn(x, area.y, self.glyphs.ellipsis, 1, span.style);
                return;
            }
        }
    }

    pub fn line_at_right(&mut self, area: Rect, line: &[Span]) {
        let width = u16::try_from(width_of(line)).unwrap_or(u16::MAX).min(area.width);
        let area = Rect { x: area.right() - width, width, ..area };
        match &mut self.transcript {
            Some(transcript) => transcript.line(area, line, Alignment::Right),
            None => self.line(area, line),
        }
    }

    /// The right part has first claim on the room.
    pub fn line_ends(&mut self, area: Rect, left: &[Span], right: &[Span]) {
        let taken = if right.is_empty() { 0 } else { u16::try_from(width_of(right) + 1).unwrap_or(u16::MAX) };
        self.line(Rect { width: area.width.saturating_sub(taken), ..area }, left);
        self.line_at_right(area, right);
    }

    pub fn lines(&mut self, area: Rect, lines: &[Text]) {
        for (row, line) in lines.iter().take(area.height.into()).enumerate() {
            self.line(row_of(area, row), line);
        }
    }

    /// Paragraphs in the middle of an otherwise empty area.
    pub fn placeholder(&mut self, area: Rect, paragraphs: &[(String, Style)]) {
        if let Some(transcript) = &mut self.transcript {
            return paragraphs.iter().for_each(|(words, _)| transcript.remark(area, words));
        }
        let area = area.inner(Margin::new(1, 0));
        let width = usize::from(area.width).min(90);
        let lines: Vec<Text> = paragraphs.iter().flat_map(|(content, style)| wrap(content, *style, width)).collect();
        let widest = lines.iter().map(|line| width_of(line)).max().unwrap_or(0);
        let left = (usize::from(area.width).saturating_sub(widest) / 2) as u16;
        let top = (usize::from(area.height).saturating_sub(lines.len()) / 2) as u16;
        self.lines(Rect::new(area.x + left, area.y + top, area.width - left, area.height - top), &lines);
    }

    pub fn clear(&mut self, area: Rect) {
        let area = area.intersection(self.buffer.area);
        Clear.render(area, self.buffer);
        self.buffer.set_style(area, self.theme.text);
    }

    /// Returns the room inside it. The focused one has a heavier line, since colour alone must not tell.
    pub fn panel(&mut self, area: Rect, panel: Panel) -> Rect {
        if let Some(transcript) = &mut self.transcript {
            transcript.panel(area, panel.focused, &panel.title, [&panel.status, &panel.note, &panel.position]);
            return area.inner(Margin::new(1, 1));
        }
        let (set, style) = match panel.focused {
            true => (self.glyphs.border_focused, self.theme.border_focused),
            false => (self.glyphs.border, self.theme.border),
        };
        Block::bordered().border_set(set).border_style(style).render(area, self.buffer);
        let edge = area.inner(Margin::new(2, 0));
        // Each word sets its whole style, or the border's would show through.
        let plain = Style::reset().patch(self.theme.text);
        let padded = |words: Text| -> Text {
            let space = || (!words.is_empty()).then(|| span(" ", plain));
            let styled = words.iter().map(|word| word.clone().style(plain.patch(word.style)));
            space().into_iter().chain(styled).chain(space()).collect()
        };
        self.line_ends(row_of(edge, 0), &padded(panel.title), &padded(panel.status));
        self.line_ends(row_of(edge, usize::from(edge.height.max(2) - 1)), &padded(panel.note), &padded(panel.position));
        area.inner(Margin::new(1, 1))
    }

    /// Lays the selection over a drawn row. On a band, text keeps its colour; a match always keeps its own look.
    pub fn select(&mut self, row: Rect) {
        let Theme { selection, matched, text, .. } = *self.theme;
        let is_band = selection.bg.is_some();
        for position in row.intersection(self.buffer.area).positions() {
            let cell = &mut self.buffer[position];
            if matched.bg.is_some_and(|color| color == cell.bg) {
                continue;
            }
            let is_coloured = cell.fg != text.fg.unwrap_or(Color::Reset);
            cell.modifier.remove(ratatui::style::Modifier::DIM);
            cell.set_style(if is_band && is_coloured { Style { fg: None, ..selection } } else { selection });
        }
    }

    pub fn is_export(&self) -> bool {
        self.transcript.is_some()
    }

    /// Whether a program will read what is drawn, so that no figure may be rounded.
    pub fn is_exact(&self) -> bool {
        self.transcript.as_ref().is_some_and(|transcript| transcript.is_exact)
    }

    /// A count or a size, `rounded` unless a program will read it.
    pub fn number(&self, value: u64, rounded: fn(u64) -> String) -> String {
        if self.is_exact() { value.to_string() } else { rounded(value) }
    }

    /// Joins the parts that are not empty with a dot.
    pub fn dotted(&self, parts: impl IntoIterator<Item = Text>) -> Text {
        let parts: Vec<Text> = parts.into_iter().filter(|part| !part.is_empty()).collect();
        parts.join(&span(self.glyphs.dot, self.theme.muted))
    }

    pub fn tab(&self, name: &str, is_chosen: bool) -> Span<'static> {
        if is_chosen { span(format!("[{name}]"), self.theme.key) } else { span(format!(" {name} "), self.theme.muted) }
    }

    pub fn titled(&self, title: impl AsRef<str>, focused: bool) -> Panel {
        Panel { title: self.title(title), focused, ..Panel::default() }
    }

    /// A placeholder of one quiet paragraph.
    pub fn note(&self, words: impl Into<String>) -> Placeholder {
        vec![(words.into(), self.theme.muted)]
    }

    /// A placeholder that says why a pane is empty, and what to do about it.
    pub fn advise(&self, fact: &str, advice: impl Into<String>) -> Placeholder {
        vec![(fact.into(), self.theme.text), (advice.into(), self.theme.muted)]
    }

    /// A placeholder that says what is under way.
    pub fn busy(&self, doing: &str) -> Placeholder {
        self.note(format!("{doing}{}", self.glyphs.ellipsis))
    }

    pub fn warning_lines(&self, words: impl std::fmt::Display, width: usize) -> Vec<Text> {
        wrap(&format!("{} {words}", self.glyphs.warning), self.theme.warning, width)
    }

    pub fn error_lines(&self, words: impl std::fmt::Display, width: usize) -> Vec<Text> {
        wrap(&format!("{} {words}", self.glyphs.error), self.theme.error, width)
    }

    pub fn plain(&self, content: impl AsRef<str>) -> Text {
        styled(content.as_ref(), self.theme.text)
    }

    /// The line with the arrows of a change event as this terminal's glyphs have them.
    pub fn with_arrows(&self, mut line: Text) -> Text {
        if self.glyphs.ellipsis.is_ascii() {
            line.iter_mut().filter(|part| part.content == CHANGE_ARROW).for_each(|part| part.content = " -> ".into());
        }
        line
    }

    pub fn muted(&self, content: impl AsRef<str>) -> Text {
        styled(content.as_ref(), self.theme.muted)
    }

    pub fn title(&self, content: impl AsRef<str>) -> Text {
        styled(content.as_ref(), self.theme.title)
    }

    pub fn good(&self, content: impl AsRef<str>) -> Text {
        styled(&format!("{} {}", self.glyphs.ok, content.as_ref()), self.theme.ok)
    }

    pub fn warning(&self, content: impl AsRef<str>) -> Text {
        styled(&format!("{} {}", self.glyphs.warning, content.as_ref()), self.theme.warning)
    }

    pub fn error(&self, content: impl AsRef<str>) -> Text {
        styled(&format!("{} {}", self.glyphs.error, content.as_ref()), self.theme.error)
    }
}

fn styled(content: &str, style: Style) -> Text {
    if content.is_empty() { Text::new() } else { vec![span(content, style)] }
}
