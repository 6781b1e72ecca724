//! One topic or one group in detail.

use crate::insight::{self, GroupRow, LagRow, PartitionRow, TopicRow};
use crate::projection::{Described, Member, Snapshot};
use crate::tui::state::{AnyList, Item, List};

/// Two lists about one thing. `row` is `None` while the cluster does not list it.
pub struct Details<Row, Upper: 'static, Lower: 'static> {
    pub name: String,
    pub row: Option<Row>,
    pub upper: List<Upper>,
    pub lower: List<Lower>,
    pub on_lower: bool,
}

/// Its row comes with its configs, if they were read.
pub type TopicDetails = Details<(TopicRow, Option<Described>), PartitionRow, GroupRow>;
pub type GroupDetails = Details<GroupRow, LagRow, Member>;

impl<Row, Upper: Item, Lower: Item> Details<Row, Upper, Lower> {
    pub fn new(name: String) -> Self {
        Self { name, row: None, upper: List::default(), lower: List::default(), on_lower: false }
    }

    pub fn focused(&mut self) -> &mut dyn AnyList {
        if self.on_lower { &mut self.lower } else { &mut self.upper }
    }
}

impl TopicDetails {
    pub fn refresh(&mut self, snapshot: &Snapshot) {
        let detail = insight::topic_detail(snapshot, &self.name);
        let (row, partitions) = detail.map(|it| ((it.row, it.configs), it.partitions)).unzip();
        self.row = row;
        self.upper.replace(partitions.unwrap_or_default());
        self.lower.replace(insight::group_rows(snapshot, Some(&self.name)));
    }
}

impl GroupDetails {
    pub fn refresh(&mut self, snapshot: &Snapshot) {
        let (row, partitions) = insight::group_detail(snapshot, &self.name).map(|it| (it.row, it.partitions)).unzip();
        self.upper.replace(partitions.unwrap_or_default());
        self.lower.replace(row.as_ref().and_then(|row| row.group.members.clone()).unwrap_or_default());
        self.row = row;
    }
}
