//! What the demo cluster holds: a small shop's topics and consumer groups.
//!
//! Only what a user changes is stored. Records and commits are functions of their position and the time, so hours of history are there
//! at once and a topic that nobody reads costs nothing. All times are epoch milliseconds.

mod added;
mod encoded;
mod events;
mod groups;
#[cfg(test)]
mod tests;
mod topic;

pub use encoded::{RegisteredSchema, SCHEMAS};
pub use events::Event;
pub use groups::Group;
pub use topic::{Partition, Topic};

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
    pub topics: Vec<Topic>,
    pub groups: Vec<Group>,
}

impl Shop {
    pub fn open(opened: i64) -> Self {
        let steady = |per_second| Schedule::new(opened - HISTORY, per_second);
        let orders = steady(ORDERS_PER_SECOND);
        let updates = steady(2);
        let cleaned = updates.count_before(opened - 10 * MINUTE);
        let topics = vec![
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
        Self { opened, topics, groups: groups::all(opened) }
    }

    pub fn topic(&self, name: &str) -> Option<&Topic> {
        self.topics.iter().find(|topic| topic.name == name)
    }

    pub fn group(&self, name: &str) -> Option<&Group> {
        self.groups.iter().find(|group| group.name == name)
    }
}
