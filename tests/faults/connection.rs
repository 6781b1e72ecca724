//! Replies that stop halfway, on the records' connection and on the admin one.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use kafka_protocol::messages::ApiKey;
use serde_json::json;

use crate::run;
use crate::support::klane::{Demo, Klane, Run};
use crate::support::lab::{self, Topic, value};
use crate::support::proxy::{self, Break};

/// Each gives the same whenever it is run.
const READS: [&str; 5] = [
    "read orders @offset<4 -p 0 -p 1 -p 2 --oldest",
    "search orders @offset<40 -p 0 -p 1 -p 2",
    "search orders @offset<40 -p 0 -p 1 -p 2 --count",
    "export orders @offset<40 -p 0 -p 1 -p 2",
    "get orders 1 7",
];
const IMPATIENT: &str = "[tuning]\nrequest_timeout = '700ms'\nconsume_timeout = '700ms'\nretry_timeout = '1s'";
const PATIENT: &str = "[tuning]\nrequest_timeout = '60s'\nconsume_timeout = '60s'";

/// Breaks the replies whose turn among those of their kind is chosen, and counts them.
fn behind(
    bootstrap: &str,
    how: Break,
    is_chosen: impl Fn(ApiKey, usize) -> bool + Send + Sync + 'static,
) -> (Klane, Arc<AtomicUsize>) {
    let broken = Arc::new(AtomicUsize::new(0));
    let seen = Arc::new(Mutex::new(vec![]));
    let is_chosen = Arc::new(is_chosen);
    let klane = Klane::behind(bootstrap, |broker| {
        let broken = broken.clone();
        let seen = seen.clone();
        let is_chosen = is_chosen.clone();
        proxy::breaking(broker, move |key, _| {
            let mut seen = seen.lock().unwrap();
            let turn = seen.iter().filter(|&&earlier| earlier == key).count();
            seen.push(key);
            is_chosen(key, turn).then(|| (broken.fetch_add(1, Relaxed), how).1)
        })
    });
    (klane, broken)
}

fn lines(run: &Run) -> BTreeSet<&str> {
    let lines = BTreeSet::from_iter(run.stdout.lines());
    assert_eq!(lines.len(), run.stdout.lines().count(), "a record came twice: {run:?}");
    lines
}

