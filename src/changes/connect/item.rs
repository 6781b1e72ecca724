//! The parts of a connector that a step can change. The journal stores them: their serialized names must not change.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::changes::ItemValue;
use crate::projection::Snapshot;
use crate::projection::connectors::{ConnectorSetting, RunState};

/// One part of one connector.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct ConnectorItem {
    /// The name of its Connect cluster.
    pub connect: String,
    pub connector: String,
    #[serde(flatten)]
    pub part: ConnectorPart,
}

/// What a step changes in a connector.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(tag = "part", rename_all = "snake_case")]
pub enum ConnectorPart {
    /// Whether it is running, paused or stopped.
    State,
    /// With no task, of the connector itself.
    Restart {
        task: Option<i32>,
    },
    Config {
        key: String,
    },
    /// A sink's commit.
    Offset {
        topic: String,
        partition: i32,
    },
}

impl From<RunState> for ItemValue {
    fn from(state: RunState) -> Self {
        Self::Text(state.name().to_owned())
    }
}

impl From<Option<ConnectorSetting>> for ItemValue {
    fn from(setting: Option<ConnectorSetting>) -> Self {
        match setting {
            None => Self::Absent,
            Some(setting) if setting.has_secret => Self::Secret,
            Some(setting) => Self::Text(setting.value),
        }
    }
}

impl ConnectorItem {
    /// A connector that has failed shows that, whichever state it was told to take.
    pub(super) fn has_reached(&self, wanted: &ItemValue, now: &ItemValue) -> bool {
        now == wanted
            || *wanted == ItemValue::Secret
            || (self.part == ConnectorPart::State && *now == RunState::Failed.into())
    }

    /// `None` where the projection cannot tell.
    pub(in crate::changes) fn is_shown(&self, wanted: &ItemValue, snapshot: &Snapshot) -> Option<bool> {
        let cluster = snapshot.connectors.as_ref()?.clusters.iter().find(|cluster| *cluster.name == *self.connect)?;
        let connector = cluster.connectors.iter().find(|connector| *connector.name == *self.connector)?;
        let now: ItemValue = match &self.part {
            // A skip stops its connector only for a moment.
            ConnectorPart::State if *wanted != RunState::Stopped.into() => connector.status.state.into(),
            ConnectorPart::Config { key } => {
                connector.config.iter().find(|setting| setting.key == *key).cloned().into()
            }
            _ => return None,
        };
        Some(self.has_reached(wanted, &now))
    }
}

/// Outside text, for a row of a plan.
impl fmt::Display for ConnectorItem {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let connector = &self.connector;
        match &self.part {
            ConnectorPart::State => write!(out, "state of {connector}"),
            ConnectorPart::Restart { task: None } => write!(out, "connector {connector}"),
            ConnectorPart::Restart { task: Some(id) } => write!(out, "task {id} of {connector}"),
            ConnectorPart::Config { key } => write!(out, "{key} of {connector}"),
            ConnectorPart::Offset { topic, partition } => write!(out, "commit in {topic} p{partition}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::changes::Step;

    #[test]
    fn the_stored_form_of_each_part_is_read_and_written_back() {
        for part in [
            r#""part":"state""#,
            r#""part":"restart","task":null"#,
            r#""part":"restart","task":2"#,
            r#""part":"config","key":"tasks.max""#,
            r#""part":"offset","topic":"orders","partition":1"#,
        ] {
            let stored = format!(
                r#"{{"item":"connector","connect":"a","connector":"b",{part},"before":1,"after":"x","note":null}}"#
            );
            assert_eq!(serde_json::to_string(&serde_json::from_str::<Step>(&stored).unwrap()).unwrap(), stored);
        }
    }
}
