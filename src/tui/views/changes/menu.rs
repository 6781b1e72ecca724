//! Every change in one list, those that concern the selection first.

use crate::tui::prelude::*;

const SHORTCUTS: [Command; 3] = [Command::Edit, Command::Delete, Command::New];

struct MenuRow {
    command: Command,
    /// Its place among those that concern the selection.
    rank: Option<usize>,
}

impl ListItem for MenuRow {
    const SORTS: &[Sort<Self>] = &[
        Sort::ascending("", |a, b| a.rank.unwrap_or(usize::MAX).cmp(&b.rank.unwrap_or(usize::MAX))),
        Sort::ascending("COMMAND", |a, b| a.command.name().cmp(b.command.name())),
    ];

    fn name(&self) -> Cow<'_, str> {
        self.command.name().into()
    }

    fn filtered_text(&self) -> Cow<'_, str> {
        format!("{} {}", self.command.name(), self.command.spec().description).into()
    }
}

/// The menu of changes.
pub struct ChangeMenuView {
    target: Target,
    offers: List<MenuRow>,
}

impl ChangeMenuView {
    pub fn about(target: Target) -> Self {
        let is_listed = |command: &Command| {
            command.spec().section == Section::Changes
                && ![Command::ShowChanges, Command::Unlock, Command::Lock].contains(command)
                && !SHORTCUTS.contains(command)
        };
        let offer = |command| MenuRow { command, rank: target.changes().iter().position(|own| *own == command) };
        let mut offers = List::default();
        offers.replace(Command::ALL.iter().copied().filter(is_listed).map(offer).collect());
        Self { target, offers }
    }

    fn key_of(&self, state: &State, command: Command) -> Option<String> {
        let shortcuts = SHORTCUTS.into_iter().filter(|&shortcut| self.target.meaning_of(shortcut) == Some(command));
        [command].into_iter().chain(shortcuts).find_map(|own| state.setup.keymap.hint(KeyContext::Details, own))
    }
}

impl View for ChangeMenuView {
    fn breadcrumbs(&self) -> Vec<String> {
        vec!["changes".into()]
    }

    fn hints(&self, _: &State) -> Hints {
        hints![Open => "choose", Find => "filter"]
    }

    fn list(&mut self) -> Option<&mut dyn AnyList> {
        Some(&mut self.offers)
    }

    fn run(&mut self, invocation: Invocation, cx: &mut ViewContext) -> bool {
        let command = match (invocation.command, self.offers.selected()) {
            (Command::Open, Some(offer)) => offer.command,
            (Command::ShowChanges, _) => return cx.stay(),
            (command, _) if command.spec().writes || command == Command::Journal => command,
            _ => return false,
        };
        cx.close();
        cx.open(ViewRequest::Change(command, self.target.clone()));
        true
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) {
        let title = canvas.dotted([canvas.title("Changes"), canvas.plain(self.target.name().unwrap_or_default())]);
        let note = canvas.muted("Each shows its plan, and asks first");
        let panel = Panel { focused: true, title, note, ..Panel::default() };

        let has_favourites = !self.target.changes().is_empty();
        self.offers.draw(canvas, area, panel, Vec::new(), |canvas, offer| {
            let (name, words) = match offer.rank.is_some() || !has_favourites {
                true => (canvas.theme.title, canvas.theme.text),
                false => (canvas.theme.muted, canvas.theme.muted),
            };
            vec![
                Column::whole("KEY")
                    .of(vec![span(self.key_of(state, offer.command).unwrap_or_default(), canvas.theme.key)]),
                Column::whole("COMMAND").of(vec![span(offer.command.name(), name)]),
                Column::text("DOES", 16, 100).of(vec![span(offer.command.spec().description, words)]),
            ]
        });
    }
}
