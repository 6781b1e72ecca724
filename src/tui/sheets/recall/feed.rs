//! What changed in the cluster, newest first, with the times that nobody watched.

use std::borrow::Cow;

use ratatui::layout::{Constraint, Layout, Margin, Position, Rect};

use super::window::{Reading, Window, length, stamp};
use crate::cluster::history::{ChangeFeed, ChangeKind, ClusterChange, TimeSpan};
use crate::model::{Problem, time};
use crate::tui::content::grouped;
use crate::tui::keys::{Command, Invocation};
use crate::tui::panes::figures;
use crate::tui::panes::lists::ListPane;
use crate::tui::sheets;
use crate::tui::state::{AnyList, Bounds, Clock, Desk, Item, List, Motion, Sheet, Sort, State, Tone};
use crate::tui::widgets::{Canvas, Column, Panel, Text, wrap};

const MAX_CHANGES: usize = 10_000;
const DETAIL_LINES: usize = 4;
/// A change that is known less closely than this is marked as such.
const VAGUE_MS: i64 = 120_000;

pub fn open(state: &mut State, window: Window) {
    state.open_sheet(Changes { reading: Reading::of(window), list: List::default(), outcome: None });
}

enum Row {
    /// With its words.
    Change(ClusterChange, String),
    Unwatched(TimeSpan),
}

impl Row {
    fn at(&self) -> i64 {
        match self {
            Self::Change(change, _) => change.at,
            Self::Unwatched(span) => span.from,
        }
    }

    fn subject(&self) -> (&'static str, &str) {
        match self {
            Self::Change(change, _) => (change.kind.name(), &change.name),
            Self::Unwatched(_) => ("", ""),
        }
    }
}

impl Item for Row {
    const SORTS: &'static [Sort<Self>] = &[
        Sort { column: "TIME", descending: true, compare: |a, b| a.at().cmp(&b.at()) },
        Sort { column: "KIND", descending: false, compare: |a, b| a.subject().cmp(&b.subject()) },
        Sort { column: "NAME", descending: false, compare: |a, b| a.subject().1.cmp(b.subject().1) },
    ];

    fn name(&self) -> Cow<'_, str> {
        Cow::Owned(match self {
            Self::Change(change, _) => format!("{} {}", time::format_rfc3339(change.at), self.filtered_text()),
            Self::Unwatched(span) => format!("not watched until {}", time::format_rfc3339(span.to)),
        })
    }

    fn filtered_text(&self) -> Cow<'_, str> {
        match self {
            Self::Change(change, words) => format!("{} {}: {words}", change.kind.name(), change.name).into(),
            Self::Unwatched(_) => "not watched".into(),
        }
    }
}

struct Changes {
    reading: Reading<ChangeFeed>,
    list: List<Row>,
    /// The last answer, less its changes, which are in the list.
    outcome: Option<Result<ChangeFeed, Problem>>,
}

impl Changes {
    fn status(&self, canvas: &Canvas) -> Text {
        let Some(Ok(feed)) = &self.outcome else { return Text::new() };
        let blank: i64 = feed.unwatched.iter().map(|span| span.millis()).sum();
        let watched = match blank {
            0 => canvas.good("all watched"),
            _ => canvas.warning(format!("{} not watched", length(blank))),
        };
        let limited = feed.limited.then(|| canvas.warning(format!("the newest {}", grouped(MAX_CHANGES as u64))));
        canvas.dotted([limited.unwrap_or_default(), watched])
    }

    fn explanation(&self, clock: &Clock) -> String {
        match self.list.selected() {
            Some(Row::Change(change, words)) => {
                format!("Between {} and {}: {words}", stamp(clock, change.after), stamp(clock, change.at))
            }
            Some(Row::Unwatched(_)) => "No klane recorded this cluster then. What differed afterwards is listed at \
                the time when it was noticed; what changed and changed back is not known."
                .into(),
            None => String::new(),
        }
    }
}

fn show(state: &mut State, kind: ChangeKind, name: String) {
    let command = match kind {
        ChangeKind::Topic | ChangeKind::TopicConfig | ChangeKind::Leader => return state.show_topic(name),
        ChangeKind::Group => return state.show_group(name),
        ChangeKind::Broker | ChangeKind::BrokerConfig => Command::Broker,
        ChangeKind::Schema => Command::Subject,
    };
    if let Some(Err(problem)) = sheets::run(state, command, &name) {
        state.say(Tone::Error, problem.to_string());
    }
}

