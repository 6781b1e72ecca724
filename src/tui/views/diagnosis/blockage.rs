//! The record at a group's commit, what is odd about it, and the odd records ahead.

use crate::diagnosis::{self, Examination, ExaminedRecord, LagRow, StallVerdict};
use crate::engine::diagnosis::{Blockage, GroupPartition};
use crate::payload::Content;
use crate::tui::prelude::*;

/// A larger part is left to the inspector, which decodes it off the screen's thread.
const MOST_SHOWN_BYTES: usize = 8_000;
const MOST_LIST_ROWS: usize = 5;

impl ListItem for ExaminedRecord {
    const SORTS: &[Sort<Self>] = &[Sort::ascending("OFFSET", |a, b| a.record.offset.cmp(&b.record.offset))];

    fn name(&self) -> Cow<'_, str> {
        self.record.offset.to_string().into()
    }

    fn filtered_text(&self) -> Cow<'_, str> {
        format!("{} {}", self.record.offset, self.oddity().unwrap_or_default()).into()
    }
}

struct BlockageView {
    place: GroupPartition,
    row: Option<LagRow>,
    asked: Option<TaskReceiver<Result<Blockage, Problem>>>,
    found: Option<Result<Blockage, Problem>>,
    /// The record at the commit, then the odd ones ahead.
    records: List<ExaminedRecord>,
}

/// The argument is a topic, a partition and a group. The group's offsets may be yet to come.
pub fn open_blockage(state: &mut State, argument: &str) -> Result<(), Problem> {
    if argument.is_empty() {
        return open_selected(state);
    }
    let mut words = argument.splitn(3, ' ');
    let (Some(topic), Some(Ok(partition)), Some(group)) = (words.next(), words.next().map(str::parse), words.next())
    else {
        return Err(bad_command("That is not a topic, a partition and a group", "Write :blockage orders 3 billing."));
    };
    let group = existing("group", group, state.group_names())?;
    if state.snapshot.offsets.as_ref().is_some_and(|offsets| offsets.groups.contains_key(group.as_str())) {
        return open(state, group, topic.into(), partition);
    }
    state.push(BlockageView::at(GroupPartition { group, topic: topic.into(), partition }));
    Ok(())
}

/// For the selected partition, or else the one that the selected group is likeliest to be stuck on.
fn open_selected(state: &mut State) -> Result<(), Problem> {
    let group = match state.target() {
        Target::Commit { group, topic, partition, .. } => return open(state, group, topic.into(), partition),
        Target::Group { group, .. } => group,
        Target::Connector(id) | Target::ConnectorSetting(id, _) => return open_for_sink(state, &id),
        _ => return Err(bad_command("No group is selected", "Select one, or open it with :group.")),
    };
    let detail = diagnosis::group_detail(&state.snapshot, &group);
    let cause = format!("{group} has no known unread records");
    let nothing = || Problem::new(ErrorCode::NotFound, cause, "Its details show each partition.");
    let LagRow { offsets, .. } = detail.as_ref().and_then(|detail| detail.likeliest_blocked()).ok_or_else(nothing)?;
    open(state, group, offsets.topic.clone(), offsets.partition)
}

/// A sink that failed in its first batch has no commit, and stands at the partition's first records.
pub fn open_for_sink(state: &mut State, id: &str) -> Result<(), Problem> {
    let row = diagnosis::answers::connector(&state.snapshot, id)?.value;
    let (offsets, group) = row.likeliest_blocked(&state.snapshot).zip(row.group()).ok_or_else(|| {
        Problem::new(ErrorCode::NotFound, format!("{id} has no known unread records"), "Only a sink reads any.")
    })?;
    if offsets.committed.is_some() {
        return open(state, group.to_string(), offsets.topic.clone(), offsets.partition);
    }
    state.open_records_at(Scope::of_partition(&offsets.topic, offsets.partition), Order::Oldest, ReadStart::Edge);
    state.say(format!("{id} has no commit there, so it fails on one of the first records"));
    Ok(())
}

pub fn open(state: &mut State, group: String, topic: Arc<str>, partition: i32) -> Result<(), Problem> {
    let mut view = BlockageView::at(GroupPartition { group, topic, partition });
    view.refresh(&state.snapshot);
    view.read(&mut state.effects);
    if view.asked.is_none() {
        let GroupPartition { group, topic, partition } = &view.place;
        let cause = format!("{group} has no commit in {topic} p{partition}, so it is unknown which record it is at");
        return Err(Problem::new(ErrorCode::NotFound, cause, "Choose a partition that has one."));
    }
    state.push(view);
    Ok(())
}

