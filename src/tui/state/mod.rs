//! All that the screen shows, and the `update` that changes it. Nothing here touches Kafka, a file or the terminal.

mod actions;
mod arguments;
mod ask;
mod browser;
mod chores;
mod clock;
mod cluster;
mod columns;
mod cursor;
mod effect;
mod indexed;
mod inspector;
mod list;
mod live;
mod palette;
mod place;
mod pointing;
mod prompt;
mod recall;
mod record_actions;
mod scope;
mod sheet;
mod typing;
mod update;
mod window;

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Instant;

use ratatui::layout::Size;

pub use arguments::{field_list, moment, partitions as partition_list};
pub use ask::{Answers, Replies};
pub use browser::{Browser, Effort};
pub use clock::{Clock, Moment};
pub use cluster::*;
pub use cursor::{Cursor, Motion};
pub use effect::{Effect, Effects, Event, JobId};
pub use indexed::is_same_record;
pub use inspector::Inspector;
pub use list::{AnyList, Item, List, Sort};
pub use live::{Entry, Live};
pub use place::{Bounds, check_place};
pub use prompt::{Feedback, Prompt, Purpose, edit};
pub use recall::Whereabouts;
pub use scope::{Findings, Scope, ranges};
pub use sheet::{Desk, Sheet};
pub use window::Edge;
#[cfg(test)]
pub use {chores::News, typing::Offer};

use super::content::Decoders;
use super::keys::{Context, Keymap, Sequence};
use super::look::{Glyphs, Theme};
use crate::config::Tuning;
use crate::config::user_state::prompts::PromptHistory;
use crate::engine::index::Indexes;
use crate::model::{Problem, Record};
use crate::projection::Snapshot;
use crate::query::FieldPath;

/// Past this many, the oldest view gives way, since each can hold pages of records.
const MAX_VIEWS: usize = 8;

/// What lies over Home. `back` takes the top one off.
pub enum View {
    Records(Box<Browser>),
    Tail(Box<Live>),
    /// Its record is the selected one of the list beneath it.
    Inspector(Box<Inspector>),
    Topic(Box<TopicDetails>),
    Group(Box<GroupDetails>),
    Sheet(Box<dyn Sheet>),
    Page(Page),
}

pub struct Page {
    pub subject: Subject,
    /// Drawing knows how long the page is, and so keeps this within it.
    pub first_line: Cell<usize>,
    pub cursor: Cursor,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Subject {
    Help(Context),
    Notices,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Warning,
    Error,
}

/// Shown above the footer for a while. Warnings and errors also stay among the notices.
#[derive(Clone)]
pub struct Message {
    pub tone: Tone,
    pub text: String,
    pub at: Moment,
}

/// What is fixed at the start.
pub struct Setup {
    pub cluster_name: String,
    pub demo: bool,
    pub site: Site,
    pub tuning: Tuning,
    pub keymap: Keymap,
    pub glyphs: &'static Glyphs,
    pub theme_names: Vec<String>,
    pub decoders: Box<Decoders>,
}

pub struct State {
    pub setup: Setup,
    pub theme: Theme,
    pub clock: Clock,
    pub size: Size,
    pub snapshot: Snapshot,
    /// Counted once for each topology, since it takes a walk through every partition.
    pub absent_brokers: usize,
    pub home: Home,
    pub views: Vec<View>,
    /// The selected record, beside a list on a wide screen.
    pub preview: Option<Inspector>,
    pub prompt: Option<Prompt>,
    pub sequence: Sequence,
    pub message: Option<Message>,
    pub past_messages: VecDeque<Message>,
    pub effects: Effects,
    /// The records that the user has marked, in that order.
    pub marks: Vec<Arc<Record>>,
    pub indexes: Arc<Indexes>,
    /// The user's, by the topics of a list.
    columns: BTreeMap<String, Vec<FieldPath>>,
    unsaved_columns: BTreeSet<String>,
    saving_columns: Option<Answers<Result<(), Problem>>>,
    chores: Vec<chores::Chore>,
    news: Answers<chores::News>,
    /// Whole records are being read for the index's rows on screen, or will be again at this time, after a failure.
    is_fetching: bool,
    fetch_after: Option<Instant>,
    pub history: PromptHistory,
    recall: recall::Recall,
    digit_due: Option<Instant>,
    /// The last key was a `stop` with nothing to stop.
    quit_armed: bool,
    /// The groups last named to the engine, and when.
    interest: Option<(Vec<Arc<str>>, Instant)>,
}

impl State {
    pub fn new(setup: Setup, theme: Theme, clock: Clock, size: Size, history: PromptHistory) -> Self {
        let mut effects = Effects::default();
        let mut state = Self {
            setup,
            theme,
            clock,
            size,
            snapshot: Snapshot::default(),
            absent_brokers: 0,
            home: Home::default(),
            views: Vec::new(),
            preview: None,
            prompt: None,
            sequence: Sequence::default(),
            message: None,
            past_messages: VecDeque::new(),
            history,
            recall: recall::Recall::start(&mut effects),
            news: chores::watch(&mut effects),
            effects,
            marks: Vec::new(),
            indexes: Arc::default(),
            columns: BTreeMap::new(),
            unsaved_columns: BTreeSet::new(),
            saving_columns: None,
            chores: Vec::new(),
            is_fetching: false,
            fetch_after: None,
            digit_due: None,
            quit_armed: false,
            interest: None,
        };
        state.recall_topics();
        state.look_for_left_place();
        state
    }

