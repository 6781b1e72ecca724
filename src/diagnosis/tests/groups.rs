use super::*;
use crate::projection::evidence::{OpenTransaction, StartTime};

pub fn keeps_up(_: usize, _: i64, end: i64, _: i64) -> i64 {
    end - 3
}

pub fn stalls(_: usize, commit: i64, _: i64, _: i64) -> i64 {
    commit
}

pub fn first_stands(partition: usize, commit: i64, end: i64, _: i64) -> i64 {
    if partition == 0 { commit } else { end - 3 }
}

/// Partition 0 has been stalled for twelve minutes before anybody watched.
pub fn found_standing(partitions: i32) -> Scene {
    let mut scene = Scene::new(partitions);
    scene.commits[0] -= 720 * RATE;
    scene
}

#[test]
fn a_commit_that_stops_is_stuck_after_the_patience_and_since_an_exact_time() {
    let mut scene = Scene::new(1);
    scene.run(20, keeps_up).raises_nothing(28, stalls);
    let stopped = scene.now_ms() - 28_000;
    let found = scene.run(6, stalls).findings();
    assert_eq!((found.len(), found[0].kind, found[0].severity), (1, FindingKind::Stuck, Severity::Critical));
    assert_eq!(found[0].text.since.unwrap().onset, StartTime { millis: stopped, is_exact: true });
    assert!(found[0].text.evidence.contains(&"it belongs to worker-0 on 192.0.2.0".to_owned()));
    assert_eq!(scene.row().status, GroupStatus::Stuck { partition: 0, at_least: Duration::from_secs(34) });
    assert_eq!(scene.run(2, keeps_up).kinds(), [""; 0]);
}

#[test]
fn a_partition_found_standing_is_stuck_once_the_others_show_a_rhythm_and_says_at_least() {
    let found = found_standing(3).run(12, first_stands).findings();
    assert_eq!(found.len(), 1);
    assert_eq!(found[0].text.summary, "stuck on orders p0 for at least 10s; the record there is 12m old");
}

#[test]
fn a_late_read_does_not_change_the_verdict() {
    for late in 0..4 {
        let mut scene = found_standing(3);
        for read in 0..4 {
            assert_eq!(scene.kinds(), [""; 0], "before read {read}");
            scene.delay += Duration::from_millis(if read == late { 900 } else { 0 });
            scene.run(2, first_stands).probe(None, None);
        }
        assert_eq!(scene.kinds(), ["stuck"], "read {late} was late");
    }
}

#[test]
fn since_when_comes_from_the_commit_log_or_history_where_they_know_more() {
    let mut scene = found_standing(1);
    scene.run(4, stalls);
    assert_eq!((scene.kinds(), scene.notes()), (vec![], vec!["undecided"]));
    let onset = StartTime { millis: scene.now_ms() - 700_000, is_exact: true };
    scene.probe(None, Some(LoggedCommit { onset, repeats: 140, usual_pause: Some(Duration::from_secs(5)) }));
    let text = scene.findings().remove(0).text;
    assert_eq!(text.since.unwrap().words("T"), "since T, from __consumer_offsets");
    assert!(text.summary.starts_with("stuck on orders p0 for 11m"), "{text:?}");

    let mut scene = found_standing(3);
    scene.run(12, first_stands);
    let backlogs = Arc::get_mut(scene.evidence.backlogs.get_mut("billing").unwrap()).unwrap();
    backlogs[0].remembered = Some(StartTime { is_exact: false, ..onset });
    assert_eq!(scene.findings()[0].text.since.unwrap().words("T"), "since at least T, from klane's history");
}

#[test]
fn an_old_commit_has_kept_nothing_waiting_before_a_record_came() {
    let mut scene = Scene::new(1);
    scene.run(4, stalls);
    let onset = StartTime { millis: scene.now_ms() - 86_400_000, is_exact: true };
    scene.probe(None, Some(LoggedCommit { onset, repeats: 9000, usual_pause: Some(Duration::from_secs(5)) }));
    assert_eq!((scene.kinds(), scene.notes()), (vec![], vec![]));
}

#[test]
fn a_consumer_that_commits_rarely_raises_nothing_wherever_the_watch_begins() {
    for (interval, phase) in [(60, 0), (300, 10), (300, 290), (600, 300)] {
        let mut scene = Scene::new(2);
        scene.commits.iter_mut().for_each(|commit| *commit -= phase * RATE);
        let consume = |_, commit, end, second: i64| if (second + phase) % interval == 0 { end - 3 } else { commit };
        scene.raises_nothing(5 * interval, consume);
        assert_eq!(scene.notes(), [""; 0], "its rhythm is known by now");
        assert_eq!(scene.run(4 * interval, stalls).kinds(), ["stuck"]);
    }
}

#[test]
fn with_no_rhythm_known_only_a_very_long_standstill_is_a_finding_and_it_claims_no_more() {
    let mut scene = found_standing(1);
    scene.raises_nothing(880, stalls);
    assert_eq!(scene.undecided_reason(), Some(UndecidedReason::Standstill));
    let found = scene.run(40, stalls).findings();
    assert_eq!((found[0].kind, found[0].severity), (FindingKind::Stalled, Severity::Warning));
}

#[test]
fn an_idle_topic_raises_nothing_even_behind_a_marker_or_an_aborted_transaction() {
    for left in [0, 1, 6] {
        let mut scene = Scene::new(1);
        scene.run(20, keeps_up).is_written = false;
        scene.raises_nothing(2000, |_, _, end, _| end - left);
        scene.probe(Some(NextRecord::Nothing { end: scene.end }), None);
        assert_eq!((scene.row().behind, scene.notes()), (Some(Duration::ZERO), vec![]));
        // The first records after the lull wait for the next commit like any others.
        scene.is_written = true;
        scene.raises_nothing(10, stalls);
    }
}

