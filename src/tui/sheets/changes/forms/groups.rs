//! Forms for a group's commits.

use std::time::Duration;

use super::{Dialog, Fault, Filled, Id, Target, Wish, fault, partitions_field, topic_field};
use crate::changes::{ChangeRequest, GroupScope, SkipOptions};
use crate::model::text::topic_list;
use crate::model::time;
use crate::projection::Snapshot;
use crate::tui::form::Field;

fn group_field() -> Field<Id> {
    Field::text(Id::Group, "Group", "")
}

fn scope_fields() -> Vec<Field<Id>> {
    let topic = Field::text(Id::Topic, "Topic", "each that it has a commit in").help("One, or several with commas.");
    vec![group_field().help("It must have no members."), topic, partitions_field()]
}

fn scope(it: &Filled) -> Result<GroupScope, Fault> {
    Ok(GroupScope {
        group: it.required(Id::Group)?,
        topics: topic_list(it.exact(Id::Topic)),
        partitions: it.partitions()?,
    })
}

fn placed(dialog: Dialog, target: &Target) -> Dialog {
    dialog.with(Id::Group, target.group()).with(Id::Topic, target.topic()).with(Id::Partitions, target.partition())
}

pub fn reset(target: &Target) -> Dialog {
    let mut fields = scope_fields();
    fields.push(
        Field::text(Id::Position, "To", "")
            .help("earliest, latest, an offset (1200), a shift (+5, -5) or a time (-15m, 14:02, 2024-05-01 12:00)."),
    );
    let read = |it: &Filled| Ok(Wish::Change(ChangeRequest::ResetOffsets(scope(it)?, it.position()?)));
    placed(Dialog::new("Reset offsets", fields, read), target)
        .with(Id::Position, target.record().map(|record| record.offset))
        .asking(&[Id::Group, Id::Position])
}

pub fn delete_offsets(target: &Target) -> Dialog {
    let read = |it: &Filled| Ok(Wish::Change(ChangeRequest::DeleteOffsets(scope(it)?)));
    placed(Dialog::new("Delete offsets", scope_fields(), read), target).asking(&[Id::Group, Id::Partitions])
}

pub fn delete(target: &Target) -> Dialog {
    Dialog::by_name("Delete a group", "Group", target.group(), |name| Wish::Change(ChangeRequest::DeleteGroup(name)))
}

pub fn skip(target: &Target, snapshot: &Snapshot) -> Dialog {
    let fields = vec![
        group_field(),
        topic_field(),
        Field::text(Id::Partitions, "Partition", "").help("Only this one's commit moves, and by one record."),
        Field::text(Id::Wait, "Wait", "").help("How long to wait for the group's members to stop."),
    ];
    let read = |it: &Filled| {
        Ok(Wish::Change(ChangeRequest::Skip(SkipOptions {
            group: it.required(Id::Group)?,
            topic: it.required(Id::Topic)?,
            partition: it.number(Id::Partitions, "a partition")?,
            wait: time::parse_duration(&it.required(Id::Wait)?).map_err(fault(Id::Wait))?,
            // The screen watches, for as long as the user likes.
            watch: Some(Duration::ZERO),
        })))
    };
    let dialog = placed(Dialog::new("Skip one record", fields, read), target).with(Id::Wait, Some("10m"));
    let Target::Group { group, topic } = target else {
        return dialog.asking(&[Id::Group, Id::Partitions]).ready_if(matches!(target, Target::Commit { .. }));
    };
    let commits = snapshot.offsets.as_ref().and_then(|offsets| offsets.groups.get(group.as_str()));
    let partitions = commits.into_iter().flat_map(|it| it.partitions.iter());
    let furthest = (partitions.filter(|it| topic.as_deref().is_none_or(|topic| *it.topic == *topic)))
        .filter_map(|it| Some((it, it.end? - it.committed?)))
        .max_by_key(|(_, lag)| *lag)
        .map(|(it, _)| it);
    let facts = furthest.map(|it| format!("{group} is furthest behind in {} p{}.", it.topic, it.partition));
    Dialog { facts: facts.into_iter().collect(), ..dialog }
        .with(Id::Topic, furthest.map(|it| &it.topic))
        .with(Id::Partitions, furthest.map(|it| it.partition))
        .asking(&[Id::Topic, Id::Partitions])
}
