//! The application's state, and the trait of the views in it. Each refers to the other, so they share a file.

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Instant;

use ratatui::layout::{Rect, Size};

use super::{
    BackgroundExport, Clock, Effects, HealthSummary, JumpList, ListRebuild, Message, MessageLevel, Prompt, ReadGaps,
    SavedColumns, Scope, Setup, Target, TimeBounds, ViewEvent, ViewRequest, list_lines,
};
use crate::config::user_state::places::{AbandonedPlace, Place};
use crate::config::user_state::prompts::PromptHistory;
use crate::engine::index::Indexes;
use crate::model::{Hit, Problem, Record};
use crate::projection::Snapshot;
use crate::query::FieldValue;
use crate::records::Order;
use crate::tui::content::ColumnField;
use crate::tui::keys::{Argument, Command, Hints, Invocation, KeyContext, Sequence};
use crate::tui::style::Theme;
use crate::tui::widgets::{AnyList, Canvas, List, ListItem, Text};

/// Everything that the screen shows.
pub struct State {
    pub setup: Setup,
    pub theme: Theme,
    pub clock: Clock,
    pub size: Size,
    pub snapshot: Snapshot,
    pub health: HealthSummary,
    /// Home, and the views that lie over it. The last one takes the keys.
    pub views: Vec<Box<dyn View>>,
    pub prompt: Option<Prompt>,
    pub sequence: Sequence,
    pub message: Option<Message>,
    pub past_messages: VecDeque<Message>,
    pub effects: Effects,
    /// The records that the user has marked, in that order.
    pub marks: Vec<Arc<Record>>,
    pub export: Option<BackgroundExport>,
    /// The text that was last copied.
    pub copied: Option<String>,
    pub jumps: JumpList,
    pub indexes: Arc<Indexes>,
    pub history: PromptHistory,
    pub columns: SavedColumns,
    /// Something on screen has changed since the session last cleared this.
    pub needs_frame: bool,
    /// By the topics that have them, the fields that a prompt can complete.
    pub(super) fields: BTreeMap<Vec<String>, Vec<FieldValue>>,
    /// The topics whose index is being synced because the user said so.
    pub(super) asked_syncs: BTreeSet<String>,
    pub(super) registry: Registry,
    pub(super) listeners: Vec<Listener>,
    /// What is still to be opened of a place. A key calls it off.
    pub(super) arrival: Option<Place>,
    /// Where an earlier run was cut off.
    pub(super) left: Option<AbandonedPlace>,
    pub(super) has_resumed: bool,
    /// A view has changed something beyond itself, so all have to settle once more.
    pub(super) is_unsettled: bool,
    pub(super) digit_due: Option<Instant>,
    /// The last key was a `stop` with nothing to stop.
    pub(super) quit_armed: bool,
    /// The groups last named to the engine, and when.
    pub(super) watched_groups: Option<(Vec<Arc<str>>, Instant)>,
}

impl State {
    pub fn new(setup: Setup, registry: Registry, theme: Theme, clock: Clock, size: Size) -> Self {
        let mut effects = Effects::default();
        let mut state = Self {
            setup,
            theme,
            clock,
            size,
            snapshot: Snapshot::default(),
            health: HealthSummary::default(),
            views: Vec::new(),
            prompt: None,
            sequence: Sequence::default(),
            message: None,
            past_messages: VecDeque::new(),
            columns: SavedColumns::load(&mut effects),
            effects,
            marks: Vec::new(),
            export: None,
            copied: None,
            jumps: JumpList::default(),
            asked_syncs: BTreeSet::new(),
            indexes: Arc::default(),
            history: PromptHistory::default(),
            needs_frame: true,
            fields: BTreeMap::new(),
            registry,
            listeners: Vec::new(),
            arrival: None,
            left: None,
            has_resumed: false,
            is_unsettled: false,
            digit_due: None,
            quit_armed: false,
            watched_groups: None,
        };
        state.open(ViewRequest::Home);
        state.start_background_tasks();
        state
    }
}

