//! This cluster's indexes, with their syncs and policies. It needs no connection.

use super::plan;
use super::policy::{PolicyForm, PolicyOutcome, summary};
use super::upkeep::{CancelSync, Upkeep};
use crate::engine::index::{IndexStatus, Indexes};
use crate::tui::prelude::*;

impl ListItem for IndexStatus {
    const SORTS: &[Sort<Self>] = &[
        Sort::ascending("TOPIC", |a, b| a.topic.cmp(&b.topic)),
        Sort::descending("DISK", |a, b| a.bytes.cmp(&b.bytes)),
        Sort::descending("SYNCED", |a, b| a.synced_ms.cmp(&b.synced_ms)),
    ];

    fn name(&self) -> Cow<'_, str> {
        Cow::Borrowed(&self.topic)
    }
}

#[derive(Default)]
struct IndexesView {
    listed: Option<Arc<Indexes>>,
    list: List<IndexStatus>,
    /// The topic to select once it is listed, unless a key comes first.
    wanted: Option<String>,
    form: Option<(String, PolicyForm)>,
    /// The topic whose index goes if `drop` is the next command too.
    to_drop: Option<String>,
}

pub fn open_list(state: &mut State, wanted: Option<String>) {
    state.push(IndexesView { wanted, ..IndexesView::default() });
}

/// Plans an index of the topic in view, or syncs the one that it has.
pub fn index_topic(state: &mut State) -> Result<(), Problem> {
    let topic =
        state.selected_topic().ok_or_else(|| bad_command("An index belongs to one topic", "Select one on Home."))?;
    match state.indexes.topics.get(topic.as_str()).filter(|status| status.usable) {
        None => plan::open(state, topic),
        Some(status) => {
            if status.sync.is_none() {
                state.sync_index(topic.clone(), None, true);
            }
            open_list(state, Some(topic));
        }
    }
    Ok(())
}

impl IndexesView {
    fn run_form(&mut self, command: Command, cx: &mut ViewContext) {
        let Some((topic, form)) = &mut self.form else { return };
        match form.run(command) {
            PolicyOutcome::Editing => return,
            PolicyOutcome::Cancelled => {}
            PolicyOutcome::Accepted(policy) => {
                let upkeep = Upkeep::SetPolicy(topic.clone(), policy);
                cx.then(|state| upkeep.start(state));
            }
        }
        self.form = None;
    }

    fn note(&self, state: &State, canvas: &Canvas, width: usize) -> Vec<Text> {
        let Some(status) = self.list.selected() else { return Vec::new() };
        if self.to_drop.is_some() {
            let key = state.shortcut(Command::Drop);
            let size = text::size(status.bytes);
            let words = format!("{key} again drops the index of {} ({size}). The topic is not touched.", status.topic);
            return canvas.warning_lines(words, width);
        }
        match &status.problem {
            Some(problem) => canvas.error_lines(problem, width),
            None => wrap(&format!("Policy: {}", summary(&status.policy)), canvas.theme.muted, width),
        }
    }
}

fn sync_status(canvas: &Canvas, status: &IndexStatus) -> Text {
    match (&status.sync, status.behind) {
        (Some(sync), _) if !sync.background || sync.left.is_some_and(|left| left.as_secs() > 0) => {
            figures::sync_progress(canvas, sync)
        }
        _ if !status.usable => canvas.error("not used"),
        _ if status.problem.is_some() => canvas.warning("sync failed"),
        (_, Some(0)) => canvas.good("up to date"),
        (_, Some(behind)) => canvas.plain(format!("{} {} behind", canvas.glyphs.idle, text::count(behind))),
        (_, None) => Text::new(),
    }
}

impl View for IndexesView {
    fn breadcrumbs(&self) -> Vec<String> {
        vec!["indexes".into()]
    }

    fn key_context(&self) -> KeyContext {
        if self.form.is_some() { KeyContext::Prompt } else { KeyContext::Indexes }
    }

