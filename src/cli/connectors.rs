//! `connectors` and `connector`.

use super::console::{Console, OutputFormat};
use super::context::Context;
use super::groups;
use super::outcome::{Outcome, Stop};
use super::table::{self, Table, figure};
use crate::diagnosis::{Answer, ConnectorRow, TopicConnector};
use crate::engine::json::connectors;
use crate::model::text;
use crate::projection::PartitionOffsets;
use crate::projection::connectors::{ConnectorSetting, RunState, RunStatus};

const HEADINGS: [&str; 8] = ["NAME", "TYPE", "STATE", ">TASKS", ">LAG", "TOPICS", "WORKERS", "NOTE"];
const MOST_LISTED: usize = 3;
const MOST_NOTE_CELLS: usize = 100;

fn some_of<'a>(names: impl ExactSizeIterator<Item = &'a str>) -> String {
    let more = names.len().saturating_sub(MOST_LISTED);
    let listed = table::list(names.take(MOST_LISTED));
    if more > 0 { format!("{listed} +{more}") } else { listed }
}

fn connector_cells(row: &ConnectorRow) -> Vec<String> {
    let connector = &row.connector;
    let notes = [
        row.is_stale.then(|| "stale".to_owned()),
        row.is_elsewhere.then(|| "of another Kafka cluster".to_owned()),
        connector.failure().map(|failure| text::truncate(&failure.root_cause, MOST_NOTE_CELLS, "…").into_owned()),
    ];
    vec![
        connector.id.to_string(),
        connector.kind_name().to_owned(),
        connector.worst_state().name().to_owned(),
        format!("{}/{}", connector.tasks_in(RunState::Running), connector.tasks.len()),
        table::total(row.lag()),
        figure(row.topics.as_ref().map(|topics| some_of(topics.iter().map(|topic| &**topic)))),
        some_of(connector.workers().into_iter()),
        table::notes(notes),
    ]
}

pub async fn connectors(mut context: Context<'_>) -> Outcome {
    let Answer { value: rows, coverage } = context.received(context.engine.connectors().await)?;
    context.console.list(&rows, connectors::row_json, &HEADINGS, connector_cells)?;
    context.console.if_none(&rows, "there are no connectors");
    Ok(context.conclude(&coverage))
}

pub async fn connector(mut context: Context<'_>, name: &str, shows_traces: bool) -> Outcome {
    let Answer { value: row, coverage } = context.received(context.engine.connector(name).await)?;
    if context.console.format == OutputFormat::Json {
        context.console.json(&connectors::detail_json(&row))?;
    } else {
        print(context.console, &row)?;
        if shows_traces {
            print_traces(context.console, &row)?;
        }
    }
    Ok(context.conclude(&coverage))
}

fn task_cells((task, status): (Option<i32>, &RunStatus)) -> Vec<String> {
    vec![
        task.map_or("connector".to_owned(), |id| id.to_string()),
        status.state.name().to_owned(),
        figure(status.worker.as_ref()),
        figure(status.failure.as_ref().map(|failure| &failure.root_cause)),
    ]
}

fn lag_cells(offsets: &PartitionOffsets) -> Vec<String> {
    vec![
        offsets.topic.to_string(),
        offsets.partition.to_string(),
        figure(offsets.committed),
        figure(offsets.end),
        figure(offsets.lag()),
        groups::note(offsets).unwrap_or_default(),
    ]
}

fn print(console: &mut Console, row: &ConnectorRow) -> Result<(), Stop> {
    let connector = &row.connector;
    let sink = connector.sink();
    let summary = vec![
        connector.id.to_string(),
        connector.kind_name().to_owned(),
        connector.worst_state().name().to_owned(),
        table::total(row.lag()),
        figure(sink.map(|sink| &sink.group)),
        figure(sink.and_then(|sink| sink.dead_letter_topic.as_ref())),
        figure(row.topics.as_ref().map(table::list)),
    ];
    console.table(&Table::new(
        &["NAME", "TYPE", "STATE", ">LAG", "GROUP", "DEAD LETTERS", "TOPICS"],
        [summary].into_iter(),
    ))?;
    console.section(&Table::new(&["TASK", "STATE", "WORKER", "ROOT CAUSE"], connector.statuses().map(task_cells)))?;
    if !row.partitions.is_empty() {
        let headings = ["TOPIC", ">PARTITION", ">COMMITTED", ">END", ">LAG", "NOTE"];
        console.section(&Table::new(&headings, row.partitions.iter().map(lag_cells)))?;
    }
    let cells = |setting: &ConnectorSetting| vec![setting.key.clone(), setting.value.clone()];
    console.section(&Table::new(&["CONFIG", "VALUE"], connector.config.iter().map(cells)))
}

fn print_traces(console: &mut Console, row: &ConnectorRow) -> Result<(), Stop> {
    for (task, status) in row.connector.statuses() {
        let Some(failure) = &status.failure else { continue };
        console.line("")?;
        console.line(&task.map_or("The connector:".to_owned(), |id| format!("Task {id}:")))?;
        failure.trace.lines().try_for_each(|line| console.line(&text::escape(&line.replace('\t', "    "))))?;
    }
    Ok(())
}

/// The section of `topic` on the connectors that use it.
pub fn print_for_topic(console: &mut Console, users: Option<&[TopicConnector]>) -> Result<(), Stop> {
    let Some(users) = users.filter(|users| !users.is_empty()) else { return Ok(()) };
    let cells = |TopicConnector { connector, usage }: &TopicConnector| {
        vec![usage.words().to_owned(), connector.id.to_string(), connector.worst_state().name().to_owned()]
    };
    console.section(&Table::new(&["ROLE", "CONNECTOR", "STATE"], users.iter().map(cells)))
}
