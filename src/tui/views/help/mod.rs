//! The keys that work in one view, from the command table and the keymap in use.

mod entries;

use entries::{Entry, Part};

use crate::tui::prelude::*;

struct HelpView {
    first_page: Vec<Part>,
    everything: Vec<Part>,
    shows_everything: bool,
    search: Filter,
    scroll: Scroll,
}

pub fn open(state: &mut State) {
    let (first_page, everything) = (entries::first_page(state), entries::everything(state));
    let (search, scroll) = (Filter::default(), Scroll::default());
    state.push(HelpView { first_page, everything, shows_everything: false, search, scroll });
}

/// All of a description if it fits, or else what comes before a semicolon, or else before a comma.
fn first_clauses(words: &str, room: usize) -> &str {
    let sentence = words.split("; ").next().unwrap_or(words);
    let mut ends = [words.len(), sentence.len()].into_iter().chain(sentence.rmatch_indices(", ").map(|(at, _)| at));
    &words[..ends.find(|&end| end <= room).unwrap_or(sentence.len())]
}

impl HelpView {
    fn is_searched(&self) -> bool {
        !self.search.typed().trim().is_empty()
    }

    fn is_on_first_page(&self) -> bool {
        !self.shows_everything && !self.is_searched()
    }

    fn lines(&self, canvas: &Canvas, width: usize) -> Vec<Text> {
        let mut lines = Vec::new();
        let parts = if self.is_on_first_page() { &self.first_page } else { &self.everything };
        for (title, entries) in parts {
            let is_found =
                |entry: &&Entry| self.search.passes(&format!("{title} {} {} {}", entry.keys, entry.name, entry.words));
            let found: Vec<&Entry> = entries.iter().filter(is_found).collect();
            if found.is_empty() {
                continue;
            }
            let legend = if found.iter().any(|entry| entry.writes) { "! shows its plan, and asks first" } else { "" };
            lines.push(canvas.dotted([canvas.title(title), canvas.muted(legend)]));
            // The first page is one table. The parts of the rest differ too much for that.
            let aligned =
                if self.is_on_first_page() { parts.iter().flat_map(|part| &part.1).collect() } else { found.clone() };
            let widest =
                |cell: fn(&Entry) -> &str| aligned.iter().map(|entry| text::width(cell(entry))).max().unwrap_or(0);
            let widths = (widest(|entry| &entry.keys), widest(|entry| &entry.name));
            lines.extend(found.into_iter().flat_map(|entry| self.entry_lines(canvas, entry, widths, width)));
            lines.push(Text::new());
        }
        if lines.pop().is_none() {
            lines.push(canvas.muted("Nothing that works in this view matches"));
        }
        lines
    }

    fn entry_lines(&self, canvas: &Canvas, entry: &Entry, (keys, names): (usize, usize), width: usize) -> Vec<Text> {
        let theme = canvas.theme;
        let is_named_by_keys = entry.keys.starts_with(':') && entry.keys[1..] == entry.name;
        let mut lead = vec![
            span(if entry.writes { "!" } else { " " }, theme.warning),
            span(format!("{:<keys$}  ", entry.keys), theme.key),
            span(format!("{:<names$} ", if is_named_by_keys { "" } else { &entry.name }), theme.muted),
        ];
        let indent = vec![span(" ".repeat(width_of(&lead)), theme.text)];
        let room = width.saturating_sub(width_of(&lead)).max(16);
        if self.is_on_first_page() {
            return vec![[lead, canvas.plain(first_clauses(&entry.words, room))].concat()];
        }
        let wrapped = wrap(&entry.words, theme.text, room).into_iter();
        wrapped.map(|words| [std::mem::replace(&mut lead, indent.clone()), words].concat()).collect()
    }
}

impl View for HelpView {
    fn breadcrumbs(&self) -> Vec<String> {
        Vec::new()
    }

    fn hints(&self, _: &State) -> Hints {
        let other_page = if self.is_on_first_page() { "all commands" } else { "the main keys" };
        hints![Find => "search", NextPane => other_page, Down if self.scroll.has_more() => "down"]
    }

    fn draw(&self, _: &State, canvas: &mut Canvas, area: Rect) {
        let title = match self.is_on_first_page() {
            true => "The main keys".to_owned(),
            false if self.is_searched() => format!("Commands /{}", self.search.typed()),
            false => "All commands that work here".to_owned(),
        };
        lists::text_page(canvas, area, &title, &self.scroll, |canvas, width| self.lines(canvas, width));
    }

    fn key_context(&self) -> KeyContext {
        KeyContext::Page
    }

    fn run(&mut self, invocation: Invocation, cx: &mut ViewContext) -> bool {
        match invocation.command {
            Command::Help => cx.close(),
            Command::Find => {
                let earlier = self.search.typed().to_owned();
                cx.then(|state| state.open_prompt(Purpose::Within { earlier }, String::new()));
            }
            Command::Back if self.is_searched() => self.search = Filter::default(),
            Command::NextPane | Command::PreviousPane => {
                (self.shows_everything, self.search) = (self.is_on_first_page(), Filter::default());
            }
            _ => return self.scroll.run(invocation),
        }
        self.scroll = Scroll::default();
        true
    }

    fn notify(&mut self, event: &ViewEvent, _: &mut ViewContext) {
        if let ViewEvent::FindText(typed) = event {
            (self.search, self.scroll) = (Filter::new(typed), Scroll::default());
        }
    }
}
