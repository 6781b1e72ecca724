//! The top line: which cluster, how it is, and where in it the user is.

use ratatui::layout::Rect;

use super::figures;
use crate::cluster::share::NEWER;
use crate::model::ErrorCode;
use crate::model::text;
use crate::projection::{LaneId, LaneState, TableOrigin};
use crate::tui::keys::Command;
use crate::tui::state::{Setup, Standing, State, View};
use crate::tui::widgets::{Canvas, Text, span, width_of};

pub fn draw(state: &State, canvas: &mut Canvas, area: Rect) {
    let theme = canvas.theme;
    let glyphs = canvas.glyphs;
    let snapshot = &state.snapshot;
    let lanes = state.home.lanes.unfiltered();
    let failing = lanes.iter().filter(|lane| lane.is_troubled()).count();
    let running = lanes.iter().filter(|lane| lane.state != LaneState::Off).count();
    let is_cut_off = state.standing() == Standing::CutOff;
    let health = match state.standing() {
        Standing::CutOff => canvas.error(""),
        Standing::Ailing => canvas.warning(""),
        Standing::Connecting | Standing::Undecided => canvas.muted(format!("{} ", glyphs.idle)),
        Standing::Sound => canvas.good(""),
    };
    let Setup { cluster_name, site, .. } = &state.setup;
    let name = match site.is_vacant {
        true => canvas.muted("no cluster"),
        false => figures::cluster_name(state, canvas, cluster_name, site.production, site.color.as_deref()),
    };
    let mut left = [vec![span(" klane ", theme.brand)], canvas.plain(" "), health, name].concat();
    for crumb in crumbs(state) {
        left.extend([span(glyphs.crumb, theme.muted), span(crumb, theme.text)]);
    }

    let brokers = snapshot.topology.as_ref().filter(|_| !is_cut_off).map(|topology| topology.brokers.len());
    let brokers = match (brokers, state.absent_brokers) {
        (Some(up), absent @ 1..) => canvas.warning(format!("{up}/{} brokers", up + absent)),
        (Some(up), 0) if state.views.is_empty() => canvas.muted(format!("{up}/{up} brokers")),
        _ => Text::new(),
    };
    let trouble = match failing {
        _ if is_cut_off => canvas.error(format!("no connection (:{})", Command::Doctor.name())),
        0 => Text::new(),
        _ => canvas.warning(format!("lanes {}/{}", running - failing, running)),
    };
    let partitions = state.home.worst.filter(|_| !is_cut_off).map(|(worst, count)| {
        figures::replication(canvas, worst, format!("{} {}", text::count(count as u64), worst.name()))
    });
    let mode = match site.writable {
        true => canvas.warning("writable"),
        false => canvas.muted(if state.views.is_empty() { "read-only" } else { "" }),
    };
    let clock = canvas.muted(state.clock.format(state.clock.now.epoch_millis, "%H:%M:%S %Z"));

    // What matters least comes last, and gives way first.
    let mut parts = vec![
        (0, trouble),
        (1, attachment(state, canvas)),
        (2, brokers),
        (3, partitions.unwrap_or_default()),
        (6, clock),
        (5, throughput(state, canvas)),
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

/// The age is that of the publisher's last heartbeat. Each pane has that of its own table.
fn attachment(state: &State, canvas: &Canvas) -> Text {
    match state.snapshot.attachment.as_ref().map(|attachment| &attachment.origin) {
        None => Text::new(),
        Some(TableOrigin::Undecided) => canvas.muted("attaching"),
        Some(&TableOrigin::Topic(at)) => canvas.muted(format!("attached {}", figures::age(state, at))),
        Some(TableOrigin::OwnLanes(problem)) => canvas.warning(match problem.code {
            ErrorCode::Quiet => "publisher quiet: own lanes",
            NEWER => "upgrade to attach: own lanes",
            _ => "not attached: own lanes",
        }),
    }
}

fn crumbs(state: &State) -> Vec<String> {
    let mut crumbs = match state.base() {
        Some(View::Records(browser)) if browser.scope.is_search() => vec![browser.scope.title(), "search".into()],
        Some(View::Records(browser)) => vec![browser.scope.title()],
        Some(View::Tail(live)) => vec![live.scope.title(), "tail".into()],
        Some(View::Topic(details)) => vec![format!("topic {}", details.name)],
        Some(View::Group(details)) => vec![format!("group {}", details.name)],
        Some(View::Sheet(sheet)) => vec![sheet.crumb()],
        Some(View::Inspector(_) | View::Page(_)) | None => Vec::new(),
    };
    crumbs.extend(matches!(state.views.last(), Some(View::Inspector(_))).then(|| "record".into()));
    crumbs
}

/// Of the topics listed on Home.
fn throughput(state: &State, canvas: &Canvas) -> Text {
    let topics = state.home.topics.unfiltered();
    let is_fresh = state.snapshot.lane(LaneId::Watermarks).is_some_and(|lane| !lane.stale);
    if !state.views.is_empty() || !is_fresh {
        return Text::new();
    }
    let sum = topics.iter().filter_map(|topic| topic.rate).reduce(|sum, rate| sum + rate);
    let partial = topics.iter().any(|topic| topic.rate.is_none() || topic.records.partial);
    [figures::rate(canvas, sum, partial), canvas.muted(if sum.is_some() { " rec/s" } else { "" })].concat()
}
