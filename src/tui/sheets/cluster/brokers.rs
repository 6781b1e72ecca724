//! All brokers, and beneath them every partition that has lost a replica.

use std::borrow::Cow;

use ratatui::layout::{Position, Rect};

use super::broker::{BrokerSheet, fullness};
use crate::diagnosis::{self, BrokerRow, UnhealthyRow};
use crate::model::text;
use crate::projection::{LaneId, Snapshot};
use crate::tui::content::grouped;
use crate::tui::keys::{Command, Invocation};
use crate::tui::panes::figures;
use crate::tui::panes::lists::{self, ListPane};
use crate::tui::state::{AnyList, Desk, Item, List, Sheet, Sort, State, View, is_same};
use crate::tui::widgets::{Canvas, Column, Panel, Text};

#[derive(Default)]
pub struct Brokers {
    seen: Snapshot,
    brokers: List<BrokerRow>,
    unhealthy: List<UnhealthyRow>,
    on_unhealthy: bool,
}

impl Sheet for Brokers {
    fn crumb(&self) -> String {
        "brokers".into()
    }

    fn hints(&self) -> Vec<(Command, &'static str)> {
        let open = if self.on_unhealthy { "topic" } else { "disks and configs" };
        vec![(Command::Open, open), (Command::NextPane, "pane"), (Command::Sort, "sort"), (Command::Find, "filter")]
    }

    fn list(&mut self) -> Option<&mut dyn AnyList> {
        Some(if self.on_unhealthy { &mut self.unhealthy } else { &mut self.brokers })
    }

    fn run(&mut self, invocation: Invocation, desk: &mut Desk) -> bool {
        match invocation.command {
            Command::NextPane | Command::PreviousPane => self.on_unhealthy ^= true,
            Command::Open | Command::Configs if !self.on_unhealthy => {
                if let Some(id) = self.brokers.selected().map(|row| row.id) {
                    desk.then(move |state| state.open_sheet(BrokerSheet::new(id)));
                }
            }
            Command::Open => {
                let Some(row) = self.unhealthy.selected() else { return true };
                let (topic, partition) = (row.topic.to_string(), row.partition.id.to_string());
                desk.then(move |state| {
                    state.show_topic(topic);
                    if let Some(View::Topic(details)) = state.views.last_mut() {
                        details.upper.select(&partition);
                    }
                });
            }
            _ => return false,
        }
        true
    }

    fn refresh(&mut self, snapshot: &Snapshot) {
        let before = std::mem::replace(&mut self.seen, snapshot.clone());
        let same_topology = is_same(&before.topology, &snapshot.topology);
        if !same_topology || !is_same(&before.log_dirs, &snapshot.log_dirs) {
            self.brokers.replace(diagnosis::broker_rows(snapshot));
        }
        if !same_topology || !is_same(&before.configs, &snapshot.configs) {
            self.unhealthy.replace(diagnosis::unhealthy_rows(snapshot));
        }
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) -> Option<Position> {
        let rows = [self.brokers.unfiltered().len(), self.unhealthy.unfiltered().len()];
        let [upper, lower] = lists::stacked(state, area, rows, self.on_unhealthy);
        let status =
            figures::freshness(state, canvas, &[LaneId::Topology], &diagnosis::coverage::brokers(&state.snapshot));

        let title = canvas.dotted([canvas.title("Brokers"), canvas.muted("counting the topics visible to you")]);
        let note = figures::lacking(state, canvas, LaneId::LogDirs, "disks");
        let panel = Panel { title, focused: !self.on_unhealthy, status, note, ..Panel::default() };
        let columns = vec![
            Column::figure("ID", 3),
            Column::text("ADDRESS", 15, 80),
            Column::text("RACK", 6, 30).spare(3),
            Column::figure("LEADERS", 0).spare(1),
            Column::figure("REPLICAS", 0).spare(2),
            Column::figure("LOGS", 6).spare(4),
            Column::whole("DISK"),
            Column::text("STATE", 6, 30),
        ];
        let when_empty = figures::awaited(state, canvas, "the brokers");
        let bar_width = if area.width >= 110 { 12 } else { 0 };
        ListPane { list: &self.brokers, panel, columns, when_empty }
            .draw(canvas, upper, |canvas, row| broker_cells(canvas, row, bar_width));

        let note = figures::lacking(state, canvas, LaneId::Configs, "minimums");
        let title = canvas.title("Partitions in trouble");
        let panel = Panel { title, focused: self.on_unhealthy, note, ..Panel::default() };
        let columns = vec![
            Column::text("TOPIC", 14, 249),
            Column::figure("P", 2),
            Column::whole("STATE"),
            Column::figure("LEADER", 0).spare(3),
            Column::text("REPLICAS", 8, 30).spare(2),
            Column::text("IN SYNC", 7, 30),
            Column::figure("MIN", 0).spare(1),
        ];
        let when_empty = match state.snapshot.lane(LaneId::Topology).filter(|_| self.seen.topology.is_some()) {
            Some(lane) if lane.stale => vec![("None when the cluster last answered".into(), canvas.theme.muted)],
            Some(_) if self.brokers.unfiltered().iter().all(|broker| broker.replicas == 0) => {
                vec![("No partitions are visible to you".into(), canvas.theme.muted)]
            }
            Some(_) => {
                let words = format!("{} Every partition visible to you has all its replicas", canvas.glyphs.ok);
                vec![(words, canvas.theme.ok)]
            }
            None => Vec::new(),
        };
        ListPane { list: &self.unhealthy, panel, columns, when_empty }.draw(canvas, lower, unhealthy_cells);
        None
    }
}

