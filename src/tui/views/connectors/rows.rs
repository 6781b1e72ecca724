//! The rows of a connector's three lists.

use crate::diagnosis::ConnectorRow;
use crate::projection::PartitionOffsets;
use crate::projection::connectors::{ConnectorSetting, RunStatus};
use crate::tui::prelude::*;

/// The connector itself, or one of its tasks.
pub struct TaskRow {
    pub task: Option<i32>,
    pub status: RunStatus,
}

/// A partition that a sink reads, or a topic that the connector writes to.
pub enum TopicRow {
    Read(PartitionOffsets),
    Other { topic: Arc<str>, role: &'static str },
}

pub fn topic_rows(row: &ConnectorRow) -> Vec<TopicRow> {
    let mut rows: Vec<TopicRow> = row.partitions.iter().cloned().map(TopicRow::Read).collect();
    let role = if row.connector.sink().is_some() { "lag unknown" } else { "written to" };
    let has_no_lag = |topic: &&Arc<str>| row.partitions.iter().all(|offsets| offsets.topic != **topic);
    rows.extend(
        row.topics.iter().flatten().filter(has_no_lag).map(|topic| TopicRow::Other { topic: topic.clone(), role }),
    );
    let dead_letters = row.connector.sink().and_then(|sink| sink.dead_letter_topic.clone());
    rows.extend(dead_letters.map(|topic| TopicRow::Other { topic, role: "dead letters" }));
    rows
}

pub fn task_cells(canvas: &Canvas, row: &TaskRow) -> Vec<TableCell> {
    let status = &row.status;
    let cause = status.failure.as_ref().map_or("", |failure| &failure.root_cause);
    vec![
        Column::whole("TASK").of(canvas.plain(row.name())),
        Column::whole("STATE").of(connector_text::state(canvas, status.state)),
        Column::text("WORKER", 15, 60).of(canvas.muted(status.worker.as_deref().unwrap_or_default())),
        Column::text("", 14, 200).of(canvas.plain(cause)),
    ]
}

pub fn topic_cells(canvas: &Canvas, row: &TopicRow) -> Vec<TableCell> {
    let (offsets, note) = match row {
        TopicRow::Read(offsets) => {
            let unread = offsets.unread_at_most().filter(|&unread| unread > 0);
            (Some(offsets), unread.map(|unread| format!("no commit, up to {} unread", grouped(unread))))
        }
        TopicRow::Other { role, .. } => (None, Some((*role).to_owned())),
    };
    vec![
        Column::text("TOPIC", 14, 60).of(canvas.plain(row.topic())),
        Column::figure("P", 2)
            .of(canvas.plain(offsets.map(|offsets| offsets.partition.to_string()).unwrap_or_default())),
        Column::figure("COMMITTED", 0)
            .spare(1)
            .of(figures::offset(canvas, offsets.and_then(|offsets| offsets.committed))),
        Column::figure("END", 6).spare(2).of(figures::offset(canvas, offsets.and_then(|offsets| offsets.end))),
        Column::figure("LAG", 6)
            .of(canvas.title(offsets.and_then(PartitionOffsets::lag).map(grouped).unwrap_or_default())),
        Column::whole("").of(canvas.muted(note.unwrap_or_default())),
    ]
}

impl TopicRow {
    fn topic(&self) -> &str {
        match self {
            Self::Read(PartitionOffsets { topic, .. }) | Self::Other { topic, .. } => topic,
        }
    }

    fn unread(&self) -> Option<u64> {
        if let Self::Read(offsets) = self { offsets.unread() } else { None }
    }
}

impl ListItem for TaskRow {
    const SORTS: &[Sort<Self>] = &[
        Sort::ascending("TASK", |a, b| a.task.cmp(&b.task)),
        Sort::ascending("STATE", |a, b| a.status.state.cmp(&b.status.state)),
        Sort::ascending("WORKER", |a, b| a.status.worker.cmp(&b.status.worker)),
    ];

    fn name(&self) -> Cow<'_, str> {
        self.task.map_or("connector".into(), |id| id.to_string().into())
    }

    fn filtered_text(&self) -> Cow<'_, str> {
        let RunStatus { state, worker, .. } = &self.status;
        format!("{} {} {}", self.name(), state.name(), worker.as_deref().unwrap_or_default()).into()
    }
}

impl ListItem for TopicRow {
    const SORTS: &[Sort<Self>] = &[
        Sort::ascending("TOPIC", |a, b| a.topic().cmp(b.topic())),
        Sort::descending("LAG", |a, b| a.unread().cmp(&b.unread())),
    ];

    fn name(&self) -> Cow<'_, str> {
        match self {
            Self::Read(offsets) => format!("{}:{}", offsets.topic, offsets.partition).into(),
            Self::Other { topic, .. } => Cow::Borrowed(topic),
        }
    }
}

impl ListItem for ConnectorSetting {
    const SORTS: &[Sort<Self>] = &[Sort::ascending("KEY", |a, b| a.key.cmp(&b.key))];

    fn name(&self) -> Cow<'_, str> {
        Cow::Borrowed(&self.key)
    }

    fn filtered_text(&self) -> Cow<'_, str> {
        format!("{} {}", self.key, self.value).into()
    }
}