    /// Where commands go, whether or not a prompt is open over it.
    pub fn context(&self) -> Context {
        match self.views.last() {
            None => self.home.focus.context(),
            Some(View::Records(_)) => Context::Records,
            Some(View::Tail(_)) => Context::Tail,
            Some(View::Inspector(_)) => Context::Inspector,
            Some(View::Topic(_) | View::Group(_)) => Context::Details,
            Some(View::Sheet(sheet)) => sheet.context(),
            Some(View::Page(_)) => Context::Page,
        }
    }

    /// The topmost view that is neither an inspector nor a page. `None` is Home.
    pub fn base(&self) -> Option<&View> {
        self.views.iter().rfind(|view| !matches!(view, View::Inspector(_) | View::Page(_)))
    }

    fn base_mut(&mut self) -> Option<&mut View> {
        self.views.iter_mut().rfind(|view| !matches!(view, View::Inspector(_) | View::Page(_)))
    }

    pub fn browser(&self) -> Option<&Browser> {
        if let View::Records(browser) = self.base()? { Some(browser) } else { None }
    }

    fn browser_mut(&mut self) -> Option<&mut Browser> {
        if let View::Records(browser) = self.base_mut()? { Some(browser) } else { None }
    }

    /// The tail that is on screen, or beneath the inspector.
    pub fn live(&self) -> Option<&Live> {
        match self.base() {
            None => self.home.tail.as_ref(),
            Some(View::Tail(live)) => Some(live),
            Some(_) => None,
        }
    }

    fn live_mut(&mut self) -> Option<&mut Live> {
        if self.base().is_none() {
            return self.home.tail.as_mut();
        }
        if let View::Tail(live) = self.base_mut()? { Some(live) } else { None }
    }

    pub fn scope(&self) -> Option<&Scope> {
        self.browser().map(|browser| &browser.scope).or_else(|| self.live().map(|live| &live.scope))
    }

    /// Too small for more than one pane.
    pub fn is_cramped(&self) -> bool {
        self.size.width < 60 || self.size.height < 16
    }

    /// Whether a record is shown beside its list.
    pub fn is_split(&self) -> bool {
        self.size.width >= 120 && !self.is_cramped() && self.browser().is_some_and(|browser| !browser.zoomed)
    }

    pub fn push(&mut self, view: View) {
        self.views.retain(|view| !matches!(view, View::Page(_)));
        if self.views.len() == MAX_VIEWS {
            self.views.remove(0);
            if matches!(self.views[0], View::Inspector(_)) {
                self.views.remove(0);
            }
        }
        self.views.push(view);
    }
}
