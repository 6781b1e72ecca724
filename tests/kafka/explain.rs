//! `explain` and `shape` on real Kafka, against planted facts and against counts that the test makes itself.

use serde_json::{Value, json};

use crate::mcp::client::Client;
use crate::support::http::Server;
use crate::support::klane::{Klane, Run};
use crate::support::lab::{self, Sent, Topic, value};

const START: i64 = 1_790_000_000_000;

fn sent(number: usize, payload: &Value) -> Sent {
    value(payload.to_string()).to((number % 3) as i32).at(START + number as i64 * 1000).key(format!("o-{number}"))
}

#[track_caller]
fn check_queries(klane: &Klane, topic: &str, run: &Run) {
    for row in run.rows() {
        assert_eq!(klane.ok(&["count", topic, row["query"].as_str().unwrap()]).row()["count"], row["count"], "{row}");
    }
}

#[test]
#[ignore = "needs Kafka"]
fn planted_causes_come_first_with_exact_counts_in_every_front_end_and_under_masks() {
    let mut random = fastrand::Rng::with_seed(1);
    let order = |number: usize| {
        // It comes after thousands of other customers, so only a second read can count it.
        let is_planted = number > 21_000 && random.u8(..10) == 0;
        let email = if is_planted { "bad@example.com".into() } else { format!("{}@example.com", random.u64(..)) };
        let ms = random.u32(10..1000);
        let has_failed = random.u8(..100) < if is_planted || ms >= 980 { 90 } else { 1 };
        json!({"status": if has_failed { "FAILED" } else { "OK" }, "email": email, "ms": ms, "n": number})
    };
    let orders: Vec<Value> = (0..24_000).map(order).collect();
    let topic = Topic::new("explain", 3);
    topic.produce(orders.iter().enumerate().map(|(number, order)| sent(number, order)));
    let (klane, name) = (lab::klane(), topic.name.as_str());
    let counts = |test: &dyn Fn(&Value) -> bool| {
        ["FAILED", "OK"].map(|status| orders.iter().filter(|order| order["status"] == status && test(order)).count())
    };

    let run = klane.ok(&["explain", name, "status=FAILED"]);
    let [failed, others] = counts(&|_| true);
    let slow = counts(&|order| order["ms"].as_u64() >= Some(980));
    let bad = counts(&|order| order["email"] == "bad@example.com");
    let brief = |row: &Value| json!([row["field"], row["value"], [row["count"], row["baseline_count"]]]);
    let expected = json!([["ms", ">=980", slow], ["email", "bad@example.com", bad]]);
    assert_eq!(Value::from_iter(run.rows().iter().map(brief)), expected);
    assert_eq!(run.rows()[0]["share"], slow[0] as f64 / failed as f64);
    assert_eq!(run.rows()[0]["baseline_share"], slow[1] as f64 / others as f64);
    let summary = run.summary();
    assert_eq!(
        json!([summary["records"], summary["baseline_records"], summary["scanned"]]),
        json!([failed, others, 48_000])
    );
    check_queries(&klane, name, &run);

    let time = |number: i64| (START + number * 1000).to_string();
    let window = klane.ok(&["explain", name, "--since", &time(21_000), "--until", &time(24_000)]);
    assert_eq!(
        json!([window.rows()[0]["value"], window.summary()["baseline_records"]]),
        json!(["bad@example.com", 3000])
    );
    check_queries(&klane, name, &window);
    let calm = klane.ok(&["explain", name, "--since", &time(3000), "--until", &time(6000)]);
    assert_eq!((calm.stdout.as_str(), &calm.summary()["outcome"]), ("", &json!("no_difference")));

    let late = ["explain", name, "status=FAILED", "--since", &time(21_000)];
    let rows = Value::from(klane.ok(&late).rows());
    let path = format!("/api/clusters/default/topics/{name}/explain?query=status%3DFAILED&since={}", time(21_000));
    assert_eq!(Server::start(&klane, &[]).get(&path)["differences"], rows);
    let arguments = json!({"topics": name, "query": "status=FAILED", "since": time(21_000)});
    assert_eq!(Client::start(&klane, &[]).data("explain", arguments)["differences"], rows);

    let rule = "mask = [{ fields = 'email', action = 'hash', hash_key = '0123456789abcdef' }]";
    let masked = Klane::new(&[]).config(&format!("[clusters.lab]\nbootstrap = '{}'\n{rule}", lab::bootstrap()));
    let run = masked.ok(&late);
    assert!(run.rows()[0]["value"].as_str().unwrap().starts_with("h-") && !run.stdout.contains("example"), "{run:?}");
    assert_eq!(run.rows()[0]["count"], bad[0]);
}

