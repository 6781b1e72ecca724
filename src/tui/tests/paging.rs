//! Endless scrolling, on the real engine and the demo cluster.

use super::*;
use crate::config::CliOverrides;
use crate::engine::Engine;
use crate::model::time;
use crate::records::{Order, Start};
use crate::tui::state::Scope;

type Place = (i32, i64);

struct Rig {
    app: App,
    engine: Engine,
    scope: Scope,
    _demo: crate::demo::Demo,
    runtime: tokio::runtime::Runtime,
}

impl Rig {
    /// Two minutes of orders, which are 3,000, with room in memory for about 200.
    fn new() -> Self {
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let demo = runtime.block_on(crate::demo::start()).unwrap();
        let config = tempfile::NamedTempFile::new().unwrap();
        let choices = CliOverrides {
            bootstrap: Some(demo.bootstrap()),
            config_file: Some(config.path().into()),
            data_dir: Some("/nonexistent".into()),
            ..CliOverrides::default()
        };
        let mut settings = choices.resolve().unwrap();
        // A page that timed out on a busy machine would rightly come in another order.
        settings.tuning.consume_timeout = Duration::from_secs(300);
        let engine = Engine::new(settings, runtime.handle()).unwrap();
        let mut scope = Scope::of(vec!["orders".into()]);
        let until = time::now_ms() - 60_000;
        (scope.selection.since, scope.selection.until) = (Some(until - 120_000), Some(until));
        let mut app = App::empty(80, 24);
        app.state.setup.tuning.page_bytes = 60_000;
        app.state.browse(scope.clone(), Order::Newest, Start::Edge);
        app.wait(0);
        Self { app, engine, scope, _demo: demo, runtime }
    }

    /// The whole list, by one read.
    fn expected(&self) -> Vec<Place> {
        let request = ReadRequest { limit: None, byte_limit: None, ..self.app.last_read().1 };
        let mut job = self.engine.read(ReadRequest { selection: self.scope.selection.clone(), ..request });
        let mut places = Vec::new();
        while let Some(event) = self.runtime.block_on(job.next()) {
            if let ReadEvent::Records(records) = event {
                places.extend(records.iter().map(|record| (record.partition, record.offset)));
            }
        }
        places
    }

    /// Presses keys, carries out the reads that follow, and returns the selected record and its row number.
    fn after(&mut self, keys: &str) -> (Place, Option<u64>) {
        self.app.keys(keys);
        while let Some(effect) = self.app.effects.pop() {
            let Effect::Read(id, request) = effect else { continue };
            let mut job = self.engine.hits(request);
            while let Some(event) = self.runtime.block_on(job.next()) {
                self.app.send(Event::Read(id, event));
            }
        }
        let browser = self.app.state.browser().unwrap();
        assert!(browser.window.rows.len() < 400, "{} rows in memory", browser.window.rows.len());
        (browser.selected().map(|record| (record.partition, record.offset)).unwrap(), browser.position())
    }
}

#[test]
fn scrolling_either_way_agrees_with_one_long_read_in_bounded_memory() {
    let mut rig = Rig::new();
    let expected = rig.expected();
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
    rig.app.enter(&format!(":goto {partition}@{offset}"));
    assert_eq!(rig.after("T").0, expected[1234]);
    assert_eq!(rig.after("3 0 0 k").0, expected[1534]);
}
