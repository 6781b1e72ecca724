//! The `:reconcile` line, read and written.

use crate::model::text::topic_list;
use crate::records::IndexUse;
use crate::records::aggregate::reconcile::{JoinFields, Reconcile};
use crate::tui::prelude::*;

/// Of the rows that are listed. The figures and the chart count all.
const MAX_ROWS: usize = 50_000;

fn word(text: &str) -> (&str, &str) {
    text.split_once(' ').map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}

/// Over a list of FROM's records, its query and limits hold unless the line has others.
pub fn parse(state: &State, argument: &str) -> Result<Reconcile, Problem> {
    let line = OptionLine::parse(argument, Argument::Reconcile)?;
    let (from, rest) = word(line.head);
    let (to, query) = word(rest);
    if to.is_empty() {
        return Err(bad_command(
            "The second topic is missing",
            "Write :reconcile FROM TO, as in :reconcile orders shipments",
        ));
    }
    let parsed = |text: Option<&str>| {
        let text = text.filter(|text| !text.is_empty());
        text.map(|text| Query::parse(text, state.clock.here())).transpose()
    };
    let moment = |name| line.value(name).map(|text| time::parse_time(text, state.clock.here())).transpose();
    let topics = topic_list(from);
    let listed = state.scope().map(|scope| scope.selection.clone()).filter(|listed| listed.topics == topics);
    let listed = listed.unwrap_or_default();
    let from = Selection {
        topics,
        query: parsed(Some(query))?.map(Arc::new).or(listed.query),
        since: moment("--since")?.or(listed.since),
        until: moment("--until")?.or(listed.until),
        partitions: line.value("--partition").map(parse_partitions).transpose()?.unwrap_or(listed.partitions),
        index: IndexUse::Auto,
        ..Selection::default()
    };
    Ok(Reconcile {
        on: line.value("--on").map(str::parse).transpose()?.unwrap_or_default(),
        within: line.value("--within").map(time::parse_duration).transpose()?,
        all: line.value("--all").is_some(),
        limit: Some(MAX_ROWS),
        ..Reconcile::new(from, topic_list(to), parsed(line.value("--to-query"))?)
    })
}

/// The line that asks the same again.
pub fn written(question: &Reconcile, bounds: TimeBounds) -> String {
    let Reconcile { from, to, on, within, all, .. } = question;
    let text = |query: &Arc<Query>| if bounds == TimeBounds::Fixed { query.pinned() } else { query.source().into() };
    let parts = [
        Some(format!("reconcile {} {}", from.topics.join(","), to.topics.join(","))),
        from.query.as_ref().map(text),
        (*on != JoinFields::default()).then(|| format!("--on {on}")),
        within.map(|within| format!("--within {}", exact_span(within))),
        to.query.as_ref().map(|query| format!("--to-query {}", text(query))),
        from.since.map(|since| format!("--since {}", time::format_rfc3339(since))),
        from.until.map(|until| format!("--until {}", time::format_rfc3339(until))),
        (!from.partitions.is_empty()).then(|| format!("--partition {}", ranges(&from.partitions))),
        all.then(|| "--all".to_owned()),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
}
