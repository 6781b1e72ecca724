//! The list of connectors.

use super::detail;
use crate::connect::no_connect;
use crate::diagnosis::{self, ConnectorRow, coverage};
use crate::projection::connectors::{Connector, RunState};
use crate::tui::prelude::*;

impl ListItem for ConnectorRow {
    const SORTS: &[Sort<Self>] = &[
        Sort::ascending("STATE", |a, b| a.connector.worst_state().cmp(&b.connector.worst_state())),
        Sort::ascending("NAME", |a, b| a.connector.id.cmp(&b.connector.id)),
        Sort::descending("LAG", |a, b| a.lag().value.cmp(&b.lag().value)),
    ];

    fn name(&self) -> Cow<'_, str> {
        Cow::Borrowed(&self.connector.id)
    }

    fn filtered_text(&self) -> Cow<'_, str> {
        let connector = &self.connector;
        let (kind, state) = (connector.kind_name(), connector.worst_state().name());
        let class = connector.class.as_deref().unwrap_or_default();
        format!("{} {kind} {state} {class} {} {}", connector.id, topics(self), workers(self)).into()
    }
}

fn topics(row: &ConnectorRow) -> String {
    row.topics.as_deref().unwrap_or_default().join(", ")
}

fn workers(row: &ConnectorRow) -> String {
    Vec::from_iter(row.connector.workers()).join(", ")
}

#[derive(Default)]
struct ConnectorsView {
    list: List<ConnectorRow>,
    rebuild: ListRebuild<ConnectorRow>,
    /// It is selected as soon as the list has it.
    wanted: Option<Arc<Connector>>,
}

/// The cursor starts on a connector of the selected group or topic.
pub fn open_list(state: &mut State) {
    let target = state.target();
    let of_group = target.group().and_then(|group| diagnosis::sink_of_group(&state.snapshot, group)).cloned();
    let of_topic = || Some(diagnosis::topic_connectors(&state.snapshot, target.topic()?)?.pop()?.connector);
    let wanted = of_group.or_else(of_topic).filter(|_| !state.is_on_home());
    state.push(ConnectorsView { wanted, ..ConnectorsView::default() });
}

impl View for ConnectorsView {
    fn breadcrumbs(&self) -> Vec<String> {
        vec!["connectors".into()]
    }

    fn hints(&self, _: &State) -> Hints {
        hints![Open => "open", ShowChanges => "change", Find => "filter", Sort => "sort", Copy => "copy"]
    }

    fn list(&mut self) -> Option<&mut dyn AnyList> {
        Some(&mut self.list)
    }

    fn run(&mut self, invocation: Invocation, cx: &mut ViewContext) -> bool {
        match (invocation.command, self.list.selected_name()) {
            (Command::Open, Some(id)) => cx.then_try(move |state| detail::open(state, &id)),
            (command, _) => return command == Command::ShowConnectors && cx.stay(),
        }
        true
    }

    fn refresh(&mut self, _: &Snapshot) {
        self.rebuild.mark_stale();
    }

    fn settle(&mut self, cx: &mut ViewContext) {
        cx.fill(&mut self.list, &mut self.rebuild, diagnosis::connector_rows);
        self.wanted.take_if(|connector| self.list.select(&connector.id));
    }

    fn target(&self) -> Target {
        self.list.selected_name().map_or(Target::Nothing, Target::Connector)
    }

    fn watched_groups(&self) -> Vec<Arc<str>> {
        self.list.on_screen().filter_map(|row| row.group().cloned()).collect()
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) {
        let snapshot = &state.snapshot;
        let lane = snapshot.lane(LaneId::Connect);
        let when_empty = match (lane, &snapshot.connectors) {
            (None, _) => {
                canvas.advise("No Kafka Connect is set up for this cluster", advice_text(&no_connect().next_step))
            }
            (Some(_), None) => detail::waiting(state, canvas),
            (Some(_), Some(_)) => canvas.note("There are no connectors"),
        };
        let error = lane.and_then(|lane| lane.error.as_ref()).filter(|_| snapshot.connectors.is_some());
        let area = lists::above(canvas, area, error);
        let coverage = coverage::connectors(snapshot, self.list.unfiltered());
        let status = figures::freshness(state, canvas, &[LaneId::Connect], &coverage);
        let panel = Panel { status, ..canvas.titled("Connectors", true) };
        self.list.draw(canvas, area, panel, when_empty, cells);
    }
}

fn cells(canvas: &Canvas, row: &ConnectorRow) -> Vec<TableCell> {
    let connector = &row.connector;
    let state = connector.worst_state();
    let state = if row.is_stale {
        canvas.warning(format!("was {}", state.name()))
    } else {
        connector_text::state(canvas, state)
    };
    let tasks = format!("{}/{}", connector.tasks_in(RunState::Running), connector.tasks.len());
    let note = match connector.failure() {
        Some(failure) => canvas.plain(&failure.root_cause),
        None => canvas.muted(if row.is_elsewhere { "of another Kafka cluster" } else { "" }),
    };
    vec![
        Column::text("NAME", 18, 60).of(canvas.title(&connector.id)),
        Column::whole("TYPE").spare(2).of(canvas.muted(connector.kind_name())),
        Column::whole("STATE").of(state),
        Column::figure("TASKS", 0).of(canvas.plain(tasks)),
        Column::figure("LAG", 5).of(figures::total(canvas, row.lag(), grouped)),
        Column::text("TOPICS", 12, 40).spare(1).of(canvas.plain(topics(row))),
        Column::text("WORKERS", 15, 40).spare(3).of(canvas.muted(workers(row))),
        Column::text("", 14, 200).of(note),
    ]
}
