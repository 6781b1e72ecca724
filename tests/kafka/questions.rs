//! `reconcile` and the figures of `count` on real Kafka, against planted facts and sums worked out here.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::mcp::client::Client;
use crate::support::eventually;
use crate::support::http::Server;
use crate::support::klane::{Klane, Run};
use crate::support::lab::{self, Sent, Topic, value};
use crate::support::wire::{Right, grant};

const START: i64 = 1_600_000_000_000;
const MINUTE: i64 = 60_000;
const LITTLE_MEMORY: &str = "[tuning]\naggregate_bytes = '40KB'";
const OUTCOMES: [&str; 5] = ["missing", "late", "unknown", "pending", "matched"];

fn kept(stem: &str, partitions: i32) -> Topic {
    Topic::with(stem, partitions, &[("retention.ms", "-1")])
}

fn counts(summary: &Value) -> [u64; 5] {
    OUTCOMES.map(|outcome| summary[outcome].as_u64().unwrap())
}

/// Each row's id with its outcome, or with the reason why that is unknown.
fn outcomes(run: &Run) -> String {
    let words = |row: Value| format!("{}:{}", row["id"], row["reason"].as_str().or(row["outcome"].as_str()).unwrap());
    run.rows().into_iter().map(words).collect::<Vec<_>>().join(" ").replace('"', "")
}

