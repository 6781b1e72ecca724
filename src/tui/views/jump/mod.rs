//! One fuzzy search over the names of all topics, groups, brokers and subjects.

use std::cmp::Reverse;

use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Matcher, Utf32Str};
use unicode_segmentation::UnicodeSegmentation;

use crate::tui::prelude::*;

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
struct Candidate {
    kind: Kind,
    name: Arc<str>,
}

/// The names that fit what was typed.
#[derive(Default)]
struct Matches {
    typed: String,
    /// Best first.
    found: Vec<Candidate>,
    all_names: usize,
}

/// A line to type in, and the names that fit it.
#[derive(Default)]
pub struct JumpView {
    line: TextInput,
    seen: Snapshot,
    matches: Matches,
    rebuild: Rebuild<Matches>,
    cursor: Cursor,
}

fn targets(snapshot: &Snapshot) -> Vec<Candidate> {
    let target = |kind, name: &Arc<str>| Candidate { kind, name: name.clone() };
    let topics = |internal| {
        let all = snapshot.topology.iter().flat_map(|topology| topology.topics.values());
        all.filter(move |topic| topic.internal == internal).map(|topic| target(Kind::Topic, &topic.name))
    };
    let groups = snapshot.groups.iter().flat_map(|groups| groups.by_name.keys());
    let brokers = snapshot.topology.iter().flat_map(|topology| &topology.brokers);
    let brokers = brokers.map(|broker| (broker.id, format!("broker {} {}", broker.id, broker.address)));
    let subjects = snapshot.subjects.iter().flat_map(|subjects| &subjects.subjects);
    topics(false)
        .chain(groups.map(|name| target(Kind::Group, name)))
        .chain(brokers.map(|(id, name)| target(Kind::Broker(id), &name.into())))
        .chain(subjects.map(|subject| target(Kind::Subject, &subject.name)))
        .chain(topics(true))
        .collect()
}

fn pattern(typed: &str) -> Pattern {
    let typed: String = typed.trim().chars().take(MAX_TYPED_CHARACTERS).collect();
    Pattern::new(&typed, CaseMatching::Smart, Normalization::Smart, AtomKind::Fuzzy)
}

fn search(snapshot: &Snapshot, typed: String) -> Matches {
    let pattern = pattern(&typed);
    let mut matcher = Matcher::default();
    let mut letters = Vec::new();
    let targets = targets(snapshot);
    let all_names = targets.len();
    let score =
        |target: Candidate| Some((pattern.score(Utf32Str::new(&target.name, &mut letters), &mut matcher)?, target));
    let mut scored: Vec<_> = targets.into_iter().filter_map(score).collect();
    scored.sort_by_key(|(score, _)| Reverse(*score));
    Matches { typed, found: scored.into_iter().map(|(_, target)| target).collect(), all_names }
}

impl JumpView {
    fn show(&mut self, matches: Matches) {
        if matches.typed == self.matches.typed {
            self.cursor.index = matches.found.iter().position(|target| Some(target) == self.selected()).unwrap_or(0);
        } else {
            self.cursor = Cursor::default();
        }
        self.matches = matches;
    }

    /// A key that chooses a name can arrive together with the letters, and must not act on the matches from before them.
    fn catch_up(&mut self) {
        if self.matches.typed != self.line.value() {
            self.show(search(&self.seen, self.line.value().to_owned()));
        }
    }

    fn selected(&self) -> Option<&Candidate> {
        self.matches.found.get(self.cursor.index)
    }

    fn go(&self, to_details: bool, cx: &mut ViewContext) {
        let Some(Candidate { kind, name }) = self.selected().cloned() else { return };
        cx.close();
        cx.then_try(move |state| {
            if kind == Kind::Topic {
                state.broadcast(&ViewEvent::SelectTopic(&name));
            }
            match kind {
                Kind::Topic if to_details => state.open(ViewRequest::Topic(name.to_string())),
                Kind::Topic => state.open_records(Scope::of_topic(&name)),
                Kind::Group => state.open(ViewRequest::Group(name.to_string())),
                Kind::Broker(id) => state.run_with(Command::Broker, &id.to_string())?,
                Kind::Subject => state.run_with(Command::Subject, &name)?,
            }
            Ok(())
        });
    }

    fn cells(&self, canvas: &Canvas, target: &Candidate, pattern: &Pattern, matcher: &mut Matcher) -> Vec<Text> {
        let mut matched = Vec::new();
        pattern.indices(Utf32Str::new(&target.name, &mut Vec::new()), matcher, &mut matched);
        let letter = |(at, letter): (u32, &str)| {
            span(letter, if matched.contains(&at) { canvas.theme.key.underlined() } else { canvas.theme.text })
        };
        let (kind, about) = self.describe(target);
        vec![(0..).zip(target.name.graphemes(true)).map(letter).collect(), canvas.muted(kind), canvas.muted(about)]
    }

