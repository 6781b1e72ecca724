//! History and saved searches, on the demo.

use rustix::process::Signal;
use serde_json::json;

use crate::support::eventually;
use crate::support::klane::{Demo, Klane};

const QUICK: &str = "[history]\nsample_period = '100ms'\n[tuning]\nend_offsets_period = '100ms'";

#[test]
fn history_outlives_a_kill_passes_to_another_klane_and_is_read_with_the_cluster_gone() {
    let demo = Demo::start();
    let klane = demo.klane().config(QUICK);
    let orders = || klane.run(&["history", "topic", "orders", "--since", "-10m", "--points", "10"]).exits(3);
    let first = klane.spawn(&["history", "record"]);
    first.message(|message| message["recording"] == true);
    eventually("a rate is stored", || orders().rows()[9]["mean"].as_f64().filter(|rate| *rate > 0.0));
    let second = klane.spawn(&["history", "record"]);
    second.message(|message| message["recording"].is_boolean());
    first.signal(Signal::KILL);
    first.finish();
    let measured = || orders().column("measured_ms").iter().filter_map(|it| it.as_u64()).sum::<u64>();
    let before = measured();
    eventually("the second records", || (measured() > before + 200).then_some(()));
    drop((second, demo));

    let run = orders();
    assert_eq!(run.rows()[0]["mean"], json!(null));
    assert!(run.column("mean").iter().any(|mean| mean.as_f64() > Some(0.0)));
    assert_eq!(run.summary()["complete"], false);
    run.warning("unreachable");
}

#[test]
fn a_newer_history_halts_alone() {
    let demo = Demo::start();
    let klane = demo.klane();
    klane.run(&["changed"]).exits(3);
    let mut folders = klane.data_dir().join("history").read_dir().unwrap().map(|entry| entry.unwrap().path());
    std::fs::write(folders.find(|path| path.is_dir()).unwrap().join("format.json"), r#"{"version":9}"#).unwrap();
    for command in [&["changed"][..], &["history", "record"], &["history", "group", "billing"]] {
        klane.run(command).fails("history", &["format 9", "Upgrade"]);
    }
    klane.ok(&["groups"]);
}

#[test]
fn a_search_is_saved_with_no_cluster_and_runs_like_any_other() {
    let klane = Klane::new(&[]);
    let demo = Demo::start();
    klane.ok(&["saved", "add", "first few", "orders", "@offset<3"]);
    klane.run(&["saved", "add", "first few", "orders", "other"]).fails("exists", &["--replace"]);
    klane.run(&["saved", "add", "broken", "orders", "(a"]).exits(2);
    assert_eq!(klane.ok(&["saved"]).row(), json!({"name": "first few", "topics": ["orders"], "query": "@offset<3"}));

    let found = klane.ok(&["-b", &demo.bootstrap, "saved", "run", "first few", "--oldest", "-n", "2"]);
    assert_eq!(found.rows().len(), 2);
    assert_eq!(found.stdout, demo.klane().ok(&["search", "orders", "@offset<3", "--oldest", "-n", "2"]).stdout);
    klane.run(&["saved", "remove", "first fwe"]).fails("not_found", &["first few"]);
    klane.ok(&["saved", "remove", "first few"]);
    assert!(klane.ok(&["saved"]).rows().is_empty());
}

#[test]
fn bad_times_and_settings_are_refused() {
    let demo = Demo::start();
    let klane = demo.klane();
    klane.run(&["changed", "--since", "soon"]).fails("bad_time", &["--since"]);
    klane.run(&["history", "topic", "a", "--since", "+1h"]).fails("usage", &["past"]);
    klane.run(&["-g", "billing", "groups"]).fails("usage", &["terminal UI"]);
    klane.config("[history]\nsample_period = '1h'").run(&["changed"]).fails("bad_config", &["60s"]);
}
