//! What changed in the cluster, newest first, with the times that nobody watched.

use super::time_range::{HistoryReader, TimeRange, length, stamp};
use crate::cluster::history::{ChangeFeed, ChangeKind, ClusterChange, TimeSpan};
use crate::tui::prelude::*;

const MAX_CHANGES: usize = 10_000;
const DETAIL_LINES: usize = 4;
/// A change that is known less closely than this is marked as such.
const VAGUE_MS: i64 = 120_000;

pub fn open_changed(state: &mut State, range: TimeRange) {
    state.push(ChangedView { reader: HistoryReader::of(range), list: List::default(), outcome: None });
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

impl ListItem for Row {
    const SORTS: &[Sort<Self>] = &[
        Sort::descending("TIME", |a, b| a.at().cmp(&b.at())),
        Sort::ascending("KIND", |a, b| a.subject().cmp(&b.subject())),
        Sort::ascending("NAME", |a, b| a.subject().1.cmp(b.subject().1)),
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

struct ChangedView {
    reader: HistoryReader<ChangeFeed>,
    list: List<Row>,
    /// The last answer, less its changes, which are in the list.
    outcome: Option<Result<ChangeFeed, Problem>>,
}

impl ChangedView {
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

fn show(state: &mut State, kind: ChangeKind, name: String) -> Result<(), Problem> {
    match kind {
        ChangeKind::Topic | ChangeKind::TopicConfig | ChangeKind::Leader => state.open(ViewRequest::Topic(name)),
        ChangeKind::Group => state.open(ViewRequest::Group(name)),
        ChangeKind::Broker | ChangeKind::BrokerConfig => state.run_with(Command::Broker, &name)?,
        ChangeKind::Schema => state.run_with(Command::Subject, &name)?,
    }
    Ok(())
}

impl View for ChangedView {
    fn breadcrumbs(&self) -> Vec<String> {
        vec!["changed".into()]
    }

    fn reopen(&self, clock: &Clock, bounds: TimeBounds) -> Option<String> {
        Some(format!("changed {}", self.reader.range.written(clock, bounds)))
    }

    fn hints(&self, _: &State) -> Hints {
        hints![Open => "open", NextPane => "wider range", Find => "filter", Copy => "copy"]
    }

    fn list(&mut self) -> Option<&mut dyn AnyList> {
        Some(&mut self.list)
    }

    fn run(&mut self, Invocation { command, .. }: Invocation, cx: &mut ViewContext) -> bool {
        match (command, self.list.selected()) {
            (Command::NextPane | Command::PreviousPane, _) => {
                self.reader = HistoryReader::of(self.reader.range.resized(command == Command::NextPane, cx.clock));
                self.outcome = None;
            }
            (Command::Open, Some(Row::Change(change, _))) => {
                let kind = change.kind;
                let name = change.name.clone();
                cx.then_try(move |state| show(state, kind, name));
            }
            (Command::Open, Some(Row::Unwatched(_))) => {
                cx.say("Nothing is known of that time, so there is nothing to open")
            }
            _ => return false,
        }
        true
    }

    fn settle(&mut self, cx: &mut ViewContext) {
        let Some((_, mut outcome)) = self.reader.settle(cx, ReadFeed) else { return };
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

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) {
        let clock = &state.clock;
        let explanation: String =
            self.explanation(clock).chars().take(usize::from(area.width) * DETAIL_LINES).collect();
        let lines = wrap(&explanation, canvas.theme.muted, area.width.saturating_sub(2).into());
        let height = lines.len().clamp(2, DETAIL_LINES).min((area.height / 4).into()) as u16;
        let [area, foot] = Layout::vertical([Constraint::Fill(1), Constraint::Length(height)]).areas(area);
        canvas.lines(foot.inner(Margin::new(1, 0)), &lines);

        let title = canvas.dotted([canvas.title("Changed"), canvas.plain(self.reader.range.in_words(clock))]);
        let panel = Panel { focused: true, title, status: self.status(canvas), ..Panel::default() };
        let when_empty = match &self.outcome {
            None => canvas.busy("Reading the history"),
            Some(Err(problem)) => figures::problem(canvas, problem),
            Some(Ok(_)) => canvas.note("Nothing changed"),
        };
        self.list.draw(canvas, area, panel, when_empty, |canvas, row| {
            let (vague, words) = match row {
                Row::Change(change, words) => {
                    (change.span().millis() > VAGUE_MS, canvas.plain(&words[..words.floor_char_boundary(1000)]))
                }
                Row::Unwatched(span) => {
                    let words = format!("not watched for {}, until {}", length(span.millis()), stamp(clock, span.to));
                    (false, canvas.warning(words))
                }
            };
            let time = format!("{}{}", if vague { "by " } else { "" }, stamp(clock, row.at()));
            vec![
                Column::whole("TIME").of(canvas.muted(time)),
                Column::whole("KIND").spare(1).of(canvas.muted(row.subject().0)),
                Column::text("NAME", 12, 40).of(canvas.title(row.subject().1)),
                Column::text("CHANGE", 24, 400).of(words),
            ]
        });
    }
}

struct ReadFeed(TimeSpan);

impl Task for ReadFeed {
    type Output = (TimeSpan, Result<ChangeFeed, Problem>);
    async fn run(self, cx: TaskContext<Self::Output>) -> Option<Self::Output> {
        Some((self.0, cx.engine()?.feed(self.0, MAX_CHANGES, |_| true).await))
    }
}
