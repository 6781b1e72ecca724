//! Which commands have a use where the user is, and what is said of a key that has none.

use super::State;
use crate::tui::keys::{Command, KeyContext, Section};

impl State {
    /// Many views share a section of the keymap, so a command that applies there may still have no use in this one.
    pub fn offers(&mut self, command: Command) -> bool {
        use Command::*;
        let context = self.key_context();
        let spec = command.spec();
        let is_hinted = |command| self.top().hints(self).iter().any(|(hinted, _)| *hinted == command);
        let is_shared =
            matches!(context, KeyContext::Details | KeyContext::Subjects | KeyContext::Indexes | KeyContext::Page);
        let cluster = &self.setup.cluster;
        match command {
            _ if !command.applies_in(context) || (spec.writes && !cluster.writable) => false,
            Unlock => !cluster.writable && !cluster.forbids_unlock,
            Lock => cluster.is_unlocked,
            _ if is_hinted(command) => true,
            PreviousPane => is_hinted(NextPane),
            NextPane | New | Edit | Delete | Blockage => false,
            Zoom => self.is_on_home() || self.order().is_some(),
            Order | Reload | Goto | Since | Until | Offline if context == KeyContext::Inspector => {
                self.order().is_some()
            }
            _ if !is_shared || command.applies_anywhere() || spec.section == Section::Changes => true,
            Sort | Reverse => self.top_mut().list().is_some_and(|list| list.sort_columns().len() > 1),
            Find | Filter | Copy => self.top_mut().list().is_some(),
            FindValue | CopyKey | Save | Pager | Formats | Schema | KeyHistory | Original | Mark | Diff => {
                self.is_on_a_record()
            }
            _ => false,
        }
    }

    /// For keys that the keymap has nothing for here.
    pub(super) fn refuse_keys(&mut self, spelled: &str) {
        let help = self.shortcut(Command::Help);
        self.say(match self.setup.keymap.meaning_elsewhere(spelled) {
            Some(command) if !command.applies_in(self.key_context()) => {
                let places = Vec::from_iter(command.spec().contexts.iter().map(|context| context.name()));
                format!("{spelled} is `{}`, which works in: {}", command.name(), places.join(", "))
            }
            _ => format!("{spelled} has no meaning here; {help} shows the keys"),
        });
    }

    /// For a command that nothing took.
    pub(super) fn refuse(&mut self, command: Command) {
        let has_no_row = match self.top_mut().list() {
            Some(list) => list.selected_name().is_none(),
            None => self.key_context().is_of_records() && self.selected_hit().is_none(),
        };
        let [key, help] = [command, Command::Help].map(|command| self.shortcut(command));
        self.say(match has_no_row {
            _ if command.spec().section == Section::Moving => "There is nothing to scroll that way here".into(),
            true => format!("{key} ({}) has nothing to act on: no row is selected", command.name()),
            false => format!("{key} ({}) has no use in this view; {help} shows the keys that do", command.name()),
        });
    }
}
