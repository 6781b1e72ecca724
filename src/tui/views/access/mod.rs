//! ACLs, quotas and SCRAM users: three tabs, each fed by a lane that fails alone.

use crate::projection::{Acl, PatternType, Permission, Quota, ScramUser};
use crate::tui::prelude::*;

/// Which of the three lists is shown.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AccessTab {
    Acls,
    Quotas,
    Users,
}

impl AccessTab {
    const ALL: [Self; 3] = [Self::Acls, Self::Quotas, Self::Users];

    fn lane(self) -> LaneId {
        [LaneId::Acls, LaneId::Quotas, LaneId::Users][self as usize]
    }

    fn title(self) -> &'static str {
        ["ACLs", "Quotas", "SCRAM users"][self as usize]
    }
}

/// A row of one of the tabs.
trait AccessRow: ListItem + Clone + Send + Sync {
    /// What it means that there are none.
    const WHEN_NONE: &str;

    fn cells(&self, canvas: &Canvas) -> Vec<TableCell>;
}

struct Listing<Row: 'static> {
    table: Option<Arc<Vec<Row>>>,
    list: List<Row>,
    rebuild: ListRebuild<Row>,
}

impl<Row: AccessRow> Listing<Row> {
    fn new() -> Self {
        Self { table: None, list: List::default(), rebuild: Rebuild::default() }
    }

    fn refresh(&mut self, table: &Option<Arc<Vec<Row>>>) {
        if !is_same(&self.table, table) {
            self.table.clone_from(table);
            self.rebuild.mark_stale();
        }
    }

    fn settle(&mut self, cx: &mut ViewContext) {
        let table = self.table.clone();
        cx.fill(&mut self.list, &mut self.rebuild, move |_| table.as_deref().cloned().unwrap_or_default());
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect, tab: AccessTab, panel: Panel) {
        let failure = state.snapshot.lane(tab.lane()).and_then(|lane| lane.error.as_ref());
        let when_empty = match (&self.table, failure) {
            (Some(_), None) => vec![(Row::WHEN_NONE.into(), canvas.theme.muted)],
            _ => figures::lane_failure(state, canvas, tab.lane(), tab.title()),
        };
        let has_rows = !self.list.unfiltered().is_empty();
        let area = lists::above(canvas, area, failure.filter(|_| has_rows));
        self.list.draw(canvas, area, panel, when_empty, |canvas, row| row.cells(canvas));
    }
}

/// Who may do what, and how much.
pub struct AccessView {
    tab: AccessTab,
    acls: Listing<Acl>,
    quotas: Listing<Quota>,
    users: Listing<ScramUser>,
}

impl AccessView {
    pub fn at(tab: AccessTab) -> Self {
        Self { tab, acls: Listing::new(), quotas: Listing::new(), users: Listing::new() }
    }

    fn tabs(&self, state: &State, canvas: &Canvas) -> Text {
        let tab = |tab: AccessTab| {
            let lane = state.snapshot.lane(tab.lane()).filter(|lane| lane.error.is_some());
            let mark = lane.map(|lane| figures::lane_mark(canvas, lane));
            let name = match tab == self.tab {
                true => span(format!("[{}]", tab.title()), canvas.theme.key),
                false => span(tab.title(), canvas.theme.muted),
            };
            mark.into_iter().chain([name]).collect::<Text>()
        };
        AccessTab::ALL.map(tab).join(&span("  ", canvas.theme.text))
    }
}

impl View for AccessView {
    fn breadcrumbs(&self) -> Vec<String> {
        vec![self.tab.lane().name().into()]
    }

    fn hints(&self, _: &State) -> Hints {
        hints![
            NextPane => "next tab", Find => "filter", New => "new", Edit if self.tab != AccessTab::Acls => "edit",
            Delete => "delete", Sort => "sort", Copy => "copy",
        ]
    }

    fn list(&mut self) -> Option<&mut dyn AnyList> {
        Some(match self.tab {
            AccessTab::Acls => &mut self.acls.list,
            AccessTab::Quotas => &mut self.quotas.list,
            AccessTab::Users => &mut self.users.list,
        })
    }

    fn run(&mut self, invocation: Invocation, _: &mut ViewContext) -> bool {
        let step = match invocation.command {
            Command::NextPane => 1,
            Command::PreviousPane => AccessTab::ALL.len() - 1,
            _ => return false,
        };
        self.tab = AccessTab::ALL[(self.tab as usize + step) % AccessTab::ALL.len()];
        true
    }

    fn settle(&mut self, cx: &mut ViewContext) {
        self.acls.settle(cx);
        self.quotas.settle(cx);
        self.users.settle(cx);
    }

