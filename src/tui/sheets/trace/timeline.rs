//! Where an id went: its records on a timeline, and what became of each topic.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::sync::Arc;

use ratatui::layout::{Position, Rect};

use super::entry::{self, Entry};
use super::work::{Driver, Work};
use crate::model::Problem;
use crate::model::dead_letter::DeadLetter;
use crate::query::{Query, quote};
use crate::records::{Hop, Order, Presence, ReadSummary, Selection, Start, Timeline, TopicStatus, delay_in_words};
use crate::tui::content::{counted, grouped};
use crate::tui::keys::{Command, Invocation};
use crate::tui::panes::lists::{ListPane, stacked};
use crate::tui::state::{AnyList, Bounds, Clock, Desk, Effects, Item, List, Scope, Sheet, Sort, State};
use crate::tui::widgets::{Canvas, Column, Panel, Text, span};

const MAX_HITS: usize = 5000;
/// What a trace reads beyond the indexed topics and those in view, unless it is told which.
const UNASKED_RECORDS: u64 = 2_000_000;
const UNASKED_TOPICS: usize = 100;
const DELAY_CELLS: u64 = 8;

/// The statuses come last.
pub type Traced = (Vec<Hop>, Vec<TopicStatus>);

struct Note {
    delay: Option<u64>,
    resent: bool,
    /// Made when the row is first drawn.
    places: OnceCell<String>,
}

impl Item for TopicStatus {
    const SORTS: &'static [Sort<Self>] = &[
        Sort { column: "STATUS", descending: false, compare: |a, b| a.presence().cmp(&b.presence()) },
        Sort { column: "TOPIC", descending: false, compare: |a, b| a.topic.cmp(&b.topic) },
        Sort { column: "HITS", descending: true, compare: |a, b| a.hits.cmp(&b.hits) },
    ];

    fn name(&self) -> Cow<'_, str> {
        Cow::Borrowed(&self.topic)
    }

    fn filtered_text(&self) -> Cow<'_, str> {
        format!("{} {}", self.topic, self.presence().code()).into()
    }
}

#[derive(Clone)]
struct Asked {
    id: String,
    query: Arc<Query>,
    topics: Vec<String>,
    /// If klane chose the topics, how many others there are.
    left_out: Option<usize>,
}

struct Trace {
    asked: Asked,
    work: Work<Traced>,
    hits: List<Entry<Note>>,
    statuses: List<TopicStatus>,
    longest_delay: u64,
    on_topics: bool,
}

/// With no topics, it chooses them.
pub fn open(state: &mut State, id: &str, topics: Vec<String>) -> Result<(), Problem> {
    let query = Arc::new(Query::tracing(id)?);
    let (topics, left_out) = if topics.is_empty() { affordable_topics(state) } else { (topics, None) };
    let asked = Asked { id: id.trim().to_owned(), query, topics, left_out };
    let trace = Trace::new(asked, &mut state.effects);
    state.open_sheet(trace);
    Ok(())
}

/// The indexed topics, those in view, and as many others as are quick to scan, smallest first.
fn affordable_topics(state: &State) -> (Vec<String>, Option<usize>) {
    let in_view = state.selected_hit().map(|hit| hit.topic.to_string());
    let indexed = state.indexes.topics.values().filter(|status| status.usable).map(|status| status.topic.to_string());
    let mut chosen: BTreeSet<String> = indexed.chain(in_view).chain(state.topics_at_hand()).collect();
    let size = |name: &str| -> Option<u64> {
        state.snapshot.watermarks.as_ref()?.topics.get(name)?.partitions.iter().map(|marks| marks.records()).sum()
    };
    let all = state.snapshot.topology.iter().flat_map(|topology| topology.topics.values());
    let others = all.filter(|topic| !topic.internal && !chosen.contains(&*topic.name));
    let mut others: Vec<_> = others.map(|topic| (size(&topic.name).unwrap_or(u64::MAX), &topic.name)).collect();
    others.sort();
    let mut room = UNASKED_RECORDS;
    let fits = |(records, _): &&(u64, _)| room.checked_sub(*records).map(|left| room = left).is_some();
    let added = others.iter().take(UNASKED_TOPICS).take_while(fits).count();
    chosen.extend(others[..added].iter().map(|(_, name)| name.to_string()));
    (chosen.into_iter().collect(), Some(others.len() - added))
}

