//! Keys typed so far: a count, then the start of a binding.

use std::time::Duration;

use super::keymap::Lookup;
use super::{Command, Key, KeyContext, Keymap};

const MAX_COUNT: usize = 99_999_999;

/// A command, and the count that was typed before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Invocation {
    pub command: Command,
    pub count: Option<usize>,
}

/// A digit can be both a binding (`2`, the second pane) and the start of a count (`2j`). As in vim it waits: a
/// motion makes it a count, while a pause or any other key makes it the binding.
#[derive(Default)]
pub struct Sequence {
    count: Option<usize>,
    keys: Vec<Key>,
    digit_binding: Option<Command>,
}

impl Sequence {
    pub const DIGIT_WAIT: Duration = Duration::from_millis(300);

    pub fn press(&mut self, keymap: &Keymap, context: KeyContext, key: Key) -> Option<Invocation> {
        if let Some(digit) = self.count_digit(key) {
            self.digit_binding = match (self.count, keymap.lookup(context, &[key])) {
                (None, Lookup::Found(command)) => Some(command),
                _ => None,
            };
            self.count = Some((self.count.unwrap_or(0) * 10 + digit as usize).min(MAX_COUNT));
            return None;
        }
        self.digit_binding = None;
        self.keys.push(key);
        match keymap.lookup(context, &self.keys) {
            Lookup::More => None,
            Lookup::Found(command) => Some(Invocation { command, count: std::mem::take(self).count }),
            Lookup::Unbound => {
                *self = Self::default();
                None
            }
        }
    }

    /// The waiting digit's own command, if `next` shows that it was no count. Call it before [`Self::press`].
    pub fn settle_before(&mut self, keymap: &Keymap, context: KeyContext, next: Key) -> Option<Command> {
        let counted = match keymap.lookup(context, &[next]) {
            _ if next.character().is_some_and(|character| character.is_ascii_digit()) => true,
            Lookup::Found(command) => command.takes_count(),
            Lookup::More => true,
            Lookup::Unbound => false,
        };
        if counted { None } else { self.settle() }
    }

    /// The waiting digit's own command.
    pub fn settle(&mut self) -> Option<Command> {
        self.digit_binding.and_then(|_| std::mem::take(self).digit_binding)
    }

    /// Whether `key` would finish a binding, or bring one closer.
    pub fn continues_with(&self, keymap: &Keymap, context: KeyContext, key: Key) -> bool {
        keymap.lookup(context, &[&self.keys[..], &[key]].concat()) != Lookup::Unbound
    }

    /// The keys so far and then `key`, as help spells them, if they are no binding and no count.
    pub fn unbound_with(&self, keymap: &Keymap, context: KeyContext, key: Key) -> Option<String> {
        let is_count = self.count_digit(key).is_some();
        (!is_count && !self.continues_with(keymap, context, key))
            .then(|| Key::spell(&[&self.keys[..], &[key]].concat()))
    }

    fn count_digit(&self, key: Key) -> Option<u32> {
        key.character()?.to_digit(10).filter(|&digit| self.keys.is_empty() && (digit > 0 || self.count.is_some()))
    }

    pub fn digit_waits(&self) -> bool {
        self.digit_binding.is_some()
    }

    /// What to show while the sequence is unfinished.
    pub fn typed(&self) -> String {
        self.count.map(|count| count.to_string()).unwrap_or_default() + &Key::spell(&self.keys)
    }
}

impl From<Command> for Invocation {
    fn from(command: Command) -> Self {
        Self { command, count: None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(keys: &str) -> Vec<(Command, Option<usize>)> {
        let keymap = Keymap::load(None, "/nonexistent".as_ref()).unwrap();
        let mut sequence = Sequence::default();
        let mut ran = Vec::new();
        for key in keys.split(' ').map(|key| key.parse().unwrap()) {
            ran.extend(sequence.settle_before(&keymap, KeyContext::Topics, key).map(|command| (command, None)));
            ran.extend(sequence.press(&keymap, KeyContext::Topics, key).map(|found| (found.command, found.count)));
        }
        ran.extend(sequence.settle().map(|command| (command, None)));
        ran
    }

    #[test]
    fn counts_and_sequences() {
        assert_eq!(run("1 0 j k"), [(Command::Down, Some(10)), (Command::Up, None)]);
        assert_eq!(run("3 g g"), [(Command::Top, Some(3))]);
        assert_eq!(run("7 g esc j"), [(Command::Down, None)]);
        assert_eq!(run("9 9 9 9 9 9 9 9 9 9 9 9 9 9 9 9 9 9 9 9 9 j"), [(Command::Down, Some(MAX_COUNT))]);
    }

    #[test]
    fn a_digit_with_no_motion_after_it_is_its_own_binding() {
        assert_eq!(run("1"), [(Command::ShowTopics, None)]);
        assert_eq!(run("2"), [(Command::ShowGroups, None)]);
        assert_eq!(run("2 enter"), [(Command::ShowGroups, None), (Command::Open, None)]);
    }
}
