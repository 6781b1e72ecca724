//! The top line: which cluster, how it is, and where in it the user is.

use crate::cluster::share::NEWER;
use crate::projection::{LaneState, TableOrigin};
use crate::tui::prelude::*;

pub fn draw(state: &State, canvas: &mut Canvas, area: Rect) {
    let theme = canvas.theme;
    let glyphs = canvas.glyphs;
    let snapshot = &state.snapshot;
    let lanes = &snapshot.lanes;
    let failing = lanes.iter().filter(|lane| lane.is_troubled()).count();
    let running = lanes.iter().filter(|lane| lane.state != LaneState::Off).count();
    let is_disconnected = is_disconnected(snapshot);
    let health = match state.health.status(&state.snapshot) {
        ClusterStatus::Disconnected => canvas.error(""),
        ClusterStatus::Degraded => canvas.warning(""),
        ClusterStatus::Connecting | ClusterStatus::Undecided => canvas.muted(format!("{} ", glyphs.idle)),
        ClusterStatus::Healthy => canvas.good(""),
    };
    let Setup { cluster_name, cluster, .. } = &state.setup;
    let name = match cluster.is_unchosen {
        true => canvas.muted("no cluster"),
        false => figures::cluster_name(state, canvas, cluster_name, cluster.production, cluster.color.as_deref()),
    };
    let mut left = [vec![span(" klane ", theme.brand)], canvas.plain(" "), health, name].concat();
    let overlay = Some(state.top()).filter(|top| top.is_overlay());
    for crumb in [state.base()].into_iter().chain(overlay).flat_map(View::breadcrumbs) {
        left.extend([span(glyphs.crumb, theme.muted), span(crumb, theme.text)]);
    }

    let brokers = snapshot.topology.as_ref().filter(|_| !is_disconnected).map(|topology| topology.brokers.len());
    let brokers = match (brokers, state.health.absent_brokers) {
        (Some(up), absent @ 1..) => canvas.warning(format!("{up}/{} brokers", up + absent)),
        (Some(up), 0) if state.is_on_home() => canvas.muted(format!("{up}/{up} brokers")),
        _ => Text::new(),
    };
    let failure = match failing {
        _ if is_disconnected => canvas.error(format!("no connection (:{})", Command::Doctor.name())),
        0 => Text::new(),
        _ => canvas.warning(format!("lanes {}/{}", running - failing, running)),
    };
    let partitions = state.health.worst.filter(|_| !is_disconnected).map(|(worst, count)| {
        figures::replication(canvas, worst, format!("{} {}", text::count(count as u64), worst.name()))
    });
    let mode = match cluster.writable {
        true => canvas.warning("writable"),
        false => canvas.muted(if state.is_on_home() { "read-only" } else { "" }),
    };
    let clock = canvas.muted(state.clock.format(state.clock.now.epoch_millis, "%H:%M:%S %Z"));

    // What matters least comes last, and gives way first.
    let mut parts = vec![
        (0, failure),
        (0, export(state, canvas)),
        (1, attachment(state, canvas)),
        (2, brokers),
        (3, partitions.unwrap_or_default()),
        (6, clock),
        (5, state.top().header_figure(state, canvas)),
        (4, mode),
    ];
    parts.retain(|(_, part)| !part.is_empty());
    let needed =
        |parts: &[(u8, Text)]| width_of(&left) + parts.iter().map(|(_, part)| width_of(part) + 3).sum::<usize>();
    while needed(&parts) > area.width.into() && parts.pop_if(|(place, _)| *place > 0).is_some() {}
    parts.sort_by_key(|(place, _)| *place);
    let parts: Vec<Text> = parts.into_iter().map(|(_, part)| part).collect();
    let right = parts.join(&span("   ", theme.text));
    canvas.line_ends(Rect { width: area.width.saturating_sub(1), ..area }, &left, &right);
}

fn export(state: &State, canvas: &Canvas) -> Text {
    match state.export.as_ref().map(|export| &export.stage) {
        None => Text::new(),
        Some(ExportStage::Running(_, progress)) => {
            canvas.plain(format!("exporting {}%", progress.done.saturating_mul(100) / progress.total.max(1)))
        }
        Some(_) => canvas.error(format!("not exported ({})", state.shortcut(Command::Export))),
    }
}

/// The age is that of the publisher's last heartbeat. Each pane has that of its own table.
fn attachment(state: &State, canvas: &Canvas) -> Text {
    match state.snapshot.attachment.as_ref().map(|attachment| &attachment.origin) {
        None => Text::new(),
        Some(TableOrigin::Undecided) => canvas.muted("attaching"),
        Some(&TableOrigin::Topic(at)) => canvas.muted(format!("attached {}", figures::age(state, at))),
        Some(TableOrigin::OwnLanes(problem)) => canvas.warning(match problem.code {
            ErrorCode::Quiet => "publisher quiet: reading directly",
            NEWER => "upgrade to attach: reading directly",
            _ => "not attached: reading directly",
        }),
    }
}
