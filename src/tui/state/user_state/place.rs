//! The view on screen as a [`Place`], and the way back to one.

use crate::config::user_state::places::{Place, RecordPosition, RecordsPlace};
use crate::model::time::Now;
use crate::model::{ErrorCode, Hit, Problem};
use crate::query::Query;
use crate::records::{Order, ReadStart};
use crate::tui::keys::{Command, Section};
use crate::tui::state::{Feedback, RecordList, Scope, State, TimeBounds, ViewEvent, ViewRequest, is_disconnected};

/// Whether a `:` line only shows something. A command from a colleague can hold no other.
fn opens_a_view(line: &str) -> bool {
    use Command::*;
    let (word, rest) = line.split_once(' ').unwrap_or((line, ""));
    let fits = |command: &Command| match command.spec().argument {
        Some(argument) => !rest.is_empty() || argument.usage().starts_with('['),
        None => rest.is_empty() || *command == Chart,
    };
    Command::named(word).filter(fits).is_some_and(|command| {
        let is_an_answer = matches!(command.spec().section, Section::Diagnosis | Section::Tracing);
        let of_the_cluster = [ShowBrokers, Broker, Configs, ShowAcls, ShowQuotas, ShowUsers, Doctor, Path];
        let others = [
            ShowReassignments,
            ShowConnectors,
            Connector,
            ShowTopics,
            ShowGroups,
            ShowLanes,
            Topic,
            Group,
            ShowSubjects,
            Subject,
            ShowIndexes,
        ];
        let own = [Changed, Chart, ShowQueries];
        !command.spec().writes && (is_an_answer || [&of_the_cluster[..], &others, &own].concat().contains(&command))
    })
}

/// Whether a `:` line changes only how the view on top is laid out.
fn arranges(line: &str) -> bool {
    use Command::*;
    let command = Command::named(line.split(' ').next().unwrap_or_default());
    matches!(command, Some(Sort | Filter | Columns | NextPane | PreviousPane | ShowAll))
}

pub(super) fn without_arrangement(place: &Place) -> Place {
    Place { lines: place.lines.iter().filter(|line| !arranges(line)).cloned().collect(), ..place.clone() }
}

/// Finds what is wrong with a place before anything is opened, and gives its query.
pub fn check_place(place: &Place, now: Now) -> Result<Option<Query>, Problem> {
    if let Some(line) = place.lines.iter().find(|line| !opens_a_view(line) && !arranges(line)) {
        let next_step = "Give a command that shows something, such as `brokers` or `topic NAME`.";
        return Err(Problem::new(ErrorCode::Usage, format!("--open: `{line}` does not open a view"), next_step));
    }
    let text = place.records.as_ref().and_then(|records| records.query.as_deref());
    Ok(text.map(|text| Query::parse(text, now)).transpose()?)
}

/// Where a record is, as a place has it.
pub fn position_of(record: &Hit) -> RecordPosition {
    RecordPosition::Offset { partition: record.partition, offset: record.offset }
}

impl State {
    /// A dialog, or a view that no line opens, stands for the one beneath it.
    pub fn place(&mut self, bounds: TimeBounds) -> Place {
        self.place_at(self.views.len(), bounds)
    }

