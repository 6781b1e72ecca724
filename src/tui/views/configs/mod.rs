//! The configs of a topic or a broker, overrides first.

use crate::diagnosis;
use crate::kafka::change::ConfigOwner;
use crate::projection::{ConfigEntry, ConfigValue, ConfigsResult};
use crate::tui::prelude::*;

/// A value that is longer may be cut in its column, so the selected one is also shown beneath the list.
const SHORT_VALUE: usize = 20;
const LONG_VALUE_LINES: usize = 3;

/// The pane of configs, which a broker has too.
#[derive(Default)]
pub struct ConfigList {
    pub list: List<Arc<ConfigEntry>>,
    described: Option<ConfigsResult>,
}

impl ConfigList {
    pub fn replace(&mut self, described: Option<ConfigsResult>) {
        self.list.replace(described.iter().flatten().flat_map(|set| set.entries()).cloned().collect());
        self.described = described;
    }

    pub fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect, focused: bool, when_unread: Placeholder) {
        let when_empty = match &self.described {
            None => when_unread,
            Some(Err(problem)) => figures::problem(canvas, problem),
            Some(Ok(_)) => canvas.note("The cluster lists no configs for it"),
        };
        let selected = self.list.selected().filter(|_| focused).and_then(|config| config.value.text());
        let long = selected.filter(|value| text::width(value) > SHORT_VALUE).unwrap_or_default();
        let mut lines = wrap(long, canvas.theme.text, area.width.saturating_sub(4).into());
        if lines.len() > LONG_VALUE_LINES {
            lines.truncate(LONG_VALUE_LINES);
            lines.push(canvas.muted(format!("{} copies all of it", state.shortcut(Command::Copy))));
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
                lane.read_at.map_or_else(Text::new, |at| canvas.muted(figures::age(state, at)))
            }
            _ => figures::lane_freshness(state, canvas, LaneId::Configs),
        };
        let panel = Panel { status, note, ..canvas.titled("Configs", focused) };
        self.list.draw(canvas, area, panel, when_empty, |canvas, config| cells(canvas, config));
    }
}

fn cells(canvas: &Canvas, config: &ConfigEntry) -> Vec<TableCell> {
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
    vec![
        Column::text("NAME", 36, 70).of(name),
        Column::whole("SOURCE").of(vec![span(config.source.name(), source)]),
        Column::text("VALUE", SHORT_VALUE, 400).of(value),
    ]
}

impl ListItem for Arc<ConfigEntry> {
    const SORTS: &[Sort<Self>] = &[
        Sort::ascending("SOURCE", |a, b| a.source.cmp(&b.source)),
        Sort::ascending("NAME", |a, b| a.name.cmp(&b.name)),
    ];

    fn name(&self) -> Cow<'_, str> {
        self.value.text().map_or(Cow::Borrowed(&self.name), |value| format!("{}={value}", self.name).into())
    }
}

#[derive(Default)]
struct TopicConfigsView {
    topic: String,
    seen: Snapshot,
    is_listed: bool,
    configs: ConfigList,
}

/// With no name, for the topic in view.
pub fn open(state: &mut State, topic: &str) -> Result<(), Problem> {
    let topic = Some(topic.to_owned()).filter(|name| !name.is_empty()).or_else(|| state.selected_topic());
    let topic = topic.ok_or_else(|| bad_command("No topic is selected", "Select one, or open it with :topic."))?;
    state.push(TopicConfigsView { topic, ..TopicConfigsView::default() });
    Ok(())
}

impl View for TopicConfigsView {
    fn breadcrumbs(&self) -> Vec<String> {
        vec![format!("configs of {}", self.topic)]
    }

    fn reopen(&self, _: &Clock, _: TimeBounds) -> Option<String> {
        Some("configs".into())
    }

    fn hints(&self, _: &State) -> Hints {
        hints![Find => "filter", Edit => "set", Delete => "to default", Copy => "copy", Sort => "sort"]
    }

    fn list(&mut self) -> Option<&mut dyn AnyList> {
        Some(&mut self.configs.list)
    }

    fn run(&mut self, invocation: Invocation, cx: &mut ViewContext) -> bool {
        invocation.command == Command::Configs && cx.stay()
    }

    fn target(&self) -> Target {
        Target::Config(ConfigOwner::Topic(self.topic.clone()), self.configs.list.selected().cloned())
    }

    fn refresh(&mut self, snapshot: &Snapshot) {
        let before = std::mem::replace(&mut self.seen, snapshot.clone());
        if !is_same(&before.topology, &snapshot.topology) || !is_same(&before.configs, &snapshot.configs) {
            let detail = diagnosis::topic_detail(snapshot, &self.topic);
            self.is_listed = detail.is_some();
            self.configs.replace(detail.and_then(|detail| detail.configs));
        }
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) {
        let when_unread = match self.is_listed {
            true => figures::lane_failure(state, canvas, LaneId::Configs, "Configs"),
            false => figures::not_found(canvas, &format!("the topic {}", self.topic)),
        };
        self.configs.draw(state, canvas, area, true, when_unread);
    }
}
