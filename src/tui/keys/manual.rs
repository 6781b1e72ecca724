//! Writes docs/keys.md from the command table, and fails when the page is stale.

use std::fmt::Write;

use super::{Command, Keymap, Section};

const OPENING: &str = "# Keys and commands

<!-- Made from the command table. To refresh it: KLANE_UPDATE_DOCS=1 cargo test --lib keys::manual -->

`?` shows the keys that work where you are. Any command can also be run by name after `:`, where Tab completes and
`:q` quits. A count before a motion repeats it (`20j`). On Home, `1` to `4` choose a pane unless a motion follows at
once. The arrows, `Enter`, `Esc` and `Tab` work in every keymap. [Themes and keymaps](themes.md) shows how to change keys.
A command marked `!` leads to a [change](changes.md), for which a read-only cluster has to be unlocked.
";

fn keys(keymap: &Keymap, command: Command) -> String {
    let contexts = command.spec().contexts;
    let mut found: Vec<(String, Vec<&str>)> = Vec::new();
    for &context in contexts {
        for key in keymap.keys_for(context, command) {
            match found.iter_mut().find(|(known, _)| *known == key) {
                Some((_, places)) => places.push(context.name()),
                None => found.push((key, vec![context.name()])),
            }
        }
    }
    let spell = |(key, places): &(String, Vec<&str>)| match places.len() == contexts.len() {
        true => format!("`{key}`"),
        false => format!("`{key}` ({})", places.join(", ")),
    };
    found.iter().map(spell).collect::<Vec<_>>().join(" ")
}

fn page() -> String {
    let [vim, emacs] = ["vim", "emacs"].map(|name| Keymap::load(Some(name), "/nonexistent".as_ref()).unwrap());
    let mut page = OPENING.to_owned();
    for &section in Section::ALL {
        write!(page, "\n## {}\n\n| Command | vim | emacs | Does | Where |\n|---|---|---|---|---|\n", section.title())
            .unwrap();
        for &command in Command::ALL.iter().filter(|command| command.spec().section == section) {
            let spec = command.spec();
            let places = match command.applies_anywhere() {
                true => "anywhere".to_owned(),
                false => spec.contexts.iter().map(|context| context.name()).collect::<Vec<_>>().join(", "),
            };
            let vim = keys(&vim, command);
            let emacs = keys(&emacs, command);
            let mark = if spec.writes { " `!`" } else { "" };
            writeln!(
                page,
                "| `{}`{mark} | {vim} | {emacs} | {} | {places} |",
                command.usage().replace('|', "\\|"),
                spec.description
            )
            .unwrap();
        }
    }
    page
}

#[test]
fn the_keys_page_matches_the_command_table() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/keys.md");
    if std::env::var_os("KLANE_UPDATE_DOCS").is_some() {
        std::fs::write(path, page()).unwrap();
    }
    let stale = "docs/keys.md is stale: run KLANE_UPDATE_DOCS=1 cargo test --lib keys::manual";
    assert!(std::fs::read_to_string(path).unwrap() == page(), "{stale}");
}

#[test]
fn each_name_finds_its_own_command() {
    for &command in Command::ALL {
        assert_eq!(Command::named(command.name()), Some(command));
    }
}
