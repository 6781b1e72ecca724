//! Partitions that are moving, and their throttles.

use insta::assert_snapshot;

use super::fixtures::sound;
use super::*;
use crate::diagnosis::tests::moves::{moving, throttled};
use crate::projection::{ConfigSource, Snapshot};

fn two_moves(now: Instant) -> Snapshot {
    let snapshot = throttled(moving(1, &[[998, 0, 1000, 200], [80, 0, 80, 0]]), ConfigSource::Broker, "0:2,1:2");
    Snapshot { lanes: sound(now).lanes, ..snapshot }
}

#[test]
fn a_move_shows_its_bytes_left_and_time_to_go_and_leads_to_its_partition() {
    let mut app = App::on(two_moves, 80, 18);
    app.enter(":reassignments");
    assert_snapshot!("reassignments", app.screen());
    app.keys("j enter");
    app.shows("MOVING TO");
    assert!(app.selected_line().contains("2: 80 MB left, 20s"), "{}", app.screen());
}
