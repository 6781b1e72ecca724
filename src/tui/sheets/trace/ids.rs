//! The ids in a record, to choose the one to follow next.

use std::borrow::Cow;

use ratatui::layout::{Position, Rect};

use super::timeline;
use crate::model::Record;
use crate::query;
use crate::tui::keys::{Command, Invocation};
use crate::tui::panes::lists::ListPane;
use crate::tui::state::{AnyList, Desk, Item, List, Sheet, Sort, State, Tone};
use crate::tui::widgets::{Canvas, Column, Panel};

struct Id {
    value: String,
    fields: Vec<String>,
}

impl Item for Id {
    const SORTS: &'static [Sort<Self>] = &[
        Sort { column: "", descending: false, compare: |_, _| std::cmp::Ordering::Equal },
        Sort { column: "VALUE", descending: false, compare: |a, b| a.value.cmp(&b.value) },
    ];

    fn name(&self) -> Cow<'_, str> {
        Cow::Borrowed(&self.value)
    }

    fn filtered_text(&self) -> Cow<'_, str> {
        format!("{} {}", self.value, self.fields.join(" ")).into()
    }
}

struct Ids {
    place: String,
    list: List<Id>,
}

pub fn open(state: &mut State, record: &Record) {
    let mut ids = Vec::<Id>::new();
    let mut list = List::default();
    for (field, value) in query::ids(&record.view(), &(state.setup.decoders)(&record.topic)) {
        match ids.iter_mut().find(|id| id.value == value) {
            Some(id) => id.fields.push(field),
            None => ids.push(Id { value, fields: vec![field] }),
        }
    }
    list.replace(ids);
    state.open_sheet(Ids { place: format!("{} p{} @ {}", record.topic, record.partition, record.offset), list });
}

impl Sheet for Ids {
    fn crumb(&self) -> String {
        "ids".into()
    }

    fn hints(&self) -> Vec<(Command, &'static str)> {
        vec![(Command::Open, "trace"), (Command::Find, "filter"), (Command::Copy, "copy")]
    }

    fn list(&mut self) -> Option<&mut dyn AnyList> {
        Some(&mut self.list)
    }

    fn run(&mut self, invocation: Invocation, desk: &mut Desk) -> bool {
        let follows = matches!(invocation.command, Command::Open | Command::TraceValue);
        let Some(id) = self.list.selected_name().filter(|_| follows) else { return false };
        desk.close();
        desk.then(move |state| {
            timeline::open(state, &id, Vec::new()).unwrap_or_else(|problem| state.say(Tone::Error, problem.to_string()))
        });
        true
    }

    fn draw(&self, _: &State, canvas: &mut Canvas, area: Rect) -> Option<Position> {
        let title = canvas.title(format!("Follow an id in {}", self.place));
        let none = "Nothing here looks like an id. In the open record, any value can be traced.";
        let pane = ListPane {
            list: &self.list,
            panel: Panel { focused: true, title, ..Panel::default() },
            columns: vec![Column::text("VALUE", 20, 70), Column::text("FIELD", 12, 90)],
            when_empty: vec![(none.into(), canvas.theme.muted)],
        };
        pane.draw(canvas, area, |canvas, id| vec![canvas.plain(&id.value), canvas.muted(id.fields.join(", "))]);
        None
    }
}
