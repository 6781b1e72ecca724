//! The view on screen as a [`Place`], and the way back to one.

use std::sync::Arc;

use super::{AnyList, Browser, Feedback, Pane, Scope, State, Tone, View};
use crate::config::user_state::places::{Place, RecordPosition, RecordsPlace};
use crate::model::ErrorCode;
use crate::model::Hit;
use crate::model::Problem;
use crate::query::Query;
use crate::records::{Order, Start};
use crate::tui::keys::{Command, Invocation, Section};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Bounds {
    /// For coming back: what is new by then shows too.
    Open,
    /// For another person or another day: the same records.
    Fixed,
}

/// Whether a `:` line only shows something. A command from a colleague can hold no other.
fn opens_a_view(line: &str) -> bool {
    use Command::*;
    let (word, rest) = line.split_once(' ').unwrap_or((line, ""));
    let fits = |command: &Command| match command.spec().argument {
        Some(argument) => !rest.is_empty() || argument.usage().starts_with('['),
        None => rest.is_empty() || *command == Chart,
    };
    Command::named(word).filter(fits).is_some_and(|command| {
        let is_an_answer = matches!(command.spec().section, Section::OnCall | Section::Tracing);
        let of_the_cluster = [ShowBrokers, Broker, Configs, ShowAcls, ShowQuotas, ShowUsers, Doctor, Path];
        let others = [ShowTopics, ShowGroups, ShowLanes, Topic, Group, ShowSubjects, Subject, ShowIndexes];
        let own = [Changed, Chart, ShowQueries];
        !command.spec().writes && (is_an_answer || [&of_the_cluster[..], &others, &own].concat().contains(&command))
    })
}

/// Finds what is wrong with a place before anything is opened, and gives its query.
pub fn check_place(place: &Place, now_ms: i64) -> Result<Option<Query>, Problem> {
    if let Some(line) = place.lines.iter().find(|line| !opens_a_view(line)) {
        let next_step = "Give a command that shows something, such as `brokers` or `topic NAME`.";
        return Err(Problem::new(ErrorCode::Usage, format!("--open: `{line}` does not open a view"), next_step));
    }
    let text = place.records.as_ref().and_then(|records| records.query.as_deref());
    Ok(text.map(|text| Query::parse(text, now_ms)).transpose()?)
}

fn records_place(scope: &Scope, bounds: Bounds) -> RecordsPlace {
    let selection = &scope.selection;
    let text = |query: &Arc<Query>| if bounds == Bounds::Fixed { query.pinned() } else { query.source().into() };
    RecordsPlace {
        topics: selection.topics.clone(),
        query: selection.query.as_ref().map(|query| text(query).trim().to_owned()),
        partitions: selection.partitions.clone(),
        since: selection.since,
        until: selection.until,
        ..RecordsPlace::default()
    }
}

fn spot_of(record: &Hit) -> Option<RecordPosition> {
    Some(RecordPosition::Offset { partition: record.partition, offset: record.offset })
}

/// The end that keeps all that is listed and lets nothing newer in. A record with no time would fail any.
fn end_of(browser: &Browser, now_ms: i64) -> Option<i64> {
    let read_at = browser.began_millis.filter(|_| browser.order == Order::Newest).unwrap_or(now_ms);
    let after_since = browser.scope.selection.since.map_or(read_at, |since| read_at.max(since.saturating_add(1)));
    let mut times = browser.window.rows.iter().map(|row| row.hit.timestamp);
    times.try_fold(after_since, |end, time| Some(end.max(time?.millis.saturating_add(1))))
}

