//! One topic: its partitions, and the groups that read it.

use crate::config::user_state::places::Place;
use crate::diagnosis::{
    self, GroupRow, MoveRow, MoveState, PartitionRow, Replication, TopicConnector, TopicRow, Total, coverage,
};
use crate::projection::{ConfigSource, ConfigsResult};
use crate::tui::components::group_table::GroupsCoverage;
use crate::tui::prelude::*;

/// A topic in detail.
#[derive(Default)]
pub struct TopicView {
    name: String,
    /// With its configs, if they were read. `None` while the cluster does not list it.
    row: Option<(TopicRow, Option<ConfigsResult>)>,
    partitions: List<PartitionRow>,
    groups: List<GroupRow>,
    groups_rebuild: ListRebuild<GroupRow, GroupsCoverage>,
    groups_coverage: GroupsCoverage,
    connectors: Vec<TopicConnector>,
    on_groups: bool,
}

impl TopicView {
    pub fn new(name: String) -> Self {
        Self { name, ..Self::default() }
    }
}

impl View for TopicView {
    fn breadcrumbs(&self) -> Vec<String> {
        vec![format!("topic {}", self.name)]
    }

    fn hints(&self, _: &State) -> Hints {
        let open = if self.on_groups { "group" } else { "records" };
        hints![
            Open => open, NextPane => "pane", ShowChanges => "change", Configs => "configs", Follow => "follow",
            Explain if !self.on_groups => "explain", Shape => "shape", Sort => "sort", Find => "filter",
        ]
    }

    fn run(&mut self, invocation: Invocation, cx: &mut ViewContext) -> bool {
        match (invocation.command, self.target()) {
            (Command::NextPane | Command::PreviousPane, _) => self.on_groups ^= true,
            (Command::Follow, _) => cx.open(ViewRequest::Tail(Scope::of_topic(&self.name))),
            (Command::Open, Target::Group { group, .. }) => cx.open(ViewRequest::Group(group)),
            (Command::Open, Target::Partition { topic, partition }) => {
                cx.then(move |state| state.open_records(Scope::of_partition(&topic, partition)))
            }
            _ => return false,
        }
        true
    }

    fn arrangement(&mut self) -> Vec<String> {
        pane_lines([list_lines(&self.partitions), list_lines(&self.groups)], 0, self.on_groups.into())
    }

    fn list(&mut self) -> Option<&mut dyn AnyList> {
        Some(if self.on_groups { &mut self.groups } else { &mut self.partitions })
    }

    fn refresh(&mut self, snapshot: &Snapshot) {
        let mut detail = diagnosis::topic_detail(snapshot, &self.name);
        self.connectors = detail.as_mut().and_then(|detail| detail.connectors.take()).unwrap_or_default();
        let (row, partitions) = detail.map(|detail| ((detail.row, detail.configs), detail.partitions)).unzip();
        self.row = row;
        self.partitions.replace(partitions.unwrap_or_default());
        self.groups_rebuild.mark_stale();
    }

    fn settle(&mut self, cx: &mut ViewContext) {
        let name = self.name.clone();
        let rows = move |snapshot: &Snapshot| group_table::rows(snapshot, Some(&name));
        if let Some(coverage) = cx.fill_with(&mut self.groups, &mut self.groups_rebuild, rows) {
            self.groups_coverage = coverage;
        }
    }

    fn target(&self) -> Target {
        let topic = self.name.clone();
        match (self.on_groups, self.groups.selected_name(), self.partitions.selected()) {
            (true, Some(group), _) => Target::Group { group, topic: Some(topic) },
            (true, None, _) => Target::Nothing,
            (false, _, Some(row)) => Target::Partition { topic, partition: row.partition.id },
            (false, _, None) => Target::Topic(Some(topic)),
        }
    }

    fn topics(&self) -> Vec<String> {
        vec![self.name.clone()]
    }

    fn watched_groups(&self) -> Vec<Arc<str>> {
        self.groups.on_screen().map(|row| row.group.name.clone()).collect()
    }

    fn place(&self, _: &Clock, _: TimeBounds, _: bool) -> Option<Place> {
        Some(Place { lines: vec![format!("topic {}", self.name)], ..Place::default() })
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) {
        let Some((topic, configs)) = &self.row else {
            let what = format!("the topic {}", self.name);
            return lists::missing(state, canvas, area, state.snapshot.topology.is_some(), &what);
        };
        let unhealthy = figures::unhealthy_counts(topic)
            .map(|(state, count)| figures::replication(canvas, state, format!("{count} {}", state.name())));

        let summary = canvas.dotted([
            canvas.plain(counted(topic.partitions as u64, "partition", "partitions")),
            with_unit(canvas, figures::records(canvas, topic.records, grouped), " records"),
            figures::total(canvas, topic.size, text::size),
            with_unit(canvas, figures::rate(canvas, topic.rate, topic.records.partial), " rec/s "),
        ]);
        let summary = [summary, sparkline(canvas, topic.trend.samples(), topic.trend.samples().len().min(24))].concat();
        let mut summary = vec![canvas.dotted(unhealthy), summary, overrides(state, canvas, topic, configs.as_ref())];
        summary.extend(connector_lines(state, canvas, &self.connectors));
        summary.retain(|line| !line.is_empty());
        let area = lists::below_lines(canvas, area, &summary);
        let rows = [self.partitions.unfiltered().len(), self.groups.unfiltered().len()];
        let [upper, lower] = lists::stacked(state, area, rows, self.on_groups);

        let coverage = coverage::topic(&state.snapshot, &self.name);
        let status = figures::freshness(state, canvas, &[LaneId::Topology, LaneId::Watermarks], &coverage);
        let note = figures::missing_note(state, canvas, LaneId::LogDirs, "sizes");
        let panel = Panel { status, note, ..canvas.titled("Partitions", !self.on_groups) };
        let has_moves = self.partitions.unfiltered().iter().any(|row| row.moving.is_some());
        self.partitions.draw(canvas, upper, panel, Vec::new(), |canvas, row| {
            let mut cells = partition_cells(state, canvas, row);
            cells.extend(has_moves.then(|| move_cell(canvas, row.moving.as_ref())));
            cells
        });
        let panel = canvas.titled("Groups", self.on_groups);
        group_table::draw(state, canvas, lower, &self.groups, &self.groups_coverage, Some(&self.name), panel);
    }
}

