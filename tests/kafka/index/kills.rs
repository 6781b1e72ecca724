//! Syncs and merges that are killed at one step after another of their writing.

use std::time::Duration;

use super::*;

const KILLS: usize = 100;
const KILLS_IN_MERGES: usize = 10;
/// So many small segments are merged.
const FAN_IN: usize = 8;

fn sizes(klane: &Klane) -> Vec<(PathBuf, u64)> {
    let sized = |path: PathBuf| path.metadata().map(|metadata| (path, metadata.len())).ok();
    files(&klane.data_dir(), "").into_iter().filter_map(sized).collect()
}

/// Kills a sync once its files have been seen to change so often, or with `None` once it begins a segment.
/// Says whether the kill came before its end.
fn kill_sync(klane: &Klane, topic: &Topic, mut changes: Option<usize>) -> bool {
    let old_drafts = files(&klane.data_dir(), ".draft");
    let mut seen = sizes(klane);
    let mut running = klane.spawn(&["index", "sync", &topic.name]);
    let began = std::time::Instant::now();
    while !running.has_ended() {
        assert!(began.elapsed() < PATIENCE, "the sync hangs");
        let before = std::mem::replace(&mut seen, sizes(klane));
        changes = changes.map(|left| left - usize::from(before != seen));
        let is_new_draft =
            |path: &PathBuf| path.extension().is_some_and(|it| it == "draft") && !old_drafts.contains(path);
        if changes.map_or_else(|| seen.iter().any(|(path, _)| is_new_draft(path)), |left| left == 0) {
            running.signal(Signal::KILL);
            break;
        }
        std::thread::sleep(Duration::from_micros(200));
    }
    let run = running.finish();
    assert!(matches!(run.status, None | Some(0)), "{run:?}");
    run.status.is_none()
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn after_a_hundred_kills_the_index_gives_what_a_scan_gives() {
    let (topic, klane) = filled("index-kills", 100);
    let producer = lab::producer(&[("linger.ms", "0")]);
    let klane = klane.config("[tuning]\nrequest_timeout = '60s'\nconsume_timeout = '60s'");
    let mut random = fastrand::Rng::with_seed(1);
    let mut records = 100;
    let mut kills = 0;
    let mut kills_in_merges = 0;
    let is_merge_due = || files(&klane.data_dir(), ".seg").len() >= FAN_IN;
    for round in 0..400 {
        if kills >= KILLS && kills_in_merges >= KILLS_IN_MERGES {
            break;
        }
        // While a merge is due nothing is added, so a draft can only be the merge's.
        if !is_merge_due() {
            topic.produce_by(&producer, orders(records..records + 1, 2));
            records += 1;
        }
        let old_drafts = files(&klane.data_dir(), ".draft");
        let at_draft = random.u8(..4) < if is_merge_due() { 3 } else { 1 };
        kills += usize::from(kill_sync(&klane, &topic, (!at_draft).then(|| random.usize(1..10))));
        let left_a_draft = files(&klane.data_dir(), ".draft").iter().any(|draft| !old_drafts.contains(draft));
        kills_in_merges += usize::from(left_a_draft && is_merge_due());
        if round % 8 == 7 {
            agrees(&klane, &topic, "status=PAID or id>90");
        }
    }
    assert!(kills >= KILLS && kills_in_merges >= KILLS_IN_MERGES, "{kills} kills, {kills_in_merges} in merges");

    assert_eq!(sync(&klane, &topic, &[]).row()["records"], records);
    for query in ["@key=*", "status=PAID or id>90"] {
        assert_eq!(agrees(&klane, &topic, query), (0, records as u64));
    }
    let segments = files(&klane.data_dir(), ".seg");
    let drafts = files(segments[0].parent().unwrap(), ".draft");
    assert!(drafts.is_empty() && !is_merge_due(), "{drafts:?} {segments:?}");
}
