//! The record at a group's commit, what is odd about it, and the odd records ahead.

use std::borrow::Cow;
use std::sync::Arc;

use ratatui::layout::{Constraint, Layout, Margin, Position, Rect};

use crate::diagnosis::{self, Examination, ExaminedRecord, LagRow};
use crate::engine::diagnosis::{Blockage, GroupPartition};
use crate::model::ErrorCode;
use crate::model::text;
use crate::model::{Problem, Record};
use crate::payload::{Content, Side};
use crate::projection::Snapshot;
use crate::tui::content::{Tab, grouped};
use crate::tui::keys::{Command, Invocation};
use crate::tui::panes::lists::{self, ListPane};
use crate::tui::panes::{figures, findings as words};
use crate::tui::sheets::changes::{self, Target};
use crate::tui::state::{
    Answers, AnyList, Bounds, Clock, Desk, Effects, Inspector, Item, List, Sheet, Sort, State, View,
};
use crate::tui::widgets::{Canvas, Column, Panel, Text, span, wrap};

/// A larger part is left to the inspector, which decodes it off the screen's thread.
const MOST_SHOWN_BYTES: usize = 8_000;
const MOST_LIST_ROWS: usize = 5;

impl Item for ExaminedRecord {
    const SORTS: &[Sort<Self>] =
        &[Sort { column: "OFFSET", descending: false, compare: |a, b| a.record.offset.cmp(&b.record.offset) }];

    fn name(&self) -> Cow<'_, str> {
        self.record.offset.to_string().into()
    }

    fn filtered_text(&self) -> Cow<'_, str> {
        format!("{} {}", self.record.offset, self.oddity().unwrap_or_default()).into()
    }
}

struct BlockageSheet {
    place: GroupPartition,
    row: Option<LagRow>,
    asked: Option<Answers<Result<Blockage, Problem>>>,
    found: Option<Result<Blockage, Problem>>,
    /// The record at the commit, then the odd ones ahead.
    records: List<ExaminedRecord>,
}

pub fn open(state: &mut State, group: String, topic: Arc<str>, partition: i32) -> Result<(), Problem> {
    let place = GroupPartition { group, topic, partition };
    let mut sheet = BlockageSheet { place, row: None, asked: None, found: None, records: List::default() };
    sheet.refresh(&state.snapshot);
    sheet.read(&mut state.effects);
    if sheet.asked.is_none() {
        let GroupPartition { group, topic, partition } = &sheet.place;
        let cause = format!("{group} has no commit in {topic} p{partition}, so it is unknown which record it is at");
        return Err(Problem::new(ErrorCode::NotFound, cause, "Choose a partition that has one."));
    }
    state.open_sheet(sheet);
    Ok(())
}

