//! What only a long-running engine does, on the demo cluster.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::config::CliOverrides;
use crate::engine::Engine;
use crate::engine::index::{Policy, SyncMode, SyncRequest};
use crate::payload::Formats;
use crate::query::Query;
use crate::records::{IndexUse, Selection};

#[test]
fn an_auto_index_follows_its_topic_and_serves_the_prompt() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let home = tempfile::TempDir::new().unwrap();
    let demo = runtime.block_on(crate::demo::start()).unwrap();
    let config = home.path().join("config.toml");
    std::fs::write(&config, "[index]\nsync_period = \"10ms\"\n[tuning]\nend_offsets_period = \"200ms\"").unwrap();
    let bootstrap = Some(demo.bootstrap());
    let data_dir = Some(home.path().to_owned());
    let choices = CliOverrides { bootstrap, data_dir, config_file: Some(config), ..CliOverrides::default() };
    let engine = Engine::new(choices.resolve().unwrap(), runtime.handle()).unwrap();
    let policy = Some(Policy { sync: SyncMode::Auto, max_records: Some(100), ..Policy::default() });
    let request = SyncRequest { topic: "orders".into(), policy, ..SyncRequest::default() };
    assert_eq!(runtime.block_on(engine.sync_index(request)).unwrap().records, 100);

    assert_eq!(engine.complete_query("orders", "stat")[0].text, "status");
    let query = Some(Arc::new(Query::parse("status=PAID", 0).unwrap()));
    let selection =
        Selection { topics: vec!["orders".into()], query, index: IndexUse::Offline, ..Selection::default() };
    assert!(engine.answers_from_index(&selection));
    assert!(!engine.answers_from_index(&Selection { topics: vec!["clicks".into()], ..selection }));

    let synced = || engine.indexes().topics["orders"].synced_ms;
    let first = synced();
    let give_up = Instant::now() + Duration::from_secs(90);
    engine.run_lanes();
    engine.run_indexer();
    while synced() == first {
        assert!(Instant::now() < give_up, "no slice ran: {:?}", engine.indexes().topics["orders"].problem);
        std::thread::sleep(Duration::from_millis(50));
    }

    let last = engine.snapshot().watermarks.unwrap().topics["orders"].partitions[0].end.unwrap() - 1;
    let spots = vec![(0, last - 2), (0, last), (0, i64::MAX - 1)];
    let hits = runtime.block_on(engine.fetch_hits("orders", spots, &Formats::default())).unwrap();
    assert_eq!(hits.iter().map(|hit| hit.offset).collect::<Vec<_>>(), [last - 2, last]);
}
