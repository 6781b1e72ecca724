//! What do the tables mean? Pure functions from a snapshot to the rows that front ends show.

pub mod answers;
mod blockage;
mod brokers;
mod changed_rows;
mod connectors;
pub mod coverage;
mod findings;
mod forecast;
mod group_analysis;
mod groups;
mod neighbours;
pub mod produce_path;
mod reassignments;
mod replication;
mod throttles;
mod topics;
mod uncommitted;
mod undecided;

pub use answers::{Answer, GroupDiagnosis, MoveTables};
pub use blockage::{COMPARED, Examination, ExaminedRecord, examine};
pub use brokers::{BrokerDetail, BrokerRow, broker_detail, broker_rows};
pub use changed_rows::{ChangedRows, touched};
pub use connectors::{ConnectorRow, TopicConnector, connector_rows, connectors_named, sink_of_group, topic_connectors};
pub use coverage::Coverage;
pub use findings::{
    CheckOptions, Finding, FindingKind, FindingSubject, Findings, Severity, connector_being_assigned, diagnoses,
    explain, findings, undated_transactions,
};
pub use group_analysis::{PATIENCE, PAUSES, StallStart, StallVerdict, lateness};
pub use groups::{
    GroupDetail, GroupRow, GroupStatus, LagRow, RecordConsumer, SuspectGroup, group_detail, group_rows, judged_detail,
    readers, suspects,
};
pub use reassignments::{MoveRow, MoveState, move_rows};
pub use replication::{Replication, UnhealthyRow, unhealthy_rows};
pub use throttles::{ThrottleRow, ThrottleUse, throttle_rows};
pub use topics::{PartitionRow, TopicDetail, TopicRow, topic_detail, topic_rows};

/// A sum over parts, some of which may be unmeasured.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Total {
    /// `None` if no part was measured.
    pub value: Option<u64>,
    /// Parts are missing, so the value is a lower bound.
    pub partial: bool,
}

impl FromIterator<Option<u64>> for Total {
    fn from_iter<Parts: IntoIterator<Item = Option<u64>>>(parts: Parts) -> Self {
        parts.into_iter().fold(Self::default(), |total, part| match part {
            Some(part) => Self { value: Some(total.value.unwrap_or(0).saturating_add(part)), ..total },
            None => Self { partial: true, ..total },
        })
    }
}

#[cfg(test)]
pub mod tests;
