//! Forms for a group's commits.

use super::form::{ChangeForm, FieldError, FormValues, Id, field_error, partitions_field, topic_field};
use crate::changes::{ChangeRequest, GroupScope, SkipOptions};
use crate::model::text::topic_list;
use crate::tui::prelude::*;

fn group_field() -> Field<Id> {
    Field::text(Id::Group, "Group", "")
}

fn scope_fields() -> Vec<Field<Id>> {
    let topic = Field::text(Id::Topic, "Topic", "each that it has a commit in").help("One, or several with commas.");
    vec![group_field().help("It must have no members."), topic, partitions_field()]
}

fn scope(form: &FormValues) -> Result<GroupScope, FieldError> {
    Ok(GroupScope {
        group: form.required(Id::Group)?,
        topics: topic_list(form.exact(Id::Topic)),
        partitions: form.partitions()?,
    })
}

fn placed(form: ChangeForm, target: &Target) -> ChangeForm {
    form.with(Id::Group, target.group()).with(Id::Topic, target.topic()).with(Id::Partitions, target.partition())
}

pub fn reset(target: &Target) -> ChangeForm {
    let mut fields = scope_fields();
    fields.push(
        Field::text(Id::Position, "To", "")
            .help("earliest, latest, an offset (1200), a shift (+5, -5) or a time (-15m, 14:02, 2024-05-01 12:00)."),
    );
    let read = |form: &FormValues| Ok(ChangeRequest::ResetOffsets(scope(form)?, form.position()?).into());
    placed(ChangeForm::new("Reset offsets", fields, read), target)
        .with(Id::Position, target.record().map(|record| record.offset))
        .asking(&[Id::Group, Id::Position])
}

pub fn copy_offsets(target: &Target) -> ChangeForm {
    let mut fields = scope_fields();
    fields[0] = Field::text(Id::Group, "From group", "").help("Its own commits stay as they are.");
    fields.push(Field::text(Id::Destination, "To group", "").help("It must have no members, and may be new."));
    let read = |form: &FormValues| {
        Ok(ChangeRequest::CopyOffsets { from: scope(form)?, to: form.required(Id::Destination)? }.into())
    };
    // The cursor is always on some partition, which does not make that the one to copy.
    ChangeForm::new("Copy offsets", fields, read).with(Id::Group, target.group()).asking(&[Id::Group, Id::Destination])
}

pub fn delete_offsets(target: &Target) -> ChangeForm {
    let read = |form: &FormValues| Ok(ChangeRequest::DeleteOffsets(scope(form)?).into());
    placed(ChangeForm::new("Delete offsets", scope_fields(), read), target).asking(&[Id::Group, Id::Partitions])
}

pub fn delete(target: &Target) -> ChangeForm {
    ChangeForm::by_name("Delete a group", "Group", target.group(), |name| ChangeRequest::DeleteGroup(name).into())
}

pub fn skip(target: &Target, snapshot: &Snapshot) -> ChangeForm {
    let fields = vec![
        group_field(),
        topic_field(),
        Field::text(Id::Partitions, "Partition", "").help("Only this one's commit moves, and by one record."),
        Field::text(Id::Wait, "Wait", "").help("How long to wait for the group's members to stop."),
    ];
    let selected = target.clone();
    let read = move |form: &FormValues| {
        let (group, topic) = (form.required(Id::Group)?, form.required(Id::Topic)?);
        let partition = form.number(Id::Partitions, "a partition")?;
        Ok(ChangeRequest::Skip(SkipOptions {
            examined: selected.examined_commit(&group, &topic, partition),
            group,
            topic,
            partition,
            wait: time::parse_duration(&form.required(Id::Wait)?).map_err(field_error(Id::Wait))?,
            // The screen watches, for as long as the user likes.
            watch: Some(Duration::ZERO),
        })
        .into())
    };
    let form = placed(ChangeForm::new("Skip one record", fields, read), target).with(Id::Wait, Some("10m"));
    let Target::Group { group, topic } = target else {
        return form.asking(&[Id::Group, Id::Partitions]).ready_if(matches!(target, Target::Commit { .. }));
    };
    let commits = snapshot.offsets.as_ref().and_then(|offsets| offsets.groups.get(group.as_str()));
    let partitions = commits.into_iter().flat_map(|group| group.partitions.iter());
    let furthest = (partitions.filter(|commit| topic.as_deref().is_none_or(|topic| *commit.topic == *topic)))
        .filter_map(|commit| Some((commit, commit.end? - commit.committed?)))
        .max_by_key(|(_, lag)| *lag)
        .map(|(commit, _)| commit);
    let facts = furthest.map(|commit| format!("{group} is furthest behind in {} p{}.", commit.topic, commit.partition));
    ChangeForm { facts: facts.into_iter().collect(), ..form }
        .with(Id::Topic, furthest.map(|commit| &commit.topic))
        .with(Id::Partitions, furthest.map(|commit| commit.partition))
        .asking(&[Id::Topic, Id::Partitions])
}