/// How the state reaches the views, of which it knows none by name.
#[derive(Clone, Copy)]
pub struct Registry {
    pub open: fn(&mut State, ViewRequest) -> Result<(), Problem>,
    /// Runs a command with its argument, and returns whether the command belongs to any view.
    pub run: fn(&mut State, Command, &str) -> Result<bool, Problem>,
    /// What an argument can be completed to.
    pub complete: fn(&State, Argument) -> Vec<String>,
}

/// Collects a task's answers for the state, and returns whether it waits for more.
pub(super) type Listener = Box<dyn FnMut(&mut State) -> bool>;

/// Whatever fills the screen between the header and the footer.
pub trait View: Any {
    /// Its place in the header.
    fn breadcrumbs(&self) -> Vec<String>;

    fn hints(&self, state: &State) -> Hints;

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect);

    /// The section of the keymap that applies. In [`KeyContext::Prompt`], other keys go to [`View::type_in`].
    fn key_context(&self) -> KeyContext {
        KeyContext::Details
    }

    /// It is offered every command first, and returns whether it took it.
    fn run(&mut self, _invocation: Invocation, _cx: &mut ViewContext) -> bool {
        false
    }

    fn type_in(&mut self, _text: &str, _cx: &mut ViewContext) {}

    /// The list that takes motions, sorts, filters and `copy`.
    fn list(&mut self) -> Option<&mut dyn AnyList> {
        None
    }

    /// Called when it opens, and after each commit.
    fn refresh(&mut self, _snapshot: &Snapshot) {}

    /// Called after every event, on top or not: the time to collect answers and to start tasks.
    fn settle(&mut self, _cx: &mut ViewContext) {}

    fn notify(&mut self, _event: &ViewEvent, _cx: &mut ViewContext) {}

    /// When it needs to settle, besides once a second.
    fn deadline(&self) -> Option<Instant> {
        None
    }

    /// Whether it waits for a search, a count or the like, which leaving the cluster would stop.
    fn is_reading(&self) -> bool {
        false
    }

    /// Whether one of its panes has the whole screen, and so looks like a view of its own.
    fn is_zoomed(&self) -> bool {
        false
    }

    /// What a newcomer might try next here, on the demo cluster.
    fn demo_tip(&self, _state: &State) -> Option<String> {
        None
    }

    /// A figure for the header, while it is on top.
    fn header_figure(&self, _state: &State, _canvas: &Canvas) -> Text {
        Text::new()
    }

    /// What is selected, for commands that act on a topic, a group or the like.
    fn target(&self) -> Target {
        self.record_list()
            .map_or(Target::Nothing, |list| Target::Records(list.scope().clone().into(), self.selected_hit()))
    }

    /// The topics that it is about.
    fn topics(&self) -> Vec<String> {
        self.record_list().map(|list| list.scope().selection.topics.clone()).unwrap_or_default()
    }

    /// The record that the commands for records act on.
    fn selected_hit(&self) -> Option<Hit> {
        self.record_list()?.selected().cloned()
    }

    fn record_list(&self) -> Option<&dyn RecordList> {
        None
    }

    /// The groups whose offsets it shows, which the engine then reads more often.
    fn watched_groups(&self) -> Vec<Arc<str>> {
        Vec::new()
    }

    /// The `:` line that opens it again over the view beneath. One that does not open a view is passed over.
    fn reopen(&self, _clock: &Clock, _bounds: TimeBounds) -> Option<String> {
        self.breadcrumbs().pop()
    }

    /// For a view that opens again with none beneath it. With `needs_row`, what lies over it depends on its selection.
    fn place(&self, _clock: &Clock, _bounds: TimeBounds, _needs_row: bool) -> Option<Place> {
        None
    }

    /// The `:` lines that give it its sorts and filters again, once it is open.
    fn arrangement(&mut self) -> Vec<String> {
        self.list().map(|list| list_lines(list)).unwrap_or_default()
    }

    #[cfg(test)]
    fn type_name(&self) -> &'static str {
        std::any::type_name::<Self>()
    }
}

/// What a search and the inspector need of a view that lists records: pages of them, or a tail.
pub trait RecordList {
    fn scope(&self) -> &Scope;

