//! Where an id went: its records on a timeline, and what became of each topic.

use std::cell::OnceCell;

use super::entry::{self, RecordEntry};
use super::others::{FindLink, Link};
use super::topics::{FindExpectant, TracedTopic};
use crate::config::user_state::places::Place;
use crate::model::dead_letter::DeadLetter;
use crate::model::text::topic_list;
use crate::payload::Content;
use crate::payload::json::Tokens;
use crate::query::{Scalar, quote};
use crate::records::{Hop, Presence, Timeline, TopicStatus, delay_in_words};
use crate::tui::content::event_in_words;
use crate::tui::prelude::*;
use crate::tui::views::inspector;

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
    /// Where the id was found, and the event. They are made when the row is first drawn.
    texts: OnceCell<(String, String)>,
}

#[derive(Clone)]
struct TraceRequest {
    id: String,
    query: Arc<Query>,
    topics: Vec<String>,
    /// If klane chose the topics, how many others there are.
    left_out: Option<usize>,
}

struct TraceView {
    request: TraceRequest,
    scan: RunningScan<Traced>,
    hits: List<RecordEntry<Note>>,
    statuses: List<TracedTopic>,
    expectant: Option<TaskReceiver<Vec<Arc<str>>>>,
    longest_delay: u64,
    on_topics: bool,
    link: Option<TaskReceiver<Result<Link, Problem>>>,
}

/// The argument is an id, and then the topics to search.
pub fn open_typed(state: &mut State, argument: &str) -> Result<(), Problem> {
    let (id, topics) = id_and_topics(argument);
    open_trace(state, &id, topic_list(topics))
}

/// An id with a space in it is quoted.
fn id_and_topics(argument: &str) -> (String, &str) {
    let first = Tokens::new(argument).next().and_then(Result::ok);
    match first.filter(|_| argument.starts_with('"')) {
        Some(token) => (token.text().into_owned(), &argument[token.span().end..]),
        None => argument.split_once(' ').map_or((argument.into(), ""), |(id, topics)| (id.into(), topics)),
    }
}

/// The value under the inspector's cursor, or else the record's key. JSON that did not parse is one long text, and no id.
pub fn value_at_hand(state: &State) -> Result<String, Problem> {
    let none = || bad_command("There is no single value here to trace", "Move to one in a record, or write :trace ID.");
    let is_broken_json = |value: &SelectedValue| value.term.is_some() && value.text.starts_with("{\"");
    if let Some(selected_value) = inspector::selected_value(state).filter(|value| !is_broken_json(value)) {
        return selected_value.term.map(|_| selected_value.text).filter(|text| !text.is_empty()).ok_or_else(none);
    }
    let record = state.selected_hit().ok_or_else(none)?;
    match decode(&(state.setup.decoders)(&record.topic), Side::Key, &record).content {
        Content::Text(text) => Ok(text.into_owned()),
        Content::Json(json) => {
            let token = Tokens::new(&json).flatten().next().ok_or_else(none)?;
            match token.scalar(&token.text()) {
                Some(Scalar::String(id) | Scalar::Number(id)) => Ok(id.to_owned()),
                _ => Err(none()),
            }
        }
        Content::Null | Content::Bytes(_) => Err(none()),
    }
}

