//! What help has to say: the keys that matter in a view, and then all the rest.

use crate::tui::prelude::*;

const MOST_KEYS_HERE: usize = 10;
const USEFUL_ANYWHERE: [Command; 7] = [
    Command::Palette,
    Command::Jump,
    Command::ShowFindings,
    Command::JumpBack,
    Command::HandOver,
    Command::Unlock,
    Command::Close,
];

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

/// One line of help.
pub struct Entry {
    /// The keys, or an example to type.
    pub keys: String,
    /// The command's name, or the view's word for it.
    pub name: String,
    pub words: String,
    pub writes: bool,
}

/// A heading, and what stands beneath it.
pub type Part = (&'static str, Vec<Entry>);

fn entry(state: &State, context: KeyContext, command: Command) -> Entry {
    let keys: Vec<String> = state.setup.keymap.keys_for(context, command).take(2).collect();
    let keys = if keys.is_empty() { format!(":{}", command.name()) } else { keys.join(" ") };
    Entry { keys, name: command.name().into(), words: command.spec().description.into(), writes: command.spec().writes }
}

/// For the view on top. It fits a screen of 24 lines.
pub fn first_page(state: &mut State) -> Vec<Part> {
    let context = state.key_context();
    let mut hints = state.top().hints(state);
    hints.retain(|&(command, _)| state.offers(command) && !USEFUL_ANYWHERE.contains(&command));
    let anywhere = Vec::from_iter(USEFUL_ANYWHERE.into_iter().filter(|&command| state.offers(command)));
    let labelled = |(command, label): (Command, &str)| Entry { name: label.into(), ..entry(state, context, command) };
    vec![
        ("Here", hints.into_iter().take(MOST_KEYS_HERE).map(labelled).collect()),
        ("Anywhere", anywhere.into_iter().map(|command| entry(state, context, command)).collect()),
    ]
}

/// All that works in the view on top, and at a prompt.
pub fn everything(state: &mut State) -> Vec<Part> {
    let mut parts = Vec::new();
    for &section in Section::ALL {
        let is_of_prompt = section == Section::Editing;
        let context = if is_of_prompt { KeyContext::Prompt } else { state.key_context() };
        let mut commands =
            Vec::from_iter(Command::ALL.iter().copied().filter(|command| command.spec().section == section));
        commands.retain(|&command| is_of_prompt || state.offers(command));
        parts.push((section.title(), commands.into_iter().map(|command| entry(state, context, command)).collect()));
        if section == Section::Searching && context.is_of_records() {
            let example = |(keys, words): (&str, &str)| Entry {
                keys: keys.into(),
                name: String::new(),
                words: words.into(),
                writes: false,
            };
            parts.push(("Queries", QUERIES.map(example).into()));
        }
    }
    parts
}