async fn follow(driver: Driver<Traced>, asked: Asked) -> Result<(Traced, ReadSummary), Problem> {
    let route = driver.engine.route(&asked.topics, asked.left_out.is_some()).await?;
    let mut timeline = Timeline::new(MAX_HITS);
    let mut summary = ReadSummary::default();
    if !route.readable.is_empty() {
        let topics = route.readable.iter().map(ToString::to_string).collect();
        let job = driver.engine.gather(Selection { topics, query: Some(asked.query), ..Selection::default() });
        let mut shown = 0;
        let so_far = |timeline: &Timeline| {
            (std::mem::replace(&mut shown, timeline.found()) != timeline.found()).then(|| (timeline.hops(), Vec::new()))
        };
        summary = driver.drive(job, &mut timeline, Timeline::add, so_far).await?;
    }
    let statuses = timeline.conclude(&route, None, &mut summary);
    Ok(((timeline.hops(), statuses), summary))
}

impl Trace {
    fn new(asked: Asked, effects: &mut Effects) -> Self {
        let again = asked.clone();
        let work = Work::start(effects, |driver| follow(driver, again));
        Self { asked, work, hits: List::default(), statuses: List::default(), longest_delay: 0, on_topics: false }
    }

    fn found(&self, canvas: &Canvas) -> Text {
        let hits = self.hits.unfiltered();
        let statuses = self.statuses.unfiltered();
        let found = statuses.iter().map(|status| status.hits).sum::<u64>().max(hits.len() as u64);
        let mut times = hits.iter().filter_map(|hit| hit.record().millis());
        let over = times.next().zip(times.next_back()).map(|(first, last)| delay_in_words(last.abs_diff(first)));
        let over = over.map(|over| format!(" over {over}")).unwrap_or_default();
        let unasked = self
            .asked
            .left_out
            .filter(|&count| count > 0)
            .map(|count| canvas.warning(format!("{} not searched", counted(count as u64, "topic", "topics"))));
        let found = canvas.title(format!("{}{}{over}", self.work.bound(canvas), counted(found, "hit", "hits")));
        canvas.dotted([found, unasked.unwrap_or_default()])
    }

    fn cells(&self, state: &State, canvas: &Canvas, hit: &Entry<Note>, time_pattern: &str) -> Vec<Text> {
        let record = hit.record();
        let query = &self.asked.query;
        let [time, partition, offset] = hit.lead(state, canvas, time_pattern);
        let [key, value] = hit.key_and_value(state, canvas, Some(query));
        let places = || query.places(&record.view(), &(state.setup.decoders)(&record.topic)).join(", ");
        let cells = hit.note.delay.unwrap_or(0).saturating_mul(DELAY_CELLS) / self.longest_delay.max(1);
        let dead = DeadLetter::read(&record.view()).map(|letter| canvas.error(letter.in_short()));
        vec![
            time,
            canvas.plain(hit.note.delay.map(|delay| format!("+{}", delay_in_words(delay))).unwrap_or_default()),
            vec![span(canvas.glyphs.done.repeat(cells as usize), canvas.theme.chart)],
            vec![span(&record.topic, canvas.theme.accent)],
            partition,
            offset,
            canvas.muted(hit.note.places.get_or_init(places)),
            key,
            if hit.note.resent { [canvas.good("resent "), value].concat() } else { dead.unwrap_or(value) },
        ]
    }

    fn draw_topics(&self, canvas: &mut Canvas, area: Rect) {
        let count = |presence: Presence| {
            let count = self.statuses.unfiltered().iter().filter(|status| status.presence() == presence).count();
            canvas.muted(if count > 0 { format!("{count} {}", presence.code()) } else { String::new() })
        };
        let note = match self.asked.left_out {
            Some(1..) => canvas.muted(format!(":trace {} * searches every topic", self.spelled_id())),
            _ => Text::new(),
        };
        let status = canvas.dotted([Presence::Found, Presence::Unreadable, Presence::Absent].map(count));
        let pane = ListPane {
            list: &self.statuses,
            panel: Panel { focused: self.on_topics, title: canvas.title("Topics"), status, note, ..Panel::default() },
            columns: vec![
                Column::text("TOPIC", 12, 60),
                Column::whole("STATUS"),
                Column::figure("HITS", 0),
                Column::text("NOT SEEN", 10, 200),
            ],
            when_empty: vec![("A topic's status is known once it has been searched".into(), canvas.theme.muted)],
        };
        pane.draw(canvas, area, |canvas, status| {
            let code = status.presence().code();
            let bound = status.unseen.as_ref().map_or("", |_| canvas.glyphs.at_least);
            let unseen = status.unseen.as_ref().map(|(reason, detail)| format!("{reason}: {detail}"));
            vec![
                canvas.plain(&status.topic),
                match status.presence() {
                    Presence::Found => canvas.good(code),
                    Presence::Unreadable => canvas.error(code),
                    Presence::Absent => canvas.muted(format!("{} {code}", canvas.glyphs.idle)),
                },
                canvas.plain(if status.hits > 0 { format!("{bound}{}", grouped(status.hits)) } else { String::new() }),
                vec![span(unseen.unwrap_or_default(), canvas.theme.warning)],
            ]
        });
    }

