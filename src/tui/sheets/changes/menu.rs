//! Every change in one list, those that concern the selection first.

use std::borrow::Cow;

use ratatui::layout::{Position, Rect};

use super::Target;
use crate::tui::keys::{Command, Context, Invocation, Section};
use crate::tui::panes::lists::ListPane;
use crate::tui::state::{AnyList, Desk, Item, List, Sheet, Sort, State};
use crate::tui::widgets::{Canvas, Column, Panel, span};

const SHORTCUTS: [Command; 3] = [Command::Edit, Command::Delete, Command::New];

struct Offer {
    command: Command,
    /// Its place among those that concern the selection.
    rank: Option<usize>,
}

impl Item for Offer {
    const SORTS: &'static [Sort<Self>] = &[
        Sort {
            column: "",
            descending: false,
            compare: |a, b| a.rank.unwrap_or(usize::MAX).cmp(&b.rank.unwrap_or(usize::MAX)),
        },
        Sort { column: "COMMAND", descending: false, compare: |a, b| a.command.name().cmp(b.command.name()) },
    ];

    fn name(&self) -> Cow<'_, str> {
        self.command.name().into()
    }

    fn filtered_text(&self) -> Cow<'_, str> {
        format!("{} {}", self.command.name(), self.command.spec().description).into()
    }
}

pub struct Menu {
    target: Target,
    offers: List<Offer>,
}

impl Menu {
    pub fn about(target: Target) -> Self {
        let is_listed = |command: &Command| {
            command.spec().section == Section::Changes
                && *command != Command::ShowChanges
                && !SHORTCUTS.contains(command)
        };
        let offer = |command| Offer { command, rank: target.changes().iter().position(|it| *it == command) };
        let mut offers = List::default();
        offers.replace(Command::ALL.iter().copied().filter(is_listed).map(offer).collect());
        Self { target, offers }
    }

    fn key_of(&self, state: &State, command: Command) -> Option<String> {
        let shortcuts = SHORTCUTS.into_iter().filter(|&it| self.target.meaning_of(it) == Some(command));
        [command].into_iter().chain(shortcuts).find_map(|it| state.setup.keymap.hint(Context::Details, it))
    }
}

impl Sheet for Menu {
    fn crumb(&self) -> String {
        "changes".into()
    }

    fn hints(&self) -> Vec<(Command, &'static str)> {
        vec![(Command::Open, "choose"), (Command::Find, "filter")]
    }

    fn list(&mut self) -> Option<&mut dyn AnyList> {
        Some(&mut self.offers)
    }

    fn run(&mut self, invocation: Invocation, desk: &mut Desk) -> bool {
        let command = match (invocation.command, self.offers.selected()) {
            (Command::Open, Some(offer)) => offer.command,
            (command, _) if command.spec().section == Section::Changes => command,
            _ => return false,
        };
        desk.close();
        super::offer(Invocation { command, count: None }, desk, || self.target.clone())
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) -> Option<Position> {
        let title = canvas.dotted([canvas.title("Changes"), canvas.plain(self.target.name().unwrap_or_default())]);
        let note = canvas.muted("Each shows its plan, and asks first");
        let panel = Panel { focused: true, title, note, ..Panel::default() };
        let columns = vec![Column::whole("KEY"), Column::whole("COMMAND"), Column::text("DOES", 16, 100)];
        let has_favourites = !self.target.changes().is_empty();
        ListPane { list: &self.offers, panel, columns, when_empty: Vec::new() }.draw(canvas, area, |canvas, offer| {
            let (name, words) = match offer.rank.is_some() || !has_favourites {
                true => (canvas.theme.title, canvas.theme.text),
                false => (canvas.theme.muted, canvas.theme.muted),
            };
            vec![
                vec![span(self.key_of(state, offer.command).unwrap_or_default(), canvas.theme.key)],
                vec![span(offer.command.name(), name)],
                vec![span(offer.command.spec().description, words)],
            ]
        });
        None
    }
}
