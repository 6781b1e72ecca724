//! Which groups are undecided, and partitions with no commit.

use super::groups::{first_stands, found_standing, keeps_up, stalls};
use super::*;

const NO_COMMIT: i64 = -1;

/// One member holds every partition.
fn alone(partitions: i32) -> Scene {
    let mut scene = Scene::new(partitions);
    let members = scene.group.members.as_mut().unwrap();
    members[0].assignment = members.iter().flat_map(|member| member.assignment.clone()).collect();
    members.truncate(1);
    scene
}

#[test]
fn a_consumer_that_keeps_up_is_judged_at_every_read() {
    for interval in [2, 6, 20] {
        let mut scene = Scene::new(2);
        for _ in 0..60 {
            scene.run(2, |_, commit, end, second| if second % interval == 0 { end - 3 } else { commit });
            assert_eq!((scene.undecided_reason(), scene.kinds()), (None, vec![]), "every {interval} s");
        }
    }
}

#[test]
fn a_member_that_commits_once_and_hangs_is_never_passed() {
    for is_written in [false, true] {
        let mut scene = found_standing(1);
        scene.is_written = is_written;
        scene.run(2, stalls).run(2, |_, commit, _, _| commit + 5_000);
        for _ in 0..60 {
            assert!(scene.undecided_reason().is_some());
            scene.run(2, stalls);
        }
    }
}

#[test]
fn a_backlog_is_judged_once_three_commits_show_its_trend() {
    let mut scene = found_standing(1);
    let doubts = [(); 6].map(|()| scene.run(2, |_, commit, _, _| commit + 100).undecided_reason());
    let trend = Some(UndecidedReason::Trend);
    assert_eq!(doubts, [Some(UndecidedReason::Standstill), trend, trend, trend, trend, None]);
}

#[test]
fn a_record_with_no_credible_time_is_undecided_until_the_commit_moves() {
    let mut scene = Scene::new(1);
    scene.run(4, stalls).evidence.backlogs.clear();
    scene.probe(Some(NextRecord::Record { millis: Some(scene.now_ms() + 1_800_000) }), None);
    assert_eq!(scene.undecided_reason(), Some(UndecidedReason::Standstill));
    assert_eq!(scene.run(2, keeps_up).undecided_reason(), None);
}

#[test]
fn one_old_offset_is_undecided_until_it_is_known_to_be_a_marker() {
    let mut scene = Scene::new(1);
    (scene.is_written, scene.end, scene.commits[0]) = (false, 10, 9);
    assert_eq!(scene.run(4, stalls).undecided_reason(), Some(UndecidedReason::Standstill));
    scene.probe(Some(NextRecord::Nothing { end: 10 }), None);
    assert_eq!(scene.undecided_reason(), None);
}

#[test]
fn a_member_that_hangs_before_its_first_commit_is_undecided_and_then_stalled_if_records_come() {
    let mut scene = alone(2);
    scene.commits.fill(NO_COMMIT);
    scene.is_written = false;
    scene.raises_nothing(1000, stalls);
    assert_eq!((scene.undecided_reason(), scene.notes()), (Some(UndecidedReason::NoCommit), vec!["undecided"]));
    scene.is_written = true;
    assert_eq!((scene.run(904, stalls).kinds(), scene.undecided_reason()), (vec!["stalled"], None));
}

#[test]
fn a_partition_with_no_commit_is_stuck_if_it_grows_while_the_others_keep_up() {
    let mut scene = alone(3);
    scene.commits[0] = NO_COMMIT;
    assert_eq!(scene.run(20, first_stands).undecided_reason(), Some(UndecidedReason::NoCommit));
    let found = scene.run(16, first_stands).findings();
    assert_eq!(found[0].text.summary, "stuck on orders p0 for at least 34s, before its first commit there");
}

#[test]
fn a_new_group_is_measured_against_the_writes_to_all_its_partitions() {
    let mut scene = alone(6);
    scene.commits = [vec![100], vec![NO_COMMIT; 5]].concat();
    let found = scene.run(16, |partition, commit, _, _| if partition == 0 { commit + 74 } else { commit }).findings();
    assert_eq!((found.len(), scene.undecided_reason()), (1, None));
    assert!(found[0].text.summary.starts_with("falling behind: reads 37/s of 60/s"), "{found:?}");
}

#[test]
fn a_backlog_is_not_judged_without_its_topics_retention() {
    let mut scene = found_standing(1);
    scene.run(20, |_, commit, _, _| commit + 20);
    let snapshot = Snapshot { configs: None, ..scene.snapshot() };
    let gaps = |check| Vec::from_iter(findings(&snapshot, &check).coverage.gaps.iter().map(|gap| gap.what));
    assert_eq!(gaps(CheckOptions::listing(0)), ["retention"]);
    assert_eq!(gaps(CheckOptions { ignored: vec![FindingKind::Expiring], ..CheckOptions::listing(0) }), [""; 0]);
}

#[test]
fn a_check_of_one_group_says_nothing_of_the_others() {
    let snapshot = Scene::new(1).abandoned_by(3);
    let found = findings(&snapshot, &CheckOptions { only: Some("g1".into()), ..CheckOptions::listing(9) }).value.listed;
    assert_eq!(Vec::from_iter(found.iter().map(|it| it.subject.name())), ["g1"]);
}

#[test]
fn a_group_is_undecided_until_its_commits_are_read() {
    assert_eq!(Scene::new(1).row().progress(), Some("undecided"));
    assert_eq!(Scene::new(1).run(2, keeps_up).row().progress(), Some("normal"));
}

#[test]
fn one_read_is_enough_to_look_into_a_members_only_backlog() {
    let unprobed = |backlogs: usize| {
        let mut scene = alone(3);
        scene.commits[..backlogs].fill(0);
        suspects(&scene.run(2, stalls).snapshot(), PATIENCE).remove(0).unprobed.len()
    };
    assert_eq!([1, 2].map(unprobed), [1, 0]);
}
