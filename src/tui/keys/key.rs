//! One key press, as a keymap writes it and as a terminal sends it.

use std::fmt;
use std::str::FromStr;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

/// A key with its modifiers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key {
    code: KeyCode,
    modifiers: KeyModifiers,
}

/// The first name of a key is the one shown.
const NAMES: &[(&str, KeyCode)] = &[
    ("Enter", KeyCode::Enter),
    ("Return", KeyCode::Enter),
    ("Esc", KeyCode::Esc),
    ("Escape", KeyCode::Esc),
    ("Tab", KeyCode::Tab),
    ("Space", KeyCode::Char(' ')),
    ("Backspace", KeyCode::Backspace),
    ("Delete", KeyCode::Delete),
    ("Del", KeyCode::Delete),
    ("Insert", KeyCode::Insert),
    ("Up", KeyCode::Up),
    ("Down", KeyCode::Down),
    ("Left", KeyCode::Left),
    ("Right", KeyCode::Right),
    ("Home", KeyCode::Home),
    ("End", KeyCode::End),
    ("PageUp", KeyCode::PageUp),
    ("PageDown", KeyCode::PageDown),
];

const MODIFIERS: [(&str, KeyModifiers); 3] =
    [("Ctrl", KeyModifiers::CONTROL), ("Alt", KeyModifiers::ALT), ("Shift", KeyModifiers::SHIFT)];

impl Key {
    /// Gives each press one spelling: a character carries its own shift, and a terminal sends none with Ctrl.
    fn new(code: KeyCode, modifiers: KeyModifiers) -> Self {
        let modifiers = modifiers & (KeyModifiers::CONTROL | KeyModifiers::ALT | KeyModifiers::SHIFT);
        let KeyCode::Char(mut character) = code else {
            return match code {
                KeyCode::BackTab => Self { code: KeyCode::Tab, modifiers: modifiers | KeyModifiers::SHIFT },
                _ => Self { code, modifiers },
            };
        };
        if modifiers.contains(KeyModifiers::CONTROL) {
            character.make_ascii_lowercase();
        } else if modifiers.contains(KeyModifiers::SHIFT) {
            character.make_ascii_uppercase();
        }
        Self { code: KeyCode::Char(character), modifiers: modifiers - KeyModifiers::SHIFT }
    }

    /// The character that this key types.
    pub fn character(self) -> Option<char> {
        self.code.as_char().filter(|_| self.modifiers.is_empty())
    }

    /// Esc and a quick next key reach us as Alt and that key. This gives the two back.
    pub fn as_escape_pair(self) -> Option<[Self; 2]> {
        self.modifiers.contains(KeyModifiers::ALT).then(|| {
            [Self::new(KeyCode::Esc, KeyModifiers::NONE), Self::new(self.code, self.modifiers - KeyModifiers::ALT)]
        })
    }

    /// Several keys as help shows them: `gg`, `Ctrl-x Ctrl-c`.
    pub fn spell(keys: &[Self]) -> String {
        let letters = keys.iter().all(|key| key.character().is_some_and(|character| character != ' '));
        keys.iter().map(Self::to_string).collect::<Vec<_>>().join(if letters { "" } else { " " })
    }
}

impl From<KeyEvent> for Key {
    fn from(event: KeyEvent) -> Self {
        Self::new(event.code, event.modifiers)
    }
}

#[cfg(test)]
impl From<Key> for KeyEvent {
    fn from(key: Key) -> Self {
        Self::new(key.code, key.modifiers)
    }
}

impl FromStr for Key {
    type Err = ();

    fn from_str(mut text: &str) -> Result<Self, ()> {
        let mut modifiers = KeyModifiers::NONE;
        while let Some((prefix, rest)) = text.split_once(['-', '+']).filter(|(_, rest)| !rest.is_empty()) {
            modifiers |= match prefix.to_ascii_lowercase().as_str() {
                "ctrl" | "control" | "c" => KeyModifiers::CONTROL,
                "alt" | "meta" | "a" | "m" => KeyModifiers::ALT,
                "shift" | "s" => KeyModifiers::SHIFT,
                _ => return Err(()),
            };
            text = rest;
        }
        let named = || NAMES.iter().find(|(name, _)| name.eq_ignore_ascii_case(text)).map(|&(_, code)| code);
        let function = || text.strip_prefix(['f', 'F'])?.parse().ok().filter(|n| (1..=24).contains(n)).map(KeyCode::F);
        let code = text.parse().ok().map(KeyCode::Char).or_else(named).or_else(function).ok_or(())?;
        Ok(Self::new(code, modifiers))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (name, _) in MODIFIERS.iter().filter(|(_, modifier)| self.modifiers.contains(*modifier)) {
            write!(out, "{name}-")?;
        }
        match NAMES.iter().find(|(_, code)| *code == self.code) {
            Some((name, _)) => out.write_str(name),
            None => write!(out, "{}", self.code),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_key_agree() {
        let cases = [
            ("ctrl-d", "Ctrl-d"),
            ("Ctrl+D", "Ctrl-d"),
            ("C-d", "Ctrl-d"),
            ("shift-g", "G"),
            ("M-<", "Alt-<"),
            ("-", "-"),
            ("alt--", "Alt--"),
            ("ESCAPE", "Esc"),
            ("f5", "F5"),
        ];
        for (written, shown) in cases {
            assert_eq!(written.parse::<Key>().unwrap().to_string(), shown);
        }
        assert_eq!(Ok(Key::from(KeyEvent::new(KeyCode::BackTab, KeyModifiers::SHIFT))), "shift-tab".parse());
        assert_eq!(Ok(Key::from(KeyEvent::new(KeyCode::Char('G'), KeyModifiers::SHIFT))), "G".parse());
        for wrong in ["", "gg", "hyper-x", "ctrl-", "f0"] {
            assert_eq!(wrong.parse::<Key>(), Err(()), "{wrong}");
        }
    }
}
