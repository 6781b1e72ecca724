//! The partitions that are moving, and beneath them the brokers that have a throttle.

use crate::diagnosis::{MoveRow, MoveState, ThrottleRow, ThrottleUse, answers};
use crate::tui::prelude::*;

/// The list of moves under way.
#[derive(Default)]
pub struct ReassignmentsView {
    moves: List<MoveRow>,
    rebuild: ListRebuild<MoveRow, Result<Vec<ThrottleRow>, Problem>>,
    throttles: List<ThrottleRow>,
    on_throttles: bool,
    /// Why the moves are not known.
    failure: Option<Problem>,
}

impl View for ReassignmentsView {
    fn breadcrumbs(&self) -> Vec<String> {
        vec!["reassignments".into()]
    }

    fn hints(&self, _: &State) -> Hints {
        let is_on_a_move = !self.on_throttles && self.moves.selected().is_some();
        let is_left_behind = self.throttles.selected().is_some_and(|row| row.purpose == ThrottleUse::LeftBehind);
        let open = if self.on_throttles { "broker" } else { "topic" };
        let delete = if self.on_throttles { "clear" } else { "cancel" };
        hints![
            Open => open, Delete if is_on_a_move || self.on_throttles && is_left_behind => delete,
            Edit if is_on_a_move => "throttle", ShowChanges => "change", NextPane => "pane", Find => "filter",
        ]
    }

    fn arrangement(&mut self) -> Vec<String> {
        pane_lines([list_lines(&self.moves), list_lines(&self.throttles)], 0, self.on_throttles.into())
    }

    fn list(&mut self) -> Option<&mut dyn AnyList> {
        Some(if self.on_throttles { &mut self.throttles } else { &mut self.moves })
    }

    fn run(&mut self, invocation: Invocation, cx: &mut ViewContext) -> bool {
        match (invocation.command, self.target()) {
            (Command::NextPane | Command::PreviousPane, _) => self.on_throttles ^= true,
            (Command::Open, Target::Move(Some((topic, partition)))) => {
                cx.then(move |state| state.open_partition(topic.to_string(), partition));
            }
            (Command::Open, Target::Throttle) => {
                let Some(id) = self.throttles.selected_name() else { return false };
                cx.then_try(move |state| state.run_with(Command::Broker, &id));
            }
            (command, _) => return command == Command::ShowReassignments && cx.stay(),
        }
        true
    }

    fn target(&self) -> Target {
        match self.on_throttles {
            true => Target::Throttle,
            false => Target::Move(self.moves.selected().map(|row| (row.topic.clone(), row.partition))),
        }
    }

    fn refresh(&mut self, _: &Snapshot) {
        self.rebuild.mark_stale();
    }

    fn settle(&mut self, cx: &mut ViewContext) {
        let rows = |snapshot: &Snapshot| match answers::reassignments(snapshot) {
            Ok(answer) => (answer.value.moves, Ok(answer.value.throttles)),
            Err(problem) => (Vec::new(), Err(problem)),
        };
        if let Some(throttles) = cx.fill_with(&mut self.moves, &mut self.rebuild, rows) {
            self.failure = throttles.as_ref().err().cloned();
            self.throttles.replace(throttles.unwrap_or_default());
        }
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) {
        let rows = [self.moves.unfiltered().len().max(3), self.throttles.unfiltered().len()];
        let [upper, lower] = lists::stacked(state, area, rows, self.on_throttles);
        let coverage = crate::diagnosis::coverage::reassignments(&state.snapshot);
        let status =
            canvas.dotted([self.totals(canvas), figures::freshness(state, canvas, &[LaneId::Topology], &coverage)]);
        let note = figures::missing_note(state, canvas, LaneId::LogDirs, "sizes");
        let panel = Panel { status, note, ..canvas.titled("Reassignments", !self.on_throttles) };
        let has_read = state.snapshot.lane(LaneId::Topology).is_some_and(|lane| lane.read_at.is_some());
        let when_empty = match &self.failure {
            _ if !has_read => figures::waiting_for(state, canvas, "the reassignments"),
            Some(problem) => figures::problem(canvas, problem),
            None => canvas.note("No partition visible to you is moving"),
        };
        let bar_width = if area.width >= 110 { 12 } else { 0 };
        self.moves.draw(canvas, upper, panel, when_empty, |canvas, row| move_cells(canvas, row, bar_width));

        let note = figures::missing_note(state, canvas, LaneId::Configs, "configs");
        let panel = Panel { note, ..canvas.titled("Throttles", self.on_throttles) };
        let has_configs =
            state.snapshot.configs.as_ref().is_some_and(|table| table.brokers.values().any(Result::is_ok));
        let when_empty = match &self.failure {
            Some(_) => Vec::new(),
            None if self.moves.is_building => Vec::new(),
            None if has_configs => canvas.note("No broker has a replication throttle"),
            None => figures::lane_failure(state, canvas, LaneId::Configs, "Throttles"),
        };
        self.throttles.draw(canvas, lower, panel, when_empty, throttle_cells);
    }
}

