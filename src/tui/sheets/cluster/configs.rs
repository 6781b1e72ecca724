//! The configs of a topic or a broker, overrides first.

use std::borrow::Cow;
use std::sync::Arc;

use ratatui::layout::{Constraint, Layout, Margin, Position, Rect};
use ratatui::style::Style;

use crate::diagnosis;
use crate::kafka::change::ConfigOwner;
use crate::model::text;
use crate::projection::{Config, ConfigValue, Described, LaneId, Snapshot};
use crate::tui::content::counted;
use crate::tui::keys::{Command, Invocation};
use crate::tui::panes::figures;
use crate::tui::panes::lists::ListPane;
use crate::tui::sheets::changes::{self, Target};
use crate::tui::state::{AnyList, Bounds, Clock, Desk, Item, List, Sheet, Sort, State, is_same};
use crate::tui::widgets::{Canvas, Column, Panel, Text, span, wrap};

/// A value that is longer may be cut in its column, so the selected one is also shown beneath the list.
const SHORT_VALUE: usize = 20;
const LONG_VALUE_LINES: usize = 3;

#[derive(Default)]
pub struct ConfigList {
    pub list: List<Arc<Config>>,
    described: Option<Described>,
}

impl ConfigList {
    pub fn replace(&mut self, described: Option<Described>) {
        self.list.replace(described.iter().flatten().flat_map(|set| set.entries()).cloned().collect());
        self.described = described;
    }

    pub fn draw(
        &self,
        state: &State,
        canvas: &mut Canvas,
        area: Rect,
        focused: bool,
        when_unread: Vec<(String, Style)>,
    ) {
        let when_empty = match &self.described {
            None => when_unread,
            Some(Err(problem)) => figures::problem(canvas, problem),
            Some(Ok(_)) => vec![("The cluster lists no configs for it".into(), canvas.theme.muted)],
        };
        let selected = self.list.selected().filter(|_| focused).and_then(|config| config.value.text());
        let long = selected.filter(|value| text::width(value) > SHORT_VALUE).unwrap_or_default();
        let mut lines = wrap(long, canvas.theme.text, area.width.saturating_sub(4).into());
        if lines.len() > LONG_VALUE_LINES {
            lines.truncate(LONG_VALUE_LINES);
            lines.push(canvas.muted(format!("{} copies all of it", state.way_to(Command::Copy))));
        }
        let [area, below] = Layout::vertical([Constraint::Fill(1), Constraint::Length(lines.len() as u16)]).areas(area);
        canvas.lines(below.inner(Margin::new(2, 0)), &lines);

        let overrides = self.list.unfiltered().iter().filter(|config| config.source.is_override()).count();
        let note = match self.described {
            Some(Ok(_)) => canvas.muted(counted(overrides as u64, "override", "overrides")),
            _ => Text::new(),
        };
        // Another topic's failure makes the lane partial, but says nothing of these.
        let status = match state.snapshot.lane(LaneId::Configs) {
            Some(lane) if !lane.stale => {
                canvas.muted(lane.read_at.map(|at| figures::age(state, at)).unwrap_or_default())
            }
            _ => figures::lane_freshness(state, canvas, LaneId::Configs),
        };
        let panel = Panel { title: canvas.title("Configs"), focused, status, note, ..Panel::default() };
        let columns =
            vec![Column::text("NAME", 36, 70), Column::whole("SOURCE"), Column::text("VALUE", SHORT_VALUE, 400)];
        ListPane { list: &self.list, panel, columns, when_empty }.draw(canvas, area, |canvas, it| cells(canvas, it));
    }
}

fn cells(canvas: &Canvas, config: &Config) -> Vec<Text> {
    let (name, source) = match config.source.is_override() {
        true => (canvas.title(&config.name), canvas.theme.accent),
        false => (canvas.plain(&config.name), canvas.theme.muted),
    };
    let value = match &config.value {
        ConfigValue::Text(value) if value.is_empty() => canvas.muted("(empty)"),
        ConfigValue::Text(value) => {
            let reading = figures::in_units(&config.name, value).map(|reading| format!(" ({reading})"));
            [canvas.plain(value), canvas.muted(reading.unwrap_or_default())].concat()
        }
        ConfigValue::Unset => canvas.muted("(not set)"),
        ConfigValue::Sensitive => canvas.muted("(secret)"),
    };
    vec![name, vec![span(config.source.name(), source)], value]
}

impl Item for Arc<Config> {
    const SORTS: &[Sort<Self>] = &[
        Sort { column: "SOURCE", descending: false, compare: |a, b| a.source.cmp(&b.source) },
        Sort { column: "NAME", descending: false, compare: |a, b| a.name.cmp(&b.name) },
    ];

    fn name(&self) -> Cow<'_, str> {
        self.value.text().map_or(Cow::Borrowed(&self.name), |value| format!("{}={value}", self.name).into())
    }
}

pub struct TopicConfigs {
    topic: String,
    seen: Snapshot,
    is_listed: bool,
    configs: ConfigList,
}

impl TopicConfigs {
    pub fn new(topic: String) -> Self {
        Self { topic, seen: Snapshot::default(), is_listed: false, configs: ConfigList::default() }
    }
}

impl Sheet for TopicConfigs {
    fn crumb(&self) -> String {
        format!("configs of {}", self.topic)
    }

    fn reopen(&self, _: &Clock, _: Bounds) -> Option<String> {
        Some("configs".into())
    }

    fn hints(&self) -> Vec<(Command, &'static str)> {
        vec![
            (Command::Find, "filter"),
            (Command::Edit, "set"),
            (Command::Delete, "to default"),
            (Command::Copy, "copy"),
            (Command::Sort, "sort"),
        ]
    }

    fn list(&mut self) -> Option<&mut dyn AnyList> {
        Some(&mut self.configs.list)
    }

    fn run(&mut self, invocation: Invocation, desk: &mut Desk) -> bool {
        let target = || Target::Config(ConfigOwner::Topic(self.topic.clone()), self.configs.list.selected().cloned());
        invocation.command == Command::Configs || changes::offer(invocation, desk, target)
    }

    fn refresh(&mut self, snapshot: &Snapshot) {
        let before = std::mem::replace(&mut self.seen, snapshot.clone());
        if !is_same(&before.topology, &snapshot.topology) || !is_same(&before.configs, &snapshot.configs) {
            let detail = diagnosis::topic_detail(snapshot, &self.topic);
            self.is_listed = detail.is_some();
            self.configs.replace(detail.and_then(|detail| detail.configs));
        }
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) -> Option<Position> {
        let when_unread = match self.is_listed {
            true => figures::unavailable(state, canvas, LaneId::Configs, "Configs"),
            false => figures::not_found(canvas, &format!("the topic {}", self.topic)),
        };
        self.configs.draw(state, canvas, area, true, when_unread);
        None
    }
}
