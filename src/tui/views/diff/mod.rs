//! The difference between two records, or between two versions of a schema.

use crate::payload::registry;
use crate::tui::prelude::*;

/// Two texts, line against line.
pub struct DiffView {
    old: String,
    new: String,
    lines: TextPane,
}

impl DiffView {
    pub fn new(old: String, new: String, lines: TaskReceiver<TextLines>) -> Self {
        Self { old, new, lines: TextPane::awaiting(lines) }
    }
}

/// The last two that were marked, or the only one and the selected one. The older is on the left.
pub fn of_records(state: &mut State) -> Result<(), Problem> {
    let mut pair = match (state.marks.as_slice(), state.selected_record()) {
        ([.., first, second], _) => [first.clone(), second.clone()],
        ([marked], Some(selected)) if !state.is_marked(&selected.clone().into()) => [marked.clone(), selected],
        _ => {
            let next_step = format!("Mark one with {}, then move to the other.", state.shortcut(Command::Mark));
            return Err(bad_command("A diff needs two records", next_step));
        }
    };
    pair.sort_by_key(|record| (record.millis(), record.offset));
    let name = |record: &Record| format!("{} p{} @ {}", record.topic, record.partition, record.offset);
    let (old, new) = (name(&pair[0]), name(&pair[1]));
    let specs = pair.map(|record| state.layout_spec(record, Tab::Value));
    let lines = state.effects.start(DiffRecords(specs));
    state.push(DiffView::new(old, new, lines));
    Ok(())
}

struct DiffRecords([LayoutSpec; 2]);

impl Task for DiffRecords {
    type Output = TextLines;
    async fn run(self, _: TaskContext<Self::Output>) -> Option<Self::Output> {
        let Self([old, new]) = self;
        blocking(move || Ok(registry::diff(&in_full(&old), &in_full(&new)))).await
    }
}

fn in_full(spec: &LayoutSpec) -> String {
    let part = |(title, tab): (&str, Tab)| {
        let lines: String =
            LayoutSpec { tab, ..spec.clone() }.as_text().lines().map(|line| format!("  {line}\n")).collect();
        format!("{title}\n{lines}")
    };
    [("key", Tab::Key), ("headers", Tab::Headers), ("value", Tab::Value)].map(part).concat()
}

impl View for DiffView {
    fn breadcrumbs(&self) -> Vec<String> {
        vec!["diff".into()]
    }

    fn key_context(&self) -> KeyContext {
        KeyContext::Diff
    }

    fn hints(&self, _: &State) -> Hints {
        hints![NextMatch => "next change", PreviousMatch => "previous", Copy => "copy", Pager => "pager"]
    }

    fn run(&mut self, invocation: Invocation, cx: &mut ViewContext) -> bool {
        self.lines.run(invocation, "the diff", cx)
    }

    fn settle(&mut self, _: &mut ViewContext) {
        self.lines.settle();
    }

    fn draw(&self, _: &State, canvas: &mut Canvas, area: Rect) {
        let theme = canvas.theme;
        let title = vec![span(format!("- {}  ", self.old), theme.error), span(format!("+ {}", self.new), theme.ok)];
        let panel = Panel { focused: true, title, status: self.lines.status(canvas), ..Panel::default() };
        self.lines.draw(canvas, area, panel);
    }
}
