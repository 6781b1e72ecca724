//! One topic or one group in detail.

use crate::diagnosis::{self, Finding, GroupRow, LagRow, PATIENCE, PartitionRow, TopicRow};
use crate::projection::{Described, Member, Snapshot};
use crate::tui::state::{AnyList, Item, List};

/// Two lists about one thing. `row` is `None` while the cluster does not list it.
pub struct Details<Row, Upper: 'static, Lower: 'static> {
    pub name: String,
    pub row: Option<Row>,
    pub upper: List<Upper>,
    pub lower: List<Lower>,
    pub on_lower: bool,
    pub diagnoses: Vec<Finding>,
}

/// Its row comes with its configs, if they were read.
pub type TopicDetails = Details<(TopicRow, Option<Described>), PartitionRow, GroupRow>;
pub type GroupDetails = Details<GroupRow, LagRow, Member>;

impl<Row, Upper: Item, Lower: Item> Details<Row, Upper, Lower> {
    pub fn new(name: String) -> Self {
        Self { name, row: None, upper: List::default(), lower: List::default(), on_lower: false, diagnoses: Vec::new() }
    }

    pub fn focused(&mut self) -> &mut dyn AnyList {
        if self.on_lower { &mut self.lower } else { &mut self.upper }
    }
}

impl TopicDetails {
    pub fn refresh(&mut self, snapshot: &Snapshot) {
        let detail = diagnosis::topic_detail(snapshot, &self.name);
        let (row, partitions) = detail.map(|it| ((it.row, it.configs), it.partitions)).unzip();
        self.row = row;
        self.upper.replace(partitions.unwrap_or_default());
        self.lower.replace(diagnosis::group_rows(snapshot, Some(&self.name)));
    }
}

impl GroupDetails {
    pub fn refresh(&mut self, snapshot: &Snapshot) {
        let (row, partitions) = diagnosis::group_detail(snapshot, &self.name).map(|it| (it.row, it.partitions)).unzip();
        self.upper.replace(partitions.unwrap_or_default());
        self.diagnoses = row.iter().flat_map(|row| diagnosis::diagnoses(snapshot, &row.group, PATIENCE)).collect();
        // Whoever comes from an alert should find the cursor on the trouble.
        let blocked = self
            .diagnoses
            .iter()
            .find(|it| it.kind == diagnosis::FindingKind::Stuck)
            .and_then(|it| it.account.place.as_ref());
        let was_stuck =
            self.row.as_ref().is_some_and(|row| matches!(row.headway, diagnosis::GroupStatus::Stuck { .. }));
        if let Some((topic, partition)) = blocked.filter(|_| !was_stuck && self.upper.cursor.index == 0) {
            self.upper.select(&format!("{topic}:{partition}"));
        }
        self.lower.replace(row.as_ref().and_then(|row| row.group.members.clone()).unwrap_or_default());
        self.row = row;
    }
}