fn with_unit(canvas: &Canvas, figure: Text, unit: &str) -> Text {
    if figure.is_empty() { figure } else { [figure, canvas.plain(unit)].concat() }
}

/// A line for each way in which connectors use the topic.
fn connector_lines(state: &State, canvas: &Canvas, users: &[TopicConnector]) -> Vec<Text> {
    let line = |users: &[TopicConnector]| {
        let names = users.iter().map(|TopicConnector { connector, .. }| {
            let state = connector.worst_state();
            connector_text::marked(canvas, state, format!("{} {}", connector.id, state.name()))
        });
        [canvas.muted(format!("{} ", users[0].usage.words())), canvas.dotted(names)].concat()
    };
    let lines = users.chunk_by(|left, right| left.usage == right.usage).map(line);
    lines.chain([figures::missing_note(state, canvas, LaneId::Connect, "connectors")]).collect()
}

/// What was set on the topic itself, and then what is always worth knowing.
fn overrides(state: &State, canvas: &Canvas, topic: &TopicRow, configs: Option<&ConfigsResult>) -> Text {
    const ALWAYS: [&str; 2] = ["cleanup.policy", "retention.ms"];
    let configs = match configs {
        Some(Ok(configs)) => configs.entries(),
        Some(Err(problem)) => return canvas.warning(format!("configs: {}", problem.cause)),
        None => return figures::missing_note(state, canvas, LaneId::Configs, "configs"),
    };
    let shown =
        configs.iter().filter(|config| config.source == ConfigSource::Topic || ALWAYS.contains(&config.name.as_str()));
    let shown = shown.filter_map(|config| {
        let value = config.value.text()?;
        let words = format!("{} {}", config.name, figures::in_units(&config.name, value).as_deref().unwrap_or(value));
        Some(if config.source == ConfigSource::Topic { canvas.title(words) } else { canvas.muted(words) })
    });
    canvas.dotted(shown.chain([canvas.muted(counted(topic.replicas as u64, "replica", "replicas"))]))
}

fn partition_cells(state: &State, canvas: &Canvas, row: &PartitionRow) -> Vec<TableCell> {
    let PartitionRow { partition, marks, size, replication, .. } = row;
    let mut brokers = state.snapshot.topology.iter().flat_map(|topology| &topology.brokers);
    let address =
        brokers.find(|broker| Some(broker.id) == partition.leader).map(|broker| format!(" {}", broker.address));
    let leader = match partition.leader {
        Some(id) => [canvas.plain(id.to_string()), canvas.muted(address.unwrap_or_default())].concat(),
        None => canvas.error("offline"),
    };
    let records = Total { value: marks.records(), partial: false };
    let in_sync = match replication {
        // The broker goes on listing the last leader, which serves nothing.
        Replication::Offline => "none".into(),
        Replication::UnderMinimum => figures::ids(&partition.in_sync) + " under min",
        _ => figures::ids(&partition.in_sync),
    };
    vec![
        Column::figure("P", 2).of(canvas.plain(partition.id.to_string())),
        Column::text("LEADER", 9, 60).of(leader),
        Column::text("REPLICAS", 8, 30).spare(3).of(canvas.plain(figures::ids(&partition.replicas))),
        Column::text("IN SYNC", 9, 50).of(figures::replication(canvas, *replication, in_sync)),
        Column::figure("START", 6).spare(4).of(figures::offset(canvas, marks.start)),
        Column::figure("END", 6).spare(2).of(figures::offset(canvas, marks.end)),
        Column::figure("RECORDS", 7).of(figures::records(canvas, records, grouped)),
        Column::figure("SIZE", 6)
            .spare(1)
            .of(canvas.plain(size.map(|bytes| canvas.number(bytes, text::size)).unwrap_or_default())),
        Column::figure("REC/S", 5).spare(5).of(figures::rate(canvas, marks.rate, false)),
    ]
}

fn move_cell(canvas: &Canvas, moving: Option<&MoveRow>) -> TableCell {
    let words = moving.map(|row| {
        let progress = row.progress().map(|words| format!(": {words}")).unwrap_or_default();
        let words = format!("{}{progress}", figures::ids(&row.reassignment.target()));
        if row.state == MoveState::Copying { canvas.plain(words) } else { canvas.warning(words) }
    });
    Column::whole("MOVING TO").of(words.unwrap_or_default())
}

impl ListItem for PartitionRow {
    const SORTS: &[Sort<Self>] = &[
        Sort::ascending("P", |a, b| a.partition.id.cmp(&b.partition.id)),
        Sort::descending("RECORDS", |a, b| a.marks.records().cmp(&b.marks.records())),
        Sort::descending("REC/S", |a, b| figures::by_rate(a.marks.rate, b.marks.rate)),
        Sort::descending("SIZE", |a, b| a.size.cmp(&b.size)),
        Sort::ascending("IN SYNC", |a, b| b.replication.cmp(&a.replication)),
        Sort::ascending("LEADER", |a, b| a.partition.leader.cmp(&b.partition.leader)),
    ];

    fn name(&self) -> Cow<'_, str> {
        self.partition.id.to_string().into()
    }
}