/// The start of a key or a value, as text.
fn glimpse(state: &State, record: &Record, side: Side) -> String {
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

impl BlockageSheet {
    fn committed(&self) -> Option<i64> {
        self.row.as_ref()?.offsets.committed
    }

    fn read(&mut self, effects: &mut Effects) {
        let (topic, partition) = (self.place.topic.clone(), self.place.partition);
        let ask = |at| effects.ask_once(move |engine| async move { engine.blockage(topic, partition, at).await });
        self.asked = self.committed().map(ask);
    }

    fn summary(&self, state: &State, canvas: &Canvas) -> Vec<Text> {
        let Some(row) = &self.row else { return vec![canvas.warning("The group no longer lists this partition")] };
        let owner = row.owner.as_ref().map_or("no member".to_owned(), |it| format!("{} on {}", it.client_id, it.host));
        let lag = row.offsets.lag().map(|lag| format!("lag {}", grouped(lag))).unwrap_or_default();
        let verdict = row.stand.map(|stand| words::verdict(canvas, stand.verdict, diagnosis::explain(&stand)));
        let mut lines = vec![canvas.dotted([verdict.unwrap_or_default(), canvas.plain(lag), canvas.plain(owner)])];
        let examined = self.found.iter().flatten().next().map(|blockage| blockage.committed);
        lines.extend(match self.committed().filter(|&now| examined.is_some_and(|then| then != now)) {
            Some(now) => Some(
                canvas.good(format!("The commit has moved to {now}; {} reads there", state.way_to(Command::Reload))),
            ),
            None => row.stand.map(|stand| canvas.muted(words::since(state, stand.since))),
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
        if let Some(flaw) = &shown.flaw {
            lines.extend(wrap(&format!("{} {}", canvas.glyphs.error, flaw.words()), theme.error, width));
            if let Some((before, after)) = &flaw.excerpt {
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
        let difference = |words: &str| wrap(&format!("{} {words}", canvas.glyphs.warning), theme.warning, width);
        lines.extend(shown.differences.iter().flat_map(|it| difference(&it.words)));
        lines.push(Text::new());
        lines.extend(wrap(&glimpse(state, record, Side::Value), theme.text, width));

        let place = canvas.title(format!("{} p{} @ {}", record.topic, record.partition, record.offset));
        let title = canvas.dotted([place, canvas.plain(text::truncate(&glimpse(state, record, Side::Key), 60, ""))]);
        let status = canvas.muted(record.millis().map(|millis| state.clock.in_full(millis)).unwrap_or_default());
        let inside = canvas.panel(area, Panel { title, status, ..Panel::default() });
        canvas.lines(inside.inner(Margin::new(1, 0)), &lines);
    }
}

impl Sheet for BlockageSheet {
    fn crumb(&self) -> String {
        format!("blockage of {} at {} p{}", self.place.group, self.place.topic, self.place.partition)
    }

    fn reopen(&self, _: &Clock, _: Bounds) -> Option<String> {
        Some(format!("group {}", self.place.group))
    }

    fn hints(&self) -> Vec<(Command, &'static str)> {
        vec![(Command::Open, "inspect"), (Command::Skip, "skip it"), (Command::Reload, "read again")]
    }

    fn list(&mut self) -> Option<&mut dyn AnyList> {
        Some(&mut self.records)
    }

    fn run(&mut self, invocation: Invocation, desk: &mut Desk) -> bool {
        match (invocation.command, self.records.selected().map(|it| it.record.clone())) {
            (Command::Open, Some(record)) => desk.then(|state| {
                let inspector = Inspector::new(state.spec_of(record, Tab::Value));
                state.push(View::Inspector(Box::new(inspector)));
            }),
            (Command::Reload | Command::Blockage, _) => self.read(desk.effects),
            _ => {
                let GroupPartition { group, topic, partition } = self.place.clone();
                return changes::offer(invocation, desk, || Target::Commit {
                    group,
                    topic: topic.to_string(),
                    partition,
                });
            }
        }
        true
    }

    fn refresh(&mut self, snapshot: &Snapshot) {
        let rows =
            diagnosis::group_detail(snapshot, &self.place.group).into_iter().flat_map(|detail| detail.partitions);
        let mut of_topic = rows.filter(|row| row.offsets.topic == self.place.topic);
        self.row = of_topic.find(|row| row.offsets.partition == self.place.partition);
    }

    fn settle(&mut self, _: &mut Desk) {
        let Some(found) = Answers::take(&mut self.asked) else { return };
        let examination = found.iter().flat_map(|blockage| &blockage.examination);
        self.records.replace(examination.flat_map(|it| [&it.first].into_iter().chain(&it.ahead)).cloned().collect());
        self.found = Some(found);
    }

    fn watched_groups(&self) -> Vec<Arc<str>> {
        vec![self.place.group.as_str().into()]
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) -> Option<Position> {
        let summary = self.summary(state, canvas);
        let area = lists::beneath_lines(canvas, area, &summary);
        let Some(Ok(blockage @ Blockage { examination: Some(examination), .. })) = &self.found else {
            let placard = match &self.found {
                None => vec![(format!("Reading around the commit{}", canvas.glyphs.ellipsis), canvas.theme.muted)],
                Some(Err(problem)) => figures::problem(canvas, problem),
                Some(Ok(it)) => {
                    vec![(format!("At offset {}, {}", it.committed, Blockage::NOTHING), canvas.theme.muted)]
                }
            };
            let inside = canvas.panel(area, Panel { focused: true, ..Panel::default() });
            canvas.placard(inside, &placard);
            return None;
        };
        let rows = self.records.unfiltered().len().min(if state.is_cramped() { 1 } else { MOST_LIST_ROWS });
        let [top, foot] = Layout::vertical([Constraint::Fill(1), Constraint::Length(rows as u16 + 3)]).areas(area);
        self.draw_record(state, canvas, top, examination);

        let ahead = blockage.outlook(examination);
        let note = if examination.odd_ahead > 0 { canvas.warning(ahead) } else { canvas.muted(ahead) };
        let status = canvas.muted(if self.asked.is_some() { "reading" } else { "" });
        let panel =
            Panel { title: canvas.title("At the commit, and ahead"), focused: true, status, note, ..Panel::default() };
        let columns =
            vec![Column::figure("OFFSET", 6), Column::text("KEY", 10, 40).spare(1), Column::text("ODD", 30, 200)];
        ListPane { list: &self.records, panel, columns, when_empty: Vec::new() }.draw(canvas, foot, |canvas, it| {
            let oddity = match (it.oddity(), &it.flaw) {
                (Some(words), Some(_)) => canvas.error(words),
                (Some(words), None) => canvas.warning(words),
                (None, _) => canvas.muted("nothing stands out"),
            };
            vec![canvas.plain(it.name()), canvas.plain(glimpse(state, &it.record, Side::Key)), oddity]
        });
        None
    }
}