    fn target(&self) -> Target {
        match self.tab {
            AccessTab::Acls => Target::Acl(self.acls.list.selected().cloned()),
            AccessTab::Quotas => Target::Quota(self.quotas.list.selected().cloned()),
            AccessTab::Users => Target::User(self.users.list.selected().cloned()),
        }
    }

    fn refresh(&mut self, snapshot: &Snapshot) {
        self.acls.refresh(&snapshot.acls);
        self.quotas.refresh(&snapshot.quotas);
        self.users.refresh(&snapshot.users);
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) {
        let status = figures::lane_freshness(state, canvas, self.tab.lane());
        let panel = Panel { title: self.tabs(state, canvas), focused: true, status, ..Panel::default() };
        match self.tab {
            AccessTab::Acls => self.acls.draw(state, canvas, area, self.tab, panel),
            AccessTab::Quotas => self.quotas.draw(state, canvas, area, self.tab, panel),
            AccessTab::Users => self.users.draw(state, canvas, area, self.tab, panel),
        }
    }
}

impl ListItem for Acl {
    const SORTS: &[Sort<Self>] = &[
        Sort::ascending("PRINCIPAL", |a, b| a.principal.cmp(&b.principal)),
        Sort::ascending("RESOURCE", |a, b| (a.resource_type, &a.resource).cmp(&(b.resource_type, &b.resource))),
        Sort::ascending("OPERATION", |a, b| a.operation.cmp(&b.operation)),
        Sort::descending("RULE", |a, b| a.permission.cmp(&b.permission)),
    ];

    fn name(&self) -> Cow<'_, str> {
        let Self { principal, permission, operation, resource_type, resource, pattern, host } = self;
        format!("{principal} {permission} {operation} {resource_type} {pattern} {resource} from {host}").into()
    }
}

impl AccessRow for Acl {
    const WHEN_NONE: &str = "The cluster has no ACLs";

    fn cells(&self, canvas: &Canvas) -> Vec<TableCell> {
        let pattern = if self.pattern == PatternType::Literal { String::new() } else { format!("{} ", self.pattern) };
        let rule = self.permission.to_string();
        let rule = if self.permission == Permission::Allow { canvas.good(rule) } else { canvas.error(rule) };
        let resource = [canvas.muted(format!("{} {pattern}", self.resource_type)), canvas.plain(&self.resource)];
        let host = if self.host == "*" { canvas.muted("any") } else { canvas.plain(&self.host) };
        vec![
            Column::text("PRINCIPAL", 16, 80).of(canvas.plain(&self.principal)),
            Column::whole("RULE").of(rule),
            Column::text("OPERATION", 9, 20).of(canvas.plain(self.operation.to_string())),
            Column::text("RESOURCE", 20, 270).of(resource.concat()),
            Column::text("HOST", 7, 40).spare(1).of(host),
        ]
    }
}

impl ListItem for Quota {
    const SORTS: &[Sort<Self>] = &[
        Sort::ascending("APPLIES TO", |a, b| a.entity.cmp(&b.entity)),
        Sort::ascending("QUOTA", |a, b| a.key.cmp(&b.key)),
        Sort::descending("LIMIT", |a, b| a.value.total_cmp(&b.value)),
    ];

    fn name(&self) -> Cow<'_, str> {
        format!("{} {}={}", self.applies_to(), self.key, self.value).into()
    }
}

impl AccessRow for Quota {
    const WHEN_NONE: &str = "No quota is set";

    fn cells(&self, canvas: &Canvas) -> Vec<TableCell> {
        vec![
            Column::text("APPLIES TO", 16, 160).of(canvas.plain(self.applies_to())),
            Column::text("QUOTA", 18, 40).of(canvas.plain(&self.key)),
            Column::figure("LIMIT", 8).of(canvas.plain(self.limit())),
        ]
    }
}

impl ListItem for ScramUser {
    const SORTS: &[Sort<Self>] = &[Sort::ascending("USER", |a, b| a.name.cmp(&b.name))];

    fn name(&self) -> Cow<'_, str> {
        Cow::Borrowed(&self.name)
    }
}

impl AccessRow for ScramUser {
    const WHEN_NONE: &str = "There are no SCRAM users. Kafka does not list those of other logins.";

    fn cells(&self, canvas: &Canvas) -> Vec<TableCell> {
        let credentials = self.credentials.iter().map(|credential| {
            let iterations = canvas.muted(format!(" {} iterations", credential.iterations));
            [canvas.plain(&credential.mechanism), iterations].concat()
        });
        vec![
            Column::text("USER", 16, 120).of(canvas.plain(&self.name)),
            Column::text("MECHANISMS", 30, 100).of(canvas.dotted(credentials)),
        ]
    }
}
