//! All brokers, and beneath them every partition that has lost a replica.

use super::detail::{self, condition, fullness};
use crate::diagnosis::{self, BrokerRow, UnhealthyRow};
use crate::tui::prelude::*;

/// The list of brokers.
#[derive(Default)]
pub struct BrokersView {
    seen: Snapshot,
    brokers: List<BrokerRow>,
    unhealthy: List<UnhealthyRow>,
    brokers_rebuild: ListRebuild<BrokerRow>,
    unhealthy_rebuild: ListRebuild<UnhealthyRow>,
    on_unhealthy: bool,
}

impl View for BrokersView {
    fn breadcrumbs(&self) -> Vec<String> {
        vec!["brokers".into()]
    }

    fn hints(&self, _: &State) -> Hints {
        let open = if self.on_unhealthy { "topic" } else { "disks and configs" };
        hints![Open => open, NextPane => "pane", Sort => "sort", Find => "filter"]
    }

    fn arrangement(&mut self) -> Vec<String> {
        pane_lines([list_lines(&self.brokers), list_lines(&self.unhealthy)], 0, self.on_unhealthy.into())
    }

    fn list(&mut self) -> Option<&mut dyn AnyList> {
        Some(if self.on_unhealthy { &mut self.unhealthy } else { &mut self.brokers })
    }

    fn run(&mut self, invocation: Invocation, cx: &mut ViewContext) -> bool {
        match invocation.command {
            Command::NextPane | Command::PreviousPane => self.on_unhealthy ^= true,
            Command::Open | Command::Configs if !self.on_unhealthy => {
                let Some(id) = self.brokers.selected_name() else { return false };
                cx.then_try(move |state| detail::open(state, &id));
            }
            Command::Open => {
                let Some(row) = self.unhealthy.selected() else { return false };
                let topic = row.topic.to_string();
                let partition = row.partition.id;
                cx.then(move |state| state.open_partition(topic, partition));
            }
            _ => return false,
        }
        true
    }

    fn settle(&mut self, cx: &mut ViewContext) {
        cx.fill(&mut self.brokers, &mut self.brokers_rebuild, diagnosis::broker_rows);
        cx.fill(&mut self.unhealthy, &mut self.unhealthy_rebuild, diagnosis::unhealthy_rows);
    }

    fn target(&self) -> Target {
        self.brokers.selected().filter(|_| !self.on_unhealthy).map(|row| Target::Broker(row.id)).unwrap_or_default()
    }

    fn refresh(&mut self, snapshot: &Snapshot) {
        let before = std::mem::replace(&mut self.seen, snapshot.clone());
        let same_topology = is_same(&before.topology, &snapshot.topology);
        if !same_topology || !is_same(&before.log_dirs, &snapshot.log_dirs) {
            self.brokers_rebuild.mark_stale();
        }
        if !same_topology || !is_same(&before.configs, &snapshot.configs) {
            self.unhealthy_rebuild.mark_stale();
        }
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) {
        let rows = [self.brokers.unfiltered().len(), self.unhealthy.unfiltered().len()];
        let [upper, lower] = lists::stacked(state, area, rows, self.on_unhealthy);
        let status =
            figures::freshness(state, canvas, &[LaneId::Topology], &diagnosis::coverage::brokers(&state.snapshot));

        let title = canvas.dotted([canvas.title("Brokers"), canvas.muted("counting the topics visible to you")]);
        let note = figures::missing_note(state, canvas, LaneId::LogDirs, "disks");
        let panel = Panel { title, focused: !self.on_unhealthy, status, note, ..Panel::default() };

        let when_empty = figures::waiting_for(state, canvas, "the brokers");
        let bar_width = if area.width >= 110 { 12 } else { 0 };
        self.brokers.draw(canvas, upper, panel, when_empty, |canvas, row| broker_cells(canvas, row, bar_width));

        let note = figures::missing_note(state, canvas, LaneId::Configs, "minimums");
        let title = canvas.title("Unhealthy partitions");
        let panel = Panel { title, focused: self.on_unhealthy, note, ..Panel::default() };

        let when_empty = match state.snapshot.lane(LaneId::Topology).filter(|_| self.seen.topology.is_some()) {
            Some(lane) if lane.stale => canvas.note("None when the cluster last answered"),
            Some(_) if self.brokers.unfiltered().iter().all(|broker| broker.replicas == 0) => {
                canvas.note("No partitions are visible to you")
            }
            Some(_) => {
                let words = format!("{} Every partition visible to you has all its replicas", canvas.glyphs.ok);
                vec![(words, canvas.theme.ok)]
            }
            None => Vec::new(),
        };
        self.unhealthy.draw(canvas, lower, panel, when_empty, unhealthy_cells);
    }
}

