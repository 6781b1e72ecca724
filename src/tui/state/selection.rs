//! What the user has selected, whichever view shows it, and changing which records are listed.

use std::sync::Arc;

use super::{RecordList, Scope, State, Target, ViewEvent, bad_command};
use crate::engine::index::IndexStatus;
use crate::model::{Hit, Problem, Record};
use crate::query::Query;
use crate::records::{Order, ReadStart};
use crate::tui::content::{LayoutSpec, Tab};
use crate::tui::keys::KeyContext;

impl State {
    /// The list that is on screen, or beneath the inspector.
    pub fn record_list(&self) -> Option<&dyn RecordList> {
        self.base().record_list()
    }

    pub fn scope(&self) -> Option<&Scope> {
        self.record_list().map(RecordList::scope)
    }

    /// `None` for a tail, and with no list of records.
    pub fn order(&self) -> Option<Order> {
        self.record_list()?.order()
    }

    /// `None` also for a preview. A command that needs the record waits for it in `waits_for_record`.
    pub fn selected_record(&self) -> Option<Arc<Record>> {
        self.selected_hit()?.record().cloned()
    }

    pub fn selected_hit(&self) -> Option<Hit> {
        self.top().selected_hit().or_else(|| self.base().selected_hit())
    }

    /// Whether the commands for a record have one to act on, or will have once the list has rows.
    pub fn is_on_a_record(&self) -> bool {
        self.key_context().is_of_records()
            || (self.key_context() == KeyContext::Details && self.top().selected_hit().is_some())
    }

    pub fn require_hit(&self) -> Result<Hit, Problem> {
        self.selected_hit().ok_or_else(|| bad_command("No record is selected", "Open a topic, and move to a record."))
    }

    pub fn target(&self) -> Target {
        let Some(record) = self.top().selected_hit().filter(|_| self.top().is_overlay()) else {
            return self.base().target();
        };
        Target::Records(self.scope_of(&record).into(), Some(record))
    }

    pub fn selected_topic(&self) -> Option<String> {
        let only_topic = || Some(self.base().topics()).filter(|topics| topics.len() == 1)?.pop();
        self.target().topic().map(str::to_owned).or_else(only_topic)
    }

    /// The list's scope. A record that another view opened is in no list, and has its topic's.
    pub fn scope_of(&self, record: &Hit) -> Scope {
        self.scope().cloned().unwrap_or_else(|| Scope::of_topic(&record.topic))
    }

    /// Those of the view on screen, or else that of what it has selected, or else Home's.
    pub fn topics_at_hand(&self) -> Vec<String> {
        let own = Some(self.base().topics()).filter(|topics| !topics.is_empty());
        own.or_else(|| Some(vec![self.target().topic()?.to_owned()])).unwrap_or_else(|| self.views[0].topics())
    }

    pub fn is_marked(&self, hit: &Hit) -> bool {
        self.marks.iter().any(|marked| hit.is_at(marked))
    }

    pub fn index_of(&self, scope: &Scope) -> Option<&IndexStatus> {
        self.indexes.topics.get(scope.topic()?)
    }

    pub fn layout_spec(&self, record: impl Into<Hit>, tab: Tab) -> LayoutSpec {
        let query = self.scope().and_then(|scope| scope.selection.query.clone());
        LayoutSpec::new(record, tab, query, &self.setup.decoders)
    }

    /// After a change to how records are read, which changes what a query matches.
    pub fn search_again(&mut self) {
        if let Some(scope) = self.scope().filter(|scope| scope.is_search()).cloned() {
            self.rescope(scope);
        }
    }

    /// Changes what the list on screen is about.
    pub fn rescope(&mut self, scope: Scope) {
        self.close_inspector();
        self.broadcast(&ViewEvent::Rescope(&scope));
    }

    /// A first search lies over its list, so that `back` returns to the same row. A later one takes its place.
    pub fn search(&mut self, text: &str, query: Option<Query>) {
        let Some(scope) = self.scope().map(|scope| scope.with_query(text, query)) else { return };
        self.close_inspector();
        match self.scope().map(Scope::is_search).zip(self.order()) {
            Some((false, order)) if scope.is_search() => self.open_records_at(scope, order, ReadStart::Edge),
            Some((false, _)) => {}
            _ => self.rescope(scope),
        }
    }
}
