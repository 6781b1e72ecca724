use std::fs::File;
use std::process::Command;

use serde_json::json;

use super::witness::{change, content, contents, records, words};
use crate::support::eventually;
use crate::support::klane::Klane;
use crate::support::lab::{self, Sent, Topic, value};

#[test]
#[ignore = "needs Kafka"]
fn keys_go_where_librdkafkas_java_partitioner_puts_them() {
    let ours = Topic::new("ours", 7);
    let theirs = Topic::new("theirs", 7);
    let klane = lab::klane();
    let keys: Vec<String> =
        (0..200).map(|n| format!("{}{n}", "é~x".chars().cycle().take(n % 11).collect::<String>())).collect();
    let placed = keys.iter().map(|key| Sent { partition: None, ..value("v").key(key) });
    theirs.produce_by(&lab::producer(&[("partitioner", "murmur2")]), placed);
    klane.file("in", format!("\u{feff}{}", keys.iter().map(|key| format!("{key}=v\r\n")).collect::<String>()));
    change(&klane, &format!("produce {} --file in -K =", ours.name)).exits(0);
    (0..7).for_each(|partition| assert_eq!(contents(&ours, partition), contents(&theirs, partition)));
}

#[test]
#[ignore = "needs Kafka"]
fn an_export_piped_into_produce_is_a_copy_byte_for_byte() {
    let from = Topic::new("from", 2);
    let to = Topic::new("to", 2);
    let klane = lab::klane();
    let mut odd = value(b"\0\xFF\n").key(b"\xFE").header("h", "1").header("h", b"\xFF").header("", "").at(7);
    odd.headers.push(("null".into(), None));
    let sent = [odd, value("").key(""), Sent { value: None, ..value("").key("gone") }, value("{ \"a\": 1.10 }").to(1)];
    from.produce(sent.into_iter().chain((0..3000).map(|n| value(format!("{n:01000}")).to(1))));
    // It fits only when compressed.
    from.produce_by(&lab::producer(&[("compression.type", "zstd")]), [value("x".repeat(3_000_000))]);
    let exported = klane.ok(&words(&format!("export {} --key-format base64 --value-format base64", from.name)));
    let mut produce = klane.command(&words(&format!("produce {} --keep-partitions --writable --yes", to.name)));
    let output = produce.stdin(File::open(klane.file("copy", exported.stdout)).unwrap()).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let whole = |topic, partition| Vec::from_iter(records(topic, partition).iter().map(|it| (content(it), it.millis)));
    (0..2).for_each(|partition| assert!(whole(&to, partition) == whole(&from, partition)));
}

