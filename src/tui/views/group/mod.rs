//! One consumer group: its lag in each partition, and its members.

use crate::config::user_state::places::Place;
use crate::diagnosis::{self, Finding, GroupRow, LagRow, PATIENCE, StallVerdict, coverage};
use crate::projection::{Member, Trend};
use crate::tui::prelude::*;

/// A group in detail.
#[derive(Default)]
pub struct GroupView {
    name: String,
    /// `None` while the cluster does not list it.
    pub row: Option<GroupRow>,
    partitions: List<LagRow>,
    members: List<Member>,
    on_members: bool,
    diagnoses: Vec<Finding>,
    rebuild: Rebuild<Option<GroupTables>>,
}

/// What is worked out of a group from each snapshot.
struct GroupTables {
    row: GroupRow,
    partitions: Arranged<LagRow>,
    diagnoses: Vec<Finding>,
}

impl GroupView {
    pub fn new(name: String) -> Self {
        Self { name, ..Self::default() }
    }
}

impl View for GroupView {
    fn breadcrumbs(&self) -> Vec<String> {
        vec![format!("group {}", self.name)]
    }

    fn hints(&self, _: &State) -> Hints {
        let open = if self.on_members { "its partitions" } else { "next unread record" };
        hints![
            Open => open, NextPane => "pane", ShowChanges => "change", Sort => "sort", Find => "filter", Copy => "copy",
        ]
    }

    fn run(&mut self, invocation: Invocation, cx: &mut ViewContext) -> bool {
        match (invocation.command, self.partitions.selected()) {
            (Command::NextPane | Command::PreviousPane, _) => self.on_members ^= true,
            (Command::Open, _) if self.on_members && self.members.selected().is_some() => {
                self.partitions.set_filter(&self.members.selected_name().unwrap_or_default());
                self.on_members = false;
            }
            (Command::Open, _) if self.on_members => return false,
            (Command::Open, Some(row)) if row.is_blocked() => cx.then(|state| state.run(Command::Blockage.into())),
            (Command::Open, Some(LagRow { offsets, .. })) => {
                let partition = offsets.partition;
                let scope = Scope::of_partition(&offsets.topic, partition);
                // The record at the commit is the next that the group will read, and so the one that it may be stuck on.
                let start = offsets.committed.map_or(ReadStart::Edge, |offset| ReadStart::Offset { partition, offset });
                cx.open(ViewRequest::Records { scope, order: Order::Oldest, start });
            }
            (Command::Follow, Some(LagRow { offsets, .. })) => {
                cx.open(ViewRequest::Tail(Scope::of_partition(&offsets.topic, offsets.partition)))
            }
            (Command::Configs, Some(LagRow { offsets, .. })) => {
                let topic = offsets.topic.clone();
                cx.then_try(move |state| state.run_with(Command::Configs, &topic));
            }
            _ => return false,
        }
        true
    }

    fn arrangement(&mut self) -> Vec<String> {
        pane_lines([list_lines(&self.partitions), list_lines(&self.members)], 0, self.on_members.into())
    }

    fn list(&mut self) -> Option<&mut dyn AnyList> {
        Some(if self.on_members { &mut self.members } else { &mut self.partitions })
    }

    fn refresh(&mut self, _: &Snapshot) {
        self.rebuild.mark_stale();
    }

    fn settle(&mut self, cx: &mut ViewContext) {
        let maker = || {
            let (name, arrange) = (self.name.clone(), self.partitions.arranger());
            move |snapshot: &Snapshot| {
                let detail = diagnosis::group_detail(snapshot, &name)?;
                let diagnoses = diagnosis::diagnoses(snapshot, &detail.row.group, PATIENCE).into_iter().collect();
                Some(GroupTables { row: detail.row, partitions: arrange(detail.partitions), diagnoses })
            }
        };
        let Some(tables) = self.rebuild.settle(cx.snapshot, cx.clock.now.instant, cx.effects, maker) else { return };
        let Some(GroupTables { row, partitions, diagnoses }) = tables else {
            self.row = None;
            self.partitions.replace(Vec::new());
            return self.members.replace(Vec::new());
        };
        self.partitions.show(partitions);
        self.diagnoses = diagnoses;
        // Whoever comes from an alert should find the cursor on the trouble.
        let stuck = self.diagnoses.iter().find(|finding| finding.kind == diagnosis::FindingKind::Stuck);
        let blocked = stuck.and_then(|finding| finding.text.place.as_ref());
        let was_stuck = self.row.as_ref().is_some_and(|row| matches!(row.status, diagnosis::GroupStatus::Stuck { .. }));
        if let Some((topic, partition)) = blocked.filter(|_| !was_stuck && self.partitions.cursor.index == 0) {
            self.partitions.select(&format!("{topic}:{partition}"));
        }
        self.members.replace(row.group.members.clone().unwrap_or_default());
        self.row = Some(row);
    }

