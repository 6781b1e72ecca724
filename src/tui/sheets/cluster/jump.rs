//! One fuzzy search over the names of all topics, groups, brokers and subjects.

use std::cmp::Reverse;
use std::sync::Arc;

use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Matcher, Utf32Str};
use ratatui::layout::{Margin, Position, Rect};
use unicode_segmentation::UnicodeSegmentation;

use super::broker::BrokerSheet;
use crate::projection::{LaneId, Snapshot};
use crate::records::{Order, Start};
use crate::tui::content::{counted, grouped};
use crate::tui::form::Line;
use crate::tui::keys::{Command, Context, Invocation};
use crate::tui::panes::figures;
use crate::tui::sheets::subject;
use crate::tui::state::{AnyList, Cursor, Desk, Scope, Sheet, State, Tone, is_same};
use crate::tui::widgets::{Canvas, Column, Panel, Table, TableRow, Text, row_of, span};

/// Longer than any topic's name.
const MAX_TYPED_CHARACTERS: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Topic,
    Group,
    Broker(i32),
    Subject,
}

#[derive(Clone, PartialEq, Eq)]
struct Target {
    kind: Kind,
    name: Arc<str>,
}

#[derive(Default)]
pub struct Jump {
    line: Line,
    /// What `targets` was made from.
    seen: Snapshot,
    targets: Vec<Target>,
    /// Places in `targets`, best first.
    found: Vec<usize>,
    cursor: Cursor,
}

fn targets(snapshot: &Snapshot) -> Vec<Target> {
    let target = |kind, name: &Arc<str>| Target { kind, name: name.clone() };
    let topics = |internal| {
        let all = snapshot.topology.iter().flat_map(|topology| topology.topics.values());
        all.filter(move |topic| topic.internal == internal).map(|topic| target(Kind::Topic, &topic.name))
    };
    let groups = snapshot.groups.iter().flat_map(|groups| groups.by_name.keys());
    let brokers = snapshot.topology.iter().flat_map(|topology| &topology.brokers);
    let subjects = snapshot.subjects.iter().flat_map(|subjects| &subjects.subjects);
    topics(false)
        .chain(groups.map(|name| target(Kind::Group, name)))
        .chain(brokers.map(|it| target(Kind::Broker(it.id), &format!("broker {} {}", it.id, it.address).into())))
        .chain(subjects.map(|subject| target(Kind::Subject, &subject.name)))
        .chain(topics(true))
        .collect()
}

impl Jump {
    fn pattern(&self) -> Pattern {
        let typed: String = self.line.value().trim().chars().take(MAX_TYPED_CHARACTERS).collect();
        Pattern::new(&typed, CaseMatching::Smart, Normalization::Smart, AtomKind::Fuzzy)
    }

    fn search(&mut self) {
        let pattern = self.pattern();
        let mut matcher = Matcher::default();
        let mut letters = Vec::new();
        let score = |(place, target): (usize, &Target)| {
            Some((Reverse(pattern.score(Utf32Str::new(&target.name, &mut letters), &mut matcher)?), place))
        };
        let mut scored: Vec<_> = self.targets.iter().enumerate().filter_map(score).collect();
        scored.sort_unstable();
        self.found = scored.into_iter().map(|(_, place)| place).collect();
        self.cursor = Cursor::default();
    }

    fn selected(&self) -> Option<&Target> {
        self.found.get(self.cursor.index).map(|&place| &self.targets[place])
    }

    fn go(&self, to_details: bool, desk: &mut Desk) {
        let Some(Target { kind, name }) = self.selected().cloned() else { return };
        desk.then(move |state| {
            state.views.pop();
            if kind == Kind::Topic {
                state.home.topics.select(&name);
            }
            match kind {
                Kind::Topic if to_details => state.show_topic(name.to_string()),
                Kind::Topic => state.browse(Scope::of(vec![name.to_string()]), Order::Newest, Start::Edge),
                Kind::Group => state.show_group(name.to_string()),
                Kind::Broker(id) => state.open_sheet(BrokerSheet::new(id)),
                Kind::Subject => subject::open(state, &name, None),
            }
        });
    }

    fn cells(&self, canvas: &Canvas, target: &Target, pattern: &Pattern, matcher: &mut Matcher) -> Vec<Text> {
        let mut matched = Vec::new();
        pattern.indices(Utf32Str::new(&target.name, &mut Vec::new()), matcher, &mut matched);
        let letter = |(at, letter): (u32, &str)| {
            span(letter, if matched.contains(&at) { canvas.theme.key.underlined() } else { canvas.theme.text })
        };
        let (kind, about) = self.describe(target);
        vec![(0..).zip(target.name.graphemes(true)).map(letter).collect(), canvas.muted(kind), canvas.muted(about)]
    }

