//! Which keys run which commands.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use toml::Spanned;

use super::{Command, Key, KeyContext};
use crate::model::{ErrorCode, Problem};
use crate::tui::files::{ConfigFile, Entries, FileKind, in_file_order, suggest};

const KEYMAPS: FileKind = FileKind {
    noun: "keymap",
    code: ErrorCode::BadKeymap,
    folder: "keymaps",
    built_in: &[
        ("vim", include_str!("../../../keymaps/vim.toml")),
        ("emacs", include_str!("../../../keymaps/emacs.toml")),
        ("plain", include_str!("../../../keymaps/plain.toml")),
    ],
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(rename = "inherits")]
    _inherits: Option<String>,
    #[serde(default)]
    keys: BTreeMap<Spanned<String>, Entries>,
}

struct Binding {
    /// `None` is the `global` section, which serves every context but the prompt.
    context: Option<KeyContext>,
    keys: Vec<Key>,
    /// `None` takes an inherited binding away.
    command: Option<Command>,
}

impl Binding {
    fn clashes_with(&self, other: &Self) -> bool {
        self.context == other.context && (self.keys.starts_with(&other.keys) || other.keys.starts_with(&self.keys))
    }
}

/// What the keys pressed so far come to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lookup {
    Found(Command),
    /// The keys begin a longer binding.
    More,
    Unbound,
}

/// Which keys run which commands, in each context.
pub struct Keymap {
    /// A file's own bindings come before those that it inherits, so hints show them first.
    bindings: Vec<Binding>,
}

impl Keymap {
    pub fn load(name: Option<&str>, config_dir: &Path) -> Result<Self, Problem> {
        let mut bindings: Vec<Binding> = Vec::new();
        for source in KEYMAPS.with_ancestors(name.unwrap_or("vim"), config_dir)? {
            let mut own = read_bindings(&source)?;
            bindings.retain(|inherited| !own.iter().any(|binding| binding.clashes_with(inherited)));
            own.append(&mut bindings);
            bindings = own;
        }
        let keymap = Self { bindings };
        let bound = |context, command| keymap.hint(context, command).is_some();
        let by_name = bound(KeyContext::Topics, Command::Palette) && bound(KeyContext::Prompt, Command::Accept);
        if !by_name && !bound(KeyContext::Topics, Command::Quit) && !bound(KeyContext::Topics, Command::Close) {
            let cause = format!("The keymap {} has no way to quit", name.unwrap_or_default());
            return Err(Problem::new(KEYMAPS.code, cause, "Bind `quit`, or start the file with inherits = \"vim\"."));
        }
        Ok(keymap)
    }

    /// The context's own bindings, then the global ones whose command works there.
    fn in_context(&self, context: KeyContext) -> impl Iterator<Item = &Binding> {
        let own = self.bindings.iter().filter(move |binding| binding.context == Some(context));
        let global = self.bindings.iter().filter(move |binding| {
            binding.context.is_none() && binding.command.is_some_and(|command| command.applies_in(context))
        });
        own.chain(global)
    }

    pub fn lookup(&self, context: KeyContext, keys: &[Key]) -> Lookup {
        match self.in_context(context).find(|binding| binding.keys.starts_with(keys)) {
            Some(binding) if binding.keys.len() > keys.len() => Lookup::More,
            Some(Binding { command: Some(command), .. }) => Lookup::Found(*command),
            _ => Lookup::Unbound,
        }
    }

    /// What these keys, as [`Key::spell`] has them, run in some view.
    pub fn meaning_elsewhere(&self, spelled: &str) -> Option<Command> {
        let of_views = self.bindings.iter().filter(|binding| binding.context != Some(KeyContext::Prompt));
        of_views.filter(|binding| Key::spell(&binding.keys) == spelled).find_map(|binding| binding.command)
    }

    /// Every way to run `command` in `context`, spelled for people.
    pub fn keys_for(&self, context: KeyContext, command: Command) -> impl Iterator<Item = String> {
        self.in_context(context)
            .filter(move |binding| binding.command == Some(command))
            .filter(move |binding| self.lookup(context, &binding.keys) == Lookup::Found(command))
            .map(|binding| Key::spell(&binding.keys))
    }

    pub fn hint(&self, context: KeyContext, command: Command) -> Option<String> {
        self.keys_for(context, command).next()
    }
}

fn read_bindings(source: &ConfigFile) -> Result<Vec<Binding>, Problem> {
    let mut bindings: Vec<Binding> = Vec::new();
    for (section, entries) in &source.parse::<File>()?.keys {
        let context = read_section(source, section)?;
        for (keys, command) in in_file_order(entries) {
            let binding =
                Binding { context, keys: read_keys(source, keys)?, command: read_command(source, command, context)? };
            if context == Some(KeyContext::Prompt) && binding.keys.len() > 1 {
                return Err(source.problem(keys.span(), "a prompt takes no sequences of keys", "Bind a single key."));
            }
            if let Some(earlier) = bindings.iter().find(|earlier| earlier.clashes_with(&binding)) {
                let cause = format!("`{}` clashes with `{}`", keys.get_ref(), Key::spell(&earlier.keys));
                return Err(source.problem(keys.span(), cause, "Remove one: no binding may repeat or begin another."));
            }
            bindings.push(binding);
        }
    }
    Ok(bindings)
}

