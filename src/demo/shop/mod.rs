//! What the demo cluster holds: a small shop's topics and consumer groups.
//!
//! Only what a user changes is stored. Records and commits are functions of their position and the time, so hours of history are there
//! at once and a topic that nobody reads costs nothing. All times are epoch milliseconds.

mod added;
mod commits;
mod encoded;
mod events;
mod groups;
#[cfg(test)]
mod tests;
mod topic;

use std::sync::Arc;

pub use encoded::{RegisteredSchema, SCHEMAS};
pub use events::Event;
pub use groups::Group;
pub use topic::{Partition, Topic};

use commits::CommitLog;
use topic::{Cleanup, Schedule};

const SECOND: i64 = 1000;
const MINUTE: i64 = 60 * SECOND;
const HISTORY: i64 = 180 * MINUTE;
const ORDERS_PER_SECOND: i64 = 25;
const CLICKS_PER_SECOND: i64 = 30_000;

/// The demo cluster's topics and groups.
pub struct Shop {
    /// When the demo started. The shop's history reaches back from here.
    pub opened: i64,
    pub topics: Vec<Arc<Topic>>,
    pub groups: Vec<Arc<Group>>,
}

impl Shop {
    pub fn open(opened: i64) -> Self {
        let steady = |per_second| Schedule::new(opened - HISTORY, per_second);
        let orders = steady(ORDERS_PER_SECOND);
        let updates = steady(2);
        let cleaned = updates.count_before(opened - 10 * MINUTE);
        let topics = [
            Topic::new("orders", events::ORDER_PARTITIONS, orders, events::order),
            Topic::new("payments", 12, orders.after(1200), events::payment),
            Topic::new("shipments", 6, orders.only(events::SHIPPED).after(40 * SECOND), events::shipment),
            Topic::new("orders.dlq", 1, orders.only(events::ABANDONED).after(events::GIVE_UP), events::dead_letter),
            Topic::new("customers", events::CUSTOMER_PARTITIONS, updates, events::customer_update)
                .with_cleanup(Cleanup::compacted(cleaned, events::updated_customer)),
            Topic::new("clicks", 24, steady(CLICKS_PER_SECOND), events::click)
                .with_cleanup(Cleanup::Expire { after: 10 * MINUTE }),
            Topic::new("invoices", 6, orders.only(events::SHIPPED).after(45 * SECOND), encoded::invoice),
            Topic::new("stock", 6, orders.only(events::SHIPPED).after(30 * SECOND), encoded::stock_move),
        ];
        let mut topics = Vec::from(topics.map(Arc::new));
        let groups = Vec::from(groups::all(opened).map(Arc::new));
        topics.push(Arc::new(Topic::of_commits(CommitLog::all(&topics, &groups, opened))));
        Self { opened, topics, groups }
    }

    pub fn topic(&self, name: &str) -> Option<&Topic> {
        self.topics.iter().map(Arc::as_ref).find(|topic| topic.name == name)
    }

    pub fn group(&self, name: &str) -> Option<&Group> {
        self.groups.iter().map(Arc::as_ref).find(|group| group.name == name)
    }
}
