//! The views, each in its folder with its state, keys, tasks and drawing, and the registry that opens them.
//!
//! A view may import another that it draws or reads. To open one that could lead back to it, it makes a
//! [`ViewRequest`] or runs a command.

mod access;
mod brokers;
mod changes;
mod clusters;
mod configs;
mod connectors;
mod diagnosis;
mod diff;
mod doctor;
mod explain;
mod export;
mod formats;
mod group;
mod help;
mod history;
mod home;
mod index;
mod inspector;
mod jump;
mod leaving;
mod notices;
mod produce_path;
mod reassignments;
mod reconcile;
mod record_commands;
mod records;
mod saved_searches;
mod schemas;
mod selectable;
mod shape;
mod tail;
mod topic;
mod trace;
mod values;
#[cfg(test)]
pub use {
    changes::Planned, export::capture, home::HomeView, records::HitEvent, records::RecordsView, tail::TailView,
    trace::Traced, values::ValueCounts,
};

use super::prelude::*;
use crate::model::text::topic_list;

/// All that the state knows of the views.
pub const REGISTRY: Registry = Registry { open, run, complete };

/// Each command that opens a view, or that belongs to one without needing it on top.
fn run(state: &mut State, command: Command, argument: &str) -> Result<bool, Problem> {
    let needs_cluster = [Section::Cluster, Section::Diagnosis, Section::History].contains(&command.spec().section);
    match command {
        Command::Switch => clusters::switch(state, argument)?,
        Command::Connect => state.push(clusters::ConnectView::new()),
        _ if needs_cluster && state.setup.cluster.is_unchosen => return Err(no_cluster()),

        Command::ShowTopics => home::show(state, home::Pane::Topics),
        Command::ShowGroups => home::show_groups(state, argument)?,
        Command::ShowLanes => home::show(state, home::Pane::Lanes),
        Command::ShowTail => home::show(state, home::Pane::Tail),
        Command::Help => help::open(state),
        Command::Notices => state.push(notices::NoticesView::default()),
        Command::Topic => state.open(ViewRequest::Topic(existing("topic", argument, state.topic_names())?)),
        Command::Group => state.open(ViewRequest::Group(existing("group", argument, state.group_names())?)),
        Command::Jump => state.push(jump::JumpView::default()),
        Command::ShowBrokers => state.push(brokers::BrokersView::default()),
        Command::Broker => brokers::open(state, argument)?,
        Command::ShowReassignments => state.push(reassignments::ReassignmentsView::default()),
        Command::Configs => configs::open(state, argument)?,
        Command::ShowConnectors => connectors::open_list(state),
        Command::Connector => connectors::open(state, argument)?,
        Command::ShowAcls => state.push(access::AccessView::at(access::AccessTab::Acls)),
        Command::ShowQuotas => state.push(access::AccessView::at(access::AccessTab::Quotas)),
        Command::ShowUsers => state.push(access::AccessView::at(access::AccessTab::Users)),
        Command::Doctor => doctor::open(state),

        Command::Read => state.open_records(Scope::of(topic_list(argument))),
        Command::Goto => records::go_to(state, argument)?,
        Command::Partitions | Command::Since | Command::Until => records::limit(state, command, argument)?,
        Command::Offline => records::toggle_offline(state),
        Command::Follow => return Ok(tail::follow_selection(state)),
        Command::ShowCopied => selectable::open_copied(state),
        Command::Diff if state.is_on_a_record() => diff::of_records(state)?,
        Command::Export => export::open(state),
        Command::Formats => formats::open(state)?,
        Command::Format => formats::set_by_name(state, argument)?,
        Command::Schema if state.is_on_a_record() && state.selected_hit().is_some() => schemas::open_for_record(state)?,
        Command::Subject => schemas::open_by_name(state, argument)?,
        Command::ShowSubjects => state.push(schemas::SubjectsView::default()),
        Command::ShowIndexes => index::open_list(state, state.selected_topic()),
        Command::IndexTopic => index::index_topic(state)?,
        Command::CollectGarbage => index::Upkeep::CollectGarbage.start(state),

        Command::ShowFindings => state.push(diagnosis::FindingsView::default()),
        Command::Blockage => diagnosis::open_blockage(state, argument)?,
        Command::Path => produce_path::open(state, argument)?,
        Command::Trace => trace::open_typed(state, argument)?,
        Command::TraceValue => state.open(ViewRequest::Trace(trace::value_at_hand(state)?)),
        Command::KeyHistory => trace::open_key_history(state)?,
        Command::Latest => trace::open_latest(state, argument)?,
        Command::Values => values::open(state, argument)?,
        Command::Reconcile => reconcile::open(state, argument)?,
        Command::Explain => explain::open_at_hand(state)?,
        Command::Shape => shape::open(state, argument)?,
        Command::Causes => values::open_causes(state, argument)?,

        Command::Changed => history::open_changed(state, history::TimeRange::parse(argument, &state.clock)?),
        Command::Chart => history::open_chart(state, argument)?,
        Command::SaveQuery => saved_searches::save(state, argument)?,
        Command::ShowQueries => saved_searches::open(state),
        Command::HandOver => hand_over(state),
        Command::Resume => state.resume()?,

        Command::Unlock => changes::unlock(state, None)?,
        Command::Lock => changes::lock(state),
        _ if command.spec().section == Section::Changes => state.open(ViewRequest::Change(command, state.target())),
        _ => return record_commands::run(state, command, argument),
    }
    Ok(true)
}

fn open(state: &mut State, request: ViewRequest) -> Result<(), Problem> {
    match request {
        ViewRequest::Home => state.push(home::HomeView::default()),
        ViewRequest::Selectable { title, text, remark } => selectable::open(state, title, text, remark),
        ViewRequest::Leave { effect, losses } => leaving::ask(state, effect, losses),
        _ if state.setup.cluster.is_unchosen => return Err(no_cluster()),
        ViewRequest::Records { scope, order, start } => records::open(state, scope, order, start),
        ViewRequest::Tail(scope) => state.push(tail::TailView::from_now(scope)),
        ViewRequest::TailAfter { scope, found, ends } => {
            state.push(tail::TailView::after(scope, found, ends, &state.setup))
        }
        ViewRequest::Inspector(spec) => state.push(inspector::InspectorView::new(spec)),
        ViewRequest::Topic(name) => state.push(topic::TopicView::new(name)),
        ViewRequest::Group(name) => state.push(group::GroupView::new(name)),
        ViewRequest::Trace(id) => trace::open_trace(state, &id, Vec::new())?,
        ViewRequest::Explain(scope, contrast) => explain::open(state, scope, contrast),
        ViewRequest::Change(command, target) => changes::start(state, command, target)?,
    }
    Ok(())
}

fn complete(state: &State, argument: Argument) -> Vec<String> {
    match argument {
        Argument::Broker => brokers::ids(state),
        Argument::Cluster => clusters::names(&state.setup.cluster),
        Argument::Connector => connectors::ids(state),
        Argument::Format => formats::names(),
        Argument::Subject => schemas::names(state).map(str::to_owned).collect(),
        _ => Vec::new(),
    }
}
