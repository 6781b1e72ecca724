//! One broker: its load, its disks and its configs.

use std::borrow::Cow;

use ratatui::layout::{Position, Rect};

use super::brokers::condition;
use super::configs::ConfigList;
use crate::diagnosis::{self, BrokerRow};
use crate::kafka::change::ConfigOwner;
use crate::model::text;
use crate::projection::{LaneId, LogDir, Snapshot, Volume};
use crate::tui::content::{counted, grouped};
use crate::tui::keys::{Command, Invocation};
use crate::tui::panes::figures;
use crate::tui::panes::lists::{self, ListPane};
use crate::tui::sheets::changes::{self, Target};
use crate::tui::state::{AnyList, Desk, Item, List, Sheet, Sort, State, is_same};
use crate::tui::widgets::{Canvas, Column, Panel, Text, progress_bar};

/// In percent of a volume. A broker whose disk fills up stops.
const NEARLY_FULL: u64 = 80;
const FULL: u64 = 95;

pub struct BrokerSheet {
    id: i32,
    seen: Snapshot,
    row: Option<BrokerRow>,
    disks: List<LogDir>,
    configs: ConfigList,
    on_configs: bool,
}

impl BrokerSheet {
    pub fn new(id: i32) -> Self {
        let (seen, disks, configs) = Default::default();
        Self { id, seen, row: None, disks, configs, on_configs: true }
    }
}

impl Sheet for BrokerSheet {
    fn crumb(&self) -> String {
        format!("broker {}", self.id)
    }

    fn hints(&self) -> Vec<(Command, &'static str)> {
        vec![
            (Command::Find, "filter"),
            (Command::Edit, "set"),
            (Command::Delete, "to default"),
            (Command::Copy, "copy"),
            (Command::Sort, "sort"),
            (Command::NextPane, "pane"),
        ]
    }

    fn list(&mut self) -> Option<&mut dyn AnyList> {
        Some(if self.on_configs { &mut self.configs.list } else { &mut self.disks })
    }

    fn run(&mut self, invocation: Invocation, desk: &mut Desk) -> bool {
        match invocation.command {
            Command::NextPane | Command::PreviousPane => self.on_configs ^= true,
            Command::Configs => self.on_configs = true,
            _ => {
                let config = self.configs.list.selected().filter(|_| self.on_configs);
                let target = || Target::Config(ConfigOwner::Broker(Some(self.id)), config.cloned());
                return changes::offer(invocation, desk, target);
            }
        }
        true
    }

    fn refresh(&mut self, snapshot: &Snapshot) {
        let before = std::mem::replace(&mut self.seen, snapshot.clone());
        if is_same(&before.topology, &snapshot.topology)
            && is_same(&before.log_dirs, &snapshot.log_dirs)
            && is_same(&before.configs, &snapshot.configs)
        {
            return;
        }
        let (row, disks, configs) = match diagnosis::broker_detail(snapshot, self.id) {
            Some(detail) => (Some(detail.row), detail.log_dirs, detail.configs),
            None => (None, None, None),
        };
        self.row = row;
        self.disks.replace(disks.unwrap_or_default());
        self.configs.replace(configs);
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) -> Option<Position> {
        let Some(broker) = &self.row else {
            let inside = canvas.panel(area, Panel { focused: true, ..Panel::default() });
            let words = match state.snapshot.topology {
                Some(_) => vec![(format!("The cluster does not list broker {}", self.id), canvas.theme.error)],
                None => figures::awaited(state, canvas, "the brokers"),
            };
            canvas.placard(inside, &words);
            return None;
        };
        let summary = canvas.dotted([
            condition(canvas, broker),
            canvas.plain(broker.address.as_ref().map(ToString::to_string).unwrap_or_default()),
            canvas.plain(broker.rack.as_ref().map(|rack| format!("rack {rack}")).unwrap_or_default()),
            canvas.plain(format!(
                "leads {} of its {}",
                grouped(broker.leaders as u64),
                counted(broker.replicas as u64, "partition", "partitions")
            )),
        ]);
        let area = lists::beneath_lines(canvas, area, &[summary]);
        // With no disks to list, the pane needs room to say why.
        let disk_rows = Some(self.disks.unfiltered().len()).filter(|rows| *rows > 0).unwrap_or(2);
        let [upper, lower] = lists::stacked(state, area, [disk_rows, usize::MAX], self.on_configs);
        let down = || vec![("A broker that is down tells nothing".to_owned(), canvas.theme.muted)];
        let [no_disks, no_configs] = [(LaneId::LogDirs, "Disks"), (LaneId::Configs, "Configs")]
            .map(|(lane, what)| if broker.is_up() { figures::unavailable(state, canvas, lane, what) } else { down() });

        let status = figures::freshness(
            state,
            canvas,
            &[LaneId::LogDirs],
            &diagnosis::coverage::broker(&state.snapshot, self.id),
        );
        let panel = Panel { title: canvas.title("Disks"), focused: !self.on_configs, status, ..Panel::default() };
        let columns = vec![
            Column::text("LOG DIRECTORY", 16, 200),
            Column::figure("REPLICAS", 0).spare(3),
            Column::figure("LOGS", 6),
            Column::figure("FREE", 6).spare(1),
            Column::figure("VOLUME", 6).spare(2),
            Column::text("USED", 16, 80),
        ];
        ListPane { list: &self.disks, panel, columns, when_empty: no_disks }.draw(canvas, upper, disk_cells);
        self.configs.draw(state, canvas, lower, self.on_configs, no_configs);
        None
    }
}

/// How full a volume is, after a bar of this width.
pub fn fullness(canvas: &Canvas, volume: Option<Volume>, bar_width: usize) -> Text {
    let Some(volume) = volume else { return Text::new() };
    let percent = (volume.used_share() * 100.0).round() as u64;
    let figure = match percent {
        FULL.. => canvas.error(format!("{percent}%")),
        NEARLY_FULL.. => canvas.warning(format!("{percent}%")),
        _ => canvas.plain(format!("{percent:>4}%")),
    };
    match bar_width {
        0 => figure,
        _ => [progress_bar(canvas, percent, 100, bar_width), canvas.plain(" "), figure].concat(),
    }
}

fn disk_cells(canvas: &Canvas, disk: &LogDir) -> Vec<Text> {
    let figure = |words: Option<String>| canvas.plain(words.filter(|_| disk.error.is_none()).unwrap_or_default());
    vec![
        canvas.plain(&disk.path),
        figure(Some(grouped(disk.replicas as u64))),
        figure(Some(text::size(disk.bytes))),
        figure(disk.volume.map(|volume| text::size(volume.free))),
        figure(disk.volume.map(|volume| text::size(volume.total))),
        disk.error.as_ref().map_or_else(|| fullness(canvas, disk.volume, 10), |error| canvas.error(&error.cause)),
    ]
}

impl Item for LogDir {
    const SORTS: &[Sort<Self>] = &[
        Sort { column: "LOG DIRECTORY", descending: false, compare: |a, b| a.path.cmp(&b.path) },
        Sort { column: "LOGS", descending: true, compare: |a, b| a.bytes.cmp(&b.bytes) },
    ];

    fn name(&self) -> Cow<'_, str> {
        Cow::Borrowed(&self.path)
    }
}