#[test]
fn one_record_at_the_end_of_an_idle_topic_can_be_what_it_is_stuck_at() {
    let mut scene = Scene::new(1);
    scene.run(20, keeps_up).is_written = false;
    scene.run(60, |_, _, end, _| end - 1).probe(None, None);
    assert_eq!(scene.kinds(), ["stuck"]);
}

#[test]
fn a_member_that_works_off_its_partitions_in_turn_is_not_stuck() {
    let mut scene = Scene::new(3);
    let members = scene.group.members.as_mut().unwrap();
    let second = members.remove(1).assignment;
    members[0].assignment.extend(second);
    scene.commits[..2].fill(0);
    scene.raises_nothing(120, |partition, commit, end, _| [commit, commit + 100, end - 3][partition]);
    assert!(scene.notes().contains(&"waiting"));
}

#[test]
fn a_slow_group_falls_behind_and_a_fast_one_says_when_it_catches_up() {
    let mut scene = Scene::new(1);
    scene.raises_nothing(80, |_, commit, _, _| commit + 14);
    let found = scene.run(220, |_, commit, _, _| commit + 14).findings();
    assert_eq!(found[0].text.summary, "falling behind: reads 7.0/s of 10/s, now 1m behind");
    assert_eq!(scene.row().status, GroupStatus::Growing);

    // Of 900 records, 300 are made good, at 10 a second.
    scene.run(30, |_, commit, _, _| commit + 40);
    let forecast = scene.row().forecast.unwrap();
    assert!((55..70).contains(&forecast.catch_up().unwrap().as_secs()), "{forecast:?}");
    assert_eq!(scene.kinds(), [""; 0]);
}

#[test]
fn a_group_with_no_members_is_a_finding_only_if_records_wait_and_it_ever_had_any() {
    let mut scene = Scene::new(2);
    (scene.group.members, scene.is_written) = (Some(Vec::new()), false);
    scene.raises_nothing(100, |_, _, end, _| end - 1);
    scene.is_written = true;
    assert_eq!(scene.run(60, stalls).kinds(), ["no-members"]);

    let mut by_hand = Scene::new(2);
    (by_hand.group.members, by_hand.group.protocol) = (Some(Vec::new()), String::new());
    by_hand.raises_nothing(600, |_, commit, end, second| if second % 120 == 0 { end } else { commit });
}

#[test]
fn a_rebalance_is_a_note_until_it_lasts() {
    let mut scene = Scene::new(1);
    scene.group.state = Some("PreparingRebalance".into());
    scene.raises_nothing(20, keeps_up);
    assert_eq!(scene.notes(), ["rebalancing"]);
    assert_eq!(scene.run(14, keeps_up).kinds(), ["rebalancing"]);
}

#[test]
fn a_partition_that_nobody_holds_is_a_finding_but_a_dropped_topic_is_not() {
    let mut scene = found_standing(2);
    scene.group.members.as_mut().unwrap()[0].assignment.clear();
    assert_eq!((scene.run(12, first_stands).kinds(), scene.notes()), (vec!["unassigned"], vec!["idle-members"]));

    let mut scene = found_standing(1);
    scene.group.members.as_mut().unwrap()[0].assignment = vec![("payments".into(), 0)];
    scene.raises_nothing(1000, stalls);
    assert_eq!(scene.notes(), ["unassigned"]);
}

#[test]
fn one_member_with_most_of_a_lag_that_stays_is_named() {
    let found = found_standing(3)
        .run(20, |partition, commit, end, _| if partition == 0 { commit + 20 } else { end - 3 })
        .findings();
    assert_eq!(found.len(), 1);
    assert_eq!(found[0].text.summary, "worker-0 on 192.0.2.0 has 99% of the lag");
}

#[test]
fn retention_is_counted_down_and_what_it_took_is_counted() {
    let mut scene = found_standing(1);
    scene.configs = vec![("cleanup.policy", "delete"), ("retention.ms", "1000000")];
    assert_eq!(scene.run(10, stalls).kinds(), [""; 0]);
    let found = scene.run(30, stalls).findings();
    assert_eq!(found[0].text.summary, "retention may delete unread records of orders p0 in 4m");
    scene.configs[0].1 = "compact";
    assert_eq!(scene.kinds(), [""; 0]);
    scene.start = scene.commits[0] + 250;
    assert_eq!(scene.run(2, stalls).findings()[0].text.summary, "up to 250 records deleted before it committed them");
}

#[test]
fn a_group_behind_an_open_transaction_is_not_blamed() {
    let mut scene = found_standing(3);
    scene.run(12, first_stands);
    let offset = scene.commits[0];
    let end = scene.end;
    let first_seen_ms = scene.now_ms() - 600_000;
    scene.evidence.transactions.push(OpenTransaction {
        topic: "orders".into(),
        partition: 0,
        offset,
        end,
        first_seen_ms,
        was_seen_to_begin: false,
        holder: None,
    });
    assert_eq!(scene.kinds(), ["open-transaction"]);
    assert!(scene.notes().contains(&"waiting"));
}

#[test]
fn a_record_is_passed_only_by_a_commit_beyond_it() {
    let mut scene = Scene::new(1);
    let snapshot = scene.run(2, |_, _, _, _| 500).snapshot();
    let stalls = |offset| readers(&snapshot, "orders", 0, offset).remove(0).words();
    assert_eq!([499, 500, 700].map(stalls), ["committed past it", "it is the next to be read", "200 before it"]);
    assert!(readers(&snapshot, "payments", 0, 1).is_empty());
}
