//! The keys that work in one context, from the command table and the keymap in use.

use crate::tui::prelude::*;

const QUERIES: [(&str, &str); 10] = [
    ("timeout  \"two words\"", "Text in the key, a header or any value; a capital makes case count"),
    ("/ord-\\d+/", "The same, by regex"),
    ("status=PAID  note!=x", "A field's whole value; customer.email=ann* is a prefix"),
    ("amount>=100", "Numbers, dates or text, in order"),
    ("note~refund(ed)?", "A regex in one field; ~= is a whole word"),
    ("@key=o-7  @header.id=7", "The key, or a header"),
    ("@time>-15m  @size>1MB", "Also @partition and @offset; @value=null finds tombstones"),
    ("a IN (x, y)  a LIKE 'x%'", "The usual spellings of SQL, jq, Lucene and CEL work too"),
    ("a b  a or b  not a", "Side by side means and; brackets group"),
    ("\"status\": \"PAID\"", "Pasted JSON finds that field at any depth"),
];

struct HelpView {
    /// That of the view beneath.
    about: KeyContext,
    scroll: Scroll,
}

pub fn open(state: &mut State) {
    state.push(HelpView { about: state.key_context(), scroll: Scroll::default() });
}

impl View for HelpView {
    fn breadcrumbs(&self) -> Vec<String> {
        Vec::new()
    }

    fn hints(&self, _: &State) -> Hints {
        hints![Down => "down", Up => "up", PageDown => "page"]
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) {
        let title = format!("Keys{}{}", canvas.glyphs.dot, self.about.name());
        lists::text_page(canvas, area, &title, &self.scroll, |canvas, width| lines(state, canvas, self.about, width));
    }

    fn key_context(&self) -> KeyContext {
        KeyContext::Page
    }

    fn run(&mut self, invocation: Invocation, cx: &mut ViewContext) -> bool {
        match invocation.command {
            Command::Help => cx.close(),
            _ => return self.scroll.run(invocation),
        }
        true
    }
}

fn lines(state: &State, canvas: &Canvas, context: KeyContext, width: usize) -> Vec<Text> {
    let theme = canvas.theme;
    let key_width = 15;
    let name_width = if width >= 100 { 22 } else { 0 };
    let mut lines = Vec::new();
    let entry = |lines: &mut Vec<Text>, mut lead: Text, lead_width: usize, words: &str| {
        for wrapped in wrap(words, theme.text, width.saturating_sub(lead_width).max(16)) {
            let indent = vec![span(" ".repeat(lead_width), theme.text)];
            lines.push([std::mem::replace(&mut lead, indent), wrapped].concat());
        }
    };
    for &section in Section::ALL {
        let context = if section == Section::Editing { KeyContext::Prompt } else { context };
        let listed = |command: &Command| command.spec().section == section && command.applies_in(context);
        let commands: Vec<Command> = Command::ALL.iter().copied().filter(listed).collect();
        if commands.is_empty() {
            continue;
        }
        let legend = match state.setup.cluster.writable {
            _ if !commands.iter().any(|command| command.spec().writes) => "",
            true => "! shows its plan, and asks first",
            false => "! is refused without --writable",
        };
        lines.push(canvas.dotted([canvas.title(section.title()), canvas.muted(legend)]));
        for command in commands {
            let mut keys: Vec<String> = state.setup.keymap.keys_for(context, command).collect();
            while keys.len() > 1 && text::width(&keys.join(" ")) >= key_width {
                keys.pop();
            }
            let keys = if keys.is_empty() { format!(":{}", command.name()) } else { keys.join(" ") };
            let name = if name_width > 0 { command.usage() } else { String::new() };
            let lead = vec![
                span(if command.spec().writes { "!" } else { " " }, theme.warning),
                span(format!("{keys:<key_width$} "), theme.key),
                span(format!("{name:<name_width$}"), theme.muted),
            ];
            let note = if command.spec().writes { " (changes the cluster)" } else { "" };
            entry(&mut lines, lead, key_width + name_width + 2, &format!("{}{note}", command.spec().description));
        }
        lines.push(Text::new());
        if section == Section::Searching && Command::FindValue.applies_in(context) {
            lines.push(canvas.title("Queries"));
            for (example, meaning) in QUERIES {
                entry(&mut lines, vec![span(format!(" {example:<24}"), theme.string)], 25, meaning);
            }
            lines.push(Text::new());
        }
    }
    lines.pop();
    lines
}
