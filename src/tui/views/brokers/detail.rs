//! One broker: its load, its disks and its configs.

use crate::diagnosis::{self, BrokerRow};
use crate::kafka::change::ConfigOwner;
use crate::projection::{LogDir, Volume};
use crate::tui::prelude::*;
use crate::tui::views::configs::ConfigList;

/// In percent of a volume. A broker whose disk fills up stops.
const NEARLY_FULL: u64 = 80;
const FULL: u64 = 95;

#[derive(Default)]
struct BrokerView {
    id: i32,
    seen: Snapshot,
    row: Option<BrokerRow>,
    disks: List<LogDir>,
    configs: ConfigList,
    on_configs: bool,
}

/// The ids of the brokers that are known.
pub fn ids(state: &State) -> Vec<String> {
    diagnosis::broker_rows(&state.snapshot).iter().map(|row| row.id.to_string()).collect()
}

pub fn open(state: &mut State, typed: &str) -> Result<(), Problem> {
    let known = ids(state);
    let id = typed.parse().ok().filter(|id: &i32| known.is_empty() || known.contains(&id.to_string()));
    let id =
        id.ok_or_else(|| bad_command(format!("There is no broker `{typed}`"), "Give its id; :brokers lists them."))?;
    state.push(BrokerView { id, on_configs: true, ..BrokerView::default() });
    Ok(())
}

impl View for BrokerView {
    fn breadcrumbs(&self) -> Vec<String> {
        vec![format!("broker {}", self.id)]
    }

    fn hints(&self, _: &State) -> Hints {
        hints![
            Find => "filter", Edit => "set", Delete => "to default", Copy => "copy", Sort => "sort", NextPane => "pane",
        ]
    }

    fn arrangement(&mut self) -> Vec<String> {
        pane_lines([list_lines(&self.disks), list_lines(&self.configs.list)], 1, self.on_configs.into())
    }

    fn list(&mut self) -> Option<&mut dyn AnyList> {
        Some(if self.on_configs { &mut self.configs.list } else { &mut self.disks })
    }

    fn run(&mut self, invocation: Invocation, cx: &mut ViewContext) -> bool {
        match invocation.command {
            Command::NextPane | Command::PreviousPane => self.on_configs ^= true,
            Command::Configs if self.on_configs => return cx.stay(),
            Command::Configs => self.on_configs = true,
            _ => return false,
        }
        true
    }

    fn target(&self) -> Target {
        let config = self.configs.list.selected().filter(|_| self.on_configs);
        Target::Config(ConfigOwner::Broker(Some(self.id)), config.cloned())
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

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) {
        let Some(broker) = &self.row else {
            let inside = canvas.panel(area, Panel { focused: true, ..Panel::default() });
            let words = match state.snapshot.topology {
                Some(_) => vec![(format!("The cluster does not list broker {}", self.id), canvas.theme.error)],
                None => figures::waiting_for(state, canvas, "the brokers"),
            };
            canvas.placeholder(inside, &words);
            return;
        };
        let replicas = counted(broker.replicas as u64, "partition", "partitions");
        let summary = canvas.dotted([
            condition(canvas, broker),
            canvas.plain(broker.address.as_ref().map(ToString::to_string).unwrap_or_default()),
            canvas.plain(broker.rack.as_ref().map(|rack| format!("rack {rack}")).unwrap_or_default()),
            canvas.plain(format!("leads {} of its {replicas}", grouped(broker.leaders as u64))),
        ]);
        let area = lists::below_lines(canvas, area, &[summary]);
        // With no disks to list, the pane needs room to say why.
        let disk_rows = Some(self.disks.unfiltered().len()).filter(|rows| *rows > 0).unwrap_or(2);
        let [upper, lower] = lists::stacked(state, area, [disk_rows, usize::MAX], self.on_configs);
        let down = || canvas.note("Unknown while the broker is down");
        let [no_disks, no_configs] = [(LaneId::LogDirs, "Disks"), (LaneId::Configs, "Configs")]
            .map(|(lane, what)| if broker.is_up() { figures::lane_failure(state, canvas, lane, what) } else { down() });

        let coverage = diagnosis::coverage::broker(&state.snapshot, self.id);
        let status = figures::freshness(state, canvas, &[LaneId::LogDirs], &coverage);
        let panel = Panel { status, ..canvas.titled("Disks", !self.on_configs) };
        self.disks.draw(canvas, upper, panel, no_disks, disk_cells);
        self.configs.draw(state, canvas, lower, self.on_configs, no_configs);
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

fn disk_cells(canvas: &Canvas, disk: &LogDir) -> Vec<TableCell> {
    let figure = |words: Option<String>| canvas.plain(words.filter(|_| disk.error.is_none()).unwrap_or_default());
    let used =
        disk.error.as_ref().map_or_else(|| fullness(canvas, disk.volume, 10), |error| canvas.error(&error.cause));
    vec![
        Column::text("LOG DIRECTORY", 16, 200).of(canvas.plain(&disk.path)),
        Column::figure("REPLICAS", 0).spare(3).of(figure(Some(grouped(disk.replicas as u64)))),
        Column::figure("LOGS", 6).of(figure(Some(canvas.number(disk.bytes, text::size)))),
        Column::figure("FREE", 6).spare(1).of(figure(disk.volume.map(|volume| canvas.number(volume.free, text::size)))),
        Column::figure("VOLUME", 6)
            .spare(2)
            .of(figure(disk.volume.map(|volume| canvas.number(volume.total, text::size)))),
        Column::text("USED", 16, 80).of(used),
    ]
}

impl ListItem for LogDir {
    const SORTS: &[Sort<Self>] = &[
        Sort::ascending("LOG DIRECTORY", |a, b| a.path.cmp(&b.path)),
        Sort::descending("LOGS", |a, b| a.bytes.cmp(&b.bytes)),
    ];

    fn name(&self) -> Cow<'_, str> {
        Cow::Borrowed(&self.path)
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