#[track_caller]
fn is_whole_or_says_not(run: &Run, whole: &Run, what: &str) {
    let codes = Vec::from_iter(run.messages("error").iter().map(|error| error["code"].to_string()));
    match run.status {
        Some(0) => assert_eq!(lines(run), lines(whole), "{what}"),
        Some(2) => assert!(codes == [r#""timeout""#] || codes == [r#""unreachable""#], "{what}: {run:?}"),
        Some(3) => {
            let summary = run.summary();
            let reasons = Vec::from_iter(summary["gaps"].as_array().unwrap().iter().map(|gap| &gap["reason"]));
            assert!(summary["complete"] == false && !reasons.is_empty(), "{what}: {summary}");
            assert!(reasons.iter().all(|&it| it == "timeout" || it == "unavailable"), "{what}: {summary}");
            assert!(what.contains("--count") || lines(run).is_subset(&lines(whole)), "{what}: {run:?}");
        }
        _ => panic!("{what}: {run:?}"),
    }
}

/// The first reply of each kind, a later one, and all from the second on.
fn reads_are_whole_or_say_not(how: Break) {
    let demo = Demo::start();
    let bootstrap = &demo.bootstrap;
    let keys = [ApiKey::ApiVersions, ApiKey::Metadata, ApiKey::ListOffsets, ApiKey::Fetch];
    for line in READS {
        let whole = &run(&demo.klane().config(PATIENT), line).exits(0);
        let broken = &AtomicUsize::new(0);
        std::thread::scope(|scope| {
            for key in keys {
                scope.spawn(move || {
                    for turns in [0..1, 2..3, 1..usize::MAX] {
                        let what = format!("{line}, with a {how:?} of {key:?} {turns:?}");
                        let (klane, count) = behind(bootstrap, how, move |it, turn| it == key && turns.contains(&turn));
                        is_whole_or_says_not(&run(&klane.config(IMPATIENT), line), whole, &what);
                        broken.fetch_add(count.load(Relaxed), Relaxed);
                    }
                });
            }
        });
        assert!(broken.load(Relaxed) >= keys.len(), "{line}");
    }
}

#[test]
fn a_read_with_a_cut_reply_is_whole_or_says_what_it_lacks() {
    reads_are_whole_or_say_not(Break::Cut);
}

#[test]
fn a_read_with_a_stalled_reply_is_whole_or_says_what_it_lacks() {
    reads_are_whole_or_say_not(Break::Stall);
}

#[test]
fn cut_fetches_are_made_again() {
    let demo = Demo::start();
    let (klane, broken) = behind(&demo.bootstrap, Break::Cut, |key, turn| key == ApiKey::Fetch && turn < 4);
    let survived = run(&klane.config(PATIENT), READS[1]).exits(0);
    assert_eq!((survived.stdout, broken.load(Relaxed)), (run(&demo.klane().config(PATIENT), READS[1]).stdout, 4));
}

#[test]
fn a_cut_first_reply_is_not_taken_for_a_wish_for_a_login_and_the_next_broker_is_asked() {
    let demo = Demo::start();
    let (klane, _) = behind(&demo.bootstrap, Break::Cut, |key, turn| key == ApiKey::Metadata && turn == 0);
    run(&klane.config(PATIENT), READS[4]).exits(0);
    let (klane, _) = behind(&demo.bootstrap, Break::Cut, |key, _| key == ApiKey::Metadata);
    run(&klane, READS[4]).fails("unreachable", &["was lost"]);
}

#[test]
fn figures_that_lack_a_reply_are_partial() {
    let demo = Demo::start();
    for how in [Break::Cut, Break::Stall] {
        let lacking = |key, line| run(&behind(&demo.bootstrap, how, move |it, _| it == key).0.config(IMPATIENT), line);
        let topic = lacking(ApiKey::ListOffsets, "topic orders").exits(3).row();
        assert_eq!(json!([topic["records"], topic["partial"]]), json!([null, true]), "{how:?}");
        for key in [ApiKey::OffsetFetch, ApiKey::ListOffsets] {
            let group = lacking(key, "group billing").exits(3).row();
            assert_eq!(json!([group["lag"], group["partial"]]), json!([null, true]), "{how:?} of {key:?}");
        }
        let groups = lacking(ApiKey::ListGroups, "groups");
        assert!(matches!(groups.status, Some(2 | 3)), "{how:?}: {groups:?}");
    }
}

#[test]
fn a_sync_keeps_what_came_and_the_next_reads_the_rest() {
    let demo = Demo::start();
    let sync = "index sync orders.dlq";
    let search = "search orders.dlq @offset<50";
    let whole = run(&demo.klane().config(PATIENT), search).exits(0);
    for how in [Break::Cut, Break::Stall] {
        let (klane, _) = behind(&demo.bootstrap, how, |key, turn| key == ApiKey::Fetch && turn > 0);
        let klane = klane.config(IMPATIENT);
        let mended = demo.klane().config(PATIENT);
        let data = format!("--data-dir {}", klane.data_dir().display());
        // Replies are small, so that the first leaves some to be read.
        let kept = run(&klane, &format!("{sync} -X max.partition.fetch.bytes=2000")).exits(3).row()["records"].clone();
        assert_eq!(run(&mended, &format!("{search} {data}")).exits(0).stdout, whole.stdout, "{how:?}");
        let rest = run(&mended, &format!("{sync} {data}")).exits(0).row();
        assert_eq!(kept.as_u64().unwrap() + rest["added"].as_u64().unwrap(), rest["records"], "{how:?}");
        let indexed = run(&mended, &format!("{search} {data}")).exits(0);
        assert_eq!((&indexed.stdout, &indexed.summary()["scanned"]), (&whole.stdout, &json!(0)), "{how:?}");
    }
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_tail_loses_and_repeats_nothing() {
    /// More than a reply with no record in it.
    const VALUE_BYTES: usize = 2_000;
    let topic = Topic::placed("broken-tail", &[&[1]]);
    let producer = lab::producer(&[]);
    let fates = Arc::new(Mutex::new(Vec::new()));
    let map = proxy::through(&lab::listener(1, 0), |broker| {
        let fates = fates.clone();
        proxy::breaking(broker, move |key, bytes| {
            (key == ApiKey::Fetch && bytes > VALUE_BYTES).then(|| fates.lock().unwrap().pop())?
        })
    });
    let tail = lab::klane().follow(&[&topic.name, &map[0], "-n", "9", "-X", "socket.timeout.ms=2000"]);
    for (round, breaks) in [&[Break::Cut][..], &[Break::Stall], &[Break::Cut; 3]].into_iter().enumerate() {
        fates.lock().unwrap().extend(breaks);
        topic.produce_by(&producer, vec![value("x".repeat(VALUE_BYTES)); 3]);
        assert_eq!([0; 3].map(|_| tail.row()["offset"].clone()), [0, 1, 2].map(|place| round * 3 + place));
        assert!(fates.lock().unwrap().is_empty());
    }
    assert_eq!(tail.finish().exits(0).summary()["complete"], true);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_dead_broker_behind_a_tunnel_is_unavailable_with_tls_or_without() {
    const SASL_TLS: u16 = 3;
    let topic = Topic::placed("tunnelled", &[&[1], &[2]]);
    topic.produce([value("a"), value("b").to(1)]);
    let login = format!(
        " -X security.protocol=sasl_ssl -X sasl.mechanism=PLAIN -X sasl.username=admin -X sasl.password=admin-secret \
         -X ssl.ca.location={}",
        lab::certificate("ca.pem")
    );
    for (port, login) in [(0, ""), (SASL_TLS, &login)] {
        let line = format!("read {} --broker-map={}={}{login}", topic.name, lab::listener(2, port), proxy::dead_end());
        let page = run(&Klane::at(&lab::listener(1, port)).config(PATIENT), &line).exits(3);
        assert_eq!((page.places(), &page.summary()["gaps"][0]["reason"]), (vec![(0, 0)], &json!("unavailable")));
    }
}