impl Sheet for Changes {
    fn crumb(&self) -> String {
        "changed".into()
    }

    fn reopen(&self, clock: &Clock, bounds: Bounds) -> Option<String> {
        Some(format!("changed {}", self.reading.window.written(clock, bounds)))
    }

    fn hints(&self) -> Vec<(Command, &'static str)> {
        vec![(Command::Open, "open"), (Command::NextPane, "longer"), (Command::Find, "filter"), (Command::Copy, "copy")]
    }

    fn list(&mut self) -> Option<&mut dyn AnyList> {
        Some(&mut self.list)
    }

    fn run(&mut self, Invocation { command, .. }: Invocation, desk: &mut Desk) -> bool {
        match (command, self.list.selected()) {
            (Command::NextPane | Command::PreviousPane, _) => {
                self.reading = Reading::of(self.reading.window.resized(command == Command::NextPane, desk.clock));
                self.outcome = None;
            }
            (Command::Open, Some(Row::Change(change, _))) => {
                let kind = change.kind;
                let name = change.name.clone();
                desk.then(move |state| show(state, kind, name));
            }
            _ => return false,
        }
        true
    }

    fn settle(&mut self, desk: &mut Desk) {
        let read = |engine: crate::engine::Engine, span| async move { engine.feed(span, MAX_CHANGES, |_| true).await };
        let Some((_, mut outcome)) = self.reading.settle(desk, read) else { return };
        let mut rows = Vec::new();
        if let Ok(feed) = &mut outcome {
            rows.extend(std::mem::take(&mut feed.changes).into_iter().map(|change| {
                let words = change.in_words();
                Row::Change(change, words)
            }));
            rows.extend(feed.unwatched.iter().copied().map(Row::Unwatched));
        }
        // At the top, the cursor stays with the newest.
        let was_at_top = self.list.cursor.index == 0;
        self.list.replace(rows);
        if was_at_top {
            self.list.cursor.apply(Motion::To(0), self.list.len());
        }
        self.outcome = Some(outcome);
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) -> Option<Position> {
        let clock = &state.clock;
        let explanation: String =
            self.explanation(clock).chars().take(usize::from(area.width) * DETAIL_LINES).collect();
        let lines = wrap(&explanation, canvas.theme.muted, area.width.saturating_sub(2).into());
        let height = lines.len().clamp(2, DETAIL_LINES).min((area.height / 4).into()) as u16;
        let [area, foot] = Layout::vertical([Constraint::Fill(1), Constraint::Length(height)]).areas(area);
        canvas.lines(foot.inner(Margin::new(1, 0)), &lines);

        let title = canvas.dotted([canvas.title("Changed"), canvas.plain(self.reading.window.in_words(clock))]);
        let panel = Panel { focused: true, title, status: self.status(canvas), ..Panel::default() };
        let when_empty = match &self.outcome {
            None => vec![(format!("Reading the history{}", canvas.glyphs.ellipsis), canvas.theme.muted)],
            Some(Err(problem)) => figures::problem(canvas, problem),
            Some(Ok(_)) => vec![("Nothing changed".into(), canvas.theme.muted)],
        };
        let columns = vec![
            Column::whole("TIME"),
            Column::whole("KIND").spare(1),
            Column::text("NAME", 12, 40),
            Column::text("CHANGE", 24, 400),
        ];
        ListPane { list: &self.list, panel, columns, when_empty }.draw(canvas, area, |canvas, row| match row {
            Row::Change(change, words) => {
                let vague = if change.span().millis() > VAGUE_MS { "by " } else { "" };
                vec![
                    canvas.muted(format!("{vague}{}", stamp(clock, change.at))),
                    canvas.muted(change.kind.name()),
                    canvas.title(&change.name),
                    canvas.plain(&words[..words.floor_char_boundary(1000)]),
                ]
            }
            Row::Unwatched(span) => {
                let words = format!("not watched for {}, until {}", length(span.millis()), stamp(clock, span.to));
                vec![canvas.muted(stamp(clock, span.from)), Text::new(), Text::new(), canvas.warning(words)]
            }
        });
        None
    }
}
