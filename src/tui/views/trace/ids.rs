//! The ids in a record, to choose the one to follow next.

use crate::query;
use crate::tui::prelude::*;

struct Id {
    value: String,
    fields: Vec<String>,
}

impl ListItem for Id {
    const SORTS: &[Sort<Self>] = &[
        Sort::ascending("", |_, _| std::cmp::Ordering::Equal),
        Sort::ascending("VALUE", |a, b| a.value.cmp(&b.value)),
    ];

    fn name(&self) -> Cow<'_, str> {
        Cow::Borrowed(&self.value)
    }

    fn filtered_text(&self) -> Cow<'_, str> {
        format!("{} {}", self.value, self.fields.join(" ")).into()
    }
}

struct IdsView {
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
    state.push(IdsView { place: format!("{} p{} @ {}", record.topic, record.partition, record.offset), list });
}

impl View for IdsView {
    fn breadcrumbs(&self) -> Vec<String> {
        vec!["ids".into()]
    }

    fn hints(&self, _: &State) -> Hints {
        hints![Open => "trace", Find => "filter", Copy => "copy"]
    }

    fn list(&mut self) -> Option<&mut dyn AnyList> {
        Some(&mut self.list)
    }

    fn run(&mut self, invocation: Invocation, cx: &mut ViewContext) -> bool {
        let follows = matches!(invocation.command, Command::Open | Command::TraceValue);
        let Some(id) = self.list.selected_name().filter(|_| follows) else { return false };
        cx.close();
        cx.open(ViewRequest::Trace(id));
        true
    }

    fn draw(&self, _: &State, canvas: &mut Canvas, area: Rect) {
        let title = canvas.title(format!("Follow an id in {}", self.place));
        let none = "Nothing here looks like an id. In the open record, any value can be traced.";
        let panel = Panel { focused: true, title, ..Panel::default() };
        let when_empty = vec![(none.into(), canvas.theme.muted)];
        self.list.draw(canvas, area, panel, when_empty, |canvas, id| {
            vec![
                Column::text("VALUE", 20, 70).of(canvas.plain(&id.value)),
                Column::text("FIELD", 12, 90).of(canvas.muted(id.fields.join(", "))),
            ]
        });
    }
}
