//! Which form each command has.

use super::form::{ChangeForm, FormValues, Id};
use super::{access, connectors, groups, moves, records, schemas, topics};
use crate::changes::ChangeRequest;
use crate::tui::prelude::*;

/// `None` if the command is no change.
pub fn form_for(command: Command, target: &Target, state: &State) -> Option<ChangeForm> {
    let connector = connectors::selected(target, &state.snapshot);
    let mut form = match command {
        Command::ResetOffsets => groups::reset(target),
        Command::CopyOffsets => groups::copy_offsets(target),
        Command::DeleteOffsets => groups::delete_offsets(target),
        Command::DeleteGroup => groups::delete(target),
        // Nobody can stop a sink's consumers but Connect.
        Command::Skip if connector.is_some() => connectors::skip(connector, target),
        Command::Skip => groups::skip(target, &state.snapshot),
        Command::Produce => records::produce(target),
        Command::Resend => match target {
            Target::RecordSets { topic, sets } => records::resend_set(topic, sets),
            _ => records::resend(target),
        },
        Command::Redrive => records::redrive(target, state),
        Command::Probe => topics::probe(target),
        Command::CreateTopic => topics::create(),
        Command::DeleteTopic => topics::delete(target),
        Command::DeleteTopics => topics::delete_several(),
        Command::AddPartitions => topics::widen(target, &state.snapshot),
        Command::DeleteRecords => topics::delete_records(target),
        Command::MovePartitions => moves::move_partitions(target, &state.snapshot),
        Command::SetReplicationFactor => moves::replication_factor(target),
        Command::DrainBroker => moves::drain(target, &state.snapshot),
        Command::CancelMove => moves::cancel(target),
        Command::ElectLeaders => moves::elect(target),
        Command::SetThrottle => moves::set_throttle(),
        Command::DeleteThrottle => moves::delete_throttle(),
        Command::SetConfig | Command::ResetConfig => topics::config(target, command == Command::SetConfig),
        Command::CreateAcl | Command::DeleteAcl => access::acl(target, command == Command::CreateAcl),
        Command::SetQuota | Command::DeleteQuota => access::quota(target, command == Command::SetQuota),
        Command::SetUser => access::password(target),
        Command::DeleteUser => access::delete_user(target),
        Command::RegisterSchema => schemas::register(target, &state.snapshot),
        Command::SetCompatibility => schemas::compatibility(target),
        Command::DeleteSubject => schemas::delete(target),
        Command::RestartConnector => connectors::restart(connector),
        Command::PauseConnector => connectors::pause(connector),
        Command::ResumeConnector => connectors::resume(connector),
        Command::SetConnector | Command::ResetConnector => {
            connectors::config(connector, target, command == Command::SetConnector)
        }
        Command::SkipConnector => connectors::skip(connector, target),
        Command::Undo => undo(target),
        _ => return None,
    };
    form.command = command;
    form.arrange();
    Some(form)
}

fn undo(target: &Target) -> ChangeForm {
    let number = Field::text(Id::Number, "Change", "last change").help("Its number in :journal.");
    let read = |form: &FormValues| Ok(ChangeRequest::Undo(form.optional(Id::Number, "a change's number")?).into());
    let id = if let Target::Change(id) = target { Some(id) } else { None };
    ChangeForm::new("Undo a change", vec![number], read).with(Id::Number, id).ready_if(true)
}