    fn target(&self) -> Target {
        let group = self.name.clone();
        match self.partitions.selected().filter(|_| !self.on_members) {
            Some(LagRow { offsets, .. }) => {
                Target::Commit { group, topic: offsets.topic.to_string(), partition: offsets.partition, examined: None }
            }
            None => Target::Group { group, topic: None },
        }
    }

    fn watched_groups(&self) -> Vec<Arc<str>> {
        vec![self.name.as_str().into()]
    }

    fn place(&self, _: &Clock, _: TimeBounds, _: bool) -> Option<Place> {
        Some(Place { group: Some(self.name.clone()), ..Place::default() })
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) {
        let Some(row) = &self.row else {
            let what = format!("the group {}", self.name);
            let is_gone =
                state.snapshot.groups.as_ref().is_some_and(|groups| !groups.by_name.contains_key(&*self.name));
            return lists::missing(state, canvas, area, is_gone, &what);
        };
        let group = &row.group;
        let lag = figures::total(canvas, row.lag, grouped);
        let trend = sparkline(canvas, row.trend.samples(), row.trend.samples().len().min(Trend::CAPACITY / 2));
        let mut summary = vec![canvas.dotted([
            group_table::condition(canvas, row),
            if lag.is_empty() { lag } else { [canvas.plain("lag "), lag, canvas.plain(" "), trend].concat() },
            canvas.plain(row.behind.map(|age| format!("{} behind", diagnosis::lateness(age))).unwrap_or_default()),
            canvas.muted(group_table::kind(group)),
            canvas.muted(format!("coordinator {}", group.coordinator)),
        ])];
        summary.extend(row.error.as_ref().map(|error| canvas.error(error.to_string())));
        summary.extend(row.gap.as_ref().map(|gap| canvas.warning(gap.to_string())));
        summary.extend(assessment(state, canvas, self, usize::from(area.height / 4).max(1)));
        let area = lists::below_lines(canvas, area, &summary);
        let rows = [self.partitions.unfiltered().len(), self.members.unfiltered().len()];
        let [upper, lower] = lists::stacked(state, area, rows, self.on_members);

        let coverage = coverage::group(&state.snapshot, &self.name);
        let status = match row.read_at {
            Some(at) if row.error.is_some() => canvas.warning(format!("STALE {}", figures::age(state, at))),
            Some(at) if !coverage.has_failed() => canvas.muted(figures::age(state, at)),
            _ => figures::freshness(state, canvas, &[LaneId::Topology, LaneId::Offsets], &coverage),
        };
        let panel = Panel { status, ..canvas.titled("Lag", !self.on_members) };

        let muted = |words: &str| -> Placeholder { vec![(words.into(), canvas.theme.muted)] };
        let is_read = row.read_at.is_some() && row.error.is_none();
        let when_empty =
            muted(if is_read { "It has no commits and no assignment" } else { "Its offsets have not been read" });
        let no_members =
            muted(if group.members.is_some() { "It has no members now" } else { "It could not be described" });
        self.partitions.draw(canvas, upper, panel, when_empty, lag_cells);

        let panel = canvas.titled("Members", self.on_members);
        self.members.draw(canvas, lower, panel, no_members, member_cells);
    }
}

/// What is wrong with a group, and where its lag is heading, in at most `room` lines.
fn assessment(state: &State, canvas: &Canvas, details: &GroupView, room: usize) -> Vec<Text> {
    let mut lines = Vec::new();
    for finding in &details.diagnoses {
        lines.push(finding_text::marked(canvas, finding.severity, &finding.text.summary));
        let since = finding.text.since.filter(|_| lines.len() == 1);
        lines.extend(since.map(|since| canvas.muted(format!("  {}", finding_text::since(state, since)))));
    }
    let is_told = details.diagnoses.iter().any(|finding| finding.kind == diagnosis::FindingKind::FallingBehind);
    let forecast = details.row.as_ref().and_then(|row| row.forecast).filter(|_| !is_told);
    lines.extend(forecast.map(|forecast| canvas.muted(forecast.words())));
    lines.truncate(room);
    lines
}