impl ReassignmentsView {
    fn totals(&self, canvas: &Canvas) -> Text {
        let rows = self.moves.unfiltered();
        let left = figures::total(canvas, rows.iter().map(|row| row.bytes_left).collect(), text::size);
        let times: Option<Vec<Duration>> = rows.iter().map(|row| row.time_left).collect();
        let time = times.and_then(|times| times.into_iter().max()).map(|time| format!("about {}", text::span(time)));
        let left = if left.is_empty() { left } else { [left, canvas.plain(" left")].concat() };
        canvas.dotted([left, canvas.plain(time.unwrap_or_default())])
    }
}

fn rate(canvas: &Canvas, rate: Option<u64>) -> Text {
    canvas.plain(rate.map(|rate| format!("{}/s", text::size(rate))).unwrap_or_default())
}

fn move_cells(canvas: &Canvas, row: &MoveRow, bar_width: usize) -> Vec<TableCell> {
    let size = |bytes: Option<u64>| canvas.plain(bytes.map(text::size).unwrap_or_default());
    let state = match (row.state, row.bytes.zip(row.bytes_left)) {
        (MoveState::Copying, Some((bytes @ 1.., left))) => {
            let done = bytes.saturating_sub(left);
            let percent = canvas.plain(format!("{:>4.0}%", (done as f64 / bytes as f64 * 100.0).floor()));
            [progress_bar(canvas, done, bytes, bar_width), percent].concat()
        }
        (MoveState::Copying, _) => canvas.plain(row.state.name()),
        (MoveState::Blocked, _) if !row.brokers_down.is_empty() => {
            canvas.error(format!("{} down", figures::ids(&row.brokers_down)))
        }
        (MoveState::Blocked, _) => canvas.error("no leader"),
        (MoveState::NotGaining, _) => canvas.warning(row.state.name()),
    };
    vec![
        Column::text("TOPIC", 14, 249).of(canvas.plain(&row.topic)),
        Column::figure("P", 2).of(canvas.plain(row.partition.to_string())),
        Column::text("FROM", 5, 30).spare(2).of(canvas.muted(figures::ids(&row.reassignment.origin()))),
        Column::text("TO", 5, 30).of(canvas.plain(figures::ids(&row.reassignment.target()))),
        Column::figure("SIZE", 6).spare(3).of(size(row.bytes)),
        Column::figure("LEFT", 6).of(size(row.bytes_left)),
        Column::figure("TIME", 4).of(canvas.plain(row.time_left.map(text::span).unwrap_or_default())),
        Column::figure("THROTTLE", 0).spare(1).of(rate(canvas, row.throttle)),
        Column::whole("STATE").of(state),
    ]
}

fn throttle_cells(canvas: &Canvas, row: &ThrottleRow) -> Vec<TableCell> {
    let purpose = match row.purpose {
        ThrottleUse::LeftBehind => canvas.warning(row.purpose.name()),
        ThrottleUse::InUse | ThrottleUse::Permanent => canvas.plain(row.purpose.name()),
    };
    vec![
        Column::figure("BROKER", 0).of(canvas.plain(row.broker.to_string())),
        Column::figure("AS LEADER", 0).of(rate(canvas, row.leader_rate)),
        Column::figure("AS FOLLOWER", 0).of(rate(canvas, row.follower_rate)),
        Column::whole("STATE").of(purpose),
        Column::text("TOPICS", 10, 200).spare(1).of(canvas.plain(row.topics.join(", "))),
    ]
}

impl ListItem for MoveRow {
    const SORTS: &[Sort<Self>] = &[
        Sort::ascending("TOPIC", |a, b| (&a.topic, a.partition).cmp(&(&b.topic, b.partition))),
        Sort::descending("LEFT", |a, b| a.bytes_left.cmp(&b.bytes_left)),
        Sort::descending("TIME", |a, b| a.time_left.cmp(&b.time_left)),
        Sort::descending("STATE", |a, b| a.state.cmp(&b.state)),
    ];

    fn name(&self) -> Cow<'_, str> {
        format!("{}:{}", self.topic, self.partition).into()
    }

    fn filtered_text(&self) -> Cow<'_, str> {
        [&self.topic, self.state.name()].join(" ").into()
    }
}

impl ListItem for ThrottleRow {
    const SORTS: &[Sort<Self>] = &[
        Sort::ascending("BROKER", |a, b| a.broker.cmp(&b.broker)),
        Sort::descending("STATE", |a, b| a.purpose.cmp(&b.purpose)),
    ];

    fn name(&self) -> Cow<'_, str> {
        self.broker.to_string().into()
    }
}