    fn describe(&self, Candidate { kind, name }: &Candidate) -> (&'static str, String) {
        let Snapshot { topology, groups, subjects, .. } = &self.seen;
        let (kind, about) = match kind {
            Kind::Topic => {
                let topic = topology.as_ref().and_then(|topology| topology.topics.get(name));
                ("topic", topic.map(|topic| counted(topic.partitions.len() as u64, "partition", "partitions")))
            }
            Kind::Group => {
                let members = groups.as_ref().and_then(|groups| groups.by_name.get(name)?.members.as_ref());
                ("group", members.map(|members| counted(members.len() as u64, "member", "members")))
            }
            Kind::Broker(id) => {
                let broker = topology.iter().flat_map(|topology| &topology.brokers).find(|broker| broker.id == *id);
                ("broker", broker.and_then(|broker| broker.rack.as_ref()).map(|rack| format!("rack {rack}")))
            }
            Kind::Subject => {
                let latest = subjects.as_ref().and_then(|subjects| subjects.get(name)?.latest());
                ("subject", latest.map(|latest| format!("{} v{}", latest.kind.name(), latest.version)))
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

impl View for JumpView {
    fn breadcrumbs(&self) -> Vec<String> {
        vec!["jump".into()]
    }

    fn key_context(&self) -> KeyContext {
        KeyContext::Prompt
    }

    fn hints(&self, _: &State) -> Hints {
        let kind = self.selected().map(|target| target.kind);
        let is_topic = kind == Some(Kind::Topic);
        hints![
            Accept if kind.is_some() => if is_topic { "records" } else { "open" }, Complete if is_topic => "details",
            Cancel => "cancel", Later => "next", Earlier => "previous",
        ]
    }

    fn refresh(&mut self, snapshot: &Snapshot) {
        let before = std::mem::replace(&mut self.seen, snapshot.clone());
        let same_names = is_same(&before.topology, &snapshot.topology)
            && is_same(&before.groups, &snapshot.groups)
            && is_same(&before.subjects, &snapshot.subjects);
        if !same_names {
            self.rebuild.mark_stale();
        }
    }

    fn settle(&mut self, cx: &mut ViewContext) {
        let maker = || {
            let typed = self.line.value().to_owned();
            move |snapshot: &Snapshot| search(snapshot, typed)
        };
        if let Some(matches) = self.rebuild.settle(cx.snapshot, cx.clock.now.instant, cx.effects, maker) {
            self.show(matches);
        }
    }

    fn run(&mut self, Invocation { command, .. }: Invocation, cx: &mut ViewContext) -> bool {
        match command {
            Command::Accept | Command::Complete => {
                self.catch_up();
                self.go(command == Command::Complete, cx);
            }
            Command::Earlier | Command::Later => {
                self.catch_up();
                let command = if command == Command::Earlier { Command::Up } else { Command::Down };
                let motion = self.cursor.motion(command.into());
                motion.into_iter().for_each(|motion| self.cursor.apply(motion, self.matches.found.len()));
            }
            _ => {
                let before = self.line.value().to_owned();
                let is_edit = self.line.run(command);
                if self.line.value() != before {
                    self.rebuild.restart();
                }
                return is_edit;
            }
        }
        true
    }

    fn type_in(&mut self, text: &str, cx: &mut ViewContext) {
        match self.line.insert(text) {
            Ok(()) => self.rebuild.restart(),
            Err(reason) => cx.say_as(MessageLevel::Error, reason),
        }
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) {
        let Matches { typed, found, all_names } = &self.matches;
        let unread = unread(&state.snapshot).join(", ");
        let note = if unread.is_empty() { Text::new() } else { canvas.warning(format!("not all read: {unread}")) };
        let position = canvas.muted(format!("{} of {}", grouped(found.len() as u64), grouped(*all_names as u64)));
        let panel = Panel { note, position, ..canvas.titled("Jump", true) };
        let inside = canvas.panel(area, panel);
        let top = row_of(inside, 0).inner(Margin::new(1, 0));
        let cursor = self.line.draw(canvas, top, "A few letters of a topic, group, broker or subject");

        let below = Rect { y: inside.y + 1, height: inside.height.saturating_sub(1), ..inside };
        let window = self.cursor.window(found.len(), below.height.saturating_sub(1).into());
        if *all_names == 0 {
            let words = figures::waiting_for(state, canvas, "the names");
            canvas.placeholder(below, &words);
        } else if found.is_empty() {
            canvas.placeholder(below, &[("No name has those letters in that order".into(), canvas.theme.muted)]);
        } else {
            let selected = Some(self.cursor.index - window.start);
            let pattern = pattern(typed);
            let mut matcher = Matcher::default();
            let cells = |row: usize| self.cells(canvas, &found[row], &pattern, &mut matcher);
            let rows = window.map(cells).map(TableRow::Cells).collect();
            let columns = vec![Column::text("NAME", 20, 249), Column::whole("KIND"), Column::text("", 14, 40).spare(1)];
            Table { columns, rows, selected, focused: true, sorted: None }.draw(canvas, below);
        }
        canvas.cursor = (!top.is_empty()).then_some(cursor);
    }
}