pub fn condition(canvas: &Canvas, broker: &BrokerRow) -> Text {
    match broker {
        BrokerRow { address: None, .. } => canvas.error("down"),
        BrokerRow { offline_dirs: 1.., .. } => canvas.error("disk offline"),
        BrokerRow { out_of_sync: behind @ 1.., .. } => {
            canvas.warning(format!("{} out of sync", grouped(*behind as u64)))
        }
        _ => canvas.good("up"),
    }
}

fn broker_cells(canvas: &Canvas, broker: &BrokerRow, bar_width: usize) -> Vec<Text> {
    vec![
        canvas.plain(broker.id.to_string()),
        canvas.plain(broker.address.as_ref().map(ToString::to_string).unwrap_or_default()),
        canvas.plain(broker.rack.as_deref().unwrap_or_default()),
        canvas.plain(grouped(broker.leaders as u64)),
        canvas.plain(grouped(broker.replicas as u64)),
        figures::total(canvas, broker.size, text::size),
        fullness(canvas, broker.volume, bar_width),
        condition(canvas, broker),
    ]
}

fn unhealthy_cells(canvas: &Canvas, row: &UnhealthyRow) -> Vec<Text> {
    vec![
        canvas.plain(&row.topic),
        canvas.plain(row.partition.id.to_string()),
        figures::replication(canvas, row.replication, row.replication.name()),
        canvas.plain(row.partition.leader.map(|id| id.to_string()).unwrap_or_default()),
        canvas.plain(figures::ids(&row.partition.replicas)),
        canvas.plain(figures::ids(&row.partition.in_sync)),
        canvas.plain(row.min_in_sync.map(|least| least.to_string()).unwrap_or_default()),
    ]
}

impl Item for BrokerRow {
    const SORTS: &[Sort<Self>] = &[
        Sort { column: "ID", descending: false, compare: |a, b| a.id.cmp(&b.id) },
        Sort { column: "LEADERS", descending: true, compare: |a, b| a.leaders.cmp(&b.leaders) },
        Sort { column: "REPLICAS", descending: true, compare: |a, b| a.replicas.cmp(&b.replicas) },
        Sort { column: "LOGS", descending: true, compare: |a, b| a.size.value.cmp(&b.size.value) },
        Sort {
            column: "DISK",
            descending: true,
            compare: |a, b| {
                let share = |broker: &Self| broker.volume.map_or(-1.0, |volume| volume.used_share());
                share(a).total_cmp(&share(b))
            },
        },
        Sort { column: "RACK", descending: false, compare: |a, b| a.rack.cmp(&b.rack) },
    ];

    fn name(&self) -> Cow<'_, str> {
        self.id.to_string().into()
    }

    fn filtered_text(&self) -> Cow<'_, str> {
        let address = self.address.as_ref().map_or_else(|| "down".into(), ToString::to_string);
        format!("{} {address} {}", self.id, self.rack.as_deref().unwrap_or_default()).into()
    }
}

impl Item for UnhealthyRow {
    const SORTS: &[Sort<Self>] = &[
        Sort { column: "STATE", descending: true, compare: |a, b| a.replication.cmp(&b.replication) },
        Sort {
            column: "TOPIC",
            descending: false,
            compare: |a, b| (&a.topic, a.partition.id).cmp(&(&b.topic, b.partition.id)),
        },
    ];

    fn name(&self) -> Cow<'_, str> {
        format!("{}:{}", self.topic, self.partition.id).into()
    }

    fn filtered_text(&self) -> Cow<'_, str> {
        [&self.topic, self.replication.name()].join(" ").into()
    }
}