/// The start of a key or a value, as text.
fn excerpt(state: &State, record: &Record, side: Side) -> String {
    let view = record.view();
    let bytes = side.bytes(&view).unwrap_or_default();
    if bytes.len() > MOST_SHOWN_BYTES {
        return text::size(bytes.len() as u64);
    }
    match (state.setup.decoders)(&record.topic).decode(side, &view).content {
        Content::Null => "null".to_owned(),
        Content::Json(text) | Content::Text(text) => text.chars().take(MOST_SHOWN_BYTES).collect(),
        Content::Bytes(_) => text::hex(bytes),
    }
}

impl BlockageView {
    fn at(place: GroupPartition) -> Self {
        Self { place, row: None, asked: None, found: None, records: List::default() }
    }

    fn committed(&self) -> Option<i64> {
        self.row.as_ref()?.offsets.committed
    }

    fn examined(&self) -> Option<i64> {
        Some(self.found.iter().flatten().next()?.committed)
    }

    /// The commit, if it is no longer at the record on screen.
    fn moved_commit(&self) -> Option<i64> {
        let examined = self.examined()?;
        self.committed().filter(|&now| now != examined)
    }

    fn read(&mut self, effects: &mut Effects) {
        self.asked = self.committed().map(|commit| effects.start(ExamineCommit(self.place.clone(), commit)));
    }

    fn summary(&self, state: &State, canvas: &Canvas) -> Vec<Text> {
        let Some(row) = &self.row else {
            return vec![canvas.warning("No commit of the group is known in this partition")];
        };
        let owner = match &row.owner {
            Some(owner) => format!("{} on {}", owner.client_id, owner.host),
            None if row.stall.is_some_and(|stall| stall.verdict == StallVerdict::Unattended) => String::new(),
            None => "no member".to_owned(),
        };
        let lag = row.offsets.lag().map(|lag| format!("lag {}", grouped(lag))).unwrap_or_default();
        let verdict = row.stall.map(|stall| finding_text::verdict(canvas, stall.verdict, diagnosis::explain(&stall)));
        let mut lines = vec![canvas.dotted([verdict.unwrap_or_default(), canvas.plain(lag), canvas.plain(owner)])];
        lines.extend(match self.moved_commit() {
            Some(now) => Some(
                canvas.good(format!("The commit has moved to {now}; {} reads there", state.shortcut(Command::Reload))),
            ),
            None => row.stall.map(|stall| canvas.muted(finding_text::since(state, stall.since))),
        });
        let gap = self.found.iter().flatten().find_map(|blockage| blockage.gaps.first());
        lines.extend(gap.map(|gap| canvas.warning(format!("not seen: {gap}"))));
        lines
    }

    fn draw_record(&self, state: &State, canvas: &mut Canvas, area: Rect, of: &Examination) {
        let shown = self.records.selected().unwrap_or(&of.first);
        let record = &shown.record;
        let theme = canvas.theme;
        let width = usize::from(area.width.saturating_sub(4));
        let mut lines = Vec::new();
        if let Some(parse_failure) = &shown.parse_failure {
            lines.extend(canvas.error_lines(parse_failure.words(), width));
            if let Some((before, after)) = &parse_failure.excerpt {
                let before = span(before, theme.text);
                let caret = span(format!("{}^", " ".repeat(text::width(&before.content) + 2)), theme.error);
                lines.extend([vec![span("  ", theme.text), before, span(after, theme.error)], vec![caret]]);
            }
        }
        if shown.oddity().is_none() {
            lines.extend(wrap(&of.all_clear(), theme.muted, width));
        } else if !shown.differences.is_empty() {
            let neighbours =
                if record.offset == of.first.record.offset { of.neighbours() } else { "the others".into() };
            lines.push(canvas.muted(format!("Unlike {neighbours}:")));
        }
        let difference = |words: &str| canvas.warning_lines(words, width);
        lines.extend(shown.differences.iter().flat_map(|unlike| difference(&unlike.words)));
        lines.push(Text::new());
        lines.extend(wrap(&excerpt(state, record, Side::Value), theme.text, width));

        let place = canvas.title(format!("{} p{} @ {}", record.topic, record.partition, record.offset));
        let title = canvas.dotted([place, canvas.plain(text::truncate(&excerpt(state, record, Side::Key), 60, ""))]);
        let status = canvas.muted(record.millis().map(|millis| state.clock.in_full(millis)).unwrap_or_default());
        let inside = canvas.panel(area, Panel { title, status, ..Panel::default() });
        canvas.lines(inside.inner(Margin::new(1, 0)), &lines);
    }
}

impl View for BlockageView {
    fn breadcrumbs(&self) -> Vec<String> {
        vec![format!("blockage of {} at {} p{}", self.place.group, self.place.topic, self.place.partition)]
    }

    fn reopen(&self, _: &Clock, _: TimeBounds) -> Option<String> {
        Some(format!("blockage {} {} {}", self.place.topic, self.place.partition, self.place.group))
    }