#[test]
#[ignore = "needs Kafka"]
fn a_new_producer_explains_its_records_and_comes_with_its_change_of_shape() {
    let topic = Topic::new("shape", 3);
    let (old, new) = (lab::producer(&[]), lab::producer(&[]));
    // From record 600 on, the two take turns. The new one's clock is a day behind.
    for block in 0..12 {
        let is_new = block >= 6 && block % 2 == 0;
        let record = |number: usize| match is_new {
            true => sent(number, &json!({"id": number.to_string(), "by": {format!("user-{}", number * 977): 1}}))
                .at(START + number as i64 * 1000 - 86_400_000)
                .header("version", "2"),
            false => sent(number, &json!({"id": number, "by": {}, "note": "x"})).header("version", "1"),
        };
        topic.produce_by(if is_new { &new } else { &old }, (block * 100..block * 100 + 100).map(record));
    }
    let (klane, name) = (lab::klane(), topic.name.as_str());

    let fields = klane.ok(&["shape", name]);
    let brief = |row: &Value| json!([row["field"], row["types"], row["count"]]);
    let expected = json!([
        ["by", ["object"], 1200],
        ["by.*", ["number"], 300],
        ["id", ["number", "string"], 1200],
        ["note", ["string"], 900]
    ]);
    assert_eq!(Value::from_iter(fields.rows().iter().map(brief)), expected);
    assert_eq!(
        json!([fields.rows()[3]["first_seen"], fields.rows()[3]["last_seen"]]),
        json!([START, START + 1_199_000])
    );

    let changes = klane.ok(&["shape", name, "--changes"]);
    let brief = |row: &Value| json!([row["field"], row["change"], row["partition"], row["offset"], row["headers"]]);
    let at_first = |field, change| json!([field, change, 0, 200, {"version": "2"}]);
    let expected = json!([at_first("by.*", "added"), at_first("id", "retyped"), at_first("note", "removed")]);
    assert_eq!(Value::from_iter(changes.rows().iter().map(brief)), expected);
    let producer = format!("@producer={}", changes.rows()[0]["producer"]);
    assert_eq!(changes.rows()[0]["came_with"], json!(["@header.version=\"2\"", producer]));

    let path = format!("/api/clusters/default/topics/{name}/shape");
    let answer = Server::start(&klane, &[]).get(&path);
    assert_eq!([&answer["fields"], &answer["changes"]], [&Value::from(fields.rows()), &Value::from(changes.rows())]);
    assert_eq!(Client::start(&klane, &[]).data("shape", json!({"topics": name}))["changes"], answer["changes"]);

    let row = &klane.ok(&["explain", name, "@header.version=2"]).rows()[0];
    assert!(row["term"] == producer || row["similar"].as_array().unwrap().contains(&json!(producer)), "{row}");
    // An index does not hold producer ids, and a tail cannot see them.
    klane.ok(&["index", "sync", name]);
    for (query, count) in [(producer.clone(), 300), (format!("not {producer} id>=0"), 900)] {
        assert_eq!(klane.ok(&["count", name, &query]).row()["count"], count);
    }
    klane.run(&["tail", name, &producer]).fails("usage", &["@producer"]);
}
