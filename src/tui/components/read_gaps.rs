//! What a list of records could not see, in one line.

use crate::model::{GapReason, Problem};
use crate::tui::keys::Command;
use crate::tui::state::{ReadGaps, State};
use crate::tui::widgets::{Canvas, Text, span};

/// The gravest finding, and at the right the way to the rest. That the user stopped a read is said elsewhere.
pub fn headline(state: &State, canvas: &Canvas, gaps: &ReadGaps, failure: Option<&Problem>) -> Option<(Text, Text)> {
    let named = || gaps.list.iter().filter(|gap| gap.reason != GapReason::Cancelled);
    let first = (failure.map(|problem| canvas.error(problem.to_string())))
        .or_else(|| named().next().map(|gap| canvas.warning(gap.to_string())))
        .or_else(|| gaps.warnings.first().map(|warning| canvas.warning(&warning.message)))?;
    let label = match usize::from(failure.is_some()) + named().count() + gaps.warnings.len() {
        1 => " in full".to_owned(),
        count => format!(" all {count}"),
    };
    let key = span(format!(" {}", state.shortcut(Command::Notices)), canvas.theme.key);
    Some((first, vec![key, span(label, canvas.theme.muted)]))
}
