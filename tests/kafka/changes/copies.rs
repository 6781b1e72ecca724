//! Records with schemas, copied and edited on a real registry.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use serde_json::{Value, json};

use super::records::with_registry;
use super::witness::{change, contents, words};
use crate::support::klane::Klane;
use crate::support::lab::{self, Topic, value};

/// The lab has one registry, so the one that records come from is a list of replies by path.
fn source_registry(replies: Vec<(String, Value)>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
            let request = lines.collect::<String>();
            let reply = replies.iter().find(|(path, _)| request.starts_with(&format!("GET {path}?")));
            let (status, body) = reply.map_or((404, "{}".into()), |(_, reply)| (200, reply.to_string()));
            let _ = write!(
                stream,
                "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}",
                body.len()
            );
        }
    });
    url
}

#[test]
#[ignore = "needs Kafka"]
fn a_copy_offers_to_register_what_the_target_lacks_and_takes_the_ids_there() {
    let from = Topic::new("source", 1);
    let to = Topic::new("target", 3);
    let target = with_registry();
    let name = &to.name;
    let space = to.name.replace('-', "_");
    let record = |name: &str, kind: Value| json!({"type": "record", "name": name, "namespace": space, "fields": [{"name": "id", "type": kind}]});
    let event = record("Event", json!([format!("{space}.Paid"), record("Cancelled", json!("long"))]));
    let paid = json!([{"name": format!("{space}.Paid"), "subject": format!("{name}-paid"), "version": 4}]);
    let reply = |schema: Value, subject: &str, references: Value| json!({"schema": schema.to_string(), "subject": subject, "version": 1, "references": references});
    let registry = source_registry(vec![
        ("/schemas/ids/1".into(), reply(record("Key", json!("int")), "events-key", json!([]))),
        ("/schemas/ids/2".into(), reply(event, "events-value", paid)),
        (format!("/subjects/{name}-paid/versions/4"), reply(record("Paid", json!("long")), "paid", json!([]))),
    ]);
    let source = Klane::new(&["-b", &lab::bootstrap(), "--registry", &registry]);
    from.produce([value(b"\0\0\0\0\x02\x02\x0E").key(b"\0\0\0\0\x01\x02")]);
    target.file("decoded", source.ok(&["export", &from.name]).stdout);
    target.file(
        "exact",
        source.ok(&words(&format!("export {} --key-format base64 --value-format base64", from.name))).stdout,
    );

    change(&target, &format!("produce {name} --file decoded"))
        .fails("schema_missing", &["events-value v1", "--register-schemas"]);
    let plan = target.ok(&words(&format!("produce {name} --file decoded --dry-run"))).row();
    let subjects: Vec<_> =
        plan["steps"].as_array().unwrap().iter().filter_map(|step| step["subject"].as_str()).collect();
    assert_eq!(subjects, ["key", "paid", "value"].map(|ending| format!("{name}-{ending}")));
    assert!(plan["notes"].to_string().contains(&format!("id: {space}.Cancelled")), "{plan}");

    let report = change(&target, &format!("produce {name} --file decoded --register-schemas")).exits(0).row();
    change(&target, &format!("produce {name} --file exact")).exits(0);
    // A typed key is placed by its new bytes too.
    change(&target, &format!(r#"produce {name} -k {{"id":1}} --value {{"id":{{"Cancelled":{{"id":7}}}}}}"#)).exits(0);
    let framed = |step: usize, payload: &[u8]| {
        let id = report["steps"][step]["schema_id"].as_u64().unwrap() as u32;
        Some([&[0][..], &id.to_be_bytes(), payload].concat())
    };
    let written: Vec<_> = (0..3).map(|partition| contents(&to, partition)).filter(|it| !it.is_empty()).collect();
    assert_eq!(written, [vec![(framed(0, b"\x02"), framed(2, b"\x02\x0E"), vec![]); 3]]);
}

#[test]
#[ignore = "needs Kafka"]
fn an_edit_keeps_the_branch_and_a_tombstone_finds_a_key_of_an_older_schema() {
    let topic = Topic::new("edited", 2);
    let klane = with_registry().env("EDITOR", "sed -i.old s/:.7$/:8/");
    let name = &topic.name;
    let space = topic.name.replace('-', "_");
    let record =
        |name: &str, fields: Value| json!({"type": "record", "name": name, "namespace": space, "fields": fields});
    let id = json!({"name": "id", "type": "long"});
    let more = json!({"name": "shop", "type": "string", "default": ""});
    let branches = json!([record("Paid", json!([id])), record("Cancelled", json!([id]))]);
    klane.file("value.avsc", record("Event", json!([{"name": "payload", "type": branches}])).to_string());
    klane.file("1.avsc", record("Key", json!([id])).to_string());
    klane.file("2.avsc", record("Key", json!([id, more])).to_string());
    for line in [
        format!("create schema {name}-value value.avsc"),
        format!("create schema {name}-key 1.avsc"),
        format!(r#"produce {name} -p 1 -k {{"id":1}} --value {{"payload":{{"Cancelled":{{"id":7}}}}}}"#),
        format!("resend {name} 1 0 --edit"),
        format!("create schema {name}-key 2.avsc"),
        format!(r#"produce {name} -k {{"id":1}} --tombstone"#),
    ] {
        change(&klane, &line).exits(0);
    }
    let written = contents(&topic, 1);
    assert!(written.iter().all(|record| record.0 == written[0].0), "{written:?}");
    let payloads: Vec<_> = written.iter().map(|record| record.1.as_ref().map(|value| &value[5..])).collect();
    assert_eq!(payloads, [Some(&b"\x02\x0E"[..]), Some(b"\x02\x10"), None]);
    let shown = klane.ok(&["get", name, "1", "1", "-o", "table"]).stdout;
    assert!(shown.contains(&format!("payload: {space}.Cancelled")), "{shown}");
}
