//! The stack of views: opening and closing them, and calling one with its context.

use std::any::Any;

use ratatui::layout::Size;

use super::{Scope, State, View, ViewContext, ViewEvent, ViewRequest};
use crate::model::Hit;
use crate::records::{Order, ReadStart};
use crate::tui::content::Tab;
use crate::tui::keys::{Invocation, KeyContext};

/// Past this many over Home, the oldest gives way, since each can hold pages of records.
const MAX_VIEWS: usize = 8;

/// Whether a screen is too small for more than one pane.
pub fn is_cramped(size: Size) -> bool {
    size.width < 60 || size.height < 16
}

impl dyn View {
    /// The inspector, help and the notices are about the view beneath them.
    pub fn is_overlay(&self) -> bool {
        matches!(self.key_context(), KeyContext::Inspector | KeyContext::Page)
    }

    pub fn downcast<T: View>(&self) -> Option<&T> {
        (self as &dyn Any).downcast_ref()
    }

    pub fn downcast_mut<T: View>(&mut self) -> Option<&mut T> {
        (self as &mut dyn Any).downcast_mut()
    }
}

impl State {
    pub fn top(&self) -> &dyn View {
        &*self.views[self.views.len() - 1]
    }

    pub fn top_mut(&mut self) -> &mut dyn View {
        &mut **self.views.last_mut().expect("Home is always open")
    }

    fn base_index(&self) -> usize {
        self.views.iter().rposition(|view| !view.is_overlay()).unwrap_or(0)
    }

    /// The topmost view that is no overlay.
    pub fn base(&self) -> &dyn View {
        &*self.views[self.base_index()]
    }

    pub fn is_on_home(&self) -> bool {
        self.views.len() == 1
    }

    pub fn is_cramped(&self) -> bool {
        is_cramped(self.size)
    }

    /// Where commands go, whether or not a prompt is open over it.
    pub fn key_context(&self) -> KeyContext {
        self.top().key_context()
    }

    pub fn push(&mut self, mut view: impl View) {
        view.refresh(&self.snapshot);
        self.views.retain(|view| view.key_context() != KeyContext::Page);
        if self.views.len() > MAX_VIEWS {
            self.views.remove(1);
            if self.views[1].is_overlay() {
                self.views.remove(1);
            }
        }
        self.views.push(Box::new(view));
        self.is_unsettled = true;
    }

    /// Home stays.
    pub fn close_top(&mut self) {
        self.views.truncate((self.views.len() - 1).max(1));
    }

    pub fn close_inspector(&mut self) {
        self.views.pop_if(|view| view.key_context() == KeyContext::Inspector);
    }

    pub fn open(&mut self, request: ViewRequest) {
        (self.registry.open)(self, request).unwrap_or_else(|problem| self.report(&problem));
    }

    /// Opens them at the newest.
    pub fn open_records(&mut self, scope: Scope) {
        self.open_records_at(scope, Order::Newest, ReadStart::Edge);
    }

    pub fn open_records_at(&mut self, scope: Scope, order: Order, start: ReadStart) {
        self.open(ViewRequest::Records { scope, order, start });
    }

    /// Opens the topic's details, with the cursor on a partition.
    pub fn open_partition(&mut self, topic: String, partition: i32) {
        self.open(ViewRequest::Topic(topic));
        self.top_mut().list().map(|list| list.select(&partition.to_string()));
    }

    pub fn inspect(&mut self, record: impl Into<Hit>) {
        self.open(ViewRequest::Inspector(self.layout_spec(record, Tab::Value)));
    }

    /// Offers a command to the view beneath the inspector, and returns whether it took it.
    pub fn run_on_base(&mut self, invocation: Invocation) -> bool {
        self.with_view(self.base_index(), |view, cx| view.run(invocation, cx))
    }

    pub fn broadcast(&mut self, event: &ViewEvent) {
        for index in (0..self.views.len()).rev() {
            self.with_view(index, |view, cx| view.notify(event, cx));
        }
        self.is_unsettled = true;
    }

    pub(super) fn with_top<T>(&mut self, call: impl FnOnce(&mut dyn View, &mut ViewContext) -> T) -> T {
        self.with_view(self.views.len() - 1, call)
    }

    pub(super) fn settle_views(&mut self) {
        // By index, since settling one can open or close others.
        let mut index = 0;
        while index < self.views.len() {
            let is_beside =
                index == self.base_index() && self.record_list().is_some_and(|list| list.is_split(self.size));
            let is_visible = is_beside || index + 1 == self.views.len();
            self.needs_frame |= self.effects.has_news.take();
            self.with_view(index, |view, cx| view.settle(cx));
            // Answers to a hidden view, such as a tail beneath the inspector, are not worth a frame.
            self.needs_frame |= self.effects.has_news.take() && is_visible;
            index += 1;
        }
    }

    pub(super) fn with_view<T>(&mut self, index: usize, call: impl FnOnce(&mut dyn View, &mut ViewContext) -> T) -> T {
        let is_top = index + 1 == self.views.len();
        let is_base = index == self.base_index();
        let (beneath, rest) = self.views.split_at_mut(index);
        let mut cx = ViewContext {
            setup: &self.setup,
            snapshot: &self.snapshot,
            indexes: &self.indexes,
            columns: &self.columns,
            clock: &self.clock,
            size: self.size,
            effects: &mut self.effects,
            is_top,
            is_base,
            list_beneath: beneath.last().and_then(|view| view.record_list()),
            callbacks: Vec::new(),
            closes: false,
        };
        let outcome = call(&mut *rest[0], &mut cx);
        let ViewContext { callbacks, closes, .. } = cx;
        if closes || !callbacks.is_empty() {
            self.is_unsettled = true;
            self.needs_frame = true;
        }
        if closes {
            self.views.remove(index);
        }
        callbacks.into_iter().for_each(|callback| callback(self));
        outcome
    }
}
