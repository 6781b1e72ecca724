//! One connector: its tasks, a sink's lag, and its config.

use super::rows::{TaskRow, TopicRow, task_cells, topic_cells, topic_rows};
use super::trace::StackTrace;
use crate::diagnosis::{self, ConnectorRow, answers, coverage};
use crate::projection::connectors::{ConnectorSetting, RunStatus};
use crate::tui::prelude::*;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Pane {
    #[default]
    Tasks,
    Topics,
    Config,
}

#[derive(Default)]
struct ConnectorView {
    id: String,
    /// `None` while Connect does not list it.
    row: Option<ConnectorRow>,
    tasks: List<TaskRow>,
    topics: List<TopicRow>,
    config: List<ConnectorSetting>,
    focus: Pane,
    /// It covers the panes while it is open.
    trace: Option<StackTrace>,
}

/// The ids of the connectors that are known.
pub fn ids(state: &State) -> Vec<String> {
    let all = state.snapshot.connectors.iter().flat_map(|table| table.all());
    all.map(|(_, connector)| connector.id.to_string()).collect()
}

pub fn open(state: &mut State, name: &str) -> Result<(), Problem> {
    // Before the first read any name may be right.
    let id = match state.snapshot.connectors {
        Some(_) => answers::connector(&state.snapshot, name)?.value.connector.id.to_string(),
        None => name.to_owned(),
    };
    state.push(ConnectorView { id, ..ConnectorView::default() });
    Ok(())
}

/// For a pane whose connectors have not come yet.
pub(super) fn waiting(state: &State, canvas: &Canvas) -> Placeholder {
    match state.snapshot.lane(LaneId::Connect).and_then(|lane| lane.error.as_ref()) {
        Some(problem) => figures::problem(canvas, problem),
        None => canvas.busy("Reading Kafka Connect"),
    }
}

impl ConnectorView {
    fn open_selected(&mut self, cx: &mut ViewContext) {
        match (self.focus, self.tasks.selected(), self.topics.selected()) {
            (Pane::Tasks, Some(row), _) => match row.status.failure.clone() {
                Some(failure) => self.trace = Some(StackTrace::new(row.task, failure.trace)),
                None => cx.say("It has not failed, so it has no stack trace"),
            },
            (Pane::Topics, ..) if self.row.as_ref().is_some_and(|row| row.is_elsewhere) => {
                cx.say("Its topics are in another Kafka cluster");
            }
            (Pane::Topics, _, Some(TopicRow::Read(offsets))) => {
                let partition = offsets.partition;
                let scope = Scope::of_partition(&offsets.topic, partition);
                let start = offsets.committed.map_or(ReadStart::Edge, |offset| ReadStart::Offset { partition, offset });
                cx.open(ViewRequest::Records { scope, order: Order::Oldest, start });
            }
            (Pane::Topics, _, Some(TopicRow::Other { topic, .. })) => {
                let scope = Scope::of_topic(topic);
                cx.then(|state| state.open_records(scope));
            }
            _ => cx.say("There is nothing here to open"),
        }
    }

    fn summary(&self, canvas: &Canvas, row: &ConnectorRow, width: usize) -> Vec<Text> {
        let connector = &row.connector;
        let lag = figures::total(canvas, row.lag(), grouped);
        let class = connector.class.as_deref().and_then(|class| class.rsplit('.').next()).unwrap_or_default();
        let mut lines = vec![canvas.dotted([
            connector_text::state(canvas, connector.worst_state()),
            canvas.plain(format!("{} {class}", connector.kind_name())),
            if lag.is_empty() { lag } else { [canvas.plain("lag "), lag].concat() },
            canvas.muted(row.group().map(|group| format!("group {group}")).unwrap_or_default()),
            canvas.muted(if row.is_elsewhere { "of another Kafka cluster" } else { "" }),
        ])];
        let selected = self.tasks.selected().and_then(|task| task.status.failure.as_ref());
        if let Some(failure) = selected.or(connector.failure()) {
            lines.extend(wrap(&failure.root_cause, canvas.theme.error, width).into_iter().take(2));
        }
        lines
    }
}

impl View for ConnectorView {
    fn breadcrumbs(&self) -> Vec<String> {
        vec![format!("connector {}", self.id)]
    }

    fn hints(&self, _: &State) -> Hints {
        match self.focus {
            _ if self.trace.is_some() => hints![Bottom => "root cause", Copy => "copy", ShowChanges => "change"],
            Pane::Tasks => {
                hints![Open => "stack trace", NextPane => "pane", ShowChanges => "change", Blockage => "blockage"]
            }
            Pane::Topics => {
                hints![Open => "records", NextPane => "pane", Blockage => "blockage", Skip => "skip", Sort => "sort"]
            }
            Pane::Config => {
                hints![Edit => "set", Delete => "remove", NextPane => "pane", Find => "filter", Copy => "copy"]
            }
        }
    }

    fn arrangement(&mut self) -> Vec<String> {
        pane_lines(
            [list_lines(&self.tasks), list_lines(&self.topics), list_lines(&self.config)],
            0,
            self.focus as usize,
        )
    }

