//! ACLs, quotas and SCRAM users: three tabs, each fed by a lane that fails alone.

use std::borrow::Cow;
use std::sync::Arc;

use ratatui::layout::{Position, Rect};

use crate::projection::{Acl, LaneId, PatternType, Permission, Quota, ScramUser, Snapshot};
use crate::tui::keys::{Command, Invocation};
use crate::tui::panes::figures;
use crate::tui::panes::lists::{self, ListPane};
use crate::tui::sheets::changes::{self, Target};
use crate::tui::state::{AnyList, Desk, Item, List, Sheet, Sort, State, is_same};
use crate::tui::widgets::{Canvas, Column, Panel, Text, span};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tab {
    Acls,
    Quotas,
    Users,
}

impl Tab {
    const ALL: [Self; 3] = [Self::Acls, Self::Quotas, Self::Users];

    fn lane(self) -> LaneId {
        [LaneId::Acls, LaneId::Quotas, LaneId::Users][self as usize]
    }

    fn title(self) -> &'static str {
        ["ACLs", "Quotas", "SCRAM users"][self as usize]
    }
}

/// A row of one of the tabs.
trait Entry: Item + Clone {
    /// What it means that there are none.
    const WHEN_NONE: &str;

    fn columns() -> Vec<Column>;
    fn cells(&self, canvas: &Canvas) -> Vec<Text>;
}

struct Listing<Row: 'static> {
    table: Option<Arc<Vec<Row>>>,
    list: List<Row>,
}

impl<Row: Entry> Listing<Row> {
    fn new() -> Self {
        Self { table: None, list: List::default() }
    }

    fn refresh(&mut self, table: &Option<Arc<Vec<Row>>>) {
        if !is_same(&self.table, table) {
            self.table.clone_from(table);
            self.list.replace(table.as_deref().cloned().unwrap_or_default());
        }
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect, tab: Tab, panel: Panel) {
        let failure = state.snapshot.lane(tab.lane()).and_then(|lane| lane.error.as_ref());
        let when_empty = match (&self.table, failure) {
            (Some(_), None) => vec![(Row::WHEN_NONE.into(), canvas.theme.muted)],
            _ => figures::unavailable(state, canvas, tab.lane(), tab.title()),
        };
        let has_rows = !self.list.unfiltered().is_empty();
        let area = lists::above(canvas, area, failure.filter(|_| has_rows));
        ListPane { list: &self.list, panel, columns: Row::columns(), when_empty }
            .draw(canvas, area, |canvas, row| row.cells(canvas));
    }
}

pub struct Access {
    tab: Tab,
    acls: Listing<Acl>,
    quotas: Listing<Quota>,
    users: Listing<ScramUser>,
}

impl Access {
    pub fn at(tab: Tab) -> Self {
        Self { tab, acls: Listing::new(), quotas: Listing::new(), users: Listing::new() }
    }

    fn tabs(&self, state: &State, canvas: &Canvas) -> Text {
        let tab = |tab: Tab| {
            let lane = state.snapshot.lane(tab.lane()).filter(|lane| lane.error.is_some());
            let mark = lane.map(|lane| figures::lane_mark(canvas, lane));
            let name = match tab == self.tab {
                true => span(format!("[{}]", tab.title()), canvas.theme.key),
                false => span(tab.title(), canvas.theme.muted),
            };
            mark.into_iter().chain([name]).collect::<Text>()
        };
        Tab::ALL.map(tab).join(&span("  ", canvas.theme.text))
    }
}

impl Sheet for Access {
    fn crumb(&self) -> String {
        self.tab.lane().name().into()
    }

    fn hints(&self) -> Vec<(Command, &'static str)> {
        let mut hints = vec![(Command::NextPane, "next tab"), (Command::Find, "filter"), (Command::New, "new")];
        hints.extend((self.tab != Tab::Acls).then_some((Command::Edit, "edit")));
        hints.extend([(Command::Delete, "delete"), (Command::Sort, "sort"), (Command::Copy, "copy")]);
        hints
    }

    fn list(&mut self) -> Option<&mut dyn AnyList> {
        Some(match self.tab {
            Tab::Acls => &mut self.acls.list,
            Tab::Quotas => &mut self.quotas.list,
            Tab::Users => &mut self.users.list,
        })
    }

    fn run(&mut self, invocation: Invocation, desk: &mut Desk) -> bool {
        let step = match invocation.command {
            Command::NextPane => 1,
            Command::PreviousPane => Tab::ALL.len() - 1,
            _ => {
                return changes::offer(invocation, desk, || match self.tab {
                    Tab::Acls => Target::Acl(self.acls.list.selected().cloned()),
                    Tab::Quotas => Target::Quota(self.quotas.list.selected().cloned()),
                    Tab::Users => Target::User(self.users.list.selected().cloned()),
                });
            }
        };
        self.tab = Tab::ALL[(self.tab as usize + step) % Tab::ALL.len()];
        true
    }

