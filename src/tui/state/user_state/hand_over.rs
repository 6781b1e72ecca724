//! A command line that opens the view on screen again.

use crate::config::CliOverrides;
use crate::config::user_state::places::{Place, RecordPosition};
use crate::model::text::CommandLine;
use crate::model::time::format_rfc3339;
use crate::tui::state::{Setup, State, TimeBounds, ViewRequest};

/// Copies the command line, and shows it in full, since not every terminal has a clipboard to write to.
pub fn hand_over(state: &mut State) {
    let line = command_line(state);
    let remark = match line.left_out() {
        [] => String::new(),
        names => format!("It leaves out {}, which may be secret.", names.join(", ")),
    };
    state.open(ViewRequest::Selectable { title: "A command that opens this view", text: line.text().into(), remark });
    state.copy("the command", line.text().into());
}

pub fn command_line(state: &mut State) -> CommandLine {
    let mut line = CommandLine::default();
    write_connection(&mut line, &state.setup);
    write_place(&mut line, &state.place(TimeBounds::Fixed));
    line
}

fn write_connection(line: &mut CommandLine, setup: &Setup) {
    let (cluster, name) = (&setup.cluster, &setup.cluster_name);
    let mut overrides = cluster.overrides_for(name);
    if setup.demo {
        line.switch("demo", true);
        let CliOverrides { config_file, data_dir, .. } = overrides;
        overrides = CliOverrides { config_file, data_dir, ..CliOverrides::default() };
    } else if cluster.listed.iter().any(|listed| listed.name == *name) && overrides.bootstrap.is_none() {
        // Another user's default may be another cluster.
        overrides.cluster = Some(name.clone());
    }
    overrides.write_flags(line);
}

fn write_place(line: &mut CommandLine, place: &Place) {
    line.flag("--select", place.selected.as_ref());
    line.flag("-g", place.group.as_ref());
    if let Some(records) = &place.records {
        line.flag("-t", Some(records.topics.join(",")));
        line.flag("-q", records.query.as_ref());
        let partitions: Vec<String> = records.partitions.iter().map(i32::to_string).collect();
        line.flag("-p", Some(partitions.join(",")).filter(|list| !list.is_empty()));
        line.flag("--since", records.since.map(format_rfc3339));
        line.flag("--until", records.until.map(format_rfc3339));
        line.switch("--oldest", records.oldest);
        line.switch("--follow", records.follow);
        let position = |position| match position {
            RecordPosition::Offset { partition, offset } => format!("{partition}@{offset}"),
            RecordPosition::Time(millis) => format_rfc3339(millis),
        };
        line.flag("--at", records.at.map(position));
        line.switch("--inspect", records.inspect);
    }
    place.lines.iter().for_each(|opened| line.flag("--open", Some(opened)));
}
