//! What a search finds, and that output keeps the data as it is.

use rustix::process::Signal;
use serde_json::json;

use crate::support::lab::{self, Sent, Topic, value};

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn text_behind_json_escapes_is_found() {
    let topic = Topic::new("escapes", 1);
    let klane = lab::klane();
    topic.produce([r#"{"city":"\u6771\u4eac"}"#, r#"{"path":"a\/b"}"#, r#"{"other":1}"#].map(value));
    assert_eq!(klane.ok(&["search", &topic.name, "東京"]).column("offset"), [0]);
    assert_eq!(klane.ok(&["search", &topic.name, "a/b"]).column("offset"), [1]);
    klane.run(&["search", &topic.name, "city"]).exits(1);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn digits_survive_search_and_export() {
    let topic = Topic::new("digits", 1);
    let klane = lab::klane();
    let exact = r#"{"id":9007199254740993,"big":123456789012345678901234567890,"price":1.10}"#;
    topic.produce([value(exact)]);
    for arguments in [&["export", &topic.name][..], &["search", &topic.name, "id=9007199254740993 price=1.1"]] {
        assert!(klane.ok(arguments).stdout.contains(exact));
    }
    klane.run(&["search", &topic.name, "id=9007199254740992"]).exits(1);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_key_is_found_wherever_its_producer_placed_it() {
    let topic = Topic::new("placed", 7);
    let klane = lab::klane();
    for partitioner in ["murmur2_random", "consistent_random"] {
        let sent = Sent { partition: None, ..value(partitioner).key("order-1") };
        topic.produce_by(&lab::producer(&[("partitioner", partitioner)]), [sent]);
    }
    let places = klane.ok(&["search", &topic.name, "@key=order-1"]).places();
    assert!(matches!(places[..], [(one, 0), (other, 0)] if one != other), "{places:?}");
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_tombstone_no_bytes_and_the_text_null_differ() {
    let topic = Topic::new("nulls", 1);
    let klane = lab::klane();
    let headers = vec![("absent".to_owned(), None), ("empty".to_owned(), Some(Vec::new()))];
    topic.produce([
        Sent { value: None, headers, ..value("") },
        value("").key(""),
        value("null"),
        value(b"\xff\xfe\x00\x80"),
    ]);

    let rows = klane.ok(&["export", &topic.name]).rows();
    let shown: Vec<_> = rows.iter().map(|row| json!([row["value"], row["value_format"]])).collect();
    assert_eq!(
        shown,
        [json!([null, "null"]), json!(["", "text"]), json!(["null", "text"]), json!(["//4AgA==", "base64"])]
    );
    assert_eq!([&rows[0]["key"], &rows[1]["key"]], [&json!(null), &json!("")]);
    assert_eq!(
        rows[0]["headers"],
        json!([{"name": "absent", "value": null, "format": "null"}, {"name": "empty", "value": "", "format": "text"}])
    );
    let table = klane.ok(&["export", &topic.name, "-o", "table"]).stdout;
    let ends = ["∅ tombstone", "(empty)", " null", "FF FE 00 80"];
    assert!(table.lines().skip(1).zip(ends).all(|(line, end)| line.ends_with(end)), "{table}");
    assert_eq!(klane.ok(&["search", &topic.name, "@value=null"]).column("offset"), [0]);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn control_characters_never_reach_the_terminal() {
    let topic = Topic::new("hostile", 1);
    let klane = lab::klane();
    let hostile = "\x1b[31m\x1b]0;title\x07\t\r\u{9b}\u{202e}";
    topic.produce([
        value(format!("{hostile}\0")).key(hostile).header(hostile, hostile),
        value(json!({hostile: hostile}).to_string()),
    ]);
    let group = lab::unique(hostile);
    topic.commit(&group, &[(0, 1)]);

    let name = topic.name.as_str();
    for command in
        [&["read", name][..], &["get", name, "0", "0"], &["get", name, "0", "1"], &["groups"], &["group", &group]]
    {
        for format in ["table", "json"] {
            let run = klane.run(&[command, &["-o", format]].concat());
            let output = run.stdout + &run.stderr;
            assert!(output.contains("[31m"), "{output}");
            assert!(!output.contains(|c: char| c.is_control() && c != '\n' || c == '\u{202e}'), "{output:?}");
        }
    }
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn one_hit_at_the_far_end_is_found_and_a_cancelled_search_says_what_is_left() {
    let topic = Topic::new("far", 4);
    let klane = lab::klane();
    topic.produce((0..200_000).map(|n| value(if n == 0 { "needle" } else { "hay" }).to(n % 4).at(1 + i64::from(n))));
    let run = klane.ok(&["search", &topic.name, "needle"]);
    assert_eq!((run.places(), &run.summary()["scanned"]), (vec![(0, 0)], &json!(200_000)));
    assert_eq!(klane.ok(&["search", &topic.name, "hay", "--count"]).row(), json!({"count": 199_999}));

    // Its full pipe holds the search up, so that it is still running when the signal comes.
    let search = klane.spawn(&["search", &topic.name, "hay"]);
    assert_eq!(search.row()["timestamp"], 200_000);
    search.signal(Signal::INT);
    let cancelled = search.finish().exits(130);
    assert!(cancelled.stdout.lines().count() < 199_998);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn several_topics_merge_newest_first_under_one_limit() {
    let stem = lab::unique("shop");
    let topics = [Topic::new(&stem, 2), Topic::new(&stem, 1)];
    let klane = lab::klane();
    topics[0].produce([1, 3, 5].map(|time| value("paid").to(time % 4 / 2).at(time.into())));
    topics[1].produce([2, 4, 6].map(|time| value(if time == 4 { "open" } else { "paid" }).at(time)));
    for pattern in [format!("{stem}-*"), format!("{}, {}", topics[0].name, topics[1].name)] {
        let run = klane.ok(&["search", &pattern, "paid", "-n", "4"]);
        assert_eq!(run.column("timestamp"), [6, 5, 3, 2]);
        assert_eq!((&run.summary()["limited"], &run.summary()["complete"]), (&json!(true), &json!(true)));
    }
    klane.run(&["search", &format!("{stem}-*,{stem}.none*"), "paid"]).fails("not_found", &[".none*"]);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn time_bounds_narrow_the_read_and_say_where_they_stopped() {
    const NOON: i64 = 1_700_000_000_000;
    let topic = Topic::new("times", 1);
    let klane = lab::klane();
    // The last record is a straggler, written long after its time.
    topic.produce([0, 1, 2, 3, 20, 2].map(|minutes| value("v").at(NOON + minutes * 60_000)));
    let (since, until) = ((NOON + 60_000).to_string(), (NOON + 180_000).to_string());
    let arguments = ["read", &topic.name, "--oldest", "--since", &since, "--until", &until];

    let bounded = lab::klane().config("tuning.time_slack = '5m'").ok(&arguments);
    assert_eq!((bounded.column("offset"), &bounded.summary()["scanned"]), (vec![json!(1), json!(2)], &json!(3)));
    assert!(bounded.warning("time_slack").contains("5m"));
    for thorough in [klane.ok(&arguments), lab::klane().config("tuning.time_slack = 'all'").ok(&arguments)] {
        assert_eq!(
            (thorough.column("offset"), thorough.messages("warning")),
            (vec![json!(1), json!(2), json!(5)], vec![])
        );
    }
    assert_eq!(klane.ok(&["read", &topic.name, "--since", "2100-01-01"]).stdout, "");
    assert_eq!(klane.ok(&["search", &topic.name, "@offset>=4"]).summary()["scanned"], 2);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_chosen_format_that_fails_is_a_gap_only_under_a_query() {
    let topic = Topic::new("broken", 1);
    let klane = lab::klane();
    topic.produce([r#"{"a":1}"#, "{oops", "{again", r#"{"a":2}"#].map(value));
    let page = klane.ok(&["read", &topic.name, "--value-format", "json"]);
    assert_eq!(
        page.column("decode_error").iter().map(|error| error.is_string()).collect::<Vec<_>>(),
        [false, true, true, false]
    );

    for count in [&[][..], &["--count"]] {
        let summary =
            klane.run(&[&["search", &topic.name, "a>0", "--value-format", "json"], count].concat()).exits(3).summary();
        let gap = &summary["gaps"][0];
        assert_eq!(json!([summary["records"], gap["reason"], gap["from"], gap["to"]]), json!([2, "undecodable", 1, 3]));
    }
    assert_eq!(klane.ok(&["search", &topic.name, "a>0"]).rows().len(), 2);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn every_compression_is_read() {
    let topic = Topic::new("codecs", 1);
    let klane = lab::klane();
    let codecs = ["gzip", "snappy", "lz4", "zstd"];
    for codec in codecs {
        topic.produce_by(&lab::producer(&[("compression.type", codec)]), [value(codec.repeat(500)).key(codec)]);
    }
    assert_eq!(klane.ok(&["export", &topic.name]).column("key"), codecs);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn habits_and_odd_json_give_the_same_by_scan_and_by_index() {
    let topic = Topic::new("habits", 1);
    let klane = lab::klane().config("[ui]\nlocal_time = true\n").env("TZ", "CET-1CEST,M3.5.0,M10.5.0/3");
    let values = [
        r#"{"status":"PAID","id":9007199254740993,"ts":1790000000,"items":[{"sku":"A"},{"sku":"B"}]}"#,
        r#"{"status":"NEW","name":"Jose\u0301","items":[{"sku":"B"}]}"#,
        r#"{"status":"PAID","x":NaN}"#,
        r#""{\"status\":\"PAID\"}""#,
        r#"{"status":"LOST","#,
    ];
    topic.produce(
        values.into_iter().zip(0..).map(|(json, hours)| value(json).at(1_790_000_000_000 + hours * 3_600_000)),
    );
    for is_indexed in [false, true] {
        let search = |query| klane.run(&["search", &topic.name, query, "--oldest"]);
        assert_eq!(search("status IN ('PAID') && !has(name)").exits(0).column("offset"), [0, 2, 3]);
        assert_eq!(search("items[0].sku:B name=José").exits(0).column("offset"), [1]);
        let by_time = search("ts>2026-01-01").exits(0);
        assert_eq!((by_time.rows().len(), by_time.summary()["indexed"] != 0), (1, is_indexed));
        assert_eq!(search("status=LOST").exits(3).gaps(), json!([["undecodable", 0, 4, 5]]));
        assert!(search(r#"id="9007199254740993""#).exits(1).warning("type_mismatch").contains("without double quotes"));
        klane.ok(&["index", "sync", &topic.name]);
    }
    let bounded = klane.ok(&["read", &topic.name, "@time<2026-09-21 18:00", "--since", "1790000001"]);
    let summary = bounded.summary();
    assert_eq!(bounded.column("offset"), [1]);
    assert_eq!(
        json!([summary["read_as"], summary["since"], summary["until"]]),
        json!(["@time < 2026-09-21T18:00:00.000+02:00", 1_790_000_001_000_i64, 1_790_006_400_000_i64])
    );
}
