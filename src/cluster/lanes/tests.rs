//! The loop that runs a lane.

use std::sync::atomic::AtomicBool;

use super::*;
use crate::config::CliOverrides;
use crate::kafka::ClientSettings;

/// Once it has met the trap it can never read again, unless it is made anew.
#[derive(Clone)]
struct Fragile {
    trap: Arc<AtomicBool>,
    is_broken: bool,
}

impl Lane for Fragile {
    const ID: LaneId = LaneId::Topology;

    fn period(_: &Tuning) -> Duration {
        Duration::from_millis(10)
    }

    async fn read(&mut self, _: &LaneContext) -> Result<ReadOutcome, Problem> {
        self.is_broken |= self.trap.load(Relaxed);
        assert!(!self.is_broken, "a secret in a panic");
        Ok(ReadOutcome::Whole)
    }
}

#[tokio::test]
async fn a_lane_that_panics_is_failing_and_then_starts_afresh() {
    let folder = tempfile::tempdir().unwrap();
    let config_file = folder.path().join("config.toml");
    std::fs::write(&config_file, "[clusters.unused]\nbootstrap = '127.0.0.1:1'").unwrap();
    let choices = CliOverrides {
        config_file: Some(config_file),
        data_dir: Some(folder.path().into()),
        ..CliOverrides::default()
    };
    let (settings, _) = ClientSettings::new(&choices.resolve().unwrap().connection).unwrap();
    let client = Arc::new(Client::new(Arc::new(settings), Duration::ZERO));
    let projection = Arc::<Projection>::default();
    let context = Arc::new(LaneContext::new(client, projection.clone(), Tuning::default()));
    let trap = Arc::<AtomicBool>::default();
    tokio::spawn(run(Fragile { trap: trap.clone(), is_broken: false }, context));

    let until = async |state| {
        let mut commits = projection.commits();
        while projection.health(LaneId::Topology).state != state {
            tokio::time::timeout(Duration::from_secs(60), commits.next()).await.unwrap();
        }
        projection.health(LaneId::Topology)
    };
    until(LaneState::Ok).await;
    trap.store(true, Relaxed);
    let health = until(LaneState::Failing).await;
    assert_eq!((health.stale, &*health.error.as_ref().unwrap().cause), (true, "the topology lane broke off"));
    trap.store(false, Relaxed);
    assert!(!until(LaneState::Ok).await.stale);
}
