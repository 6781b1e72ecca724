//! Endless scrolling, in the real session on the demo cluster.

use super::session::Rig;
use super::*;
use crate::model::time;
use crate::records::{Order, ReadDeadline, ReadStart};
use crate::tui::state::{RecordList, Scope};
use crate::tui::views::RecordsView;

type Place = (i32, i64);

impl Rig<'_> {
    fn records(&self) -> &RecordsView {
        self.session.state.top().downcast().unwrap()
    }

    /// The whole list, by one read.
    fn expected(&self, runtime: &tokio::runtime::Runtime) -> Vec<Place> {
        let mut job = self.session.connection.as_ref().unwrap().engine.read(ReadRequest {
            selection: self.records().scope.selection.clone(),
            order: Order::Newest,
            start: ReadStart::Edge,
            limit: None,
            byte_limit: None,
            deadline: ReadDeadline::Page,
        });
        let mut places = Vec::new();
        while let Some(event) = runtime.block_on(job.next()) {
            if let ReadEvent::Records(records) = event {
                places.extend(records.iter().map(|record| (record.partition, record.offset)));
            }
        }
        places
    }

    /// Presses keys, waits for the reads that follow, and returns the selected record and its row number.
    fn after(&mut self, keys: &str) -> (Place, Option<u64>) {
        self.press(keys);
        self.wait_until("end of the reads", |rig| rig.records().reading.is_none());
        let view = self.records();
        assert!(view.window.rows.len() < 400, "{} rows in memory", view.window.rows.len());
        (view.selected().map(|record| (record.partition, record.offset)).unwrap(), view.position())
    }
}

#[test]
fn scrolling_either_way_agrees_with_one_long_read_in_bounded_memory() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let mut rig = Rig::new(&runtime, 80, 24);
    // Two minutes of orders, which are 3,000, with room in memory for about 200.
    let mut scope = Scope::of_topic("orders");
    let until = time::now_ms() - 60_000;
    scope.selection.since = Some(until - 120_000);
    scope.selection.until = Some(until);
    rig.session.state.setup.tuning.page_bytes = 60_000;
    rig.session.state.open_records(scope);
    let expected = rig.expected(&runtime);
    let last = expected.len() - 1;
    assert!(last > 2900);
    let moves = [
        ("k", 0),
        ("9 9 9 j", 999),
        ("7 0 0 k", 299),
        ("1 5 0 1 G", 1500),
        ("5 G", 4),
        ("9 9 9 9 j", last),
        ("5 0 0 k", last - 500),
        ("g g", 0),
    ];
    for (keys, row) in moves {
        assert_eq!(rig.after(keys), (expected[row], Some(row as u64)), "after {keys}");
    }
    assert_eq!(rig.after("G").0, expected[last]);
    assert_eq!(rig.after("6 0 0 k").0, expected[last - 600]);
    assert_eq!(rig.after("o").0, expected[last]);
    assert_eq!(rig.after("G").0, expected[0]);

    let (partition, offset) = expected[1234];
    rig.enter(&format!(":goto {partition}@{offset}"));
    assert_eq!(rig.after("T").0, expected[1234]);
    assert_eq!(rig.after("3 0 0 k").0, expected[1534]);
}
