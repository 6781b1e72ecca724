//! `groups` and `group`.

use super::console::OutputFormat;
use super::context::Context;
use super::outcome::Outcome;
use super::table::{self, Table, figure};
use crate::diagnosis::{Answer, GroupRow, LagRow};
use crate::engine::json::groups;
use crate::projection::{Member, PartitionOffsets};

const GROUP_HEADINGS: [&str; 7] = ["NAME", "STATE", "TYPE", "PROTOCOL", ">MEMBERS", ">LAG", "PROGRESS"];

fn group_cells(row @ GroupRow { group, lag, .. }: &GroupRow) -> Vec<String> {
    let state = figure(group.state.as_ref());
    let members = figure(group.members.as_ref().map(Vec::len));
    vec![
        group.name.to_string(),
        state,
        group.kind.name().to_owned(),
        group.protocol.clone(),
        members,
        table::total(*lag),
        figure(row.progress()),
    ]
}

pub async fn groups(mut context: Context<'_>) -> Outcome {
    let Answer { value: rows, coverage } = context.received(context.engine.groups(None).await)?;
    context.console.list(&rows, groups::row_json, &GROUP_HEADINGS, group_cells)?;
    context.console.if_none(&rows, "no groups are visible to you");
    Ok(context.conclude(&coverage))
}

fn member_cells(member: &Member) -> Vec<String> {
    let topics = member.assignment.chunk_by(|a, b| a.0 == b.0);
    let topics = topics.map(|assigned| format!("{}:{}", assigned[0].0, table::list(assigned.iter().map(|(_, id)| id))));
    vec![member.id.clone(), member.client_id.clone(), member.host.clone(), topics.collect::<Vec<_>>().join(" ")]
}

pub fn note(offsets: &PartitionOffsets) -> Option<String> {
    if let Some(problem) = &offsets.error {
        return Some(format!("unknown: {}", problem.cause));
    }
    match (offsets.committed, offsets.unread_at_most(), offsets.expired()) {
        (_, Some(unread), _) => Some(format!("no commit, up to {unread} unread")),
        (None, ..) => Some("no commit".to_owned()),
        (_, _, Some(expired @ 1..)) => Some(format!("{expired} offsets expired unread")),
        _ => None,
    }
}

fn lag_cells(LagRow { offsets, owner, .. }: &LagRow) -> Vec<String> {
    vec![
        offsets.topic.to_string(),
        offsets.partition.to_string(),
        figure(offsets.committed),
        figure(offsets.start),
        figure(offsets.end),
        figure(offsets.lag()),
        figure(owner.as_ref().map(|owner| &owner.client_id)),
        figure(owner.as_ref().map(|owner| &owner.host)),
        note(offsets).unwrap_or_default(),
    ]
}

pub async fn group(mut context: Context<'_>, name: &str) -> Outcome {
    let Answer { value: detail, coverage } = context.received(context.engine.group(name).await)?;
    let console = &mut *context.console;
    if console.format == OutputFormat::Json {
        console.json(&groups::detail_json(&detail))?;
    } else {
        console.table(&Table::new(&GROUP_HEADINGS, [group_cells(&detail.row)].into_iter()))?;
        if let Some(members) = detail.row.group.members.as_ref().filter(|members| !members.is_empty()) {
            console
                .section(&Table::new(&["MEMBER", "CLIENT", "HOST", "ASSIGNED"], members.iter().map(member_cells)))?;
        }
        if !detail.partitions.is_empty() {
            let headings = ["TOPIC", ">PARTITION", ">COMMITTED", ">START", ">END", ">LAG", "CLIENT", "HOST", "NOTE"];
            console.section(&Table::new(&headings, detail.partitions.iter().map(lag_cells)))?;
        }
    }
    Ok(context.conclude(&coverage))
}