    fn list(&mut self) -> Option<&mut dyn AnyList> {
        Some(match self.focus {
            _ if self.trace.is_some() => return None,
            Pane::Tasks => &mut self.tasks,
            Pane::Topics => &mut self.topics,
            Pane::Config => &mut self.config,
        })
    }

    fn run(&mut self, invocation: Invocation, cx: &mut ViewContext) -> bool {
        if let Some(trace) = &mut self.trace {
            return trace.run(invocation, cx) || self.trace.take_if(|_| invocation.command == Command::Back).is_some();
        }
        match (invocation.command, self.focus) {
            (Command::NextPane, Pane::Config) | (Command::PreviousPane, Pane::Topics) => self.focus = Pane::Tasks,
            (Command::NextPane, Pane::Tasks) | (Command::PreviousPane, Pane::Config) => self.focus = Pane::Topics,
            (Command::Configs, Pane::Config) => return cx.stay(),
            (Command::NextPane | Command::PreviousPane | Command::Configs, _) => self.focus = Pane::Config,
            (Command::Open, _) => self.open_selected(cx),
            _ => return false,
        }
        true
    }

    fn refresh(&mut self, snapshot: &Snapshot) {
        let is_first = self.row.is_none();
        self.row =
            <[ConnectorRow; 1]>::try_from(diagnosis::connectors_named(snapshot, &self.id)).ok().map(|[only]| only);
        let Some(row) = &self.row else { return };
        let task_row = |(task, status): (Option<i32>, &RunStatus)| TaskRow { task, status: status.clone() };
        self.tasks.replace(row.connector.statuses().map(task_row).collect());
        self.topics.replace(topic_rows(row));
        self.config.replace(row.connector.config.clone());
        // Whoever comes from an alert should find the cursor on the trouble.
        let failed = self.tasks.unfiltered().iter().find(|row| row.status.failure.is_some());
        if let Some(name) = failed.filter(|_| is_first).map(|row| row.name().into_owned()) {
            self.tasks.select(&name);
        }
    }

    fn target(&self) -> Target {
        let group = self.row.as_ref().and_then(ConnectorRow::group);
        match (self.focus, self.topics.selected().zip(group)) {
            (Pane::Config, _) => Target::ConnectorSetting(self.id.clone(), self.config.selected().cloned()),
            (Pane::Topics, Some((TopicRow::Read(offsets), group))) => Target::Commit {
                group: group.to_string(),
                topic: offsets.topic.to_string(),
                partition: offsets.partition,
                examined: None,
            },
            _ => Target::Connector(self.id.clone()),
        }
    }

    fn watched_groups(&self) -> Vec<Arc<str>> {
        self.row.iter().filter_map(|row| row.group().cloned()).collect()
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) {
        if let Some(trace) = &self.trace {
            return trace.draw(canvas, area);
        }
        let Some(row) = &self.row else {
            let words = match answers::connector(&state.snapshot, &self.id) {
                Err(problem) if problem.code != ErrorCode::Unavailable => figures::problem(canvas, &problem),
                _ => waiting(state, canvas),
            };
            let inside = canvas.panel(area, Panel { focused: true, ..Panel::default() });
            return canvas.placeholder(inside, &words);
        };
        let summary = self.summary(canvas, row, area.width.saturating_sub(2).into());
        let area = lists::below_lines(canvas, area, &summary);
        let [tasks, topics, config] = if state.is_cramped() {
            [Pane::Tasks, Pane::Topics, Pane::Config].map(|pane| if pane == self.focus { area } else { Rect::ZERO })
        } else {
            let height = |rows: usize| Constraint::Length((rows.max(1) + 3).min((area.height / 3).into()) as u16);
            let heights =
                [height(self.tasks.unfiltered().len()), height(self.topics.unfiltered().len()), Constraint::Fill(1)];
            Layout::vertical(heights).areas(area)
        };

        let status = match row.is_stale {
            true => canvas.warning(format!("STALE {}", figures::age(state, row.connector.read_at))),
            false => canvas.muted(figures::age(state, row.connector.read_at)),
        };
        let panel = Panel { status, ..canvas.titled("Tasks", self.focus == Pane::Tasks) };
        self.tasks.draw(canvas, tasks, panel, Vec::new(), task_cells);

        let coverage = coverage::connector(&state.snapshot, row);
        let status = figures::freshness(state, canvas, &[LaneId::Offsets], &coverage);
        let panel = Panel { status, ..canvas.titled("Topics", self.focus == Pane::Topics) };
        let when_empty =
            canvas.note(if row.topics.is_some() { "It has used no topic yet" } else { "Its topics are unknown" });
        self.topics.draw(canvas, topics, panel, when_empty, topic_cells);

        let panel = canvas.titled("Config", self.focus == Pane::Config);
        self.config.draw(canvas, config, panel, Vec::new(), |canvas, setting| {
            let value = if setting.has_secret { canvas.muted(&setting.value) } else { canvas.plain(&setting.value) };
            vec![Column::text("KEY", 24, 60).of(canvas.plain(&setting.key)), Column::text("VALUE", 20, 400).of(value)]
        });
    }
}
