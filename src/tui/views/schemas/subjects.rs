//! The registry's subjects.

use super::subject::{self, why_none};
use crate::projection::subjects::Subject;
use crate::tui::prelude::*;

fn version_count(subject: &Subject) -> Option<usize> {
    subject.versions.as_ref().map(Vec::len)
}

fn latest_id(subject: &Subject) -> Option<u32> {
    subject.latest()?.id
}

impl ListItem for Arc<Subject> {
    const SORTS: &[Sort<Self>] = &[
        Sort::ascending("NAME", |a, b| a.name.cmp(&b.name)),
        Sort::descending("VERSIONS", |a, b| version_count(a).cmp(&version_count(b))),
        Sort::descending("ID", |a, b| latest_id(a).cmp(&latest_id(b))),
    ];

    fn name(&self) -> Cow<'_, str> {
        Cow::Borrowed(&self.name)
    }

    fn filtered_text(&self) -> Cow<'_, str> {
        let kind = self.latest().map_or("", |latest| latest.kind.name());
        format!("{} {kind} {}", self.name, self.topics.join(" ")).into()
    }
}

/// The list of subjects.
#[derive(Default)]
pub struct SubjectsView {
    list: List<Arc<Subject>>,
    rebuild: ListRebuild<Arc<Subject>>,
    table: Option<Arc<crate::projection::subjects::Subjects>>,
}

impl View for SubjectsView {
    fn breadcrumbs(&self) -> Vec<String> {
        vec!["subjects".into()]
    }

    fn key_context(&self) -> KeyContext {
        KeyContext::Subjects
    }

    fn hints(&self, _: &State) -> Hints {
        hints![
            Open => "versions", Diff => "last change", Find => "filter", ShowChanges => "change", Sort => "sort",
            Copy => "copy",
        ]
    }

    fn list(&mut self) -> Option<&mut dyn AnyList> {
        Some(&mut self.list)
    }

    fn refresh(&mut self, snapshot: &Snapshot) {
        if self.table.as_ref().map(Arc::as_ptr) != snapshot.subjects.as_ref().map(Arc::as_ptr) {
            self.table = snapshot.subjects.clone();
            self.rebuild.mark_stale();
        }
    }

    fn settle(&mut self, cx: &mut ViewContext) {
        cx.fill(&mut self.list, &mut self.rebuild, |snapshot| {
            snapshot.subjects.iter().flat_map(|table| table.subjects.clone()).collect()
        });
    }

    fn run(&mut self, invocation: Invocation, cx: &mut ViewContext) -> bool {
        let Some(selected) = self.list.selected().cloned() else { return false };
        match (invocation.command, selected.versions.as_deref()) {
            (Command::Open, _) => cx.then(move |state| subject::open(state, &selected.name, None)),
            (Command::Diff, Some([.., old, new])) => subject::compare(cx, &selected.name, old.version, new.version),
            (Command::Diff, _) => cx.say("A diff needs two versions"),
            _ => return false,
        }
        true
    }

    fn target(&self) -> Target {
        Target::Subject(self.list.selected_name())
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) {
        let status = figures::lane_freshness(state, canvas, LaneId::Subjects);
        let panel = Panel { status, ..canvas.titled("Subjects", true) };

        let when_empty = why_none(state, canvas);
        self.list.draw(canvas, area, panel, when_empty, |canvas, subject| {
            let latest = subject.latest();
            vec![
                Column::text("NAME", 20, 70).of(canvas.plain(&subject.name)),
                Column::whole("TYPE").spare(1).of(canvas.muted(latest.map_or("", |latest| latest.kind.name()))),
                Column::figure("VERSIONS", 0).spare(3).of(version_count(subject)
                    .map_or_else(|| canvas.warning("unread"), |count| canvas.plain(count.to_string()))),
                Column::figure("LATEST", 0)
                    .of(canvas.plain(latest.map(|latest| format!("v{}", latest.version)).unwrap_or_default())),
                Column::figure("ID", 0)
                    .spare(2)
                    .of(canvas.muted(latest_id(subject).map(|id| id.to_string()).unwrap_or_default())),
                Column::text("TOPICS", 12, 60).spare(4).of(canvas.plain(subject.topics.join(", "))),
                Column::text("REFERRED TO BY", 14, 60).spare(5).of(canvas.muted(subject.referenced_by.join(", "))),
            ]
        });
    }
}
