//! Traces, key histories, counts and dead letters on real Kafka. A scan is the oracle for the index.

use serde_json::{Value, json};

use crate::support::klane::{Klane, Run};
use crate::support::lab::{self, Sent, Topic, value};
use crate::support::wire::{Right, grant};

const START: i64 = 1_600_000_020_000;

fn kept(stem: &str, partitions: i32) -> Topic {
    Topic::with(stem, partitions, &[("retention.ms", "-1")])
}

/// Runs a command with the index and without, which must print the same. Gives the first.
#[track_caller]
fn agreed(klane: &Klane, arguments: &[&str]) -> Run {
    let planned = klane.run(arguments);
    let plain = klane.run(&[arguments, &["--no-index"]].concat());
    assert_eq!((planned.status, &planned.stdout), (plain.status, &plain.stdout), "{arguments:?}: {}", planned.stderr);
    assert_eq!(plain.summary()["indexed"], 0);
    planned
}

fn statuses(run: &Run) -> Vec<Value> {
    run.summary()["topics"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| json!([it["topic"], it["status"], it["reason"]]))
        .collect()
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn an_id_is_followed_through_keys_headers_and_text_whether_indexed_or_not() {
    let [orders, payments, shipments] = ["a-orders", "b-payments", "c-shipments"].map(|stem| kept(stem, 2));
    orders.produce([
        value(r#"{"id":"o-7"}"#).key("o-7").at(START).to(1),
        value(r#"{"id":"o-70","o-7":"no-7"}"#).key("o-77").at(START),
    ]);
    payments.produce([value(r#"{"note":"paid for \u006f-7, thanks"}"#).at(START + 5250)]);
    shipments.produce([value("o-8")]);
    let klane = lab::klane();
    klane.run(&["trace", "o-7"]).fails("usage", &["none is indexed"]);
    klane.ok(&["index", "sync", &format!("{},{}", orders.name, payments.name)]);
    payments.produce([value("late").header("cause", "order o-7").at(START + 250).to(1)]);

    let all = [&orders, &payments, &shipments].map(|topic| topic.name.as_str()).join(",");
    let run = agreed(&klane, &["trace", "o-7", &all]).exits(0);
    assert_eq!(run.column("delay_ms"), [json!(null), json!(250), json!(5000)]);
    assert_eq!(run.column("found_in"), [json!(["@key", "id"]), json!(["@header.cause"]), json!(["note"])]);
    let expected = [(&orders, "found"), (&payments, "found"), (&shipments, "absent")];
    assert_eq!(statuses(&run), expected.map(|(topic, status)| json!([topic.name, status, null])));
    assert_eq!(json!([run.summary()["indexed"], run.summary()["scanned"]]), json!([3, 2]));

    let by_default = klane.ok(&["trace", "o-7"]);
    assert_eq!((&by_default.stdout, statuses(&by_default).len()), (&run.stdout, 2));
    assert!(by_default.warning("topics").contains(&payments.name));
    let first = klane.ok(&["trace", "o-7", &all, "-n", "1"]);
    assert_eq!((first.column("key"), &first.summary()["limited"]), (vec![json!("o-7")], &json!(true)));
    klane.run(&["trace", "o-9", &all]).exits(1);
    klane.run(&["trace", "o-7", &format!("{all},{}", lab::unique("none"))]).fails("not_found", &[]);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_topic_that_may_not_be_read_or_does_not_decode_is_never_called_absent() {
    let [open, described, hidden] = ["a-open", "b-described", "c-hidden"].map(|stem| Topic::new(stem, 1));
    [&open, &described, &hidden].iter().for_each(|topic| topic.produce([value("o-7")]));
    grant(&open.name, Right::Read);
    grant(&described.name, Right::Describe);
    let all = [&open, &described, &hidden].map(|topic| topic.name.as_str()).join(",");
    let run = lab::klane_as_reader().run(&["trace", "o-7", &all]).exits(3);
    let denied = |topic: &Topic| json!([topic.name, "unreadable", "denied"]);
    assert_eq!(statuses(&run), [json!([open.name, "found", null]), denied(&described), denied(&hidden)]);
    assert_eq!(lab::klane_as_reader().run(&["trace", "o-7", &hidden.name]).exits(3).summary()["complete"], false);

    let run = lab::klane().run(&["trace", "o-8", &open.name, "--value-format", "json"]).exits(3);
    assert_eq!(statuses(&run), [json!([open.name, "unreadable", "undecodable"])]);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_key_has_a_history_and_a_topic_a_latest_value_for_each() {
    let topic = kept("versions", 2);
    let klane = lab::klane();
    let tombstone = |key: &str| Sent { value: None, ..value("").key(key) };
    topic.produce([
        value(r#"{"status":"NEW","n":9007199254740992}"#).key("7").at(START + 9),
        value(r#"{"status":"NEW"}"#).key("70").to(1),
        value(r#"{"status":"PAID","n":9007199254740993,"by":null}"#).key("7").at(START),
        tombstone("7"),
        value(r#"{"status":"PAID"}"#).key("7"),
        value(r#"{"status":"NEW"}"#).key("8"),
        tombstone("8"),
        value("no key"),
    ]);
    let history = klane.ok(&["key-history", &topic.name, "7"]);
    assert_eq!(history.column("step"), ["first", "changed", "deleted", "created"]);
    let changes = r#"[{"field":"status","old":"NEW","new":"PAID"},{"field":"n","old":9007199254740992,"new":9007199254740993},{"field":"by","new":null}]"#;
    assert!(history.stdout.contains(changes), "{}", history.stdout);
    klane.run(&["key-history", &topic.name, "9"]).exits(1);

    let latest = klane.ok(&["latest", &topic.name]);
    assert_eq!(latest.column("value"), [json!({"status": "PAID"}), json!({"status": "NEW"})]);
    assert!(latest.warning("keys").contains("no key"));
    assert_eq!(klane.ok(&["latest", &topic.name, "status=NEW"]).column("key"), ["70"]);
    assert_eq!(klane.ok(&["latest", &topic.name, "--tombstones"]).column("key"), ["7", "70", "8"]);
    for (limit, keys, is_limited) in [("1", &["7"][..], true), ("2", &["7", "70"], false)] {
        let first = klane.ok(&["latest", &topic.name, "-n", limit]);
        assert_eq!(first.column("key"), keys);
        assert_eq!(first.summary()["limited"], is_limited);
    }
}

fn order(number: i64) -> Sent {
    let status = ["PAID", "NEW", "NEW"][number as usize % 3];
    let body = json!({"status": status, "tags": ["all", format!("t{}", number % 2), "all"], "note": "card declined"});
    value(body.to_string()).key(format!("o-{number}")).to(number as i32 % 2).at(START + number * 1000)
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn counts_from_the_index_are_those_of_a_scan() {
    let topic = kept("shape", 2);
    let klane = lab::klane();
    topic.produce((0..150).map(order));
    klane.ok(&["index", "sync", &topic.name, "--leave-out", "note"]);
    topic.produce((150..180).map(order).chain([value("plain").at(START + 300_000)]));
    topic.delete_before(0, 1);

    let run = agreed(&klane, &["count", &topic.name, "--group-by", "status"]).exits(0);
    let row = |group: Value, count: i64, (first, last): (i64, i64), query: &str| {
        let (first, last) = (START + first * 1000, START + last * 1000);
        json!({"group": group, "count": count, "first_seen": first, "last_seen": last, "query": query})
    };
    let expected = [
        row(json!({"status": "NEW"}), 120, (1, 179), "status=NEW"),
        row(json!({"status": "PAID"}), 59, (3, 177), "status=PAID"),
        row(json!({}), 1, (300, 300), "not (status=* or status=null)"),
    ];
    assert_eq!(run.rows(), expected);
    assert_eq!(
        json!([run.summary()["indexed"], run.summary()["scanned"], run.summary()["records"]]),
        json!([149, 31, 180])
    );

    let run = agreed(&klane, &["search", &topic.name, "status=PAID", "--group-by", "tags,@partition", "-n", "3"]);
    assert_eq!((run.column("count"), &run.summary()["groups"]), (vec![json!(30), json!(30), json!(29)], &json!(4)));
    let left_out = agreed(&klane, &["count", &topic.name, "--group-by", "note"]);
    assert_eq!((&left_out.column("count")[0], &left_out.summary()["indexed"]), (&json!(179), &json!(0)));
    assert!(agreed(&klane, &["count", &topic.name, "--group-by", "state"]).warning("unknown_field").contains("state"));

    let bars = agreed(&klane, &["histogram", &topic.name, "--step", "1m"]);
    assert_eq!(
        (bars.column("count"), &bars.rows()[0]["from"]),
        ([59, 60, 60, 0, 0, 1].map(Value::from).into(), &json!(START))
    );
    let [since, until] = [30_000, 90_000].map(|millis| (START + millis).to_string());
    let narrowed = ["histogram", &topic.name, "status=PAID", "--step", "1m", "--since", &since, "--until", &until];
    assert_eq!(agreed(&klane, &narrowed).column("count"), [10, 10]);
    assert_eq!(klane.run(&["count", &topic.name, "--offline"]).row()["count"], 150);
}

fn from_spring(origin: &Topic, offset: i64, cause: &str) -> Sent {
    value("{}")
        .key(format!("o-{offset}"))
        .header("kafka_dlt-original-topic", &origin.name)
        .header("kafka_dlt-original-partition", 1_i32.to_be_bytes())
        .header("kafka_dlt-original-offset", offset.to_be_bytes())
        .header("kafka_dlt-original-timestamp", (START + offset).to_be_bytes())
        .header("kafka_dlt-exception-fqcn", "a.ListenerExecutionFailedException")
        .header(
            "kafka_dlt-exception-stacktrace",
            format!("a.Outer: failed\n{}Caused by: {cause}\n", "\tat a.B\n".repeat(600)),
        )
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn dead_letters_are_queried_grouped_and_led_back_to_their_originals() {
    let orders = kept("origin", 2);
    let dead = kept("dead", 1);
    let klane = lab::klane();
    let times = [START, START + 1, START + 2, START + 99];
    orders.produce(times.iter().zip(0..).map(|(&at, offset)| value("order").key(format!("o-{offset}")).to(1).at(at)));
    orders.delete_before(1, 1);
    let from_connect = value("{}")
        .key("o-2")
        .header("__connect.errors.topic", &orders.name)
        .header("__connect.errors.partition", "1")
        .header("__connect.errors.offset", "2")
        .header("__connect.errors.exception.class.name", "a.Missing")
        .header("__connect.errors.exception.message", "No customer 9b2f-77aa for o-2");
    dead.produce([
        from_spring(&orders, 0, "a.Missing: No customer 17 for o-0"),
        from_spring(&orders, 1, "a.Timeout: after 30000 ms"),
        from_connect,
        from_spring(&orders, 3, "a.Missing: No customer 4711 for o-3"),
        value("no dead letter"),
    ]);
    klane.ok(&["index", "sync", &dead.name]);

    let offsets = |query: &str| agreed(&klane, &["search", &dead.name, query, "--oldest"]).column("offset");
    assert_eq!(offsets("@dead.partition=1 @dead.offset>=2"), [2, 3]);
    assert_eq!(offsets("@dead.cause!=a.Missing"), [1]);
    assert_eq!(offsets("not @dead.source=spring"), [2, 4]);
    let causes = agreed(&klane, &["causes", &dead.name]).rows();
    let commonest = json!({"@dead.cause": "a.Missing", "@dead.pattern": "No customer # for #"});
    assert_eq!((&causes[0]["group"], &causes[0]["count"], causes.len()), (&commonest, &json!(3), 3));
    for cause in causes {
        assert_eq!(offsets(cause["query"].as_str().unwrap()).len(), cause["count"], "{cause}");
    }

    let original = |offset: &str| klane.run(&["original", &dead.name, "0", offset]);
    for offset in [1, 2] {
        let run = original(&offset.to_string()).exits(0);
        assert_eq!((run.places(), run.messages("warning").len()), (vec![(1, offset)], 0));
    }
    assert!(original("0").exits(1).warning("gone").contains("p1 @ 0"));
    assert!(original("3").exits(0).warning("origin_differs").contains("time"));
    original("4").fails("no_origin", &["error headers"]);
}
