//! Decoding and masking on real Kafka, with Apicurio and bytes from Confluent's serializers.

use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::support::klane::Klane;
use crate::support::lab::{self, Sent, Topic, value};

fn registry() -> String {
    std::env::var("KLANE_TEST_REGISTRY").expect("KLANE_TEST_REGISTRY is not set: run the tests with lab/test")
}

fn in_checkout(program: &str, arguments: &[&str]) -> String {
    let output = Command::new(program).args(arguments).current_dir(env!("CARGO_MANIFEST_DIR")).output().unwrap();
    assert!(output.status.success(), "{arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn configured(settings: &str) -> Klane {
    Klane::new(&[]).config(&format!("[clusters.lab]\nbootstrap = '{}'\n{settings}", lab::bootstrap()))
}

#[test]
#[ignore = "needs Kafka"]
fn what_confluent_s_serializers_write_is_read_searched_listed_and_masked() {
    let topic = Topic::new("serialized", 3);
    let python = in_checkout("bash", &["lab/venv", "serializers", "lab/serializers.txt"]);
    in_checkout(python.trim(), &["lab/serialize.py", &lab::bootstrap(), &registry(), &topic.name]);
    let name = topic.name.as_str();
    let klane = configured(&format!("registry = '{}'", registry()));
    let partition = |number| klane.ok(&["export", name, "-p", number]);

    let avro = partition("0").rows();
    let expected = json!({
        "id": "00000000-0000-0000-0000-000000000001", "total": -12.34, "placed": "2024-05-01T12:00:00.000Z",
        "buyer": {"email": "ann@example.com"}, "due": "2024-06-01",
    });
    assert_eq!([&avro[1]["key"], &avro[1]["value"]], [&json!({"id": 42}), &expected]);
    for (row, version) in avro.iter().zip(1..) {
        let schema = &row["value_schema"];
        assert_eq!(json!([schema["subject"], schema["version"]]), json!([format!("{name}-value"), version]));
    }
    let order = json!({
        "id": u64::MAX, "status": "PAID", "buyer": {"email": "bob@example.com"}, "placed": "2024-05-01T12:00:00Z",
        "tags": {"a": -1},
    });
    assert_eq!(partition("1").column("value"), [json!({"text": "one"}), order, json!({"sku": "A-1"})]);
    assert_eq!(partition("2").column("value"), [json!({"note": "card declined"})]);

    let count = |klane: &Klane, query| klane.run(&["search", name, query, "--count"]).row()["count"].clone();
    let queries = ["placed<2024-05-02", "total=-12.34", "id=18446744073709551615", "@key.id=42", "declined"];
    assert_eq!(queries.map(|query| count(&klane, query)), [3, 2, 1, 6, 1]);

    let sums = klane.ok(&["count", name, "-p", "0,1", "--stats", "total", "--distinct", "buyer.email"]).stdout;
    assert!(sums.contains(r#""total":{"count":2,"sum":-24.68,"#) && sums.contains(r#""buyer.email":2"#), "{sums}");
    let accounts = Topic::new("accounts", 1);
    accounts.produce([value(r#"{"user":"ann@example.com","order":"18446744073709551615"}"#)]);
    let reconcile = |on| klane.run(&["reconcile", name, &accounts.name, "--on", on, "--all"]);
    assert_eq!(reconcile("id=order").exits(1).summary()["matched"], 1);
    let by_buyer = reconcile("buyer.email=user").exits(1).rows();
    let outcome = |format| by_buyer.iter().find(|row| row["value_format"] == format).unwrap()["outcome"].clone();
    assert_eq!(["avro", "protobuf"].map(outcome), ["matched", "missing"]);

    let subjects = klane.ok(&["subjects"]).rows();
    let subject = |ending| subjects.iter().find(|row| row["name"] == format!("{name}-{ending}")).unwrap();
    assert_eq!(json!([subject("value")["version"], subject("value")["topics"]]), json!([2, [name]]));
    assert_eq!(subject("buyer")["referenced_by"], json!([format!("{name}-value")]));
    assert!(klane.ok(&["subject", "shop/common.proto"]).row()["schema"].as_str().unwrap().contains("message Buyer {"));

    let masked = configured(&format!("registry = '{}'\nmask = [{{ fields = 'buyer.email' }}]", registry()));
    assert_eq!(["example", "buyer.email=\"***\""].map(|query| count(&masked, query)), [0, 3]);
    // With no registry Avro and Protobuf do not decode, so they are hidden whole.
    let blind = configured("mask = [{ fields = 'buyer.email' }]");
    assert_eq!(blind.ok(&["export", name, "-p", "0,1", "--format", "raw"]).stdout, "***\n".repeat(5));
}

#[test]
#[ignore = "needs Kafka"]
fn a_record_that_does_not_decode_fails_alone_and_loses_nothing() {
    let topic = Topic::new("unframed", 1);
    let klane = lab::klane();
    topic.produce([value(b"\x02a"), value(b"\x02\xFF"), value(b"\x02b")]);
    klane.file("s.avsc", r#"{"type": "record", "name": "R", "fields": [{"name": "s", "type": "string"}]}"#);
    let rows = klane.ok(&["export", &topic.name, "--value-schema", "s.avsc"]).rows();
    let values: Value = rows.iter().map(|row| row["value"].clone()).collect();
    assert_eq!(values, json!([{"s": "a"}, BASE64_STANDARD.encode(b"\x02\xFF"), {"s": "b"}]));
    assert_eq!(rows[1]["decode_error"], "value: file:s.avsc: not Avro: a string is not UTF-8 at byte 1");
    let search = klane.run(&["search", &topic.name, "s=b", "--value-schema", "s.avsc"]).exits(3);
    assert_eq!((search.places(), &search.summary()["undecodable"]), (vec![(0, 2)], &json!(1)));
}

#[test]
#[ignore = "needs Kafka"]
fn binary_keys_and_headers_are_suggested_and_then_searched() {
    let topic = Topic::new("binary", 1);
    let klane = lab::klane();
    topic.produce([41_i64, 42].map(|it| value("v").key(it.to_be_bytes()).header("n", (it as i32).to_be_bytes())));
    let trials = klane.ok(&["formats", &topic.name]).rows();
    let suggested = trials.iter().filter(|row| row["suggested"] == true);
    let suggested: Value = suggested.map(|row| json!([row["part"], row["format"], row["sample"]])).collect();
    assert_eq!(suggested, json!([["key", "int64", "42"], ["header.n", "int32", "42"]]));
    klane.ok(&["formats", &topic.name, "--key-format", "int64", "--header-format", "n=int32", "--remember"]);
    for query in ["@key=42", "@header.n=42"] {
        assert_eq!(klane.ok(&["search", &topic.name, query]).places(), [(0, 1)], "{query}");
    }
}

#[test]
#[ignore = "needs Kafka"]
fn commits_are_read_from_the_offsets_topic() {
    let topic = Topic::new("committed", 1);
    let group = lab::unique("group");
    topic.commit(&group, &[(0, 5)]);
    let row =
        lab::klane().run(&["search", "__consumer_offsets", &format!("@key.group={group} offset=5"), "-n", "1"]).row();
    assert_eq!(row["key"], json!({"type": "offset", "group": group, "topic": topic.name, "partition": 0}));
}

#[test]
#[ignore = "needs Kafka"]
fn no_command_tells_two_hidden_values_apart() {
    let topic = Topic::new("masked", 2);
    let records = |secret: &str| -> [Sent; 3] {
        let whole = json!({"email": secret, "n": 1}).to_string();
        let packed = [b"\x81\xA5email\xD9", &[secret.len() as u8][..], secret.as_bytes()].concat();
        [value(&whole), value(&whole[..whole.len() - 1]), value(packed)]
            .map(|it| it.at(1).key(secret).header("who", secret))
    };
    topic.produce(records("ann@example.com").into_iter().chain(records("b@x.org").map(|sent| sent.to(1))));
    let name = topic.name.as_str();
    let klane = configured("mask = [{ fields = ['email', '@key', '@header.who'] }]");

    let outputs: [&[&str]; 7] = [
        &["export", name, "--format", "raw"],
        &["export", name, "-f", r"%k %K %s %S %R %h %{email} %{@size}\n"],
        &["export", name, "--columns", "@key,@value,@header.who,email"],
        &["export", name, "--key-format", "base64", "--value-format", "base64"],
        &["read", name],
        &["search", name, "n=1 or not n=1"],
        &["tail", name, "--last", "3", "-n", "3"],
    ];
    for arguments in outputs {
        let [one, other] = ["0", "1"].map(|partition| klane.ok(&[arguments, &["-p", partition]].concat()).stdout);
        assert!(one.lines().count() >= 3, "{arguments:?}");
        assert_eq!(one, other.replace("\"partition\":1", "\"partition\":0"), "{arguments:?}");
    }
    assert!(!klane.ok(&["get", name, "0", "0", "-o", "table"]).stdout.contains("ann"));
    assert!(!klane.ok(&["formats", name]).stdout.contains("x.org"));
    for query in ["ann", "/a.n@/", "email=a*", "email>a", "@key~ann", "@header.who=ann@example.com", "@value~example"] {
        klane.run(&["search", name, query]).exits(1);
    }
    for format in ["text", "bytes", "protobuf-raw"] {
        klane.run(&["export", name, "--value-format", format]).fails("masked", &["config file"]);
        klane.run(&["search", name, "ann", "--value-format", format]).fails("masked", &["config file"]);
    }
}
