//! The inspector's keys, and what it tells the state.

use super::draw::draw_pane;
use super::state::InspectorView;
use crate::model::dead_letter::DeadLetter;
use crate::tui::prelude::*;

/// The inspector, if it is the view on top.
pub fn on_top(state: &State) -> Option<&InspectorView> {
    state.top().downcast()
}

/// The value under the cursor, if the inspector is on top.
pub fn selected_value(state: &State) -> Option<SelectedValue> {
    on_top(state)?.selected_value()
}

/// Of the pane beside a list: the inspector's if it has the focus, or else the preview's.
pub fn side_width(size: Size, is_focused: bool) -> u16 {
    if is_focused { size.width / 2 } else { (size.width / 5 * 2).min(80) }
}

fn show_neighbour(state: &mut State, invocation: Invocation, at_match: bool) {
    if state.record_list().is_none() {
        // Any other view that lists records opens the next one itself.
        let inspector = state.views.pop();
        if at_match || !state.run_on_base(invocation) {
            state.views.extend(inspector);
            state.say("This record is in no list that leads to another");
        }
        return;
    }
    state.run_on_base(invocation);
    let Some(record) = state.base().selected_hit() else { return };
    let decoder = (state.setup.decoders)(&record.topic);
    match state.top_mut().downcast_mut::<InspectorView>().filter(|shown| !record.is_clone_of(&shown.spec.hit)) {
        Some(inspector) => inspector.show_record(record, decoder, at_match),
        None => state.say("There are no more records that way"),
    }
}

impl View for InspectorView {
    fn breadcrumbs(&self) -> Vec<String> {
        vec!["record".into()]
    }

    fn hints(&self, state: &State) -> Hints {
        let tab = self.spec.tab;
        let has_lines = self.lines().is_some();
        let has_matches = state.scope().is_some_and(Scope::is_search) || !self.find_text.is_empty();
        let has_schema = self.layout.as_ref().is_some_and(|layout| layout.reading.schema.is_some());
        let is_dead_letter = self.spec.hit.record().is_some_and(|record| DeadLetter::read(&record.view()).is_some());
        let mut hints = hints![
            NextPane => "view", Fold if has_lines && tab != Tab::Meta => "fold", Find => "find",
            NextMatch if has_matches => "match", Copy => "copy", Narrow if has_lines => "filter",
            TraceValue if has_lines => "trace", Original if is_dead_letter => "original",
            Column if has_lines && tab != Tab::Meta => "column", NextRecord => "next",
            Schema if has_schema => "schema", FindValue if has_lines => "this value", CopyPath if has_lines => "path",
            Pager => "pager", Save => "save", Formats => "formats",
        ];
        hints.insert(2, (Command::ShowChanges, "change"));
        hints
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) {
        let beneath = state.record_list().filter(|_| !canvas.is_export());
        let area = beneath.map_or(area, |list| list.draw_beside(state, canvas, area));
        draw_pane(state, canvas, area, self, true);
    }

    fn key_context(&self) -> KeyContext {
        KeyContext::Inspector
    }

    fn run(&mut self, invocation: Invocation, cx: &mut ViewContext) -> bool {
        let list = cx.list_beneath;
        let is_paged = list.and_then(RecordList::order).is_some();
        let has_matches = !self.find_text.is_empty() || list.is_some_and(|list| list.scope().is_search());
        let neighbour = |at_match| move |state: &mut State| show_neighbour(state, invocation, at_match);
        match invocation.command {
            Command::NextPane | Command::Right => self.show_tab(self.spec.tab.step(true)),
            Command::PreviousPane | Command::Left => self.show_tab(self.spec.tab.step(false)),
            Command::Fold => {
                if !self.toggle_fold() {
                    cx.say("There is nothing here to fold");
                }
            }
            command @ (Command::FoldAll | Command::UnfoldAll) => self.fold_all(command == Command::FoldAll),
            Command::Find => {
                let earlier = self.find_text.clone();
                cx.then(|state| state.open_prompt(Purpose::Within { earlier }, String::new()));
            }
            Command::Back if !self.find_text.is_empty() => self.find(""),
            Command::NextRecord | Command::PreviousRecord => cx.then(neighbour(false)),
            Command::NextMatch | Command::PreviousMatch if !has_matches => return false,
            command @ (Command::NextMatch | Command::PreviousMatch) => {
                let leaves = invocation.count.is_some() && self.find_text.is_empty();
                if leaves || !self.go_to_match(command == Command::NextMatch) {
                    cx.then(neighbour(true));
                }
            }
            Command::Zoom if is_paged => cx.then(move |state| _ = state.run_on_base(invocation)),
            Command::Order | Command::Reload if !is_paged => return false,
            Command::Order | Command::Reload | Command::Follow => {
                cx.close();
                cx.then(move |state| state.run(invocation));
            }
            _ => return self.travel(invocation),
        }
        true
    }

    fn settle(&mut self, cx: &mut ViewContext) {
        let can_fetch = self.fetcher.settle(cx);
        if !cx.is_top {
            return;
        }
        if self.spec.hit.preview().is_some() && self.unfetched.is_none() {
            if cx.list_beneath.is_some_and(|list| list.scope().is_offline()) {
                self.unfetched = Some(OFFLINE.into());
            } else if can_fetch {
                self.fetcher.start(vec![self.spec.hit.clone()], cx.effects);
            }
        }
        let is_split = cx.list_beneath.is_some_and(|list| list.is_split(cx.size));
        self.lay_out(if is_split { side_width(cx.size, true) } else { cx.size.width }, cx.clock, cx.effects);
    }

    fn notify(&mut self, event: &ViewEvent, cx: &mut ViewContext) {
        match *event {
            ViewEvent::DecodingChanged => self.decode_with((cx.setup.decoders)(&self.spec.hit.topic)),
            ViewEvent::FindText(text) if cx.is_top => self.find(text),
            ViewEvent::Fetched { preview, whole } if self.spec.hit.is_clone_of(preview) => match whole {
                Ok(Some(whole)) => self.show_record(whole.clone().into(), self.spec.decoder.clone(), true),
                Ok(None) => self.unfetched = Some(GONE.into()),
                Err(problem) => self.unfetched = Some(problem.to_string()),
            },
            // Its record was the selected one of a list that now reads again.
            ViewEvent::Changed { topics }
                if cx.list_beneath.is_some_and(|list| list.order().is_some() && list.scope().may_include(topics)) =>
            {
                cx.close();
            }
            _ => {}
        }
    }

    fn selected_hit(&self) -> Option<Hit> {
        Some(self.spec.hit.clone())
    }
}