fn read_section(source: &ConfigFile, section: &Spanned<String>) -> Result<Option<KeyContext>, Problem> {
    let name = section.get_ref().trim().to_ascii_lowercase();
    let context = KeyContext::ALL.into_iter().find(|context| context.name() == name);
    if context.is_none() && name != "global" {
        let next_step = format!("Use one of global, {}.", KeyContext::ALL.map(KeyContext::name).join(", "));
        return Err(source.problem(section.span(), format!("there is no section `{name}`"), next_step));
    }
    Ok(context)
}

fn read_keys(source: &ConfigFile, written: &Spanned<String>) -> Result<Vec<Key>, Problem> {
    let keys: Result<Vec<Key>, ()> = written.get_ref().split_whitespace().map(str::parse).collect();
    keys.ok().filter(|keys| !keys.is_empty()).ok_or_else(|| {
        let next_step = "Write keys like \"j\", \"ctrl-d\", \"space\" or \"f5\", and a sequence with spaces: \"g g\".";
        source.problem(written.span(), format!("`{}` is not a key", written.get_ref()), next_step)
    })
}

fn read_command(
    source: &ConfigFile,
    name: &Spanned<String>,
    context: Option<KeyContext>,
) -> Result<Option<Command>, Problem> {
    if name.get_ref().trim().eq_ignore_ascii_case("none") {
        return Ok(None);
    }
    let Some(command) = Command::named(name.get_ref()) else {
        let names = Command::ALL.iter().map(|command| command.name());
        let next_step = suggest(name.get_ref(), names, "Press ? in klane to see the commands' names.");
        return Err(source.problem(name.span(), format!("there is no command `{}`", name.get_ref()), next_step));
    };
    if context.map_or(command.applies_in(KeyContext::Prompt), |context| !command.applies_in(context)) {
        let places: Vec<_> = command.spec().contexts.iter().map(|context| context.name()).collect();
        let cause = format!("`{}` does not work in {}", command.name(), context.map_or("global", KeyContext::name));
        return Err(source.problem(name.span(), cause, format!("Move it to one of: {}.", places.join(", "))));
    }
    Ok(Some(command))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(text: &str) -> Result<Keymap, Problem> {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("keymaps")).unwrap();
        std::fs::write(folder.path().join("keymaps/mine.toml"), text).unwrap();
        Keymap::load(Some("mine"), folder.path())
    }

    fn lookup(keymap: &Keymap, context: KeyContext, keys: &str) -> Lookup {
        keymap.lookup(context, &keys.split(' ').map(|key| key.parse().unwrap()).collect::<Vec<_>>())
    }

    #[test]
    fn a_file_changes_what_it_inherits() {
        let text = "\u{feff}inherits = \"Vim\"\r\n[keys.global]\r\ng = \" Bottom\"\r\nq = \"none\"\r\n\
                    [keys.Topics]\r\nj = \"half_page_up\"\r\n";
        let keymap = load(text).unwrap();
        assert_eq!(lookup(&keymap, KeyContext::Records, "g"), Lookup::Found(Command::Bottom));
        assert_eq!(lookup(&keymap, KeyContext::Topics, "q"), Lookup::Unbound);
        assert_eq!(lookup(&keymap, KeyContext::Topics, "j"), Lookup::Found(Command::HalfPageUp));
        assert_eq!(lookup(&keymap, KeyContext::Groups, "j"), Lookup::Found(Command::Down));
        assert_eq!(lookup(&keymap, KeyContext::Prompt, "j"), Lookup::Unbound);
        assert_eq!(keymap.hint(KeyContext::Topics, Command::Down).unwrap(), "Down");
    }

    #[test]
    fn mistakes_name_their_line_and_the_fix() {
        let cases = [
            ("[keys.global]\nx = \"qiut\"", "mine.toml:2:", "quit"),
            ("[keys.global]\ngg = \"top\"", "mine.toml:2:", "\"g g\""),
            ("\n[keys.topic]\nx = \"top\"", "mine.toml:2:", "topics"),
            ("[keys.lanes]\n\nx = \"mark\"", "mine.toml:3:", "topics"),
            ("[keys.global]\ng = \"top\"\n\"g x\" = \"up\"", "mine.toml:3:", "Remove one"),
            ("[keys.global]\nx = top", "mine.toml:2:", "TOML"),
            ("\ninherits = \"vin\"", "mine.toml:2:", "vim"),
            ("inherits = \"mine\"", "mine.toml:1:", "circle"),
            ("[keys.global]\nj = \"down\"", "no way to quit", "inherits"),
        ];
        for (text, place, fix) in cases {
            let problem = load(text).err().unwrap();
            assert!(problem.cause.contains(place) && problem.to_string().contains(fix), "{problem}");
        }
    }
}