    fn selected(&self) -> Option<&Hit>;

    /// The fields that it shows as columns.
    fn columns(&self) -> &[ColumnField];

    /// One line on what has been read.
    fn coverage(&self, state: &State, canvas: &Canvas, width: u16) -> Text;

    /// What its reads could not see, and why the last one failed.
    fn gaps(&self) -> (&ReadGaps, Option<&Problem>);

    /// `None` for a tail, which cannot move in time.
    fn order(&self) -> Option<Order> {
        None
    }

    /// Whether its first read found the record that it was to start at. `None` until that read ends, and for a tail.
    fn found_its_start(&self) -> Option<bool> {
        None
    }

    /// Those that a tail shows, which cannot be read again as they are.
    fn held_hits(&self) -> Vec<Hit> {
        Vec::new()
    }

    /// Whether it leaves room beside it for a record, on a screen of this size.
    fn is_split(&self, _size: Size) -> bool {
        false
    }

    /// Draws it beside the inspector, if there is room, and returns the inspector's area.
    fn draw_beside(&self, _state: &State, _canvas: &mut Canvas, area: Rect) -> Rect {
        area
    }
}

type Callback = Box<dyn FnOnce(&mut State)>;

/// What a view may use while it is being changed.
pub struct ViewContext<'a> {
    pub setup: &'a Setup,
    pub snapshot: &'a Snapshot,
    pub indexes: &'a Arc<Indexes>,
    pub columns: &'a SavedColumns,
    pub clock: &'a Clock,
    pub size: Size,
    pub effects: &'a mut Effects,
    pub is_top: bool,
    /// Nothing lies over it but the inspector, help or the notices.
    pub is_base: bool,
    /// The list of records that it lies over.
    pub list_beneath: Option<&'a dyn RecordList>,
    pub(super) callbacks: Vec<Callback>,
    pub(super) closes: bool,
}

impl ViewContext<'_> {
    /// For a change beyond the view, such as opening another. It is made once the view has returned.
    pub fn then(&mut self, callback: impl FnOnce(&mut State) + 'static) {
        self.callbacks.push(Box::new(callback));
    }

    /// Like [`Self::then`], and a failure is shown as an error.
    pub fn then_try(&mut self, callback: impl FnOnce(&mut State) -> Result<(), Problem> + 'static) {
        self.then(|state| callback(state).unwrap_or_else(|problem| state.report(&problem)));
    }

    /// Keeps a list's rows up to date with the snapshot while the view is on screen.
    pub fn fill<Row: ListItem + Send>(
        &mut self,
        list: &mut List<Row>,
        rebuild: &mut ListRebuild<Row>,
        rows: impl FnOnce(&Snapshot) -> Vec<Row> + Send + 'static,
    ) {
        self.fill_with(list, rebuild, |snapshot| (rows(snapshot), ()));
    }

    /// Also gives what was worked out with the rows, whenever they are new.
    pub fn fill_with<Row: ListItem + Send, Extra: Send + 'static>(
        &mut self,
        list: &mut List<Row>,
        rebuild: &mut ListRebuild<Row, Extra>,
        rows: impl FnOnce(&Snapshot) -> (Vec<Row>, Extra) + Send + 'static,
    ) -> Option<Extra> {
        let is_needed = self.is_base || list.unfiltered().is_empty();
        is_needed.then(|| rebuild.fill(list, self.snapshot, self.clock.now.instant, self.effects, rows))?
    }

    pub fn open(&mut self, request: ViewRequest) {
        self.then(|state| state.open(request));
    }

    /// Closes the view once it has returned, and before its callbacks.
    pub fn close(&mut self) {
        self.closes = true;
    }

    /// For the command that opens this very view. It returns that the command is taken.
    pub fn stay(&mut self) -> bool {
        self.say("That is where you are");
        true
    }

    pub fn say(&mut self, text: impl ToString) {
        self.say_as(MessageLevel::Plain, text);
    }

    pub fn say_as(&mut self, level: MessageLevel, text: impl ToString) {
        let text = text.to_string();
        self.then(move |state| state.say_as(level, text));
    }
}