    fn describe(&self, Target { kind, name }: &Target) -> (&'static str, String) {
        let Snapshot { topology, groups, subjects, .. } = &self.seen;
        let (kind, about) = match kind {
            Kind::Topic => {
                let topic = topology.as_ref().and_then(|it| it.topics.get(name));
                ("topic", topic.map(|it| counted(it.partitions.len() as u64, "partition", "partitions")))
            }
            Kind::Group => {
                let members = groups.as_ref().and_then(|it| it.by_name.get(name)?.members.as_ref());
                ("group", members.map(|it| counted(it.len() as u64, "member", "members")))
            }
            Kind::Broker(id) => {
                let broker = topology.iter().flat_map(|it| &it.brokers).find(|broker| broker.id == *id);
                ("broker", broker.and_then(|it| it.rack.as_ref()).map(|rack| format!("rack {rack}")))
            }
            Kind::Subject => {
                let latest = subjects.as_ref().and_then(|it| it.get(name)?.latest());
                ("subject", latest.map(|it| format!("{} v{}", it.kind.name(), it.version)))
            }
        };
        (kind, about.unwrap_or_default())
    }
}

/// The kinds of name that may be missing from the list.
fn unread(snapshot: &Snapshot) -> Vec<&'static str> {
    let kinds = [
        ("topics", snapshot.topology.is_none()),
        ("groups", snapshot.groups.as_ref().is_none_or(|groups| groups.partial)),
        ("subjects", snapshot.lane(LaneId::Subjects).is_some_and(|lane| lane.error.is_some())),
    ];
    kinds.into_iter().filter(|(_, is_unread)| *is_unread).map(|(kind, _)| kind).collect()
}

impl Sheet for Jump {
    fn crumb(&self) -> String {
        "jump".into()
    }

    fn context(&self) -> Context {
        Context::Prompt
    }

    fn hints(&self) -> Vec<(Command, &'static str)> {
        let mut hints = match self.selected().map(|target| target.kind) {
            Some(Kind::Topic) => vec![(Command::Accept, "records"), (Command::Complete, "details")],
            Some(_) => vec![(Command::Accept, "open")],
            None => Vec::new(),
        };
        hints.extend([(Command::Cancel, "cancel"), (Command::Later, "next"), (Command::Earlier, "previous")]);
        hints
    }

    fn refresh(&mut self, snapshot: &Snapshot) {
        let before = std::mem::replace(&mut self.seen, snapshot.clone());
        if is_same(&before.topology, &snapshot.topology)
            && is_same(&before.groups, &snapshot.groups)
            && is_same(&before.subjects, &snapshot.subjects)
        {
            return;
        }
        let targets = targets(snapshot);
        if targets != self.targets {
            let selected = self.selected().cloned();
            let mut cursor = self.cursor.clone();
            self.targets = targets;
            self.search();
            let place = self.found.iter().position(|&place| Some(&self.targets[place]) == selected.as_ref());
            cursor.index = place.unwrap_or(0);
            self.cursor = cursor;
        }
    }

    fn run(&mut self, Invocation { command, .. }: Invocation, desk: &mut Desk) -> bool {
        match command {
            Command::Accept | Command::Complete => self.go(command == Command::Complete, desk),
            Command::Earlier | Command::Later => {
                let command = if command == Command::Earlier { Command::Up } else { Command::Down };
                let motion = self.cursor.motion(Invocation { command, count: None });
                motion.into_iter().for_each(|motion| self.cursor.apply(motion, self.found.len()));
            }
            _ => {
                let before = self.line.value().to_owned();
                let is_edit = self.line.run(command);
                if self.line.value() != before {
                    self.search();
                }
                return is_edit;
            }
        }
        true
    }

    fn type_in(&mut self, text: &str, desk: &mut Desk) {
        match self.line.insert(text) {
            Ok(()) => self.search(),
            Err(fault) => desk.say(Tone::Error, fault),
        }
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) -> Option<Position> {
        let unread = unread(&state.snapshot).join(", ");
        let note = if unread.is_empty() { Text::new() } else { canvas.warning(format!("not all read: {unread}")) };
        let position =
            canvas.muted(format!("{} of {}", grouped(self.found.len() as u64), grouped(self.targets.len() as u64)));
        let panel = Panel { title: canvas.title("Jump"), focused: true, note, position, ..Panel::default() };
        let inside = canvas.panel(area, panel);
        let top = row_of(inside, 0).inner(Margin::new(1, 0));
        let cursor = self.line.draw(canvas, top, "A few letters of a topic, group, broker or subject");

        let below = Rect { y: inside.y + 1, height: inside.height.saturating_sub(1), ..inside };
        let window = self.cursor.window(self.found.len(), below.height.saturating_sub(1).into());
        if self.targets.is_empty() {
            let words = figures::awaited(state, canvas, "the names");
            canvas.placard(below, &words);
        } else if self.found.is_empty() {
            canvas.placard(below, &[("No name has those letters in that order".into(), canvas.theme.muted)]);
        } else {
            let selected = Some(self.cursor.index - window.start);
            let pattern = self.pattern();
            let mut matcher = Matcher::default();
            let cells = |row: usize| self.cells(canvas, &self.targets[self.found[row]], &pattern, &mut matcher);
            let rows = window.map(cells).map(TableRow::Cells).collect();
            let columns = vec![Column::text("NAME", 20, 249), Column::whole("KIND"), Column::text("", 14, 40).spare(1)];
            Table { columns, rows, selected, focused: true, sorted: None }.draw(canvas, below);
        }
        (!top.is_empty()).then_some(cursor)
    }
}
