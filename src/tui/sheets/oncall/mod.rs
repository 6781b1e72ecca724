//! What is wrong: findings, lag and blockages.

mod blockage;
mod findings;

use crate::diagnosis;
use crate::model::ErrorCode;
use crate::model::Problem;
use crate::tui::keys::Command;
use crate::tui::state::{AnyList, Pane, State, View, no_cluster};

pub use blockage::open as open_blockage;

pub fn run(state: &mut State, command: Command) -> Result<(), Problem> {
    if state.setup.site.is_vacant {
        return Err(no_cluster());
    }
    if command == Command::ShowFindings {
        state.open_sheet(findings::FindingsSheet::default());
        return Ok(());
    }
    let (group, chosen) = match state.views.last() {
        None if state.home.focus == Pane::Groups => (state.home.groups.selected_name(), None),
        Some(View::Topic(details)) if details.on_lower => (details.lower.selected_name(), None),
        Some(View::Group(details)) => {
            (Some(details.name.clone()), details.upper.selected().filter(|_| !details.on_lower))
        }
        _ => (None, None),
    };
    let no_group =
        || Problem::new(ErrorCode::BadCommand, "No group is selected", "Select one, or open it with :group.");
    let group = group.ok_or_else(no_group)?;
    let chosen = chosen.map(|row| (row.offsets.topic.clone(), row.offsets.partition));
    let likeliest = || {
        let detail = diagnosis::group_detail(&state.snapshot, &group)?;
        detail.likeliest_blocked().map(|row| (row.offsets.topic.clone(), row.offsets.partition))
    };
    let (topic, partition) = chosen.or_else(likeliest).ok_or_else(|| {
        Problem::new(
            ErrorCode::NotFound,
            format!("Nothing is known to wait for {group}"),
            "Its details show each partition.",
        )
    })?;
    open_blockage(state, group, topic, partition)
}
