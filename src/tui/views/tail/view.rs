//! A tail's keys, and what it tells the state.

use super::draw::status_line;
use super::state::TailView;
use crate::config::user_state::places::{Place, RecordsPlace};
use crate::tui::prelude::*;

/// What a tail may send to the terminal in a second. SSH takes megabytes without blocking, so on a slow link frames
/// would pile up unseen in front of the answer to a key.
const TAIL_BYTES_PER_SECOND: u32 = 24_000;

/// A tail may take a tenth of the terminal's time, and its share of the link.
fn tail_interval(draw_time: Duration, bytes: usize) -> Duration {
    (draw_time * 10).max(Duration::from_secs(bytes as u64) / TAIL_BYTES_PER_SECOND)
}

/// For a view that has no tail of its own in mind. Returns whether it has selected records or a topic.
pub fn follow_selection(state: &mut State) -> bool {
    let scope = match state.target() {
        Target::Records(scope, _) => Some(*scope),
        _ => state.selected_topic().map(|topic| Scope::of_topic(&topic)),
    };
    let Some(mut scope) = scope else { return false };
    scope.selection.until = None;
    state.open(ViewRequest::Tail(scope));
    true
}

/// The footer of a tail, which may be yet to start.
pub fn common_hints(tail: Option<&TailView>) -> Hints {
    let pause = if tail.is_some_and(|tail| tail.paused) { "resume" } else { "pause" };
    hints![
        Pause => pause, Find => "filter", ShowChanges => "change", Open => "inspect", Follow => "now", Sort => "sort",
        Copy => "copy",
    ]
}

impl View for TailView {
    fn breadcrumbs(&self) -> Vec<String> {
        vec![self.scope.title(), "tail".into()]
    }

    fn hints(&self, _: &State) -> Hints {
        [common_hints(Some(self)), hints![FindValue => "this key", Partitions => "partitions"]].concat()
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) {
        self.draw_pane(state, canvas, area, canvas.title("Tail"), true);
    }

    fn key_context(&self) -> KeyContext {
        KeyContext::Tail
    }

    fn run(&mut self, invocation: Invocation, cx: &mut ViewContext) -> bool {
        match (invocation.command, self.selected_hit()) {
            (Command::Open, Some(record)) => {
                self.following = false;
                cx.then(|state| state.inspect(record));
            }
            (Command::Follow, _) if self.following && !self.paused && self.replaying.is_none() => {
                cx.say("It shows the newest records already")
            }
            (Command::Follow, _) => self.jump_to_now(),
            (Command::Sort, _) => self.set_sort(self.next_sort(cx.columns.of(&self.scope)), cx),
            (Command::Reverse, _) => {
                self.set_sort(RecordSort { descends: !self.sort.descends, ..self.sort.clone() }, cx)
            }
            (Command::Pause, _) => self.toggle_pause(),
            (Command::NextMatch | Command::PreviousMatch, _) if !self.scope.is_search() => return false,
            // Beneath the inspector, the selection must stay on its record.
            _ if self.travel(invocation) => self.following &= cx.is_top,
            _ => return shift_values(&mut self.shift, invocation),
        }
        true
    }

    fn settle(&mut self, cx: &mut ViewContext) {
        if self.columns.choose(&self.sort.with_columns(cx.columns.of(&self.scope))) {
            self.redraw_rows();
        }
        self.read(cx);
    }

    fn notify(&mut self, event: &ViewEvent, cx: &mut ViewContext) {
        match *event {
            ViewEvent::Rescope(scope) if cx.is_top => self.rescope(scope.clone(), &cx.setup.decoders),
            ViewEvent::Sort(sort) if cx.is_top => self.set_sort(sort.clone(), cx),
            ViewEvent::DecodingChanged => self.redraw_rows(),
            ViewEvent::Fetched { preview, whole: Ok(Some(whole)) } => self.replace(preview, whole),
            ViewEvent::Drawn { took, bytes } if self.has_new_frame => {
                self.has_new_frame = false;
                self.signal(Signal::SlowTo(tail_interval(took, bytes)));
            }
            _ => {}
        }
    }

    fn record_list(&self) -> Option<&dyn RecordList> {
        Some(self)
    }

    fn arrangement(&mut self) -> Vec<String> {
        record_sort_lines(&self.sort)
    }

    fn place(&self, _: &Clock, bounds: TimeBounds, _: bool) -> Option<Place> {
        Some(Place { records: Some(RecordsPlace { follow: true, ..self.scope.place(bounds) }), ..Place::default() })
    }
}

impl RecordList for TailView {
    fn scope(&self) -> &Scope {
        &self.scope
    }

    fn selected(&self) -> Option<&Hit> {
        (self.cursor.index < self.len()).then(|| self.entry(self.cursor.index))?.record()
    }

    fn columns(&self) -> &[ColumnField] {
        self.columns.paths()
    }

    fn coverage(&self, state: &State, canvas: &Canvas, _: u16) -> Text {
        status_line(state, canvas, self)
    }

    fn gaps(&self) -> (&ReadGaps, Option<&Problem>) {
        (&self.gaps, self.failure.as_ref())
    }

    fn held_hits(&self) -> Vec<Hit> {
        (0..self.len()).filter_map(|index| self.entry(index).record().cloned()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tail_slows_for_large_frames_and_for_slow_ones() {
        let millis = Duration::from_millis;
        assert_eq!(tail_interval(millis(1), 12_000), millis(500));
        assert_eq!(tail_interval(millis(80), 12_000), millis(800));
    }
}
