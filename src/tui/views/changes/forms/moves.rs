//! Forms that move partitions, and those for their throttles and leaders.

use super::FormResult;
use super::form::{ChangeForm, FieldError, FormValues, Id, field_error, partitions_field};
use crate::changes::{ChangeRequest, MAX_DISK, MoveOptions, MoveRequest, PartitionScope, Placement, parse_rate};
use crate::model::text::topic_list;
use crate::tui::prelude::*;

const ONLY_FORCED: &str = "only what must move";
const EVENLY: &str = "evenly by size";

fn request(request: MoveRequest) -> FormResult {
    ChangeRequest::Move(request).into()
}

fn topics_field(when_empty: &'static str) -> Field<Id> {
    Field::text(Id::Topic, "Topics", when_empty).help("Names or globs, with commas.")
}

fn with_copy_fields(mut fields: Vec<Field<Id>>) -> Vec<Field<Id>> {
    fields.extend([
        Field::text(Id::Rate, "Throttle", "by the traffic")
            .help("Bytes per second on each broker, as in 50MB, or none."),
        Field::text(Id::MaxDisk, "Max disk", "90").help("The percentage of a disk that the moves may fill."),
    ]);
    fields
}

fn scope(form: &FormValues) -> Result<PartitionScope, FieldError> {
    Ok(PartitionScope { topics: topic_list(form.exact(Id::Topic)), partitions: form.partitions()? })
}

/// No names at all would mean every topic.
fn named_scope(form: &FormValues) -> Result<PartitionScope, FieldError> {
    let named = Some(scope(form)?).filter(|scope| !scope.topics.is_empty());
    named.ok_or_else(|| (Id::Topic, "This field is required".to_owned()))
}

fn brokers(form: &FormValues, id: Id) -> Result<BTreeSet<i32>, FieldError> {
    let words = form.exact(id).split([',', ' ']).filter(|word| !word.is_empty());
    words.map(|word| word.parse().map_err(|_| (id, format!("`{word}` is not a broker's id")))).collect()
}

fn options(form: &FormValues) -> Result<MoveOptions, FieldError> {
    let max_disk = match form.optional::<u8>(Id::MaxDisk, "a percentage")?.unwrap_or(MAX_DISK) {
        percent @ 1..=100 => percent,
        _ => return Err((Id::MaxDisk, "It must be from 1 to 100".to_owned())),
    };
    Ok(MoveOptions { throttle: form.exact(Id::Rate).parse().map_err(field_error(Id::Rate))?, max_disk })
}

fn broker_facts(snapshot: &Snapshot) -> Vec<String> {
    let brokers = snapshot.topology.iter().flat_map(|topology| &topology.brokers);
    let named = brokers.map(|broker| match &broker.rack {
        Some(rack) => format!("{} ({rack})", broker.id),
        None => broker.id.to_string(),
    });
    vec![format!("The brokers that are up: {}.", named.collect::<Vec<_>>().join(", "))]
}

pub fn move_partitions(target: &Target, snapshot: &Snapshot) -> ChangeForm {
    let fields = with_copy_fields(vec![
        topics_field(""),
        partitions_field(),
        Field::text(Id::Destination, "To brokers", "any").help("Their ids. A replica that is on one of them stays."),
        Field::text(Id::Brokers, "Off brokers", "none").help("The ids of those that are to hold none of it."),
        Field::choice(Id::Mode, "Spread", vec![ONLY_FORCED, EVENLY]),
    ]);
    let read = |form: &FormValues| {
        let scope = named_scope(form)?;
        let placement = Placement {
            to: brokers(form, Id::Destination)?,
            from: brokers(form, Id::Brokers)?,
            replication_factor: None,
            balance: form.exact(Id::Mode) == EVENLY,
        };
        if placement.to.is_empty() && placement.from.is_empty() && !placement.balance {
            return Err((Id::Destination, "Name brokers, or spread the partitions evenly".to_owned()));
        }
        Ok(request(MoveRequest::Place(scope, placement, options(form)?)))
    };
    ChangeForm { facts: broker_facts(snapshot), ..ChangeForm::new("Move partitions", fields, read) }
        .with(Id::Topic, target.topic())
        .with(Id::Partitions, target.partition())
        .asking(&[Id::Topic, Id::Destination])
}

pub fn drain(target: &Target, snapshot: &Snapshot) -> ChangeForm {
    let fields =
        vec![Field::text(Id::Brokers, "Brokers", "").help("Their ids."), topics_field("all, with Kafka's own")];
    let read = |form: &FormValues| {
        let from = Some(brokers(form, Id::Brokers)?).filter(|ids| !ids.is_empty());
        let from = from.ok_or_else(|| (Id::Brokers, "This field is required".to_owned()))?;
        Ok(request(MoveRequest::Place(scope(form)?, Placement { from, ..Placement::default() }, options(form)?)))
    };
    ChangeForm { facts: broker_facts(snapshot), ..ChangeForm::new("Drain a broker", with_copy_fields(fields), read) }
        .with(Id::Brokers, target.broker())
}

pub fn replication_factor(target: &Target) -> ChangeForm {
    let fields = vec![topics_field(""), Field::text(Id::Replicas, "Replicas", ""), partitions_field()];
    let read = |form: &FormValues| {
        let scope = named_scope(form)?;
        form.required(Id::Replicas)?;
        let placement = Placement { replication_factor: form.count(Id::Replicas)?, ..Placement::default() };
        Ok(request(MoveRequest::Place(scope, placement, options(form)?)))
    };
    ChangeForm::new("Set a replication factor", with_copy_fields(fields), read)
        .with(Id::Topic, target.topic())
        .asking(&[Id::Topic, Id::Replicas])
}

pub fn cancel(target: &Target) -> ChangeForm {
    let read = |form: &FormValues| Ok(request(MoveRequest::Cancel(scope(form)?)));
    ChangeForm::new("Cancel moves", vec![topics_field("all"), partitions_field()], read)
        .with(Id::Topic, target.topic())
        .with(Id::Partitions, target.partition())
}

pub fn elect(target: &Target) -> ChangeForm {
    let read = |form: &FormValues| Ok(request(MoveRequest::ElectLeaders(scope(form)?)));
    ChangeForm::new("Elect preferred leaders", vec![topics_field("all"), partitions_field()], read)
        .with(Id::Topic, target.topic())
}

pub fn set_throttle() -> ChangeForm {
    let rate = Field::text(Id::Rate, "Throttle", "").help("Bytes per second on each broker, as in 50MB.");
    ChangeForm::new("Throttle the moves under way", vec![rate], |form| {
        Ok(request(MoveRequest::SetThrottle(parse_rate(&form.required(Id::Rate)?).map_err(field_error(Id::Rate))?)))
    })
}

pub fn delete_throttle() -> ChangeForm {
    let which = Field::choice(Id::Mode, "Delete", vec!["the throttles that no move needs"]);
    ChangeForm::new("Delete throttles", vec![which], |_| Ok(request(MoveRequest::DeleteThrottles))).ready_if(true)
}