    fn refresh(&mut self, snapshot: &Snapshot) {
        self.acls.refresh(&snapshot.acls);
        self.quotas.refresh(&snapshot.quotas);
        self.users.refresh(&snapshot.users);
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) -> Option<Position> {
        let status = figures::lane_freshness(state, canvas, self.tab.lane());
        let panel = Panel { title: self.tabs(state, canvas), focused: true, status, ..Panel::default() };
        match self.tab {
            Tab::Acls => self.acls.draw(state, canvas, area, self.tab, panel),
            Tab::Quotas => self.quotas.draw(state, canvas, area, self.tab, panel),
            Tab::Users => self.users.draw(state, canvas, area, self.tab, panel),
        }
        None
    }
}

impl Item for Acl {
    const SORTS: &[Sort<Self>] = &[
        Sort { column: "PRINCIPAL", descending: false, compare: |a, b| a.principal.cmp(&b.principal) },
        Sort {
            column: "RESOURCE",
            descending: false,
            compare: |a, b| (a.resource_type, &a.resource).cmp(&(b.resource_type, &b.resource)),
        },
        Sort { column: "OPERATION", descending: false, compare: |a, b| a.operation.cmp(&b.operation) },
        Sort { column: "RULE", descending: true, compare: |a, b| a.permission.cmp(&b.permission) },
    ];

    fn name(&self) -> Cow<'_, str> {
        let Self { principal, permission, operation, resource_type, resource, pattern, host } = self;
        format!("{principal} {permission} {operation} {resource_type} {pattern} {resource} from {host}").into()
    }
}

impl Entry for Acl {
    const WHEN_NONE: &str = "The cluster has no ACLs";

    fn columns() -> Vec<Column> {
        vec![
            Column::text("PRINCIPAL", 16, 80),
            Column::whole("RULE"),
            Column::text("OPERATION", 9, 20),
            Column::text("RESOURCE", 20, 270),
            Column::text("HOST", 7, 40).spare(1),
        ]
    }

    fn cells(&self, canvas: &Canvas) -> Vec<Text> {
        let pattern = if self.pattern == PatternType::Literal { String::new() } else { format!("{} ", self.pattern) };
        vec![
            canvas.plain(&self.principal),
            if self.permission == Permission::Allow {
                canvas.good("allow")
            } else {
                canvas.error(self.permission.to_string())
            },
            canvas.plain(self.operation.to_string()),
            [canvas.muted(format!("{} {pattern}", self.resource_type)), canvas.plain(&self.resource)].concat(),
            if self.host == "*" { canvas.muted("any") } else { canvas.plain(&self.host) },
        ]
    }
}

impl Item for Quota {
    const SORTS: &[Sort<Self>] = &[
        Sort { column: "APPLIES TO", descending: false, compare: |a, b| a.entity.cmp(&b.entity) },
        Sort { column: "QUOTA", descending: false, compare: |a, b| a.key.cmp(&b.key) },
        Sort { column: "LIMIT", descending: true, compare: |a, b| a.value.total_cmp(&b.value) },
    ];

    fn name(&self) -> Cow<'_, str> {
        format!("{} {}={}", self.applies_to(), self.key, self.value).into()
    }
}

impl Entry for Quota {
    const WHEN_NONE: &str = "No quota is set";

    fn columns() -> Vec<Column> {
        vec![Column::text("APPLIES TO", 16, 160), Column::text("QUOTA", 18, 40), Column::figure("LIMIT", 8)]
    }

    fn cells(&self, canvas: &Canvas) -> Vec<Text> {
        vec![canvas.plain(self.applies_to()), canvas.plain(&self.key), canvas.plain(self.limit())]
    }
}

impl Item for ScramUser {
    const SORTS: &[Sort<Self>] = &[Sort { column: "USER", descending: false, compare: |a, b| a.name.cmp(&b.name) }];

    fn name(&self) -> Cow<'_, str> {
        Cow::Borrowed(&self.name)
    }
}

impl Entry for ScramUser {
    const WHEN_NONE: &str = "There are no SCRAM users. Kafka does not list those of other logins.";

    fn columns() -> Vec<Column> {
        vec![Column::text("USER", 16, 120), Column::text("MECHANISMS", 30, 100)]
    }

    fn cells(&self, canvas: &Canvas) -> Vec<Text> {
        let credentials = self.credentials.iter().map(|credential| {
            let iterations = canvas.muted(format!(" {} iterations", credential.iterations));
            [canvas.plain(&credential.mechanism), iterations].concat()
        });
        vec![canvas.plain(&self.name), canvas.dotted(credentials)]
    }
}