    /// The place that the lowest `depth` views make.
    pub(super) fn place_at(&mut self, depth: usize, bounds: TimeBounds) -> Place {
        let mut place = Place::default();
        let mut inspected = None;
        let mut arrangement = None;
        for view in self.views[..depth].iter_mut().rev() {
            if view.is_overlay() {
                inspected = view.selected_hit().or(inspected);
                continue;
            }
            // Only a list that can move in time leads back to a record.
            if inspected.is_some() && view.record_list().and_then(RecordList::order).is_none() {
                break;
            }
            if let Some(own) = view.place(&self.clock, bounds, inspected.is_some() || !place.lines.is_empty()) {
                let scope = view.record_list().map(RecordList::scope).filter(|_| own.records.is_some());
                // The user's own columns are remembered anyway.
                let columns = scope.filter(|_| bounds == TimeBounds::Fixed).map(|scope| self.columns.written(scope));
                let columns =
                    columns.filter(|list| !list.is_empty()).map(|list| format!("{} {list}", Command::Columns.name()));
                // An open record is found again by its offset, which a sorted list cannot start at.
                let own_lines = if inspected.is_some() { Vec::new() } else { view.arrangement() };
                arrangement.get_or_insert_with(|| columns.into_iter().chain(own_lines).collect());
                place = Place { lines: [own.lines, place.lines].concat(), ..own };
                break;
            }
            let line = view.reopen(&self.clock, bounds).filter(|line| opens_a_view(line));
            if let Some(line) = line.filter(|_| place.lines.is_empty()) {
                place.lines.push(line);
                arrangement = Some(view.arrangement());
            }
        }
        place.lines.extend(arrangement.into_iter().flatten());
        if let Some(record) = inspected {
            // An offset belongs to one topic, so a list of several is narrowed to the record's.
            let records = RecordsPlace { topics: vec![record.topic.to_string()], ..place.records.unwrap_or_default() };
            place.records = Some(RecordsPlace { at: Some(position_of(&record)), inspect: true, ..records });
        }
        place
    }

    /// Opens at once what it can. The rest follows when the topics, or the records, have come.
    pub fn go_to_place(&mut self, place: Place) -> Result<(), Problem> {
        let query = check_place(&place, self.clock.here())?;
        self.views.truncate(1);
        let of_home = |line: &String| arranges(line) || line == Command::ShowGroups.name();
        let to_home = place.group.is_none() && place.records.is_none() && place.lines.iter().all(of_home);
        self.broadcast(&ViewEvent::Returned { to_home });
        place.group.iter().for_each(|name| self.open(ViewRequest::Group(name.clone())));
        if let Some(records) = &place.records {
            let text = records.query.as_deref().unwrap_or_default();
            let mut scope = Scope::of(records.topics.clone()).with_query(text, query);
            scope.selection.partitions = records.partitions.clone();
            (scope.selection.since, scope.selection.until) = (records.since, records.until);
            let start = match records.at {
                None => ReadStart::Edge,
                Some(RecordPosition::Offset { partition, offset }) => ReadStart::Offset { partition, offset },
                Some(RecordPosition::Time(millis)) => ReadStart::Time(millis),
            };
            let order = if records.oldest { Order::Oldest } else { Order::Newest };
            if records.follow { self.open(ViewRequest::Tail(scope)) } else { self.open_records_at(scope, order, start) }
        }
        self.arrival = Some(place);
        Ok(())
    }

    pub fn settle_arrival(&mut self) {
        let Some(place) = &self.arrival else { return };
        let at = place.records.as_ref().and_then(|records| records.at);
        let found_its_start = self.record_list().and_then(RecordList::found_its_start);
        let is_ready = match self.order() {
            // A search may go on long after it has found the record.
            Some(_) => {
                found_its_start.is_some()
                    || self.base().selected_hit().is_some_and(|record| Some(position_of(&record)) == at)
            }
            None => self.snapshot.topology.is_some() || is_disconnected(&self.snapshot),
        };
        let is_found = self.order().is_some() && found_its_start != Some(false);
        let inspects = is_found && place.records.as_ref().is_some_and(|records| records.inspect);
        let Some(place) = self.arrival.take_if(|_| is_ready) else { return };
        if let Some(name) = &place.selected {
            self.broadcast(&ViewEvent::SelectTopic(name));
        }
        if inspects {
            self.run(Command::Open.into());
        }
        for line in &place.lines {
            // With a topic selected, the groups that are meant are that topic's.
            let of_topic = place.selected.as_ref().filter(|_| line == Command::ShowGroups.name());
            if let Err(Feedback::Error { text, .. }) =
                self.run_line(&of_topic.map_or(line.clone(), |topic| format!("{line} {topic}")))
            {
                self.report(text);
                break;
            }
        }
        self.columns.leave_unsaved();
    }
}
