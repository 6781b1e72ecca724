//! The keys that work in one context, from the command table and the keymap in use.

use crate::model::text;
use crate::tui::keys::{Command, Context, Section};
use crate::tui::state::State;
use crate::tui::widgets::{Canvas, Text, span, wrap};

const QUERIES: [(&str, &str); 9] = [
    ("timeout  \"two words\"", "Text in the key, a header or any value; a capital makes case count"),
    ("/ord-\\d+/", "The same, by regex"),
    ("status=PAID  note!=x", "A field's whole value; customer.email=ann* is a prefix"),
    ("amount>=100", "Numbers, dates or text, in order"),
    ("note~refund(ed)?", "A regex in one field; ~= is a whole word"),
    ("@key=o-7  @header.id=7", "The key, or a header"),
    ("@time>-15m  @size>1MB", "Also @partition and @offset; @value=null finds tombstones"),
    ("a b  a or b  not a", "Side by side means and; brackets group"),
    ("\"status\": \"PAID\"", "Pasted JSON finds that field at any depth"),
];

pub fn lines(state: &State, canvas: &Canvas, context: Context, width: usize) -> Vec<Text> {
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
    for section in Section::ALL {
        let context = if section == Section::Editing { Context::Prompt } else { context };
        let listed = |command: &Command| command.spec().section == section && command.applies_in(context);
        let commands: Vec<Command> = Command::ALL.iter().copied().filter(listed).collect();
        if commands.is_empty() {
            continue;
        }
        let legend = match state.setup.site.writable {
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