/// With no topics, it chooses them.
pub fn open_trace(state: &mut State, id: &str, topics: Vec<String>) -> Result<(), Problem> {
    let query = Arc::new(Query::tracing(id)?);
    let (topics, left_out) = if topics.is_empty() { affordable_topics(state) } else { (topics, None) };
    let request = TraceRequest { id: id.trim().to_owned(), query, topics, left_out };
    let trace = TraceView::new(request, &mut state.effects);
    state.push(trace);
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

impl Scan for TraceRequest {
    type Sum = Traced;
    async fn scan(self, mut cx: ScanContext<Traced>) -> Result<(Traced, ReadSummary), Problem> {
        let route = cx.engine.route(&self.topics, self.left_out.is_some()).await?;
        let mut timeline = Timeline::new(MAX_HITS);
        let mut summary = ReadSummary::default();
        if !route.readable.is_empty() {
            let topics = route.readable.iter().map(ToString::to_string).collect();
            let job = cx.engine.gather(Selection { topics, query: Some(self.query), ..Selection::default() });
            let mut shown = 0;
            let so_far = |timeline: &Timeline| {
                (std::mem::replace(&mut shown, timeline.found()) != timeline.found())
                    .then(|| (timeline.hops(), Vec::new()))
            };
            summary = cx.drive(job, &mut timeline, Timeline::add, so_far).await?;
        }
        let statuses = timeline.conclude(&route, None, &mut summary);
        Ok(((timeline.hops(), statuses), summary))
    }
}

impl TraceView {
    fn new(request: TraceRequest, effects: &mut Effects) -> Self {
        let scan = RunningScan::start(request.clone(), effects);
        Self {
            request,
            scan,
            hits: List::default(),
            statuses: List::default(),
            expectant: None,
            longest_delay: 0,
            on_topics: false,
            link: None,
        }
    }

    /// The selected topic, if the id is absent from it and was found in another.
    fn absent_topic(&self) -> Option<String> {
        let status = &self.statuses.selected().filter(|_| self.on_topics && self.hits.selected().is_some())?.status;
        (status.presence() == Presence::Absent).then(|| status.topic.to_string())
    }

    /// The others are sought in the topic of the selected hit.
    fn ask_which_others(&mut self, cx: &mut ViewContext) {
        let Some((hit, to)) = self.hits.selected().zip(self.absent_topic()) else { return };
        cx.say(format!("Looking for what {} and {to} share", hit.record().topic));
        self.link = Some(cx.effects.start(FindLink { id: self.request.id.clone(), record: hit.record().clone(), to }));
    }

    fn found(&self, canvas: &Canvas) -> Text {
        let hits = self.hits.unfiltered();
        let statuses = self.statuses.unfiltered();
        let found = statuses.iter().map(|topic| topic.status.hits).sum::<u64>().max(hits.len() as u64);
        let mut times = hits.iter().filter_map(|hit| hit.record().millis());
        let over = times.next().zip(times.next_back()).map(|(first, last)| delay_in_words(last.abs_diff(first)));
        let over = over.map(|over| format!(" over {over}")).unwrap_or_default();
        let left_out =
            self.request.left_out.filter(|&count| count > 0).map(|count| counted(count as u64, "topic", "topics"));
        let unasked = left_out.map(|topics| canvas.warning(format!("{topics} not searched")));
        let found = canvas.title(format!("{}{}{over}", self.scan.bound(canvas), counted(found, "hit", "hits")));
        canvas.dotted([found, unasked.unwrap_or_default()])
    }

    fn cells(&self, state: &State, canvas: &Canvas, hit: &RecordEntry<Note>, time_pattern: &str) -> Vec<TableCell> {
        let record = hit.record();
        let query = &self.request.query;
        let [time, partition, (_, offset)] = hit.lead(state, canvas, time_pattern);
        let [key, value] = hit.key_and_value(state, canvas, Some(query));
        let cells = hit.note.delay.unwrap_or(0).saturating_mul(DELAY_CELLS) / self.longest_delay.max(1);
        let dead = DeadLetter::read(&record.view()).map(|letter| canvas.error(letter.in_short()));
        let (places, event) = hit.note.texts.get_or_init(|| {
            let (record, decoder) = (record.view(), (state.setup.decoders)(&record.topic));
            (query.places(&record, &decoder).join(", "), event_in_words(&record, &decoder))
        });
        let event = match dead {
            _ if hit.note.resent => [canvas.good("resent "), canvas.title(event)].concat(),
            Some(_) => canvas.error("dead letter"),
            None => canvas.title(event),
        };
        let delay = hit.note.delay.map(|delay| format!("+{}", delay_in_words(delay)));
        vec![
            time,
            Column::figure("DELAY", 0).of(canvas.plain(delay.unwrap_or_default())),
            Column::whole(" ").spare(6).of(vec![span(canvas.glyphs.done.repeat(cells as usize), canvas.theme.chart)]),
            Column::text("TOPIC", 14, 40).of(vec![span(&record.topic, canvas.theme.accent)]),
            Column::text("EVENT", 18, 32).of(event),
            partition,
            Column::figure("OFFSET", 0).spare(4).of(offset),
            Column::text("FOUND IN", 14, 28).spare(2).of(canvas.muted(places)),
            Column::text("KEY", 12, 24).spare(5).of(key),
            Column::text("VALUE", 20, state.size.width.into()).of(dead.filter(|_| !hit.note.resent).unwrap_or(value)),
        ]
    }

    /// The id's records in these topics.
    fn scope(&self, topics: Vec<String>) -> Scope {
        let query = &self.request.query;
        let mut scope = Scope::of(topics);
        (scope.query_text, scope.selection.query) = (query.source().to_owned(), Some(query.clone()));
        scope
    }

    /// A tail of a topic that cannot be read would only fail.
    fn readable_topics(&self) -> Vec<String> {
        let statuses = self.statuses.unfiltered().iter().map(|topic| &topic.status);
        let readable = statuses.filter(|status| status.presence() != Presence::Unreadable);
        let readable = Vec::from_iter(readable.map(|status| status.topic.to_string()));
        if readable.is_empty() { self.request.topics.clone() } else { readable }
    }

    fn draw_topics(&self, canvas: &mut Canvas, area: Rect) {
        let count = |presence: Presence| {
            let count = self.statuses.unfiltered().iter().filter(|topic| topic.status.presence() == presence).count();
            canvas.muted(if count > 0 { format!("{count} {}", presence.code()) } else { String::new() })
        };
        let note = match self.request.left_out {
            Some(1..) => canvas.muted(format!(":trace {} * searches every topic", self.spelled_id())),
            _ => Text::new(),
        };
        let status = canvas.dotted([Presence::Found, Presence::Unreadable, Presence::Absent].map(count));
        let panel = Panel { status, note, ..canvas.titled("Topics", self.on_topics) };
        let when_empty = canvas.note("A topic's status is known once it has been searched");
        self.statuses.draw(canvas, area, panel, when_empty, TracedTopic::cells);
    }

    /// As `:trace` takes it.
    fn spelled_id(&self) -> String {
        let id = &self.request.id;
        if id.contains(|letter: char| letter.is_whitespace() || letter == '"') { quote(id) } else { id.clone() }
    }
}

impl View for TraceView {
    fn breadcrumbs(&self) -> Vec<String> {
        vec!["trace".into()]
    }

    /// It needs nothing beneath it, and what lies over it is not worth tracing again.
    fn place(&self, _: &Clock, _: TimeBounds, needs_row: bool) -> Option<Place> {
        let line = format!("trace {} {}", self.spelled_id(), self.request.topics.join(","));
        (!needs_row).then(|| Place { lines: vec![line], ..Place::default() })
    }

    fn hints(&self, _: &State) -> Hints {
        let is_dead_letter = self.hits.selected().is_some_and(|hit| DeadLetter::read(&hit.record().view()).is_some());
        let own = match self.on_topics {
            true if self.absent_topic().is_some() => hints![Open => "which others?", NextPane => "timeline"],
            true => hints![Open => "its matches", NextPane => "timeline"],
            false => {
                hints![Open => "inspect", NextPane => "topics", Original if is_dead_letter => "original", TraceValue => "trace an id"]
            }
        };
        let mut hints = [own, hints![Find => "filter", Export => "export", Reload => "read again"]].concat();
        hints.insert(2, (Command::Follow, "follow live"));
        hints
    }

    fn is_reading(&self) -> bool {
        self.scan.is_running()
    }

    fn list(&mut self) -> Option<&mut dyn AnyList> {
        Some(if self.on_topics { &mut self.statuses } else { &mut self.hits })
    }

    fn arrangement(&mut self) -> Vec<String> {
        pane_lines([list_lines(&self.hits), list_lines(&self.statuses)], 0, self.on_topics.into())
    }

    fn selected_hit(&self) -> Option<Hit> {
        entry::selected(&self.hits).filter(|_| !self.on_topics)
    }

    fn target(&self) -> Target {
        let hit = self.selected_hit();
        let topic =
            hit.as_ref().map(|hit| hit.topic.to_string()).or(self.statuses.selected_name().filter(|_| self.on_topics));
        topic.map_or(Target::Nothing, |topic| Target::Records(self.scope(vec![topic]).into(), hit))
    }

    fn run(&mut self, invocation: Invocation, cx: &mut ViewContext) -> bool {
        let query = self.request.query.clone();
        match (invocation.command, self.statuses.selected_name().filter(|_| self.on_topics)) {
            (Command::NextPane | Command::PreviousPane, _) => self.on_topics ^= true,
            (Command::Reload, _) => *self = Self::new(self.request.clone(), cx.effects),
            (Command::Open | Command::Reconcile, _) if self.absent_topic().is_some() => self.ask_which_others(cx),
            (Command::Follow, _) => cx.open(ViewRequest::Tail(self.scope(self.readable_topics()))),
            (Command::Open, Some(topic)) => {
                let scope = self.scope(vec![topic]);
                cx.then(|state| state.open_records_at(scope, Order::Oldest, ReadStart::Edge));
            }
            (command, _) => {
                return self.scan.run(command, cx)
                    || (!self.on_topics && entry::run(&mut self.hits, Some(query), invocation, cx));
            }
        }
        true
    }

    fn settle(&mut self, cx: &mut ViewContext) {
        if let Some(link) = TaskReceiver::take(&mut self.link).filter(|_| cx.is_top) {
            cx.then_try(|state| link?.follow(state));
        }
        if let Some(expectant) = TaskReceiver::take(&mut self.expectant) {
            let statuses = self.statuses.unfiltered().iter().map(|topic| topic.status.clone());
            let place = |status: &TopicStatus| expectant.iter().position(|topic| *topic == status.topic);
            let rows = statuses.map(|status| TracedTopic { expected: place(&status), status }).collect();
            // Whoever is choosing among the topics must not find another one selected.
            if self.on_topics { self.statuses.replace(rows) } else { self.statuses.replace_keeping_top(rows) }
        }
        let Some((hops, statuses)) = self.scan.take() else { return };
        self.expectant = FindExpectant::among(&self.request.id, &statuses).map(|task| cx.effects.start(task));
        self.longest_delay = hops.iter().filter_map(|hop| hop.delay).max().unwrap_or(0);
        let noted = hops
            .into_iter()
            .map(|Hop { record, delay, resent }| (record, Note { delay, resent, texts: OnceCell::new() }));
        self.hits.replace_keeping_top(RecordEntry::all(noted));
        self.statuses.replace(statuses.into_iter().map(|status| TracedTopic { status, expected: None }).collect());
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) {
        let area = self.scan.above_foot(state, canvas, area, self.found(canvas));
        let rows = [self.hits.len().max(3), self.statuses.len()];
        let [upper, lower] = lists::stacked(state, area, rows, self.on_topics);
        let title = [canvas.title("Trace of "), vec![span(&self.request.id, canvas.theme.accent)]].concat();
        let panel = Panel { focused: !self.on_topics, title, ..Panel::default() };
        let when_empty = self.scan.why_empty(canvas, "No record holds it");
        let time_pattern = entry::times_pattern(state, &self.hits);
        self.hits.draw(canvas, upper, panel, when_empty, |canvas, hit| self.cells(state, canvas, hit, time_pattern));
        self.draw_topics(canvas, lower);
    }
}