fn broker_cells(canvas: &Canvas, broker: &BrokerRow, bar_width: usize) -> Vec<TableCell> {
    vec![
        Column::figure("ID", 3).of(canvas.plain(broker.id.to_string())),
        Column::text("ADDRESS", 15, 80)
            .of(canvas.plain(broker.address.as_ref().map(ToString::to_string).unwrap_or_default())),
        Column::text("RACK", 6, 30).spare(3).of(canvas.plain(broker.rack.as_deref().unwrap_or_default())),
        Column::figure("LEADERS", 0).spare(1).of(canvas.plain(grouped(broker.leaders as u64))),
        Column::figure("REPLICAS", 0).spare(2).of(canvas.plain(grouped(broker.replicas as u64))),
        Column::figure("LOGS", 6).spare(4).of(figures::total(canvas, broker.size, text::size)),
        Column::whole("DISK").of(fullness(canvas, broker.volume, bar_width)),
        Column::text("STATE", 6, 30).of(condition(canvas, broker)),
    ]
}

fn unhealthy_cells(canvas: &Canvas, row: &UnhealthyRow) -> Vec<TableCell> {
    vec![
        Column::text("TOPIC", 14, 249).of(canvas.plain(&row.topic)),
        Column::figure("P", 2).of(canvas.plain(row.partition.id.to_string())),
        Column::whole("STATE").of(figures::replication(canvas, row.replication, row.replication.name())),
        Column::figure("LEADER", 0)
            .spare(3)
            .of(canvas.plain(row.partition.leader.map(|id| id.to_string()).unwrap_or_default())),
        Column::text("REPLICAS", 8, 30).spare(2).of(canvas.plain(figures::ids(&row.partition.replicas))),
        Column::text("IN SYNC", 7, 30).of(canvas.plain(figures::ids(&row.partition.in_sync))),
        Column::figure("MIN", 0)
            .spare(1)
            .of(canvas.plain(row.min_in_sync.map(|least| least.to_string()).unwrap_or_default())),
    ]
}

impl ListItem for BrokerRow {
    const SORTS: &[Sort<Self>] = &[
        Sort::ascending("ID", |a, b| a.id.cmp(&b.id)),
        Sort::descending("LEADERS", |a, b| a.leaders.cmp(&b.leaders)),
        Sort::descending("REPLICAS", |a, b| a.replicas.cmp(&b.replicas)),
        Sort::descending("LOGS", |a, b| a.size.value.cmp(&b.size.value)),
        Sort::descending("DISK", |a, b| {
            let share = |broker: &Self| broker.volume.map_or(-1.0, |volume| volume.used_share());
            share(a).total_cmp(&share(b))
        }),
        Sort::ascending("RACK", |a, b| a.rack.cmp(&b.rack)),
    ];

    fn name(&self) -> Cow<'_, str> {
        self.id.to_string().into()
    }

    fn filtered_text(&self) -> Cow<'_, str> {
        let address = self.address.as_ref().map_or_else(|| "down".into(), ToString::to_string);
        format!("{} {address} {}", self.id, self.rack.as_deref().unwrap_or_default()).into()
    }
}

impl ListItem for UnhealthyRow {
    const SORTS: &[Sort<Self>] = &[
        Sort::descending("STATE", |a, b| a.replication.cmp(&b.replication)),
        Sort::ascending("TOPIC", |a, b| (&a.topic, a.partition.id).cmp(&(&b.topic, b.partition.id))),
    ];

    fn name(&self) -> Cow<'_, str> {
        format!("{}:{}", self.topic, self.partition.id).into()
    }

    fn filtered_text(&self) -> Cow<'_, str> {
        [&self.topic, self.replication.name()].join(" ").into()
    }
}
