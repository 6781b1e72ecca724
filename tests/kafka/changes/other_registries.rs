//! Records from AWS Glue's and Apicurio's own serializers, with moto and with Apicurio.

mod aws;

use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::witness::{change, contents};
use crate::support::klane::Klane;
use crate::support::lab::{self, Sent, Topic, value};

fn in_checkout(arguments: &[&str]) -> String {
    let output = Command::new("bash").args(arguments).current_dir(env!("CARGO_MANIFEST_DIR")).output().unwrap();
    assert!(output.status.success(), "{arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// What `lab/serialize-with` printed for this topic.
fn serialized(printed: &str, topic: &str) -> Vec<Sent> {
    let decode = |text: &str| BASE64_STANDARD.decode(text).unwrap();
    let lines = printed.lines().filter_map(|line| line.strip_prefix(topic)?.strip_prefix(' '));
    let record = |line: &str| {
        let mut words = line.split(' ');
        let bare = value(decode(words.next().unwrap()));
        words.filter_map(|word| word.split_once('=')).fold(bare, |sent, (name, text)| sent.header(name, decode(text)))
    };
    lines.map(record).collect()
}

fn order(email: &str) -> Value {
    json!({"id": 7, "buyer": {"email": email}})
}

/// `klane` gives one with these further lines in its cluster's table. Each record of the topic holds the same order.
fn is_read_indexed_masked_copied_and_edited(topic: &Topic, count: usize, klane: impl Fn(&str) -> Klane) {
    let name = topic.name.as_str();
    let plain = klane("");
    let export = plain.ok(&["export", name]);
    assert_eq!(export.column("value"), vec![order("ann@example.com"); count], "{}", export.stdout);
    let found = |klane: &Klane, query: &str| klane.run(&["search", name, query]).rows().len();
    assert_eq!(found(&plain, "buyer.email=ann@example.com"), count);
    plain.ok(&["index", "sync", name]);
    assert_eq!([found(&plain, "buyer.email=ann@example.com"), found(&plain, "id=8")], [count, 0]);

    let masked = klane("mask = [{ fields = 'buyer.email' }]");
    let hidden = masked.ok(&["export", name]);
    assert_eq!(hidden.column("value"), vec![order("***"); count]);
    assert!(!hidden.stdout.contains("value_bytes") && found(&masked, "example") == 0, "{}", hidden.stdout);

    let copy = Topic::new("copy", 1);
    plain.file("export", &export.stdout);
    change(&plain, &format!("produce {} --file export", copy.name)).exits(0);
    assert_eq!(contents(&copy, 0), contents(topic, 0));
    let elsewhere = lab::klane();
    elsewhere.file("export", &export.stdout);
    change(&elsewhere, &format!("produce {} --file export", copy.name)).fails("schema_missing", &["--keep-schema-ids"]);

    // An edit changes nothing else of the serializer's bytes, but for zlib's own choices.
    plain.file("edited", export.stdout.replace("ann@", "bob@"));
    change(&plain, &format!("produce {name} --file edited")).exits(0);
    let edited = plain.ok(&["export", name]).column("value");
    assert_eq!(edited[count..], vec![order("bob@example.com"); count]);
    let all = contents(topic, 0);
    for (before, after) in all[..count].iter().zip(&all[count..]) {
        let text = |bytes: &Option<Vec<u8>>| bytes.iter().flatten().map(|&byte| char::from(byte)).collect::<String>();
        let (old, new) = (text(&before.1), text(&after.1));
        match old.starts_with("\x03\x05") {
            true => assert!(old.chars().take(18).eq(new.chars().take(18))),
            false => assert_eq!(old.replace("ann@", "bob@"), new),
        }
        assert_eq!(before.2, after.2);
    }
    change(&plain, &format!("produce {name} --value {}", order("eve")))
        .fails("bad_input", &["own serializer", "resend"]);
}

fn configured(registry: &str, more: &str) -> Klane {
    Klane::new(&[])
        .config(&format!("[clusters.lab]\nbootstrap = '{}'\nregistry = {registry}\n{more}", lab::bootstrap()))
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn apicurio_s_ids_of_either_kind_are_found_in_headers_and_in_frames_of_either_size() {
    let url = std::env::var("KLANE_TEST_REGISTRY").unwrap().replace("/ccompat/v6", "/registry/v2");
    super::records::with_registry();
    let stem = lab::unique("apicurio");
    let printed = in_checkout(&["lab/serialize-with", "apicurio", &url, &stem]);
    for (format, count) in [("avro", 7), ("protobuf", 6)] {
        let topic = Topic { name: format!("{stem}-{format}") };
        topic.create(1, rdkafka::admin::TopicReplication::Fixed(1), &[]);
        topic.produce(serialized(&printed, &topic.name));
        let klane = |more: &str| configured(&format!("'{url}'"), more);
        let schemas = klane("").ok(&["export", &topic.name]).column("value_schema");
        let names = json!([schemas[0]["subject"], schemas[0]["version"], schemas[0]["id_type"], schemas[4]["id_type"]]);
        assert_eq!(names, json!([format!("{}-value", topic.name), 1, "apicurio-global", "apicurio-content"]));
        assert_ne!(schemas[0]["id"], schemas[4]["id"]);
        is_read_indexed_masked_copied_and_edited(&topic, count, klane);
    }

    // Where the topic's name says nothing, a frame is read as the user says.
    let other = Topic::new("renamed", 1);
    other.produce(serialized(&printed, &format!("{stem}-avro")).into_iter().skip(1).take(2));
    let told = configured(&format!("{{ url = '{url}', ids = 'globalId' }}"), "");
    assert_eq!(told.ok(&["export", &other.name]).column("value"), vec![order("ann@example.com"); 2]);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn glue_s_formats_are_read_with_and_without_zlib_by_every_kind_of_login() {
    let moto = aws::Moto::start();
    let topic = Topic::new("glue", 1);
    let records = serialized(&in_checkout(&["lab/serialize-with", "glue", &moto.url, &topic.name]), &topic.name);
    topic.produce(records.clone());
    let with_keys = |url: &str, more: &str| {
        aws::with_keys(configured(&format!("{{ url = 'glue:eu-west-1', aws_endpoint = '{url}' }}"), more))
    };
    let schema = &with_keys(&moto.url, "").ok(&["export", &topic.name]).column("value_schema")[0];
    assert_eq!(
        json!([schema["subject"], schema["version"], schema["id_type"]]),
        json!(["default-registry/avro", 1, "glue"])
    );
    aws::every_login_works(&moto, &topic);

    let down = with_keys("http://127.0.0.1:1", "");
    let rows = down.run(&["export", &topic.name]).rows();
    assert!(rows[0]["decode_error"].as_str().unwrap().contains("AWS Glue at http://127.0.0.1:1 cannot be reached"));
    assert_eq!(rows[5]["value"], order("ann@example.com"));
    down.ok(&["topic", &topic.name]);

    let damaged = Topic::new("damaged", 1);
    let zlib = records[1].value.clone().unwrap();
    damaged.produce([value(&zlib[..zlib.len() - 9]), value([&[3, 0][..], &[0x44; 8], &[0x88; 8], b"\x02"].concat())]);
    let errors = with_keys(&moto.url, "").run(&["export", &damaged.name]).column("decode_error");
    assert!(
        errors[0].to_string().contains("not zlib") && errors[1].to_string().contains("no such schema"),
        "{errors:?}"
    );

    is_read_indexed_masked_copied_and_edited(&topic, 6, |more| with_keys(&moto.url, more));
}