fn lag_cells(canvas: &Canvas, LagRow { offsets, owner, behind, stall, expiry }: &LagRow) -> Vec<TableCell> {
    let remark = match (offsets.committed, offsets.unread_at_most(), offsets.expired()) {
        _ if offsets.error.is_some() => canvas.warning("unknown"),
        (None, Some(unread), _) => {
            let words = format!("no commit, up to {} unread", grouped(unread));
            match stall.map(|stall| stall.verdict) {
                Some(verdict @ (StallVerdict::Stuck | StallVerdict::Stalled)) => {
                    finding_text::verdict(canvas, verdict, format!("{}: {words}", verdict.name()))
                }
                _ => vec![span(words, canvas.theme.warning)],
            }
        }
        (None, None, _) => canvas.muted("no commit"),
        (_, _, Some(expired @ 1..)) => canvas.warning(format!("{} expired unread", text::count(expired))),
        _ => stall.filter(|stall| stall.verdict != StallVerdict::Ordinary).map_or_else(Text::new, |stall| {
            let bound = if stall.since.onset.is_exact { "" } else { canvas.glyphs.at_least };
            let words = if stall.verdict == StallVerdict::Unknown { "no commit" } else { stall.verdict.name() };
            let length = diagnosis::lateness(stall.since.length);
            finding_text::verdict(canvas, stall.verdict, format!("{words} {bound}{length}"))
        }),
    };
    vec![
        Column::text("TOPIC", 10, 60).of(canvas.plain(&offsets.topic)),
        Column::figure("P", 2).of(canvas.plain(offsets.partition.to_string())),
        Column::figure("COMMITTED", 0).spare(2).of(figures::offset(canvas, offsets.committed)),
        Column::figure("END", 6).spare(4).of(figures::offset(canvas, offsets.end)),
        Column::figure("LAG", 6).of(canvas.title(offsets.lag().map(grouped).unwrap_or_default())),
        Column::figure("BEHIND", 0).of(canvas.plain(behind.map(diagnosis::lateness).unwrap_or_default())),
        Column::figure("EXPIRES", 0)
            .spare(3)
            .of(canvas.plain(expiry.map(|expiry| diagnosis::lateness(expiry.left)).unwrap_or_default())),
        Column::whole("").of(remark),
        Column::text("MEMBER", 12, 48).spare(1).of(canvas.plain(owner.as_ref().map_or("", |owner| &owner.client_id))),
        Column::text("HOST", 14, 40)
            .spare(3)
            .of(canvas.muted(owner.as_ref().map_or("", |owner| owner.host.trim_start_matches('/')))),
    ]
}

fn member_cells(canvas: &Canvas, member: &Member) -> Vec<TableCell> {
    let mut by_topic: BTreeMap<&str, BTreeSet<i32>> = BTreeMap::new();
    for (topic, partition) in &member.assignment {
        by_topic.entry(topic).or_default().insert(*partition);
    }
    let assigned: Vec<String> =
        by_topic.iter().map(|(topic, partitions)| format!("{topic} {}", ranges(partitions))).collect();
    vec![
        Column::text("CLIENT", 14, 48).of(canvas.plain(&member.client_id)),
        Column::text("HOST", 14, 40).of(canvas.plain(member.host.trim_start_matches('/'))),
        Column::text("ASSIGNED", 20, 100).of(if assigned.is_empty() {
            canvas.muted("no assignment")
        } else {
            canvas.plain(assigned.join("; "))
        }),
        Column::text("ID", 30, 100).spare(1).of(canvas.muted(&member.id)),
    ]
}

impl ListItem for LagRow {
    const SORTS: &[Sort<Self>] = &[
        Sort::ascending("P", |a, b| {
            (&a.offsets.topic, a.offsets.partition).cmp(&(&b.offsets.topic, b.offsets.partition))
        }),
        Sort::descending("LAG", |a, b| a.offsets.lag().cmp(&b.offsets.lag())),
        Sort::ascending("MEMBER", |a, b| {
            a.owner.as_ref().map(|owner| &owner.id).cmp(&b.owner.as_ref().map(|owner| &owner.id))
        }),
        Sort::descending("BEHIND", |a, b| a.behind.cmp(&b.behind)),
    ];

    fn name(&self) -> Cow<'_, str> {
        format!("{}:{}", self.offsets.topic, self.offsets.partition).into()
    }

    fn filtered_text(&self) -> Cow<'_, str> {
        let owner = self.owner.as_deref().map(ListItem::filtered_text).unwrap_or_default();
        format!("{} {owner}", self.name()).into()
    }
}

impl ListItem for Member {
    const SORTS: &[Sort<Self>] = &[
        Sort::ascending("CLIENT", |a, b| a.client_id.cmp(&b.client_id)),
        Sort::ascending("HOST", |a, b| a.host.cmp(&b.host)),
    ];

    fn name(&self) -> Cow<'_, str> {
        Cow::Borrowed(&self.id)
    }

    fn filtered_text(&self) -> Cow<'_, str> {
        format!("{} {} {}", self.id, self.client_id, self.host).into()
    }
}
