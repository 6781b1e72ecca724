//! Sampling, pausing and resuming, on the demo's firehose.

use std::sync::Arc;
use std::time::Duration;

use super::*;
use crate::config::CliOverrides;
use crate::demo::{self, Demo};
use crate::engine::Engine;
use crate::query::Query;
use crate::records::Selection;

struct Watch {
    tail: Tail,
    _keep: (Engine, Demo, tempfile::TempDir),
}

impl Watch {
    async fn firehose(query: Option<&str>) -> Self {
        let demo = demo::start().await.unwrap();
        let folder = tempfile::tempdir().unwrap();
        let config = folder.path().join("config.toml");
        std::fs::write(&config, "[tuning]\nbatch_limit = 20\ninterval = '50ms'\nend_offsets_period = '50ms'").unwrap();
        let config_file = Some(config);
        let data_dir = Some(folder.path().to_owned());
        let choices =
            CliOverrides { bootstrap: Some(demo.bootstrap()), config_file, data_dir, ..CliOverrides::default() };
        let engine = Engine::new(choices.resolve().unwrap(), &tokio::runtime::Handle::current()).unwrap();
        let query = query.map(|query| Arc::new(Query::parse(query, 0).unwrap()));
        let selection =
            Selection { topics: vec!["clicks".into()], partitions: [0].into(), query, ..Selection::default() };
        let tail = engine.tail(TailRequest { selection, start: TailStart::Last(1), delivery: TailDelivery::Sampled });
        Self { tail, _keep: (engine, demo, folder) }
    }

    /// The frames up to and including the first that passes the test.
    async fn until(&mut self, mut test: impl FnMut(&TailFrame) -> bool) -> Vec<TailFrame> {
        let mut frames = Vec::new();
        let collect = async {
            while frames.last().is_none_or(|frame| !test(frame)) {
                match self.tail.next().await {
                    Some(TailEvent::Frame(frame)) => frames.push(frame),
                    other => panic!("{other:?}"),
                }
            }
        };
        tokio::time::timeout(Duration::from_secs(90), collect).await.expect("no such frame came");
        frames
    }

    /// Gives the frames that were on their way, once the pause has let some offsets pile up.
    async fn pause(&mut self) -> Vec<TailFrame> {
        self.tail.pause();
        self.until(|frame| frame.scanned == 0 && frame.records.is_empty() && frame.behind > 1_000).await
    }
}

fn offsets(frames: &[TailFrame]) -> Vec<i64> {
    frames.iter().flat_map(|frame| &frame.records).map(|record| record.offset).collect()
}

#[track_caller]
fn assert_every_offset_is_shown_or_counted(frames: &[TailFrame]) {
    let shown = offsets(frames);
    assert!(shown.is_sorted_by(|a, b| a < b));
    let skipped: u64 = frames.iter().map(|frame| frame.skipped).sum();
    assert_eq!(shown.len() as u64 + skipped, shown[shown.len() - 1].abs_diff(shown[0]) + 1);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn frames_are_bounded_and_every_record_is_shown_or_counted_across_a_jump() {
    let mut watch = Watch::firehose(None).await;
    let mut frames = watch.until(|frame| frame.skipped > 0 && !frame.records.is_empty()).await;
    frames.extend(watch.pause().await);
    watch.tail.resume(Resume::Jump);
    let resumed = watch.until(|frame| !frame.records.is_empty()).await;
    assert!(resumed.iter().map(|frame| frame.skipped).sum::<u64>() > 1_000);
    frames.extend(resumed);
    assert!(frames.iter().all(|frame| frame.records.len() <= 20 && !frame.replaying));
    assert_every_offset_is_shown_or_counted(&frames);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_replay_gives_every_record_since_the_pause() {
    let mut watch = Watch::firehose(None).await;
    let mut frames = watch.until(|frame| frame.skipped > 0 && !frame.records.is_empty()).await;
    frames.extend(watch.pause().await);
    watch.tail.resume(Resume::Replay);
    let mut replayed = 0;
    let resumed = watch.until(|frame| {
        replayed += frame.records.len();
        replayed >= 1_000
    });
    let resumed = resumed.await;
    assert!(resumed.iter().all(|frame| frame.skipped == 0));
    frames.extend(resumed);
    assert_every_offset_is_shown_or_counted(&frames);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_filtered_tail_counts_what_it_jumps_over_as_untested() {
    let mut watch = Watch::firehose(Some("@offset>=0")).await;
    watch.until(|frame| frame.scanned > 0 && frame.skipped > 0).await;
    watch.pause().await;
    watch.tail.resume(Resume::Jump);
    assert!(watch.until(|frame| frame.untested > 0).await.last().unwrap().untested > 1_000);
}
