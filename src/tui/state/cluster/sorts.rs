//! How the rows of Home and of the details are named, sorted and filtered.

use std::borrow::Cow;
use std::sync::Arc;

use crate::diagnosis::{GroupRow, LagRow, PartitionRow, TopicRow};
use crate::projection::{LaneHealth, Member};
use crate::tui::state::{Item, Sort};

fn by_rate(left: Option<f32>, right: Option<f32>) -> std::cmp::Ordering {
    left.unwrap_or(-1.0).total_cmp(&right.unwrap_or(-1.0))
}

impl Item for TopicRow {
    const SORTS: &[Sort<Self>] = &[
        Sort { column: "NAME", descending: false, compare: |a, b| a.name.cmp(&b.name) },
        Sort { column: "REC/S", descending: true, compare: |a, b| by_rate(a.rate, b.rate) },
        Sort { column: "RECORDS", descending: true, compare: |a, b| a.records.value.cmp(&b.records.value) },
        Sort { column: "SIZE", descending: true, compare: |a, b| a.size.value.cmp(&b.size.value) },
        Sort { column: "PART", descending: true, compare: |a, b| a.partitions.cmp(&b.partitions) },
    ];

    fn name(&self) -> Cow<'_, str> {
        Cow::Borrowed(&self.name)
    }
}

impl Item for GroupRow {
    const SORTS: &[Sort<Self>] = &[
        Sort { column: "LAG", descending: true, compare: |a, b| a.lag.value.cmp(&b.lag.value) },
        Sort { column: "NAME", descending: false, compare: |a, b| a.group.name.cmp(&b.group.name) },
        Sort { column: "STATE", descending: false, compare: |a, b| a.group.state.cmp(&b.group.state) },
        Sort { column: "BEHIND", descending: true, compare: |a, b| a.behind.cmp(&b.behind) },
    ];

    fn name(&self) -> Cow<'_, str> {
        Cow::Borrowed(&self.group.name)
    }
}

impl Item for Arc<LaneHealth> {
    const SORTS: &[Sort<Self>] =
        &[Sort { column: "", descending: true, compare: |a, b| a.is_troubled().cmp(&b.is_troubled()) }];

    fn name(&self) -> Cow<'_, str> {
        self.id.name().into()
    }
}

impl Item for PartitionRow {
    const SORTS: &[Sort<Self>] = &[
        Sort { column: "P", descending: false, compare: |a, b| a.partition.id.cmp(&b.partition.id) },
        Sort { column: "RECORDS", descending: true, compare: |a, b| a.marks.records().cmp(&b.marks.records()) },
        Sort { column: "REC/S", descending: true, compare: |a, b| by_rate(a.marks.rate, b.marks.rate) },
        Sort { column: "SIZE", descending: true, compare: |a, b| a.size.cmp(&b.size) },
        Sort { column: "IN SYNC", descending: false, compare: |a, b| b.replication.cmp(&a.replication) },
        Sort { column: "LEADER", descending: false, compare: |a, b| a.partition.leader.cmp(&b.partition.leader) },
    ];

    fn name(&self) -> Cow<'_, str> {
        self.partition.id.to_string().into()
    }
}

impl Item for LagRow {
    const SORTS: &[Sort<Self>] = &[
        Sort {
            column: "P",
            descending: false,
            compare: |a, b| (&a.offsets.topic, a.offsets.partition).cmp(&(&b.offsets.topic, b.offsets.partition)),
        },
        Sort { column: "LAG", descending: true, compare: |a, b| a.offsets.lag().cmp(&b.offsets.lag()) },
        Sort {
            column: "MEMBER",
            descending: false,
            compare: |a, b| a.owner.as_ref().map(|owner| &owner.id).cmp(&b.owner.as_ref().map(|owner| &owner.id)),
        },
        Sort { column: "BEHIND", descending: true, compare: |a, b| a.behind.cmp(&b.behind) },
    ];

    fn name(&self) -> Cow<'_, str> {
        format!("{}:{}", self.offsets.topic, self.offsets.partition).into()
    }

    fn filtered_text(&self) -> Cow<'_, str> {
        let owner = self.owner.as_deref().map(Item::filtered_text).unwrap_or_default();
        format!("{} {owner}", self.name()).into()
    }
}

impl Item for Member {
    const SORTS: &[Sort<Self>] = &[
        Sort { column: "CLIENT", descending: false, compare: |a, b| a.client_id.cmp(&b.client_id) },
        Sort { column: "HOST", descending: false, compare: |a, b| a.host.cmp(&b.host) },
    ];

    fn name(&self) -> Cow<'_, str> {
        Cow::Borrowed(&self.id)
    }

    fn filtered_text(&self) -> Cow<'_, str> {
        format!("{} {} {}", self.id, self.client_id, self.host).into()
    }
}