/// A record for each id, with the id as its key too, so many minutes after the start.
fn timed(ids: &[(u32, i64)]) -> Vec<Sent> {
    let record = |&(id, minutes): &(u32, i64)| {
        value(format!(r#"{{"id":{id}}}"#)).key(id.to_string()).at(START + minutes * MINUTE)
    };
    ids.iter().map(record).collect()
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn planted_losses_are_found_by_every_front_end_with_any_memory_and_through_the_index() {
    let [orders, shipments] = [kept("orders", 3), kept("shipments", 2)];
    let now = jiff::Timestamp::now().as_millisecond();
    let sent = |number: i64| if number < 2990 { START + number * 1000 } else { now };
    let order = |number: i64, millis| {
        let status = if number % 3 == 0 { "NEW" } else { "PAID" };
        value(format!(r#"{{"order_id":{number},"status":"{status}"}}"#)).to((millis / 1000 % 3) as i32).at(millis)
    };
    let repeats = (0..100).map(|number| order(number, sent(number) + 7000));
    orders.produce(repeats.chain((0..3000).map(|number| order(number, sent(number)))));
    let delay = |number: i64| match number % 100 {
        _ if number >= 2990 => None,
        7 => None,
        8 => Some(11 * MINUTE + number),
        9 => Some(-5000),
        _ => Some(100 + number * 7 % 4000),
    };
    let shipment = |number: i64, kind, delay| {
        value(format!(r#"{{"kind":"{kind}","ref":{{"order":"{number}"}}}}"#))
            .to(number as i32 % 2)
            .at(sent(number) + delay)
    };
    shipments.produce((0..3000).map(|number| shipment(number, "label", 1)));
    shipments.produce((0..3000).filter_map(|number| Some(shipment(number, "parcel", delay(number)?))));

    let paid = || (0..3000).filter(|number| number % 3 != 0);
    let outcome = |number| match delay(number) {
        None if number >= 2990 => "pending",
        None => "missing",
        Some(delay) if delay > 10 * MINUTE => "late",
        Some(_) => "matched",
    };
    let expected_counts = OUTCOMES.map(|wanted| paid().filter(|&number| outcome(number) == wanted).count() as u64);
    let mut delays: Vec<i64> = paid().filter_map(delay).collect();
    delays.sort_unstable();

    let klane = lab::klane();
    let ask = |klane: &Klane, more: &[&str]| {
        let question = ["reconcile", &orders.name, &shipments.name, "status=PAID", "--on", "order_id=ref.order"];
        klane.run(&[&question[..], &["--to-query", "kind=parcel", "--within", "10m"], more].concat()).exits(1)
    };
    let all = ask(&klane, &["--all"]);
    let brief = |row: &Value| json!([row["value"]["order_id"], row["timestamp"], row["outcome"], row["delay_ms"]]);
    let expected = paid().map(|number| json!([number, sent(number), outcome(number), delay(number)]));
    assert_eq!(all.rows().iter().map(brief).collect::<Vec<_>>(), expected.collect::<Vec<_>>());
    let summary = all.summary();
    assert_eq!((counts(&summary), &summary["complete"]), (expected_counts, &json!(true)));
    assert_eq!(summary["delay_ms"]["max"], delays[delays.len() - 1]);
    for percent in [50, 90, 99] {
        let exact = delays[(delays.len() * percent).div_ceil(100) - 1] as f64;
        assert!((summary["delay_ms"][format!("p{percent}")].as_f64().unwrap() / exact - 1.0).abs() < 0.01);
    }

    let failed = ask(&klane, &[]);
    assert_eq!(failed.rows(), Vec::from_iter(all.rows().into_iter().filter(|row| row["outcome"] != "matched")));
    assert_eq!(ask(&lab::klane().config(LITTLE_MEMORY), &["--all"]).stdout, all.stdout);
    klane.ok(&["index", "sync", &format!("{},{}", orders.name, shipments.name)]);
    let indexed = ask(&klane, &["--all"]);
    assert_eq!((&indexed.stdout, &indexed.summary()["scanned"]), (&all.stdout, &json!(0)));

    let parameters = "query=status%3DPAID&on=order_id%3Dref.order&to_query=kind%3Dparcel&within=10m&limit=999";
    let served =
        Server::start(&klane, &[]).get(&format!("topics/{}/reconcile?to={}&{parameters}", orders.name, shipments.name));
    assert_eq!((&served["rows"], counts(&served["summary"])), (&json!(failed.rows()), expected_counts));
    let arguments = json!({"from": orders.name, "to": shipments.name, "query": "status=PAID", "on": "order_id=ref.order",
        "to_query": "kind=parcel", "within": "10m", "limit": 2});
    let called = Client::start(&klane, &[]).call("reconcile", arguments);
    assert_eq!(counts(&called["summary"]), expected_counts);
    assert_eq!(crate::mcp::client::column(&called["untrusted_data"]["rows"], "id"), [7, 107]);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn what_retention_a_gap_or_a_bad_record_could_hide_is_unknown() {
    let [from, to] = [kept("from", 1), kept("to", 1)];
    from.produce(timed(&[(1, 0), (2, 10), (3, 20), (4, 30), (5, 40)]));
    to.produce(timed(&[(1, 1), (3, 21), (5, 41)]));
    let ask = |klane: Klane, more: &[&str]| klane.run(&[&["reconcile", &from.name, &to.name], more].concat());
    assert_eq!(outcomes(&ask(lab::klane(), &[]).exits(1)), "2:missing 4:missing");
    assert_eq!(ask(lab::klane(), &["@key=1"]).exits(0).stdout, "");
    ask(lab::klane(), &["--on", "id=idd"]).fails("bad_field", &["idd", &to.name]);

    grant(&from.name, Right::Read);
    grant(&to.name, Right::Describe);
    assert_eq!(outcomes(&ask(lab::klane_as_reader(), &[]).exits(3)), "1:gap 2:gap 3:gap 4:gap 5:gap");

    to.delete_before(0, 1);
    let trimmed = ask(lab::klane(), &[]).exits(1);
    assert_eq!(
        (outcomes(&trimmed).as_str(), &trimmed.summary()["complete"]),
        ("1:retention 2:retention 4:missing", &json!(false))
    );

    to.produce([value(r#"{"id":4,"cut":"sho"#).key("x").at(START)]);
    let klane = lab::klane();
    klane.ok(&["index", "sync", &to.name]);
    for klane in [klane, lab::klane()] {
        assert_eq!(outcomes(&ask(klane, &["--on", "id"]).exits(3)), "1:undecodable 2:undecodable 4:undecodable");
    }
    assert!(outcomes(&ask(lab::klane(), &[]).exits(1)).ends_with("4:missing"), "a key needs no decoding");

    to.delete_before(0, 4);
    assert_eq!(counts(&ask(lab::klane(), &[]).exits(3).summary()), [0, 0, 5, 0, 0]);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_counterpart_that_compaction_replaced_is_not_called_missing() {
    let settings = [("cleanup.policy", "compact"), ("segment.ms", "100"), ("min.cleanable.dirty.ratio", "0.01")];
    let from = kept("from", 1);
    let to = Topic::with("to", 1, &settings);
    from.produce(timed(&[(1, 0), (2, 10), (3, 20), (4, 60)]));
    let ask = || lab::klane().run(&["reconcile", &from.name, &to.name, "--on", "id"]);
    to.produce(timed(&[(1, 1)]));
    assert_eq!(outcomes(&ask().exits(1)), "2:missing 3:missing 4:missing");

    // Each is far enough from the last in time to start a segment.
    for sent in timed(&[(2, 11), (3, 21), (9, 31)]).into_iter().zip(["shop", "shop", "other"]) {
        to.produce([sent.0.key(sent.1)]);
    }
    let cleaned = eventually("the log is compacted", || Some(outcomes(&ask())).filter(|rows| rows.starts_with('2')));
    assert_eq!(cleaned, "2:compaction 4:missing");
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_masked_field_gives_the_right_figures_or_none_and_never_shows() {
    let [from, to] = [kept("from", 1), kept("to", 1)];
    let user = |name: &str| value(format!(r#"{{"user":"{name}","n":4111}}"#)).at(START);
    from.produce(["ann@x.org", "bob@x.org", "guest", "ann@x.org"].map(user));
    to.produce(["ann@x.org"].map(user));
    let masked = |rule: &str, arguments: &[&str]| {
        let config = format!("[clusters.lab]\nbootstrap = '{}'\n[[clusters.lab.mask]]\n{rule}", lab::bootstrap());
        let run = Klane::new(&[]).config(&config).env("HASH_KEY", "0123456789abcdef").run(arguments);
        assert!(run.status == Some(2) || !format!("{}{}", run.stdout, run.stderr).contains("@x.org"), "{run:?}");
        run
    };
    let reconcile = ["reconcile", &from.name, &to.name, "--on", "user"];
    let distinct = ["count", &from.name, "--distinct", "user"];
    let duplicates = ["count", &from.name, "--group-by", "user", "--at-least", "2"];

    let hashed = "fields = ['user', 'n']\naction = 'hash'\nhash_key = { env = 'HASH_KEY' }";
    assert_eq!(counts(&masked(hashed, &reconcile).exits(1).summary()), [2, 0, 0, 0, 1]);
    assert_eq!(masked(hashed, &distinct).exits(0).row()["distinct"]["user"], 3);
    assert_eq!(masked(hashed, &duplicates).exits(0).column("count"), [2]);
    masked(hashed, &["count", &from.name, "--stats", "n"]).fails("masked", &["summed"]);
    masked(&format!("topics = '{}'\n{hashed}", to.name), &reconcile).fails("masked", &["alike"]);

    for rule in ["fields = 'user'", "fields = '**.USER'\naction = 'drop'", "pattern = '\\w+@x.org'\naction = 'drop'"] {
        for arguments in [&reconcile[..], &distinct, &duplicates] {
            masked(rule, arguments).fails("masked", &["user"]);
        }
        masked(rule, &duplicates[..4]).exits(0).warning("masked");
    }

    let pattern = "pattern = '\\w+@x.org'";
    assert_eq!(masked(pattern, &distinct).exits(3).row()["distinct"]["user"], 1);
    masked(pattern, &duplicates).exits(3);
    masked(pattern, &reconcile).fails("masked", &[&to.name]);
    to.produce([user("other")]);
    assert_eq!(outcomes(&masked(pattern, &reconcile).exits(3)), "guest:masked");
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn sums_duplicates_and_latest_values_are_exact_with_any_memory() {
    let topic = kept("sums", 3);
    let mut random = fastrand::Rng::with_seed(2);
    let rows: Vec<(u32, &str, i64)> =
        (0..4000).map(|_| (random.u32(..3000), ["EUR", "USD"][random.usize(..2)], random.i64(1..1 << 55))).collect();
    let written = |cents: i128| format!("{}.{:02}", cents / 100, cents % 100);
    topic.produce(rows.iter().map(|&(id, currency, cents)| {
        let amount = written(cents.into());
        value(format!(r#"{{"currency":"{currency}","amount":{amount}}}"#)).key(id.to_string()).to(id as i32 % 3)
    }));
    let mut by_key = BTreeMap::<String, u64>::new();
    rows.iter().for_each(|(id, ..)| *by_key.entry(id.to_string()).or_default() += 1);

    let sums = ["count", &topic.name, "--group-by", "currency", "--stats", "amount", "--distinct", "@key"];
    let roomy = lab::klane();
    let tight = lab::klane().config(LITTLE_MEMORY);
    for klane in [&roomy, &tight] {
        let run = klane.ok(&sums);
        assert_eq!(run.summary()["groups"], 2);
        for (line, row) in run.stdout.lines().zip(run.rows()) {
            let own = || rows.iter().filter(|(_, currency, _)| row["group"]["currency"] == *currency);
            let sum = written(own().map(|row| i128::from(row.2)).sum());
            assert!(line.contains(&format!(r#""amount":{{"count":{},"sum":{sum},"#, own().count())), "{line}");
            assert_eq!(row["distinct"]["@key"], BTreeSet::from_iter(own().map(|row| row.0)).len());
        }
        let repeated = klane.ok(&["count", &topic.name, "--at-least", "2"]);
        let found = repeated
            .rows()
            .into_iter()
            .map(|row| (row["group"]["@key"].as_str().unwrap().to_owned(), row["count"].as_u64().unwrap()));
        assert_eq!(BTreeMap::from_iter(found), by_key.clone().into_iter().filter(|(_, count)| *count >= 2).collect());
        assert_eq!(repeated.summary()["all_groups"], by_key.len());
    }
    let latest = roomy.ok(&["latest", &topic.name]);
    assert_eq!(latest.column("key"), Vec::from_iter(by_key.keys().map(|key| json!(key))));
    assert_eq!(tight.ok(&["latest", &topic.name]).stdout, latest.stdout);

    let printed = roomy.ok(&sums).stdout;
    let served = Server::start(&roomy, &[])
        .text(&format!("topics/{}/count?group_by=currency&stats=amount&distinct=@key", topic.name));
    let arguments = json!({"topics": topic.name, "group_by": ["currency"], "stats": ["amount"], "distinct": ["@key"]});
    let called = Client::start(&roomy, &[]).text("count", arguments);
    assert!(printed.lines().all(|line| served.contains(line) && called.contains(line)), "{served}\n{called}");
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn one_key_on_an_absent_topic_lists_the_others_and_those_marked_are_resent() {
    let [from, to] = [kept("a-orders", 1), kept("b-shipments", 1)];
    let order = |number: i64| {
        let status = if number % 4 == 0 { "PAID" } else { "NEW" };
        value(format!(r#"{{"id":"o-{number}","status":"{status}"}}"#))
            .key(format!("k{number}"))
            .at(START + number * 1000)
    };
    from.produce((0..400).map(order));
    let shipment = |number: i64| value(format!(r#"{{"ref":"o-{number}"}}"#)).at(START + number * 1000 + 500);
    to.produce((0..380).step_by(4).map(shipment));

    let mut pty = lab::klane().on_terminal(&["--writable", "-t", &from.name]);
    pty.wait_for("o-399");
    pty.press(&format!(":trace o-384 {},{}\r", from.name, to.name));
    pty.wait_for("1 absent");
    pty.wait_for("it has other ids like this one");
    pty.press("\t\r");
    pty.wait_for("5 missing");
    pty.wait_for("/status=PAID");
    pty.press("mmR\r");
    pty.wait_for("Produce 2 records");
    pty.press("yes\r");
    eventually("they are written", || (from.end(0) == 402).then_some(()));
    let resent = lab::klane().ok(&["export", &from.name, "@offset>=400"]);
    assert_eq!(resent.column("key"), ["k380", "k384"]);
    assert!(resent.column("timestamp").iter().all(|millis| millis.as_i64() > Some(START + 400_000)));
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn absent_topics_are_listed_in_the_order_that_ids_reach_them() {
    // Their names are in the opposite order.
    let steps = ["d-orders", "c-payments", "b-shipments", "a-invoices"].map(|name| kept(name, 1));
    for (step, topic) in (0..).zip(&steps) {
        let event = |number: i64| value(format!(r#"{{"ref":"o-{number}"}}"#)).at(START + (number + step * 30) * 1000);
        topic.produce((100..300 - step * 30).filter(|&number| step == 0 || number != 150).map(event));
    }
    let mut pty = lab::klane().on_terminal(&["-t", &steps[0].name]);
    pty.wait_for("o-299");
    pty.press(&format!(":trace o-150 {}\r", steps.each_ref().map(|topic| topic.name.as_str()).join(",")));
    pty.wait_until("the absent topics in order", |pty| {
        let screen = pty.screen().contents();
        let noted = Vec::from_iter(screen.lines().filter(|line| line.contains("it has other ids")));
        noted.len() == 3 && noted.iter().zip(&steps[1..]).all(|(line, topic)| line.contains(&topic.name))
    });
}