impl State {
    /// A dialog, or a view that no line opens, stands for the one beneath it.
    pub fn place(&self, bounds: Bounds) -> Place {
        let mut place = Place::default();
        let mut inspected = None;
        let mut views = self.views.iter().rev();
        let is_on_home = loop {
            match views.next() {
                None => break true,
                Some(View::Page(_)) => continue,
                Some(View::Inspector(inspector)) => {
                    inspected = Some(&inspector.spec.hit);
                    continue;
                }
                Some(View::Sheet(_)) | Some(View::Tail(_)) if inspected.is_some() => {}
                Some(View::Sheet(sheet)) => {
                    let line = sheet.reopen(&self.clock, bounds).filter(|line| opens_a_view(line));
                    place.lines.extend(line.filter(|_| place.lines.is_empty()));
                    continue;
                }
                Some(View::Topic(details)) => place.lines.insert(0, format!("topic {}", details.name)),
                Some(View::Group(details)) => place.group = Some(details.name.clone()),
                Some(View::Tail(live)) => {
                    place.records = Some(RecordsPlace { follow: true, ..records_place(&live.scope, bounds) });
                }
                Some(View::Records(browser)) => {
                    let needs_the_row = inspected.is_some() || !place.lines.is_empty();
                    place.records = Some(self.browser_place(browser, bounds, needs_the_row));
                }
            }
            break false;
        };
        if let Some(record) = inspected {
            // An offset belongs to one topic, so a list of several is narrowed to the record's.
            let records = RecordsPlace { topics: vec![record.topic.to_string()], ..place.records.unwrap_or_default() };
            place.records = Some(RecordsPlace { at: spot_of(record), inspect: true, ..records });
        } else if is_on_home {
            place.selected = self.home.topics.selected_name();
            place.lines.splice(..0, (self.home.focus == Pane::Groups).then(|| Command::ShowGroups.name().to_owned()));
        }
        place
    }

    fn browser_place(&self, browser: &Browser, bounds: Bounds, needs_the_row: bool) -> RecordsPlace {
        let mut place =
            RecordsPlace { oldest: browser.order == Order::Oldest, ..records_place(&browser.scope, bounds) };
        if bounds == Bounds::Fixed {
            place.until = place.until.or_else(|| end_of(browser, self.clock.now.epoch_millis));
        }
        let selected = browser.selected().filter(|_| needs_the_row || browser.position() != Some(0));
        place.at = selected.and_then(|record| match browser.scope.spans_topics() {
            true => record.timestamp.map(|time| RecordPosition::Time(time.millis)),
            false => spot_of(record),
        });
        place
    }

    /// Opens at once what it can. The rest follows when the topics, or the records, have come.
    pub fn go_to_place(&mut self, place: Place) -> Result<(), Problem> {
        let query = check_place(&place, self.clock.now.epoch_millis)?;
        self.views.clear();
        place.group.iter().for_each(|name| self.show_group(name.clone()));
        if let Some(records) = &place.records {
            let text = records.query.as_deref().unwrap_or_default();
            let mut scope = Scope::of(records.topics.clone()).with_query(text, query);
            scope.selection.partitions = records.partitions.clone();
            (scope.selection.since, scope.selection.until) = (records.since, records.until);
            let start = match records.at {
                None => Start::Edge,
                Some(RecordPosition::Offset { partition, offset }) => Start::Offset { partition, offset },
                Some(RecordPosition::Time(millis)) => Start::Time(millis),
            };
            let order = if records.oldest { Order::Oldest } else { Order::Newest };
            if records.follow { self.follow(scope) } else { self.browse(scope, order, start) }
        }
        self.recall.arrival = Some(place);
        Ok(())
    }

    pub(super) fn settle_arrival(&mut self) {
        let Some(place) = &self.recall.arrival else { return };
        let at = place.records.as_ref().and_then(|records| records.at);
        let is_ready = match self.browser() {
            // A search may go on long after it has found the record.
            Some(browser) => browser.began_millis.is_some() || browser.selected().is_some_and(|it| spot_of(it) == at),
            None => self.snapshot.topology.is_some() || self.is_cut_off(),
        };
        let is_found = self.browser().is_some_and(|browser| browser.missed.is_none());
        let inspects = is_found && place.records.as_ref().is_some_and(|records| records.inspect);
        let Some(place) = self.recall.arrival.take_if(|_| is_ready) else { return };
        if let Some(name) = &place.selected {
            self.home.topics.select(name);
        }
        if inspects {
            self.run(Invocation { command: Command::Open, count: None });
        }
        for line in &place.lines {
            if let Err(Feedback::Fault { text, .. }) = self.run_line(line) {
                return self.say(Tone::Error, text);
            }
        }
    }
}
