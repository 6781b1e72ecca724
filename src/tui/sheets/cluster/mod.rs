//! Brokers, access, the connection, and other clusters.

mod access;
mod broker;
mod brokers;
mod checkup;
mod clusters;
mod configs;
mod connect;
mod doctor;
mod jump;

use self::access::{Access, Tab};
use crate::diagnosis;
use crate::model::ErrorCode;
use crate::model::Problem;
use crate::tui::keys::{Argument, Command};
use crate::tui::state::{AnyList, State, View};

pub fn run(state: &mut State, command: Command, argument: &str) -> Result<(), Problem> {
    match command {
        Command::Switch => return clusters::switch(state, argument),
        Command::Connect => state.open_sheet(connect::Connect::new()),
        _ if state.setup.site.is_vacant => return Err(crate::tui::state::no_cluster()),
        Command::Jump => state.open_sheet(jump::Jump::default()),
        Command::ShowBrokers => state.open_sheet(brokers::Brokers::default()),
        Command::Broker => state.open_sheet(broker::BrokerSheet::new(broker_id(state, argument)?)),
        Command::Configs => state.open_sheet(configs::TopicConfigs::new(topic_at_hand(state)?)),
        Command::ShowAcls => state.open_sheet(Access::at(Tab::Acls)),
        Command::ShowQuotas => state.open_sheet(Access::at(Tab::Quotas)),
        Command::ShowUsers => state.open_sheet(Access::at(Tab::Users)),
        Command::Doctor => {
            let doctor = doctor::Doctor::start(&state.snapshot, &mut state.effects);
            state.open_sheet(doctor);
        }
        _ => {}
    }
    Ok(())
}

pub fn names(state: &State, argument: Argument) -> Vec<String> {
    match argument {
        Argument::Broker => diagnosis::broker_rows(&state.snapshot).iter().map(|row| row.id.to_string()).collect(),
        Argument::Cluster => clusters::names(&state.setup.site),
        _ => Vec::new(),
    }
}

fn broker_id(state: &State, typed: &str) -> Result<i32, Problem> {
    let known = names(state, Argument::Broker);
    typed.parse().ok().filter(|id: &i32| known.is_empty() || known.contains(&id.to_string())).ok_or_else(|| {
        Problem::new(
            ErrorCode::BadCommand,
            format!("There is no broker `{typed}`"),
            "Give its id; :brokers lists them.",
        )
    })
}

fn topic_at_hand(state: &State) -> Result<String, Problem> {
    let name = match state.views.last() {
        None => state.home.topics.selected_name(),
        Some(View::Topic(details)) => Some(details.name.clone()),
        Some(View::Group(details)) => details.upper.selected().map(|row| row.offsets.topic.to_string()),
        Some(_) => None,
    };
    name.ok_or_else(|| {
        Problem::new(ErrorCode::BadCommand, "No topic is selected", "Select one, or open it with :topic.")
    })
}