    /// As `:trace` takes it.
    fn spelled_id(&self) -> String {
        let id = &self.asked.id;
        if id.contains(|it: char| it.is_whitespace() || it == '"') { quote(id) } else { id.clone() }
    }
}

impl Sheet for Trace {
    fn crumb(&self) -> String {
        "trace".into()
    }

    fn reopen(&self, _: &Clock, _: Bounds) -> Option<String> {
        Some(format!("trace {} {}", self.spelled_id(), self.asked.topics.join(",")))
    }

    fn hints(&self) -> Vec<(Command, &'static str)> {
        let own = match self.on_topics {
            true => vec![(Command::Open, "its matches"), (Command::NextPane, "timeline")],
            false => {
                vec![(Command::Open, "inspect"), (Command::TraceValue, "follow an id"), (Command::NextPane, "topics")]
            }
        };
        [own, vec![(Command::Find, "filter"), (Command::Reload, "again")]].concat()
    }

    fn list(&mut self) -> Option<&mut dyn AnyList> {
        Some(if self.on_topics { &mut self.statuses } else { &mut self.hits })
    }

    fn run(&mut self, invocation: Invocation, desk: &mut Desk) -> bool {
        let query = self.asked.query.clone();
        match (invocation.command, self.statuses.selected_name().filter(|_| self.on_topics)) {
            (Command::NextPane | Command::PreviousPane, _) => self.on_topics ^= true,
            (Command::Reload, _) => *self = Self::new(self.asked.clone(), desk.effects),
            (Command::Open, Some(topic)) => {
                let mut scope = Scope::of(vec![topic]);
                (scope.query_text, scope.selection.query) = (query.source().to_owned(), Some(query.clone()));
                desk.then(|state| state.browse(scope, Order::Oldest, Start::Edge));
            }
            (command, _) => {
                return self.work.run(command, desk)
                    || (!self.on_topics && entry::run(&mut self.hits, Some(query), invocation, desk));
            }
        }
        true
    }

    fn settle(&mut self, _: &mut Desk) {
        let Some((hops, statuses)) = self.work.take() else { return };
        self.longest_delay = hops.iter().filter_map(|hop| hop.delay).max().unwrap_or(0);
        let noted = hops
            .into_iter()
            .map(|Hop { record, delay, resent }| (record, Note { delay, resent, places: OnceCell::new() }));
        self.hits.replace(Entry::all(noted));
        self.statuses.replace(statuses);
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) -> Option<Position> {
        let area = self.work.above_foot(state, canvas, area, self.found(canvas));
        let rows = [self.hits.len().max(3), self.statuses.len()];
        let [upper, lower] = stacked(state, area, rows, self.on_topics);
        let title = [canvas.title("Trace of "), vec![span(&self.asked.id, canvas.theme.accent)]].concat();
        let pane = ListPane {
            list: &self.hits,
            panel: Panel { focused: !self.on_topics, title, ..Panel::default() },
            columns: vec![
                Column::whole("TIME").spare(1),
                Column::figure("DELAY", 0),
                Column::whole(" ").spare(6),
                Column::text("TOPIC", 12, 40),
                Column::figure("P", 2).spare(3),
                Column::figure("OFFSET", 0).spare(4),
                Column::text("FOUND IN", 14, 28).spare(2),
                Column::text("KEY", 12, 24).spare(5),
                Column::text("VALUE", 30, area.width.into()),
            ],
            when_empty: self.work.why_empty(canvas, "No record holds it"),
        };
        let time_pattern = entry::times_pattern(state, &self.hits);
        pane.draw(canvas, upper, |canvas, hit| self.cells(state, canvas, hit, time_pattern));
        self.draw_topics(canvas, lower);
        None
    }
}