#[test]
#[ignore = "needs Kafka"]
fn single_records_are_typed_edited_and_deleted_and_a_bad_line_sends_nothing() {
    let topic = Topic::new("typed", 1);
    let klane = lab::klane().env("EDITOR", "sed -i.old s/PAID/SENT/");
    let name = &topic.name;
    klane.file("bad", "{}\n{}\n{\n");
    change(&klane, &format!("produce {name} --file bad --value-format json")).fails("bad_input", &["line 3"]);
    klane.file("typo", r#"{"key":"k","valeu":"v"}"#);
    change(&klane, &format!("produce {name} --file typo --input records")).fails("bad_input", &["valeu"]);
    klane.file("bytes", b"\xFF\n\n");
    for line in [
        format!(r#"produce {name} -k o-1 --value {{"id":9007199254740993,"status":"PAID"}} -H a=b=c -H flag"#),
        format!("resend {name} 0 0 --edit"),
        format!("produce {name} --file bytes --input whole -k 258 --key-format int32"),
        format!("resend {name} 0 2"),
        format!("produce {name} -k o-1 --tombstone"),
    ] {
        change(&klane, &line).exits(0);
    }
    let headers = vec![("a".to_owned(), Some("b=c".into())), ("flag".to_owned(), None)];
    let order = |status| {
        (Some("o-1".into()), Some(format!(r#"{{"id":9007199254740993,"status":"{status}"}}"#).into()), headers.clone())
    };
    let bytes = (Some(vec![0, 0, 1, 2]), Some(b"\xFF\n\n".to_vec()), vec![]);
    assert_eq!(
        contents(&topic, 0),
        [order("PAID"), order("SENT"), bytes.clone(), bytes, (Some("o-1".into()), None, vec![])]
    );

    let breaking = lab::klane().env("EDITOR", "sed -i.old s/PAID.//");
    let kept = change(&breaking, &format!("resend {name} 0 0 --edit")).fails("bad_input", &[]).warning("draft");
    assert!(std::fs::read_to_string(kept.rsplit(' ').next().unwrap()).unwrap().contains("9007199254740993"));
}

pub fn with_registry() -> Klane {
    let registry = std::env::var("KLANE_TEST_REGISTRY").expect("KLANE_TEST_REGISTRY is not set: run lab/test");
    let klane = Klane::new(&["-b", &lab::bootstrap(), "--registry", &registry]);
    // A registry that has just started takes seconds over its first answers.
    eventually("the registry answers", || klane.run(&["subject", "none"]).stderr.contains("not_found").then_some(()));
    klane
}

#[test]
#[ignore = "needs Kafka"]
fn decoded_records_are_encoded_to_the_bytes_that_confluents_serializers_wrote() {
    let from = Topic::new("serialized", 3);
    let to = Topic::new("encoded", 3);
    let klane = with_registry();
    let script = r#""$(lab/venv serializers lab/serializers.txt)" lab/serialize.py "$KLANE_TEST_BROKER" "$KLANE_TEST_REGISTRY" "$0""#;
    assert!(
        Command::new("bash")
            .args(["-c", script, &from.name])
            .current_dir(env!("CARGO_MANIFEST_DIR"))
            .status()
            .unwrap()
            .success()
    );
    klane.file("copy", klane.ok(&["export", &from.name]).stdout);
    change(&klane, &format!("produce {} --file copy --keep-partitions", to.name)).exits(0);
    for partition in 0..3 {
        assert_eq!(contents(&to, partition), contents(&from, partition), "partition {partition}");
    }
}

#[test]
#[ignore = "needs Kafka"]
fn a_registered_schema_encodes_what_is_typed_and_guards_its_subject() {
    let topic = Topic::new("schema", 1);
    let klane = with_registry();
    let name = &topic.name;
    let subject = format!("{}-value", topic.name);
    let avro = |fields| {
        json!({"type": "record", "name": "Order", "namespace": name.replace('-', "_"), "fields": fields}).to_string()
    };
    klane.file(
        "1.avsc",
        avro(json!([{"name": "id", "type": "long"}, {"name": "note", "type": "string", "default": "x"}])),
    );
    klane.file("2.avsc", avro(json!([{"name": "other", "type": "long"}])));
    let id = change(&klane, &format!("create schema {subject} 1.avsc")).exits(0).row()["steps"][0]["schema_id"]
        .as_u64()
        .unwrap();
    change(&klane, &format!(r#"produce {name} --value {{"di":1}}"#)).fails("bad_input", &["did you mean id"]);
    change(&klane, &format!(r#"produce {name} --value {{"id":-2}}"#)).exits(0);
    assert_eq!(contents(&topic, 0)[0].1, Some([&[0][..], &(id as u32).to_be_bytes(), b"\x03\x02x"].concat()));

    change(&klane, &format!("set compatibility {subject} backward")).exits(0);
    change(&klane, &format!("create schema {subject} 2.avsc")).fails("incompatible", &["409"]);
    let versions =
        || ureq::get(format!("{}/subjects/{subject}/versions", std::env::var("KLANE_TEST_REGISTRY").unwrap())).call();
    assert_eq!(versions().unwrap().body_mut().read_to_string().unwrap(), "[1]");
    change(&klane, &format!("delete subject {subject}")).exits(0);
    assert!(matches!(versions(), Err(ureq::Error::StatusCode(404))));
}