    fn hints(&self, _: &State) -> Hints {
        hints![Open => "inspect", TraceValue => "trace", Skip => "skip it", Reload => "read again"]
    }

    fn list(&mut self) -> Option<&mut dyn AnyList> {
        Some(&mut self.records)
    }

    fn run(&mut self, invocation: Invocation, cx: &mut ViewContext) -> bool {
        match (invocation.command, self.records.selected().map(|row| row.record.clone())) {
            (Command::Open, Some(record)) => cx.then(|state| state.inspect(record)),
            // The plan would be for a record that the user has not seen.
            (Command::Skip, _) if let Some(now) = self.moved_commit() => {
                self.read(cx.effects);
                cx.say(format!("The commit has moved to {now}. Look at that record before you skip it"));
            }
            (Command::Reload | Command::Blockage, _) if self.committed().is_some() => self.read(cx.effects),
            _ => return false,
        }
        true
    }

    fn target(&self) -> Target {
        let GroupPartition { group, topic, partition } = self.place.clone();
        Target::Commit { group, topic: topic.to_string(), partition, examined: self.examined() }
    }

    fn refresh(&mut self, snapshot: &Snapshot) {
        let rows =
            diagnosis::group_detail(snapshot, &self.place.group).into_iter().flat_map(|detail| detail.partitions);
        let mut of_topic = rows.filter(|row| row.offsets.topic == self.place.topic);
        self.row = of_topic.find(|row| row.offsets.partition == self.place.partition);
    }

    fn selected_hit(&self) -> Option<Hit> {
        self.records.selected().map(|row| row.record.clone().into())
    }

    fn demo_tip(&self, state: &State) -> Option<String> {
        let [trace, skip] = [Command::TraceValue, Command::Skip].map(|command| state.shortcut(command));
        let is_odd = self.records.selected().is_some_and(|found| found.oddity().is_some());
        (is_odd && self.moved_commit().is_none())
            .then(|| format!("{trace} to see where this order went, or {skip} to move the group past it."))
    }

    fn settle(&mut self, cx: &mut ViewContext) {
        if self.found.is_none() && self.asked.is_none() {
            self.read(cx.effects);
        }

        let Some(found) = TaskReceiver::take(&mut self.asked) else { return };
        let examination = found.iter().flat_map(|blockage| &blockage.examination);
        self.records.replace(
            examination.flat_map(|examined| [&examined.first].into_iter().chain(&examined.ahead)).cloned().collect(),
        );
        self.found = Some(found);
    }

    fn watched_groups(&self) -> Vec<Arc<str>> {
        vec![self.place.group.as_str().into()]
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) {
        let summary = self.summary(state, canvas);
        let area = lists::below_lines(canvas, area, &summary);
        let Some(Ok(blockage @ Blockage { examination: Some(examination), .. })) = &self.found else {
            let placeholder = match &self.found {
                None => canvas.busy("Reading around the commit"),
                Some(Err(problem)) => figures::problem(canvas, problem),
                Some(Ok(found)) => canvas.note(format!("At offset {}, {}", found.committed, Blockage::NOTHING)),
            };
            let inside = canvas.panel(area, Panel { focused: true, ..Panel::default() });
            canvas.placeholder(inside, &placeholder);
            return;
        };
        let rows = self.records.unfiltered().len().min(if state.is_cramped() { 1 } else { MOST_LIST_ROWS });
        let [top, foot] = Layout::vertical([Constraint::Fill(1), Constraint::Length(rows as u16 + 3)]).areas(area);
        self.draw_record(state, canvas, top, examination);

        let ahead = blockage.forecast(examination);
        let note = if examination.odd_ahead > 0 { canvas.warning(ahead) } else { canvas.muted(ahead) };
        let status = canvas.muted(if self.asked.is_some() { "reading" } else { "" });
        let panel = Panel { status, note, ..canvas.titled("At the commit, and ahead", true) };
        self.records.draw(canvas, foot, panel, Vec::new(), |canvas, found| {
            let oddity = match (found.oddity(), &found.parse_failure) {
                (Some(words), Some(_)) => canvas.error(words),
                (Some(words), None) => canvas.warning(words),
                (None, _) => canvas.muted("nothing stands out"),
            };
            vec![
                Column::figure("OFFSET", 6).of(canvas.plain(found.name())),
                Column::text("KEY", 10, 40).spare(1).of(canvas.plain(excerpt(state, &found.record, Side::Key))),
                Column::text("UNUSUAL", 30, 200).of(oddity),
            ]
        });
    }
}

struct ExamineCommit(GroupPartition, i64);

impl Task for ExamineCommit {
    type Output = Result<Blockage, Problem>;
    async fn run(self, cx: TaskContext<Self::Output>) -> Option<Self::Output> {
        let Self(place, commit) = self;
        Some(cx.engine()?.blockage(place.topic, place.partition, commit).await)
    }
}
