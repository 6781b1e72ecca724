use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::*;
use crate::projection::{
    Group, GroupKind, GroupOffsets, Groups, Member, Offsets, PartitionOffsets, Snapshot, Standstill, Trend,
};

/// A group with one member and one partition, whose commit has stood at `committed` for a minute.
fn headway(committed: i64, end_then: i64, end_now: i64, lags: &[f32]) -> Headway {
    let (name, since) = (Arc::<str>::from("g"), Instant::now());
    let member = Member { id: "m".into(), client_id: "c".into(), host: "h".into(), assignment: vec![("t".into(), 0)] };
    let group = Group {
        name: name.clone(),
        kind: GroupKind::Classic,
        protocol: "consumer".into(),
        state: Some("Stable".into()),
        coordinator: 1,
        members: Some(vec![member]),
    };
    let partition = PartitionOffsets {
        topic: "t".into(),
        partition: 0,
        committed: Some(committed),
        start: Some(0),
        end: Some(end_now),
        standstill: Some(Standstill { since, end: end_then }),
    };
    let trend = lags.iter().fold(Trend::default(), |trend, &lag| trend.and(Some(lag)));
    let offsets =
        GroupOffsets { read_at: since + Duration::from_secs(60), partitions: vec![partition], trend, error: None };
    let snapshot = Snapshot {
        groups: Some(Arc::new(Groups { by_name: [(name.clone(), Arc::new(group))].into(), partial: false })),
        offsets: Some(Arc::new(Offsets { groups: HashMap::from([(name, Arc::new(offsets))]) })),
        ..Snapshot::default()
    };
    assert!(group_rows(&snapshot, Some("other")).is_empty());
    group_rows(&snapshot, Some("t")).remove(0).headway
}

#[test]
fn a_commit_that_stands_still_while_the_log_grows_is_stuck() {
    assert_eq!(
        headway(10, 20, 90, &[]),
        Headway::Stuck { topic: "t".into(), partition: 0, at_least: Duration::from_secs(60) }
    );
}

#[test]
fn a_group_before_a_commit_marker_is_neither_stuck_nor_behind() {
    assert_eq!(headway(10, 10, 11, &[1.0; 8]), Headway::Unremarkable);
}

#[test]
fn lag_grows_only_if_it_rose_for_longer_than_a_commit_interval() {
    assert_eq!(headway(10, 90, 90, &[10.0, 20.0, 30.0, 40.0, 80.0]), Headway::Growing);
    assert_eq!(headway(10, 90, 90, &[10.0, 40.0, 80.0, 10.0, 40.0, 80.0]), Headway::Unremarkable);
}

#[test]
fn a_total_that_misses_parts_is_marked_and_one_of_nothing_is_blank() {
    let total = |parts: &[Option<u64>]| parts.iter().copied().collect::<Total>();
    assert_eq!(total(&[Some(1), Some(2)]), Total { value: Some(3), partial: false });
    assert_eq!(total(&[Some(1), None]), Total { value: Some(1), partial: true });
    assert_eq!(total(&[None]), Total { value: None, partial: true });
}