    fn hints(&self, _: &State) -> Hints {
        let status = match (&self.form, self.list.selected()) {
            (Some((_, form)), _) => return form.hints(),
            (_, None) => return Vec::new(),
            (_, Some(status)) => status,
        };
        let sync = if status.usable { "sync" } else { "rebuild" };
        hints![
            Open => "records", Stop if status.sync.is_some() => "stop", Reload if status.sync.is_none() => sync,
            Policy => "policy", IndexTopic => "fields", Drop => "drop", Sort => "sort", Find => "filter",
        ]
    }

    fn list(&mut self) -> Option<&mut dyn AnyList> {
        Some(&mut self.list)
    }

    fn run(&mut self, Invocation { command, .. }: Invocation, cx: &mut ViewContext) -> bool {
        if self.form.is_some() {
            self.run_form(command, cx);
            return true;
        }
        let to_drop = self.to_drop.take();
        self.wanted = None;
        let Some(status) = self.list.selected() else { return command == Command::ShowIndexes && cx.stay() };
        let topic = status.topic.to_string();
        match command {
            Command::ShowIndexes => return cx.stay(),
            Command::Back if to_drop.is_some() => {}
            Command::Open => cx.then(|state| state.open_records(Scope::of(vec![topic]))),
            Command::IndexTopic => cx.then(|state| plan::open(state, topic)),
            Command::Reload if status.sync.is_none() => cx.then(|state| state.sync_index(topic, None, true)),
            Command::Stop if status.sync.is_some() => cx.effects.detach(CancelSync(topic)),
            Command::Policy => self.form = Some((topic, PolicyForm::new(&status.policy))),
            Command::Drop if to_drop.as_ref() != Some(&topic) => self.to_drop = Some(topic),
            Command::Drop => cx.then(|state| Upkeep::Drop(topic).start(state)),
            _ => return false,
        }
        true
    }

    fn type_in(&mut self, text: &str, _: &mut ViewContext) {
        self.form.iter_mut().for_each(|(_, form)| form.type_in(text));
    }

    fn settle(&mut self, cx: &mut ViewContext) {
        if !self.listed.as_ref().is_some_and(|listed| Arc::ptr_eq(listed, cx.indexes)) {
            self.listed = Some(cx.indexes.clone());
            self.list.replace(cx.indexes.topics.values().cloned().collect());
            self.wanted.take_if(|wanted| self.list.select(wanted));
        }
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) {
        if let Some((topic, form)) = &self.form {
            return form.draw(canvas, area, topic);
        }
        let note = self.note(state, canvas, area.width.saturating_sub(2).into());
        let [list, below] =
            Layout::vertical([Constraint::Fill(1), Constraint::Length(note.len().min(3) as u16)]).areas(area);
        canvas.lines(below.inner(Margin::new(1, 0)), &note);
        let Indexes { bytes, budget, .. } = *state.indexes;
        let disk = format!("{} of {} on disk", text::size(bytes), text::size(budget));
        let status = if bytes > budget { canvas.warning(disk) } else { canvas.muted(disk) };
        let panel = Panel { status, ..canvas.titled("Indexes", true) };

        let advice = format!("{} on a topic shows what its index would cost.", state.shortcut(Command::IndexTopic));
        let when_empty = canvas.advise("No topic of this cluster is indexed", advice);
        self.list.draw(canvas, list, panel, when_empty, |canvas, status| {
            vec![
                Column::text("TOPIC", 14, 60).of(canvas.plain(&status.topic)),
                Column::figure("RECORDS", 0).spare(2).of(canvas.plain(canvas.number(status.records, text::count))),
                Column::figure("DISK", 6).spare(1).of(canvas.plain(canvas.number(status.bytes, text::size))),
                Column::figure("SYNCED", 8)
                    .spare(3)
                    .of(canvas.muted(status.synced_ms.map(|millis| figures::ago(state, millis)).unwrap_or_default())),
                Column::text("STATE", 22, 48).of(sync_status(canvas, status)),
                Column::text("POLICY", 12, 60).spare(4).of(canvas.muted(summary(&status.policy))),
            ]
        });
    }
}
